//! Word vectors: word2vec's text and binary formats, GloVe's, and fastText's `.vec`.

use std::io::{BufRead, Read};
use std::path::Path;

use crate::reader::BYTE_ORDER_MARK;
use crate::{Encoding, Input, LineFault, LineReader, TextError, WriteError, write_text};

const MOST_DIMENSIONS: usize = 4096;
const MOST_WORD_BYTES: u64 = 4096;

pub struct WordVectors {
    pub dimensions: usize,
    pub words: Vec<String>,
    /// `[words, dimensions]`
    pub values: Vec<f32>,
}

impl WordVectors {
    /// Keeps those that are `wanted`, which is asked of each word in the file's order.
    pub fn read(
        input: impl Into<Input>,
        mut wanted: impl FnMut(&str) -> bool,
    ) -> Result<Self, TextError> {
        let mut reader = LineReader::open(input, Encoding::default())?;
        let name = reader.name().to_owned();
        let unusable = |cause: &str| TextError::Vectors { name: name.clone(), cause: cause.into() };
        let start = reader.peek()?;
        let (first, rest) = start.trim_start().split_once('\n').unwrap_or((&start, ""));
        if first.contains('\0') {
            return Err(unusable("it is a binary model, such as fastText's .bin"));
        }
        let header: Option<Vec<usize>> =
            first.split_ascii_whitespace().map(|field| field.parse().ok()).collect();
        let mut vectors = Self { dimensions: 0, words: Vec::new(), values: Vec::new() };
        let mut promised = None;
        if let Some(&[count, dimensions]) = header.as_deref() {
            if !(1..=MOST_DIMENSIONS).contains(&dimensions) {
                return Err(unusable(&format!(
                    "a vector must have 1 to {MOST_DIMENSIONS} numbers"
                )));
            }
            while reader.next_line()?.is_some_and(|line| line.trim().is_empty()) {}
            (promised, vectors.dimensions) = (Some(count), dimensions);
        }
        let is_binary = promised.is_some() && !starts_with_numbers(rest, vectors.dimensions);
        let found = if is_binary {
            vectors.read_binary(&mut reader, &mut wanted)
        } else {
            vectors.read_text(&mut reader, &mut wanted)?
        };
        match promised {
            Some(count) if found < count => Err(unusable(&format!(
                "it is cut off or damaged after {found} of its {count} words"
            ))),
            _ if found == 0 => Err(unusable("it is empty")),
            _ => Ok(vectors),
        }
    }

    /// In word2vec's text or binary format. No word may hold ASCII white space.
    pub fn write(&self, path: &Path, is_binary: bool) -> Result<(), WriteError> {
        write_text(path, |out| {
            writeln!(out, "{} {}", self.words.len(), self.dimensions)?;
            for (word, values) in self.words.iter().zip(self.values.chunks(self.dimensions)) {
                if is_binary {
                    write!(out, "{word} ")?;
                    values.iter().try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
                } else {
                    write!(out, "{word}")?;
                    values.iter().try_for_each(|value| write!(out, " {value:.6}"))?;
                }
                writeln!(out)?;
            }
            Ok(())
        })
    }

    /// Returns how many there were.
    fn read_text(
        &mut self,
        reader: &mut LineReader,
        wanted: &mut impl FnMut(&str) -> bool,
    ) -> Result<usize, TextError> {
        let mut found = 0;
        while let Some(line) = reader.next_line_as_written()? {
            // A word may hold any space but an ASCII one, and fastText has a byte-order mark as a word.
            let mut fields = line.split_ascii_whitespace();
            let Some(word) = fields.next() else { continue };
            let word =
                word.strip_prefix(BYTE_ORDER_MARK).filter(|rest| !rest.is_empty()).unwrap_or(word);
            found += 1;
            let is_wanted = wanted(word);
            if !is_wanted && self.dimensions > 0 {
                continue;
            }
            let values: Vec<_> = fields
                .map(|field| field.parse().ok().filter(|value: &f32| value.is_finite()))
                .collect();
            if self.dimensions == 0 {
                self.dimensions = values.len().clamp(1, MOST_DIMENSIONS);
            }
            // GloVe's largest file has a few words with spaces, which no tokeniser of ours gives.
            if values.len() > self.dimensions
                && values[values.len() - self.dimensions - 1].is_none()
            {
                continue;
            }
            match values
                .into_iter()
                .collect::<Option<Vec<_>>>()
                .filter(|values| values.len() == self.dimensions)
            {
                Some(values) if is_wanted => self.push(word, values),
                Some(_) => {}
                None => {
                    let fault = format!(
                        "expected a word and {} numbers, with spaces between them",
                        self.dimensions
                    );
                    return Err(LineFault::Malformed(fault).at(reader.name(), reader.line_number()));
                }
            }
        }
        Ok(found)
    }

    /// Returns how many were whole.
    fn read_binary(
        &mut self,
        reader: &mut LineReader,
        wanted: &mut impl FnMut(&str) -> bool,
    ) -> usize {
        let (bytes, mut buffer) = (reader.bytes(), vec![0; self.dimensions * size_of::<f32>()]);
        let next = || {
            let mut word = Vec::new();
            bytes.by_ref().take(MOST_WORD_BYTES).read_until(b' ', &mut word).ok()?;
            bytes.read_exact(&mut buffer).ok()?;
            let values: Vec<_> =
                buffer.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
            values.iter().all(|value| value.is_finite()).then_some(())?;
            // word2vec cuts long words at a byte count, even inside a character.
            let word = String::from_utf8_lossy(word.strip_suffix(b" ")?.trim_ascii_start());
            if wanted(&word) {
                self.push(&word, values);
            }
            Some(())
        };
        std::iter::from_fn(next).count()
    }

    fn push(&mut self, word: &str, values: Vec<f32>) {
        self.words.push(word.into());
        self.values.extend(values);
    }
}

/// Whether the first word is followed by written numbers. The bytes of one binary number may look so.
fn starts_with_numbers(rows: &str, dimensions: usize) -> bool {
    let row = rows.trim_ascii_start().lines().next().unwrap_or("");
    let numbers = row.split_ascii_whitespace().skip(1).map_while(|field| field.parse::<f32>().ok());
    numbers.count() >= dimensions.min(4)
}
