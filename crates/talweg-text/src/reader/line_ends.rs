//! Files whose lines end in CR alone, as old Macs and Excel's "CSV (Macintosh)" write them.

use std::io::{self, Read};

/// Turns CR into LF in such a file. In any other, a stray CR stays inside its line, or two files
/// that go line by line would fall out of step.
pub(super) struct LineEnds<R> {
    text: R,
    /// `None` before the first line has ended.
    is_carriage_return: Option<bool>,
    follows_carriage_return: bool,
}

impl<R: Read> LineEnds<R> {
    pub fn new(text: R) -> Self {
        Self { text, is_carriage_return: None, follows_carriage_return: false }
    }

    /// Returns the length of what is in `buffer`, which may have grown.
    fn decide(&mut self, buffer: &mut [u8], mut length: usize) -> io::Result<usize> {
        while length < buffer.len() && !buffer[..length].contains(&b'\n') {
            match self.text.read(&mut buffer[length..])? {
                0 => break,
                more => length += more,
            }
        }
        let start = &buffer[..length];
        let is_lone = |pair: &&[u8]| pair[0] == b'\r' && !matches!(pair[1], b'\n' | b'\r');
        let lone = start.windows(2).filter(is_lone).count();
        let feeds = start.iter().filter(|&&byte| byte == b'\n').count();
        if lone + feeds > 0 {
            let first = start.iter().find(|byte| b"\r\n".contains(byte));
            self.is_carriage_return = Some(lone > feeds && first == Some(&b'\r'));
        }
        Ok(length)
    }

    fn convert(&mut self, bytes: &mut [u8]) -> usize {
        let mut kept = 0;
        for index in 0..bytes.len() {
            let byte = bytes[index];
            if !(byte == b'\n' && self.follows_carriage_return) {
                bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += 1;
            }
            self.follows_carriage_return = byte == b'\r';
        }
        kept
    }
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let mut length = self.text.read(buffer)?;
            if self.is_carriage_return.is_none() && length > 0 {
                length = self.decide(buffer, length)?;
            }
            if self.is_carriage_return != Some(true) || length == 0 {
                return Ok(length);
            }
            if let kept @ 1.. = self.convert(&mut buffer[..length]) {
                return Ok(kept);
            }
        }
    }
}
