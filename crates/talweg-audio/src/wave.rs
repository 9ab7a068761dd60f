//! WAV files whose header claims less than they hold, as a recorder leaves them when it is stopped
//! before it has written the lengths. symphonia would end them early, and say nothing.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use symphonia::core::io::{MediaSource, ReadOnlySource};

/// The length that means "to the end of the file".
const UNKNOWN: [u8; 4] = [0xff; 4];
const MOST_HEADER_BYTES: u64 = 16 << 20;
/// So few bytes after the samples are padding or an old kind of tag.
const MOST_STRAY_BYTES: u64 = 256;

/// The file, with any such lengths marked as unknown.
pub(crate) fn with_true_lengths(mut file: File) -> io::Result<Box<dyn MediaSource>> {
    let header = mended_header(&file).ok().flatten();
    file.seek(SeekFrom::Start(header.as_ref().map_or(0, Vec::len) as u64))?;
    Ok(match header {
        Some(header) => Box::new(ReadOnlySource::new(Cursor::new(header).chain(file))),
        None => Box::new(file),
    })
}

/// All that comes before the samples, if it needs mending.
fn mended_header(mut file: &File) -> io::Result<Option<Vec<u8>>> {
    let (size, (kind, whole)) = (file.metadata()?.len(), chunk_at(file, 0)?);
    if kind != *b"RIFF" || chunk_at(file, 8)?.0 != *b"WAVE" {
        return Ok(None);
    }
    let mut start = 12;
    let end = loop {
        match chunk_at(file, start)? {
            (kind, length) if kind == *b"data" => break start + 8 + length,
            _ if start > MOST_HEADER_BYTES => return Ok(None),
            (_, length) => start += 8 + length.next_multiple_of(2),
        }
    };
    // Not every writer pads a chunk of odd length.
    let opens_a_chunk = |at| {
        chunk_at(file, at).is_ok_and(|(kind, length)| {
            let is_name = kind.iter().all(|byte| (b' '..=b'~').contains(byte));
            kind.starts_with(b"ID3") || is_name && at + 8 + length <= size
        })
    };
    let goes_on = end + MOST_STRAY_BYTES < size && !opens_a_chunk(end) && !opens_a_chunk(end + 1);
    if start > MOST_HEADER_BYTES || !goes_on && 8 + whole >= end {
        return Ok(None);
    }
    let mut header = vec![0; start as usize + 8];
    file.rewind()?;
    file.read_exact(&mut header)?;
    header[4..8].copy_from_slice(&UNKNOWN);
    if goes_on {
        header[start as usize + 4..].copy_from_slice(&UNKNOWN);
    }
    Ok(Some(header))
}

/// Its kind and its length.
fn chunk_at(mut file: &File, at: u64) -> io::Result<([u8; 4], u64)> {
    let mut fields = [[0; 4]; 2];
    file.seek(SeekFrom::Start(at))?;
    file.read_exact(fields.as_flattened_mut())?;
    Ok((fields[0], u32::from_le_bytes(fields[1]).into()))
}
