//! The links of a chained Ogg file, each of which is a whole Ogg file (RFC 3533).

use std::io;
use std::ops::Range;

use crate::bytes::Bytes;

pub(crate) const MARK: [u8; 4] = *b"OggS";
const HEADER_BYTES: usize = 27;
const FIRST_PAGE: u8 = 2;

pub(crate) struct Link {
    pub end: u64,
    /// Whether the last page is all there.
    pub is_whole: bool,
}

pub(crate) fn first_link(bytes: &mut Bytes, range: Range<u64>) -> io::Result<Link> {
    let (mut place, mut has_data, mut is_whole) = (range.start, false, false);
    while place < range.end {
        let header: [u8; HEADER_BYTES] = bytes.at(place)?;
        if !header.starts_with(&MARK) {
            (place, is_whole) = (place + 1, false);
            continue;
        }
        // A link opens with a first page for each of its streams.
        let is_first = header[5] & FIRST_PAGE != 0;
        if is_first && has_data {
            return Ok(Link { end: place, is_whole });
        }
        has_data |= !is_first;
        let mut lengths = vec![0; header[HEADER_BYTES - 1].into()];
        bytes.fill(place + HEADER_BYTES as u64, &mut lengths)?;
        let body: usize = lengths.iter().copied().map(usize::from).sum();
        place += (HEADER_BYTES + lengths.len() + body) as u64;
        is_whole = place <= range.end;
    }
    Ok(Link { end: range.end, is_whole })
}
