//! Finding boxes, of which an MP4 or QuickTime file is a tree.

use std::io;
use std::ops::Range;

use crate::bytes::Bytes;

/// The place of a box's content.
pub(super) type Body = Range<u64>;

/// The clock rate in a movie's or a medium's header, or the ID in a track's. It is 0 if missing.
pub(super) fn field_after_dates(
    bytes: &mut Bytes,
    parent: &Body,
    path: &[&[u8; 4]],
) -> io::Result<u32> {
    let Some(header) = find(bytes, parent, path)? else { return Ok(0) };
    let dates = 2 * time_size(bytes, &header)? as u64;
    Ok(u32::from_be_bytes(bytes.at(header.start + 4 + dates)?))
}

/// The bytes of a time, which depend on the box's version.
pub(super) fn time_size(bytes: &mut Bytes, body: &Body) -> io::Result<usize> {
    Ok(if bytes.number(body.start, 1)? == 1 { 8 } else { 4 })
}

pub(super) fn find(
    bytes: &mut Bytes,
    parent: &Body,
    path: &[&[u8; 4]],
) -> io::Result<Option<Body>> {
    let Some((kind, rest)) = path.split_first() else { return Ok(Some(parent.clone())) };
    match children(bytes, parent, kind)?.first() {
        Some(child) => find(bytes, child, rest),
        None => Ok(None),
    }
}

pub(super) fn children(bytes: &mut Bytes, parent: &Body, kind: &[u8; 4]) -> io::Result<Vec<Body>> {
    let (mut found, mut place) = (Vec::new(), parent.start);
    while place + 8 <= parent.end {
        let (header, length) = match bytes.number(place, 4)? {
            0 => (8, parent.end - place),
            1 => (16, bytes.number(place + 8, 8)?),
            length => (8, length),
        };
        let end = place.saturating_add(length.max(header)).min(parent.end);
        if bytes.at(place + 4)? == *kind {
            found.push(place + header..end);
        }
        place = end;
    }
    Ok(found)
}
