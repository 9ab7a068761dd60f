//! Two views of a file: one to look at its headers, and one to hand a range of it to symphonia.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use symphonia::core::io::MediaSource;

/// Reads at any place, and cheaply near the last one.
pub(crate) struct Bytes {
    file: BufReader<File>,
    place: u64,
    pub length: u64,
}

impl Bytes {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self { length: file.metadata()?.len(), file: BufReader::new(file), place: 0 })
    }

    /// Zeros stand for what lies past the end.
    pub fn at<const N: usize>(&mut self, place: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(place, &mut bytes)?;
        Ok(bytes)
    }

    /// Leaves alone what lies past the end.
    pub fn fill(&mut self, place: u64, bytes: &mut [u8]) -> io::Result<()> {
        let place = place.min(self.length);
        let count = (self.length - place).min(bytes.len() as u64);
        self.file.seek_relative(place as i64 - self.place as i64)?;
        self.file.read_exact(&mut bytes[..count as usize])?;
        self.place = place + count;
        Ok(())
    }

    /// The big-endian number of `size` bytes, which is at most 8.
    pub fn number(&mut self, place: u64, size: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.fill(place, &mut bytes[8 - size..])?;
        Ok(u64::from_be_bytes(bytes))
    }
}

/// Four bytes to show in place of a file's own.
#[derive(Clone, Copy)]
pub(crate) struct Patch {
    pub place: u64,
    pub bytes: [u8; 4],
}

/// A range of a file, which passes for a whole file.
pub(crate) struct Window {
    file: File,
    range: Range<u64>,
    /// From the start of the file.
    place: u64,
    patches: Vec<Patch>,
}

impl Window {
    pub fn open(path: &Path, range: Range<u64>, patches: Vec<Patch>) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let place = file.seek(SeekFrom::Start(range.start))?;
        Ok(Self { file, range, place, patches })
    }
}

impl Read for Window {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = (&self.file).take(self.range.end.saturating_sub(self.place)).read(bytes)?;
        let read = self.place..self.place + count as u64;
        let changes = self.patches.iter().flat_map(|patch| (patch.place..).zip(patch.bytes));
        for (place, byte) in changes.filter(|(place, _)| read.contains(place)) {
            bytes[(place - read.start) as usize] = byte;
        }
        self.place = read.end;
        Ok(count)
    }
}

impl Seek for Window {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let place = match to {
            SeekFrom::Start(offset) => self.range.start.checked_add(offset),
            SeekFrom::Current(offset) => self.place.checked_add_signed(offset),
            SeekFrom::End(offset) => self.range.end.checked_add_signed(offset),
        };
        let place = place.filter(|&place| place >= self.range.start);
        self.place = self.file.seek(SeekFrom::Start(place.ok_or(io::ErrorKind::InvalidInput)?))?;
        Ok(self.place - self.range.start)
    }
}

impl MediaSource for Window {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.range.end.saturating_sub(self.range.start))
    }
}
