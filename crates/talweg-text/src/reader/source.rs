//! The bytes of a file, a pipe or data in memory. Reading them gives way to the current [`Interruption`].

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use same_file::Handle;

use super::BUFFER_BYTES;
use crate::{Input, Interruption, TextError};

const POLL: Duration = Duration::from_millis(50);
/// A pipe that is silent for less than this is only slow.
const STALL: Duration = Duration::from_millis(500);
/// Training stops reading by itself where it can. This is for where it cannot.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("the time limit has passed")]
pub(crate) struct OutOfTime {
    pub is_stalled: bool,
}

pub struct Source {
    bytes: Bytes,
    interruption: Interruption,
    /// How many bytes have been read.
    pub(super) count: Arc<AtomicU64>,
}

enum Bytes {
    Ready(Box<dyn Read + Send>),
    /// Nothing can end a wait for a pipe, so a thread of its own does the waiting.
    Awaited(Receiver<io::Result<Vec<u8>>>, Cursor<Vec<u8>>),
}

impl Source {
    pub fn open(input: &Input) -> Result<Self, TextError> {
        let (name, path): (_, &Path) = (input.to_string(), input.as_ref());
        if input.is_folder() {
            return Err(TextError::Folder { name });
        }
        if is_standard_output(path) {
            return Err(TextError::IsOutput(name));
        }
        let bytes = if let Some(bytes) = input.bytes_in_memory() {
            bytes.map(Bytes::Ready)
        } else if input.is_stdin() || path.exists() && !path.is_file() {
            awaited(path.into())
        } else {
            File::open(path).map(|file| Bytes::Ready(Box::new(file)))
        };
        Ok(Self::of(bytes.map_err(|source| TextError::Open { name, source })?))
    }

    pub(super) fn new(bytes: impl Read + Send + 'static) -> Self {
        Self::of(Bytes::Ready(Box::new(bytes)))
    }

    fn of(bytes: Bytes) -> Self {
        Self { bytes, interruption: Interruption::current(), count: Arc::default() }
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let asked = Instant::now();
        let length = loop {
            self.interruption.check().map_err(io::Error::other)?;
            let is_stalled = asked.elapsed() >= STALL;
            let grace = if is_stalled { Duration::ZERO } else { GRACE };
            if self.interruption.deadline.is_some_and(|end| Instant::now() > end + grace) {
                return Err(io::Error::other(OutOfTime { is_stalled }));
            }
            match &mut self.bytes {
                Bytes::Ready(bytes) => break bytes.read(buffer)?,
                Bytes::Awaited(_, block) if block.position() < block.get_ref().len() as u64 => {
                    break block.read(buffer)?;
                }
                Bytes::Awaited(blocks, block) => match blocks.recv_timeout(POLL) {
                    Ok(next) => *block = Cursor::new(next?),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break 0,
                },
            }
        };
        self.count.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

fn awaited(path: PathBuf) -> io::Result<Bytes> {
    let (sender, blocks) = mpsc::sync_channel(2);
    std::thread::Builder::new().spawn(move || {
        let pass_on = || {
            // Even opening a named pipe waits, for its writer.
            let mut pipe: Box<dyn Read> = match path == Path::new("-") {
                true => Box::new(io::stdin()),
                false => Box::new(File::open(path)?),
            };
            let mut buffer = vec![0; BUFFER_BYTES];
            loop {
                match pipe.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Ok(length @ 1..) if sender.send(Ok(buffer[..length].to_vec())).is_ok() => {}
                    end => return end.map(drop),
                }
            }
        };
        if let Err(error) = pass_on() {
            _ = sender.send(Err(error));
        }
    })?;
    Ok(Bytes::Awaited(blocks, Cursor::default()))
}

/// What tells the file at `path` from all others, by whatever name. Pipes and devices have none.
pub(crate) fn identity(path: &Path) -> Option<Handle> {
    let handle = match path == Path::new("-") {
        true => Handle::stdin(),
        // Opening a pipe to compare it would use it up.
        false if !path.is_file() => return None,
        false => Handle::from_path(path),
    };
    handle.ok().filter(|own| own.as_file().metadata().is_ok_and(|facts| facts.is_file()))
}

/// After `>> input`, a command would read its own output for ever.
fn is_standard_output(path: &Path) -> bool {
    identity(path).is_some_and(|input| Handle::stdout().is_ok_and(|output| output == input))
}
