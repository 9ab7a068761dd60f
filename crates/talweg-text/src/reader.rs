//! The one reader: a path or standard input, decompressed and decoded, a line at a time.

mod line_ends;
mod source;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;

use self::line_ends::LineEnds;
pub use self::source::Source;
pub(crate) use self::source::{OutOfTime, identity};
use crate::{Content, Input, LineFault, TextError, format_extension, office, parquet};

/// Longer lines are refused, which bounds the memory that any input can take.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// The limit for a file of settings, which is read whole.
pub(crate) const MAX_WHOLE_BYTES: u64 = 256 << 20;

/// About the memory that a line takes beside its text, where it is kept.
pub(crate) const LINE_OVERHEAD: u64 = 100;
/// Real text shrinks to a fifth, and the most repetitive lists to a fiftieth. A file that expands
/// further than this, to over the bytes below, could fill any memory.
pub(crate) const MOST_EXPANSION: u64 = 200;
const BYTES_OF_ANY_EXPANSION: u64 = 64 << 20;

pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';
const BUFFER_BYTES: usize = 1 << 16;
pub(crate) const PEEKED_BYTES: usize = 1024;

type Bytes = Box<dyn Read + Send>;

/// A character encoding, by any of its WHATWG labels. UTF-8 by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Default for Encoding {
    fn default() -> Self {
        Self(encoding_rs::UTF_8)
    }
}

impl FromStr for Encoding {
    type Err = TextError;

    fn from_str(label: &str) -> Result<Self, TextError> {
        // Python's spelling, latin-1, is no WHATWG label.
        [label, &label.replace('-', "")]
            .iter()
            .find_map(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()))
            .map(Self)
            .ok_or_else(|| TextError::UnknownEncoding(label.into()))
    }
}

/// How messages name an input.
pub fn source_name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

/// Yields the lines of a text without their line ends, and without the byte-order marks that joining
/// files leaves at their starts. It changes nothing else.
pub struct LineReader {
    name: String,
    /// The one that tells its format, in lower case.
    pub(crate) extension: String,
    /// Whether it is known to have no records.
    pub(crate) is_plain: bool,
    encoding: Encoding,
    input: BufReader<Bytes>,
    line: Vec<u8>,
    line_number: u64,
    inside_long_line: bool,
    is_lossy: bool,
    /// The bytes read from the file, if its expansion is limited, and those of the lines so far.
    packed_bytes: Option<Arc<AtomicU64>>,
    unpacked_bytes: u64,
}

impl LineReader {
    pub fn open(input: impl Into<Input>, encoding: Encoding) -> Result<Self, TextError> {
        let input = input.into();
        let source = Source::open(&input)?;
        if input.is_parquet() {
            let rows = File::open(&input).and_then(parquet::JsonLines::new);
            let rows =
                rows.map_err(|source| TextError::unreadable(&input.to_string(), 1, source))?;
            return Self::of_copy(&input, rows, Encoding::default());
        }
        if let Some(extension) = input.office_extension() {
            let text = File::open(&input).and_then(|file| office::text_of(file, extension));
            let text =
                text.map_err(|source| TextError::unreadable(&input.to_string(), 1, source))?;
            return Self::of_copy(&input, io::Cursor::new(text), Encoding::default());
        }
        Self::of_input(&input, source, encoding)
    }

    /// Reads `bytes`, which are those of `input`.
    pub fn of_copy(
        input: &Input,
        bytes: impl Read + Send + 'static,
        encoding: Encoding,
    ) -> Result<Self, TextError> {
        Self::of_input(input, Source::new(bytes), encoding)
    }

    fn of_input(input: &Input, source: Source, encoding: Encoding) -> Result<Self, TextError> {
        // Text in memory has been decoded already.
        let encoding = if input.path().is_some() { encoding } else { Encoding::default() };
        let reader = Self::of_source(input.to_string(), source, encoding)?;
        let (extension, is_plain) = (input.extension(), input.content() == Some(Content::Text));
        Ok(Self { extension, is_plain, ..reader })
    }

    /// Fails now if `input` cannot be opened. A pipe opens only once, so it is not tried.
    pub fn check(input: impl Into<Input>) -> Result<(), TextError> {
        let input = input.into();
        let is_missing = input.path().is_some_and(|path| !path.exists() && !input.is_stdin());
        if input.is_file() || input.is_folder() || is_missing {
            Self::open(input, Encoding::default())?;
        }
        Ok(())
    }

    /// Reads from any source of bytes, which messages call `name`.
    pub fn new(
        name: String,
        bytes: impl Read + Send + 'static,
        encoding: Encoding,
    ) -> Result<Self, TextError> {
        Self::of_source(name, Source::new(bytes), encoding)
    }

    fn of_source(name: String, source: Source, encoding: Encoding) -> Result<Self, TextError> {
        let packed_bytes = Some(source.count.clone());
        let plain = decompress(BufReader::with_capacity(BUFFER_BYTES, source))
            .map_err(|source| TextError::unreadable(&name, 1, source))?;
        // UTF-8 passes through untouched, so that a bad byte is found instead of replaced.
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding((encoding != Encoding::default()).then_some(encoding.0))
            .utf8_passthru(true)
            .strip_bom(true)
            .build(plain);
        Ok(Self {
            extension: format_extension(Path::new(&name)),
            is_plain: false,
            name,
            encoding,
            input: BufReader::with_capacity(BUFFER_BYTES, Box::new(LineEnds::new(decoded))),
            line: Vec::new(),
            line_number: 0,
            inside_long_line: false,
            is_lossy: false,
            packed_bytes,
            unpacked_bytes: 0,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// For the output of a program that is known to cut characters in two. Bad bytes become U+FFFD.
    pub fn lossy(self) -> Self {
        Self { is_lossy: true, ..self }
    }

    /// For a caller that keeps none of the lines, and so can take any number of them.
    pub(crate) fn streamed(self) -> Self {
        Self { packed_bytes: None, ..self }
    }

    /// What is left, for a format that goes on in binary.
    pub(crate) fn bytes(&mut self) -> &mut impl BufRead {
        &mut self.input
    }

    /// The number of the line last read, from 1.
    pub fn line_number(&self) -> u64 {
        self.line_number
    }

    /// [`LineReader::next_line`] with nothing left off, for offsets that lead back to the text.
    pub fn next_line_as_written(&mut self) -> Result<Option<&str>, TextError> {
        let has_line = self.next_line()?.is_some();
        Ok(str::from_utf8(&self.line).ok().filter(|_| has_line))
    }

    /// Whether the next line has yet to arrive, as when someone types or awaits each answer.
    pub fn is_drained(&self) -> bool {
        self.input.buffer().is_empty()
    }

    /// The next line, or `None` at the end. After a [`TextError::Line`], reading can go on.
    pub fn next_line(&mut self) -> Result<Option<&str>, TextError> {
        let length = self.fill_line().map_err(|source| self.unreadable(source))?;
        if length == 0 {
            return Ok(None);
        }
        self.line_number += 1;
        self.unpacked_bytes += length as u64;
        self.check_expansion()?;
        if self.is_lossy {
            self.line = String::from_utf8_lossy(&self.line).into_owned().into_bytes();
        }
        self.checked_line().map(Some).map_err(|fault| fault.at(&self.name, self.line_number))
    }

    /// The start of what is left, for telling its format. It is still there to be read.
    pub fn peek(&mut self) -> Result<String, TextError> {
        self.peek_lines(PEEKED_BYTES, |_| false)
    }

    /// [`LineReader::peek`] at up to `most` bytes. It waits for no further line once those so far
    /// are `enough`.
    pub fn peek_lines(
        &mut self,
        most: usize,
        enough: impl Fn(&[u8]) -> bool,
    ) -> Result<String, TextError> {
        let mut start = Vec::new();
        loop {
            let room = (most - start.len()) as u64;
            let read = self.input.by_ref().take(room).read_until(b'\n', &mut start);
            if read.map_err(|source| self.unreadable(source))? == 0 || enough(&start) {
                break;
            }
        }
        let text = String::from_utf8_lossy(&start).into_owned();
        let rest = std::mem::replace(&mut self.input, BufReader::new(Box::new(io::empty())));
        self.input =
            BufReader::with_capacity(BUFFER_BYTES, Box::new(io::Cursor::new(start).chain(rest)));
        Ok(text)
    }

    /// The name, and all of the text.
    pub fn read_whole(mut self) -> Result<(String, String), TextError> {
        let mut text = String::new();
        match self.input.by_ref().take(MAX_WHOLE_BYTES).read_to_string(&mut text) {
            Ok(bytes) if (bytes as u64) < MAX_WHOLE_BYTES => Ok((self.name, text)),
            Ok(_) => Err(TextError::TooLarge(self.name)),
            Err(source) => Err(self.unreadable(source)),
        }
    }

    /// The error for a last line that does not follow its file's format.
    pub fn malformed(&self, fault: impl Into<String>) -> TextError {
        LineFault::Malformed(fault.into()).at(&self.name, self.line_number.max(1))
    }

    fn unreadable(&self, source: io::Error) -> TextError {
        TextError::unreadable(&self.name, self.line_number + 1, source)
    }

    fn check_expansion(&self) -> Result<(), TextError> {
        let is_large =
            self.unpacked_bytes + LINE_OVERHEAD * self.line_number > BYTES_OF_ANY_EXPANSION;
        match self.packed_bytes.as_ref().map(|count| count.load(Ordering::Relaxed)) {
            Some(packed) if is_large && self.unpacked_bytes / MOST_EXPANSION > packed => {
                Err(TextError::Expands(self.name.clone()))
            }
            _ => Ok(()),
        }
    }

    fn fill_line(&mut self) -> io::Result<usize> {
        if self.inside_long_line {
            self.input.skip_until(b'\n')?;
        }
        self.line.clear();
        let most = MAX_LINE_BYTES + "\r\n".len();
        let length = self.input.by_ref().take(most as u64).read_until(b'\n', &mut self.line)?;
        self.inside_long_line = length == most && !self.line.ends_with(b"\n");
        Ok(length)
    }

    fn checked_line(&self) -> Result<&str, LineFault> {
        let bytes = self.line.strip_suffix(b"\n").unwrap_or(&self.line);
        let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
        if bytes.len() > MAX_LINE_BYTES {
            return Err(LineFault::TooLong);
        }
        if bytes.contains(&0) {
            return Err(LineFault::Binary);
        }
        let bad_bytes = || LineFault::BadBytes(self.encoding.0.name());
        let text = str::from_utf8(bytes).map_err(|_| bad_bytes())?;
        if self.encoding != Encoding::default() && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(bad_bytes());
        }
        Ok(text.trim_start_matches(BYTE_ORDER_MARK))
    }
}

/// Each decoder here reads joined streams to their end, as `cat a.xz b.xz` needs. (niffler stops
/// after the first xz stream, and takes a text that starts with "BZ" for bzip2.)
fn decompress(mut input: impl BufRead + Send + 'static) -> io::Result<Bytes> {
    Ok(match input.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(input))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(input)?),
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, 0x26, 0x53, 0x59, ..]
        | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, 0x45, 0x38, 0x50, 0x90, ..] => {
            Box::new(bzip2::bufread::MultiBzDecoder::new(input))
        }
        _ => Box::new(input),
    })
}
