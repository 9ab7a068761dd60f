//! The tags that programs put around audio of any format. They may hold pictures, whose bytes can
//! pass for audio, and symphonia loses the last frame of a FLAC file to one that follows it.

use std::io;
use std::ops::Range;

use crate::bytes::Bytes;

const ID3V1_BYTES: u64 = 128;
/// The length of the header, and of the footer.
const ID3V2_FRAME_BYTES: u64 = 10;
/// The length of the header, and of the footer.
const APE_FRAME_BYTES: u64 = 32;
const APE_HAS_HEADER: u32 = 1 << 31;
const APE_IS_HEADER: u32 = 1 << 29;

/// The part of the file between its leading and its trailing tags.
pub(crate) fn untagged(bytes: &mut Bytes) -> io::Result<Range<u64>> {
    let (mut start, mut end) = (0, bytes.length);
    while let Some(length) = tag_from(bytes, start)? {
        start += length;
    }
    start = start.min(end);
    while let Some(length) = tag_until(bytes, end)?.filter(|&length| length <= end - start) {
        end -= length;
    }
    Ok(start..end)
}

/// The length of the tag that starts at `place`.
pub(crate) fn tag_from(bytes: &mut Bytes, place: u64) -> io::Result<Option<u64>> {
    let head: [u8; 32] = bytes.at(place)?;
    Ok(match ape_fields(head) {
        Some((length, flags)) if flags & APE_IS_HEADER != 0 => Some(APE_FRAME_BYTES + length),
        Some(_) => Some(APE_FRAME_BYTES),
        None if head.starts_with(b"TAG") => Some(ID3V1_BYTES),
        None => id3v2_length(&head, b"ID3"),
    })
}

/// The length of the tag that ends at `end`.
fn tag_until(bytes: &mut Bytes, end: u64) -> io::Result<Option<u64>> {
    let tail: [u8; 32] = bytes.at(end.saturating_sub(APE_FRAME_BYTES))?;
    if let Some((length, flags)) = ape_fields(tail) {
        let header = if flags & APE_HAS_HEADER == 0 { 0 } else { APE_FRAME_BYTES };
        return Ok(Some(header + length.max(APE_FRAME_BYTES)));
    }
    let is_id3v1 = bytes.at(end.saturating_sub(ID3V1_BYTES))? == *b"TAG";
    Ok(id3v2_length(&tail[22..], b"3DI").or(is_id3v1.then_some(ID3V1_BYTES)))
}

/// The tag's length without its header, and its flags.
fn ape_fields(frame: [u8; 32]) -> Option<(u64, u32)> {
    let field = |index: usize| u32::from_le_bytes(frame.as_chunks().0[index]);
    frame.starts_with(b"APETAGEX").then(|| (field(3).into(), field(5)))
}

fn id3v2_length(frame: &[u8], mark: &[u8; 3]) -> Option<u64> {
    let (version, has_footer, digits) = (frame[3], frame[5] & 0x10 != 0, &frame[6..10]);
    let is_tag = frame.starts_with(mark)
        && (2..=4).contains(&version)
        && digits.iter().all(|&digit| digit < 0x80);
    let body = digits.iter().fold(0, |length, &digit| length << 7 | u64::from(digit));
    is_tag.then_some(body + ID3V2_FRAME_BYTES * (1 + u64::from(has_footer)))
}
