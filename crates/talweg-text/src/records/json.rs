//! JSON records as a stream: one on each line, or spread over lines, in an array or not.

use super::Record;
use super::repair::with_null_for_nan;
use crate::reader::PEEKED_BYTES;
use crate::{LineFault, LineReader, MAX_LINE_BYTES, TextError};

/// Whether a text starts as JSON records do, and prose does not.
pub(super) fn opens_a_record(reader: &mut LineReader) -> Result<bool, TextError> {
    let tells = |start: &[u8]| start.iter().any(|byte| !b"[{ \t\r\n".contains(byte));
    let start = reader.peek_lines(PEEKED_BYTES, tells)?;
    let start = start.trim_start();
    let start = start.strip_prefix('[').map_or(start, str::trim_start);
    Ok(start.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')))
}

pub(super) struct JsonRecords {
    pub reader: LineReader,
    /// What has been read, and how much of it is used up.
    text: String,
    used: usize,
    is_in_array: bool,
}

impl JsonRecords {
    pub fn new(reader: LineReader) -> Self {
        Self { reader, text: String::new(), used: 0, is_in_array: false }
    }

    pub fn next(&mut self) -> Result<Option<Record>, TextError> {
        if !self.skip_to_record()? {
            let fault = "the JSON array is never closed. Is the file cut off?";
            let is_open = std::mem::take(&mut self.is_in_array);
            return if is_open { Err(self.reader.malformed(fault)) } else { Ok(None) };
        }
        let line = self.reader.line_number();
        // A record that only opens on its first line is laid out over several. Any other that is
        // unfinished there is a broken line, and must not swallow the next.
        let is_spread = self.is_in_array || self.text[self.used..].trim_end() == "{";
        if is_spread {
            self.read_to_closing_brace().map_err(TextError::derailing)?;
        }
        let result = self.parse().or_else(|_| {
            (self.text, self.used) = (with_null_for_nan(&self.text[self.used..]), 0);
            self.parse().inspect_err(|_| self.used = self.text.len())
        });
        match result {
            Ok(record) => Ok(record.map(|mut record| {
                record.line = line;
                record
            })),
            Err(error) => {
                let cause = error.to_string();
                let cause = cause.rsplit_once(" at line ").map_or(&cause[..], |parts| parts.0);
                let fault = LineFault::Malformed(format!("this is not a JSON record: {cause}"));
                let error = fault.at(self.reader.name(), line);
                Err(if is_spread { error.derailing() } else { error })
            }
        }
    }

    fn parse(&mut self) -> serde_json::Result<Option<Record>> {
        let mut records = serde_json::Deserializer::from_str(&self.text[self.used..]).into_iter();
        let record = records.next().transpose()?;
        self.used += records.byte_offset();
        Ok(record)
    }

    /// Passes over space and an array's punctuation. Returns whether anything follows.
    fn skip_to_record(&mut self) -> Result<bool, TextError> {
        loop {
            for byte in self.text[self.used..].bytes() {
                match byte {
                    b'[' if !self.is_in_array && self.opens_an_array() => self.is_in_array = true,
                    b']' if self.is_in_array => self.is_in_array = false,
                    b' ' | b'\t' | b',' => {}
                    _ => return Ok(true),
                }
                self.used += 1;
            }
            (self.text, self.used) = (String::new(), 0);
            match self.reader.next_line().map_err(with_advice_for_json)? {
                Some(line) => self.text.push_str(line),
                None => return Ok(false),
            }
        }
    }

    fn opens_an_array(&self) -> bool {
        matches!(self.text[self.used + 1..].trim_start().chars().next(), None | Some('{' | ']'))
    }

    /// Joins lines with spaces, so that fields pass through to JSON Lines on one line.
    fn read_to_closing_brace(&mut self) -> Result<(), TextError> {
        let mut depth = depth_after(&self.text[self.used..], 0);
        while depth > 0 {
            let Some(line) = self.reader.next_line()? else { break };
            depth = depth_after(line, depth);
            self.text.extend([" ", line.trim()]);
            if self.text.len() - self.used > MAX_LINE_BYTES {
                let (name, line) = (self.reader.name(), self.reader.line_number());
                return Err(LineFault::UnclosedRecord.at(name, line));
            }
        }
        Ok(())
    }
}

/// A whole array on one line is what `json.dump` writes by default.
fn with_advice_for_json(error: TextError) -> TextError {
    match error {
        TextError::Line { name, line, fault: LineFault::TooLong } => {
            LineFault::TooLongForJson.at(&name, line)
        }
        other => other,
    }
}

/// How many braces are open after `line`, or 0 once all have closed. No string spans two lines.
fn depth_after(line: &str, mut depth: usize) -> usize {
    let (mut bytes, mut is_in_string) = (line.bytes(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => is_in_string = !is_in_string,
            b'{' if !is_in_string => depth += 1,
            b'}' if !is_in_string && depth <= 1 => return 0,
            b'}' if !is_in_string => depth -= 1,
            _ => {}
        }
    }
    if is_in_string { 0 } else { depth }
}
