//! Rows of numbers that may not fit in memory: written in runs, and read back one run at a time or merged.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use talweg_session::Unfinished;
use talweg_text::{Interruption, Stopped};

use crate::LmError;

/// In numbers.
const BLOCK: usize = 1 << 16;
const LEAST_READ: usize = 1 << 10;

/// Keeps blocks in memory while they take under a quarter of its `memory`, and then in a file.
pub(crate) struct Spill {
    /// In bytes, for all the work.
    pub memory: usize,
    pub folder: PathBuf,
    interruption: Interruption,
    store: Mutex<Store>,
}

#[derive(Default)]
struct Store {
    bytes_in_memory: usize,
    /// It has no name, so it goes when the program ends, however that happens.
    file: Option<File>,
    end: u64,
    free_offsets: Vec<u64>,
}

enum Block {
    InMemory(Vec<u32>),
    InFile { offset: u64, length: usize },
}

/// Rows of one width.
pub(super) struct Run<'a> {
    spill: &'a Spill,
    pub width: usize,
    pub rows: u64,
    blocks: Vec<Block>,
    unwritten: Vec<u32>,
}

pub(super) struct Reader<'a> {
    run: &'a Run<'a>,
    /// The block that is read next, and how far into it.
    next: (usize, usize),
    at_once: usize,
    buffer: Vec<u32>,
    start: usize,
}

/// Of runs that are each sorted by their first numbers. Rows that tie come in the order of their runs.
pub(super) struct Merge<'a>(BinaryHeap<Head<'a>>);

struct Head<'a> {
    reader: Box<Reader<'a>>,
    key_length: usize,
    turn: usize,
}

impl Spill {
    /// `folder` should be on a disk, which the system's temporary folder often is not.
    pub fn new(folder: &Path, memory: usize, interruption: Interruption) -> Self {
        Self { memory, folder: folder.into(), interruption, store: Mutex::default() }
    }

    /// It never writes a file, and nothing stops it.
    pub fn unlimited() -> Self {
        Self::new(Path::new(""), usize::MAX, Interruption::default())
    }

    /// What a fault in reading or writing runs means to a user.
    pub fn error(&self, source: io::Error) -> LmError {
        match source.downcast::<Stopped>() {
            Ok(_) => Unfinished::InterruptedEarly.into(),
            Err(source) => LmError::Spool { folder: self.folder.clone(), source },
        }
    }

    pub fn check_not_stopped(&self) -> io::Result<()> {
        self.interruption.check().map_err(io::Error::other)
    }

    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, numbers: &[u32]) -> io::Result<Block> {
        self.check_not_stopped()?;
        let mut store = self.store();
        if store.bytes_in_memory < self.memory / 4 {
            store.bytes_in_memory += size_of_val(numbers);
            drop(store);
            return Ok(Block::InMemory(numbers.into()));
        }

        let offset = store.free_offsets.pop().unwrap_or(store.end);
        store.end = store.end.max(offset + (BLOCK * size_of::<u32>()) as u64);
        let file = match &mut store.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytemuck::cast_slice(numbers))?;
        Ok(Block::InFile { offset, length: numbers.len() })
    }

    fn read(&self, block: &Block, start: usize, numbers: &mut [u32]) -> io::Result<()> {
        self.check_not_stopped()?;
        match block {
            Block::InMemory(all) => numbers.copy_from_slice(&all[start..][..numbers.len()]),
            Block::InFile { offset, .. } => {
                let mut store = self.store();
                let file = store.file.as_mut().expect("the block was written to it");
                file.seek(SeekFrom::Start(offset + (start * size_of::<u32>()) as u64))?;
                file.read_exact(bytemuck::cast_slice_mut(numbers))?;
            }
        }
        Ok(())
    }
}

impl Block {
    fn length(&self) -> usize {
        match self {
            Self::InMemory(numbers) => numbers.len(),
            Self::InFile { length, .. } => *length,
        }
    }
}

impl<'a> Run<'a> {
    pub fn new(spill: &'a Spill, width: usize) -> Self {
        Self { spill, width, rows: 0, blocks: Vec::new(), unwritten: Vec::new() }
    }

    /// Adds a row, which comes in two parts.
    #[inline]
    pub fn push(&mut self, start: &[u32], end: &[u32]) -> io::Result<()> {
        if self.unwritten.len() + self.width > BLOCK {
            self.blocks.push(self.spill.keep(&self.unwritten)?);
            self.unwritten.clear();
        }
        self.unwritten.extend_from_slice(start);
        self.unwritten.extend_from_slice(end);
        self.rows += 1;
        Ok(())
    }

    /// It must come before any reading.
    pub fn finished(mut self) -> io::Result<Self> {
        let last = std::mem::take(&mut self.unwritten);
        if !last.is_empty() {
            self.blocks.push(self.spill.keep(&last)?);
        }
        Ok(self)
    }

    pub fn reader(&self) -> io::Result<Reader<'_>> {
        self.reader_of(BLOCK)
    }

    fn reader_of(&self, most: usize) -> io::Result<Reader<'_>> {
        let at_once = most.next_multiple_of(self.width);
        let mut reader = Reader { run: self, next: (0, 0), at_once, buffer: Vec::new(), start: 0 };
        reader.refill()?;
        Ok(reader)
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let mut store = self.spill.store();
        for block in &self.blocks {
            match block {
                Block::InMemory(numbers) => store.bytes_in_memory -= size_of_val(&numbers[..]),
                Block::InFile { offset, .. } => store.free_offsets.push(*offset),
            }
        }
    }
}

impl Reader<'_> {
    /// `None` after the last.
    #[inline]
    pub fn row(&self) -> Option<&[u32]> {
        self.buffer.get(self.start..self.start + self.run.width)
    }

    #[inline]
    pub fn advance(&mut self) -> io::Result<()> {
        self.start += self.run.width;
        if self.start >= self.buffer.len() { self.refill() } else { Ok(()) }
    }

    fn refill(&mut self) -> io::Result<()> {
        let (index, start) = self.next;
        let Some(block) = self.run.blocks.get(index) else {
            self.buffer = Vec::new();
            return Ok(());
        };
        let end = block.length().min(start + self.at_once);
        (self.start, self.next) =
            (0, if end < block.length() { (index, end) } else { (index + 1, 0) });
        self.buffer.resize(end - start, 0);
        self.run.spill.read(block, start, &mut self.buffer)
    }
}

impl<'a> Merge<'a> {
    /// The runs' buffers share `bytes` of memory.
    pub fn new(runs: &'a [Run], key_length: usize, bytes: usize) -> io::Result<Self> {
        let most = (bytes / size_of::<u32>() / runs.len().max(1)).clamp(LEAST_READ, BLOCK / 4);
        let mut heads = BinaryHeap::new();
        for (turn, run) in runs.iter().enumerate().filter(|(_, run)| run.rows > 0) {
            heads.push(Head { reader: run.reader_of(most)?.into(), key_length, turn });
        }
        Ok(Self(heads))
    }

    #[inline]
    pub fn row(&self) -> Option<&[u32]> {
        self.0.peek()?.reader.row()
    }

    #[inline]
    pub fn advance(&mut self) -> io::Result<()> {
        let Some(mut head) = self.0.peek_mut() else { return Ok(()) };
        head.reader.advance()?;
        if head.reader.row().is_none() {
            PeekMut::pop(head);
        }
        Ok(())
    }
}

impl Head<'_> {
    #[inline]
    fn key(&self) -> (&[u32], usize) {
        (&self.reader.buffer[self.reader.start..][..self.key_length], self.turn)
    }
}

/// The heap gives its greatest head first.
impl Ord for Head<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.key().cmp(&self.key())
    }
}

impl PartialOrd for Head<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.turn == other.turn
    }
}

impl Eq for Head<'_> {}

/// A stable counting sort of `items`, by a `key` that is below `words`.
pub(super) fn sorted_by_word(items: &[u32], words: usize, key: impl Fn(usize) -> u32) -> Vec<u32> {
    // A loop of loads alone lets their cache misses overlap.
    let keys: Vec<_> = items.iter().map(|&item| key(item as usize)).collect();
    let mut starts = vec![0u32; words];
    keys.iter().for_each(|&key| starts[key as usize] += 1);
    starts.iter_mut().fold(0, |before, own| before + std::mem::replace(own, before));

    let mut sorted = vec![0; items.len()];
    for (&item, key) in items.iter().zip(keys) {
        sorted[starts[key as usize] as usize] = item;
        starts[key as usize] += 1;
    }
    sorted
}

/// For rows, which are too short to repay a call to `memcmp`.
#[inline]
pub(crate) fn starts_with(row: &[u32], start: &[u32]) -> bool {
    row.iter().zip(start).all(|(a, b)| a == b)
}
