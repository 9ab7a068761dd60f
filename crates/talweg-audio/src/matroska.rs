//! The length that a Matroska or WebM file declares.

use std::io;

use crate::bytes::Bytes;

const MARK: [u8; 4] = [0x1a, 0x45, 0xdf, 0xa3];
const SEGMENT: [u8; 4] = [0x18, 0x53, 0x80, 0x67];

/// Where the file at `start` says that it ends. It is `None` for another format, and for a file
/// that was written live, as by a browser or to a pipe.
pub(crate) fn declared_end(bytes: &mut Bytes, start: u64) -> io::Result<Option<u64>> {
    // Only a short header of text and small numbers comes before the segment.
    let head: [u8; 128] = bytes.at(start)?;
    let segment = head.windows(SEGMENT.len()).position(|bytes| bytes == SEGMENT);
    let Some(segment) = segment.filter(|_| head.starts_with(&MARK)) else { return Ok(None) };
    let place = start + (segment + SEGMENT.len()) as u64;
    // The leading zeros give the width of a length, and it is unknown if all other bits are set.
    let width = 1 + bytes.at::<1>(place)?[0].leading_zeros().min(7) as usize;
    let unknown = (1 << (7 * width)) - 1;
    let length = bytes.number(place, width)? & unknown;
    Ok((length != unknown).then_some(place + width as u64 + length))
}
