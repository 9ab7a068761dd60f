//! Model headers. Checksums would stop nearly every random change at the door, so the input names a
//! stored model and changes to it, and the file is sealed again with true checksums.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::bench::{BENCH, fixture};

const METADATA: &str = "__metadata__";

/// The first line is a stored model's name. Each further one is a JSON pointer and the value to put
/// there, in `/settings` or `/tensors`, or `/data/TENSOR/PLACE` and a byte. Any other input is a file.
pub fn model(bytes: &[u8]) -> bool {
    BENCH.write("model", &changed(bytes).unwrap_or_else(|| bytes.into()));
    let uses = [
        "lm score -m @model @lines.txt",
        "tm score -m @model --source @two.txt --target @two.txt",
        "wer predict -m @model @heard.jsonl",
        "clause tag -m @model @two.txt --lines",
        "read explain -m @model @asked.jsonl",
    ];
    if !BENCH.runs("info @model") {
        return false;
    }
    match uses.into_iter().position(|command| BENCH.runs(command)) {
        Some(0) => {
            _ = BENCH.runs("lm next -m @model the")
                & BENCH.runs("lm score -m @model @two.txt --fast")
        }
        Some(3) => _ = BENCH.runs("clause tag -m @model @two.txt"),
        _ => {}
    }
    true
}

fn changed(input: &[u8]) -> Option<Vec<u8>> {
    let mut lines = str::from_utf8(input).ok()?.lines();
    let name = lines.next().filter(|name| name.ends_with(".talweg") && !name.contains('/'))?;
    let stored = std::fs::read(fixture(name)).ok()?;
    let (length, rest) = stored.split_first_chunk()?;
    let (header, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let (mut tensors, mut data): (Value, _) = (serde_json::from_slice(header).ok()?, data.to_vec());
    let metadata = tensors.as_object_mut()?.remove(METADATA)?;
    let mut content =
        serde_json::from_str::<Value>(metadata["talweg"].as_str()?).ok()?["content"].take();
    content["tensors"] = tensors;

    for (pointer, value) in lines.filter_map(|line| line.split_once(' ')) {
        let Ok(value) = serde_json::from_str::<Value>(value) else { continue };
        if let Some(slot) = content.pointer_mut(pointer) {
            *slot = value;
        } else if let Some((tensor, place)) =
            pointer.strip_prefix("/data/").and_then(|own| own.split_once('/'))
            && let (Some(span), Ok(place)) =
                (span(&content["tensors"][tensor]), place.parse::<usize>())
            && let Some(bytes) = data.get_mut(span).filter(|bytes| !bytes.is_empty())
        {
            bytes[place % bytes.len()] = value.as_u64().unwrap_or(0) as u8;
        }
    }
    sealed(content, &data)
}

fn span(tensor: &Value) -> Option<std::ops::Range<usize>> {
    let end = |index: usize| Some(tensor["data_offsets"][index].as_u64()? as usize);
    Some(end(0)?..end(1)?)
}

fn sealed(mut content: Value, data: &[u8]) -> Option<Vec<u8>> {
    let Value::Object(mut tensors) = content.as_object_mut()?.remove("tensors")? else {
        return None;
    };
    let checksum = |tensor| span(tensor).and_then(|span| data.get(span)).map(crc32fast::hash);
    let checksums: BTreeMap<_, _> =
        tensors.iter().map(|(name, own)| (name, checksum(own))).collect();
    content["checksums"] = json!(checksums);
    let checksum = crc32fast::hash(content.to_string().as_bytes());
    let envelope = json!({"format_version": 1, "checksum": checksum, "content": content});
    tensors.insert(METADATA.into(), json!({"talweg": envelope.to_string()}));
    let mut header = Value::from(tensors).to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    Some([&(header.len() as u64).to_le_bytes()[..], &header, data].concat())
}
