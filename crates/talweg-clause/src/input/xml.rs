//! The XML of the situation entity corpus (Friedrich et al. 2016), as records.
//!
//! ```text
//! <document>
//!   <segment instanceid="GENRE_NAME.txt_1" begin="0" end="16">
//!     <text>…</text>
//!     <annotation annotator="gold" seType="STATE"/>
//! ```

use std::error::Error;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use talweg_text::{LineFault, LineReader, Record, TextError};

/// The corpus's values that are none of its seven types. Becker et al. make them one class.
const UNTYPED: [&str; 4] = ["", "CANNOT_DECIDE", "GENERAL_STATIVE", "SPEECH_ACT"];
const OTHER: &str = "OTHER";

type Parsed<T> = Result<T, Box<dyn Error>>;

pub(super) fn read(reader: LineReader) -> Result<Vec<Record>, TextError> {
    let (name, text) = reader.read_whole()?;
    let mut parser = Parser { text: &text, events: Reader::from_str(&text), counted: 0, line: 1 };
    parser.segments().map_err(|cause| {
        let fault = format!("this is not the XML of the situation entity corpus: {cause}");
        LineFault::Malformed(fault).at(&name, parser.line())
    })
}

struct Parser<'a> {
    text: &'a str,
    events: Reader<&'a [u8]>,
    /// The bytes whose lines are counted.
    counted: usize,
    line: u64,
}

impl Parser<'_> {
    fn line(&mut self) -> u64 {
        let end = (self.events.buffer_position() as usize).clamp(self.counted, self.text.len());
        let passed = &self.text.as_bytes()[std::mem::replace(&mut self.counted, end)..end];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.line
    }

    fn segments(&mut self) -> Parsed<Vec<Record>> {
        let (mut records, mut open) = (Vec::<Record>::new(), 0);
        loop {
            let event = self.events.read_event()?;
            match (&event, records.last_mut()) {
                (Event::Start(tag), Some(record)) if tag.name().as_ref() == b"text" => {
                    let span = self.events.read_to_end(tag.name())?;
                    let written = &self.text[span.start as usize..span.end as usize];
                    let literal =
                        written.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>"));
                    let text = literal.map_or_else(|| unescape(written), |text| Ok(text.into()))?;
                    record.set("text", &text);
                    continue;
                }
                (Event::Start(tag), _) if tag.name().as_ref() == b"segment" => {
                    records.push(segment(tag, self.line())?)
                }
                (Event::Start(tag) | Event::Empty(tag), Some(record))
                    if attribute(tag, "annotator")?.is_some_and(|name| name == "gold") =>
                {
                    let label =
                        attribute(tag, "seType")?.filter(|own| !UNTYPED.contains(&own.as_str()));
                    record.set("label", &label.as_deref().unwrap_or(OTHER));
                }
                (Event::End(_), _) => open -= 1,
                (Event::Eof, None) => return Err("it has no <segment>".into()),
                (Event::Eof, _) if open > 0 => return Err("it is cut off".into()),
                (Event::Eof, _) => return Ok(records),
                _ => {}
            }
            open += i64::from(matches!(event, Event::Start(_)));
        }
    }
}

fn segment(tag: &BytesStart, line: u64) -> Parsed<Record> {
    let mut record = Record::at(line);
    let id = attribute(tag, "instanceid")?;
    if let Some((file, _)) = id.as_ref().and_then(|id| id.rsplit_once('_')) {
        record.set("doc", &file.trim_end_matches(".txt"));
        file.split_once('_').inspect(|(genre, _)| record.set("genre", genre));
    }
    record.set("text", &"");
    for name in ["begin", "end"] {
        if let Some(value) = attribute(tag, name)? {
            record.set(name, &value.parse::<u64>()?);
        }
    }
    Ok(record)
}

fn attribute(tag: &BytesStart, name: &str) -> Parsed<Option<String>> {
    let Some(found) = tag.try_get_attribute(name)? else { return Ok(None) };
    Ok(Some(unescape(str::from_utf8(&found.value)?)?.into()))
}
