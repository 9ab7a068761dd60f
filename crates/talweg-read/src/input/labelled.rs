//! fastText's format: a text on each line, with its label as a word such as `__label__good`.

use talweg_text::{LineReader, Record, TextError};

use super::InputOptions;

pub(crate) const LABEL_MARK: &str = "__label__";

pub(super) fn is_its_start(start: &str) -> bool {
    let first = start.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    first.split_whitespace().any(|word| word.starts_with(LABEL_MARK))
}

pub(super) struct Labelled {
    reader: LineReader,
    /// Those of the text and of the label in a record.
    fields: [String; 2],
}

impl Labelled {
    pub fn new(reader: LineReader, options: &InputOptions) -> Self {
        let name = |given: &Option<String>, usual: &str| given.clone().unwrap_or(usual.into());
        Self {
            reader,
            fields: [name(&options.text_field, "text"), name(&options.answer_field, "label")],
        }
    }

    pub fn next_record(&mut self) -> Result<Option<Record>, TextError> {
        while let Some(line) = self.reader.next_line()?.map(String::from) {
            let (labels, words): (Vec<_>, Vec<_>) =
                line.split_whitespace().partition(|word| word.starts_with(LABEL_MARK));
            let label = match labels[..] {
                [] if words.is_empty() => continue,
                [] => "",
                [one] => &one[LABEL_MARK.len()..],
                _ => return Err(self.reader.malformed(
                    "the line has several labels, and a text may have one. Train a model for each",
                )),
            };
            let record = Record::at(self.reader.line_number());
            return Ok(Some(
                record.with(&self.fields[0], &words.join(" ")).with(&self.fields[1], &label),
            ));
        }
        Ok(None)
    }
}
