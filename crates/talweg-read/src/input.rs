//! Questions on documents, from files of any format or from the command line.

mod camrest;
mod fields;
mod numbered;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use talweg_text::{
    Encoding, Faults, Layout, LineFault, LineReader, Record, RecordReader, TextError,
};

pub use self::camrest::Slots;
use self::numbered::Numbered;
use crate::ReadError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// Plain lines are those of one document.
    Records(Layout),
    /// bAbI's and the Children's Book Test's.
    Numbered,
}

/// A field that is not named goes by its usual names.
#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    pub encoding: Encoding,
    pub format: Option<Format>,
    pub document_field: Option<String>,
    pub question_field: Option<String>,
    pub answer_field: Option<String>,
    pub candidates_field: Option<String>,
    pub doc_field: Option<String>,
    pub slots: Slots,
    /// Each is put to every record, in place of its own.
    pub questions: Vec<String>,
    /// For all the questions, in place of their own.
    pub candidates: Option<String>,
}

#[derive(Clone, Default)]
pub struct Input {
    pub paths: Vec<PathBuf>,
    /// The text of a document, which comes before the files.
    pub document: Option<String>,
    pub options: InputOptions,
}

/// One question.
#[derive(Clone, Default)]
pub struct Item {
    pub record: Record,
    /// The name of its file.
    pub source: Arc<str>,
    /// Sentences or turns.
    pub document: Vec<String>,
    pub question: String,
    pub candidates: Vec<String>,
    /// The name of its document.
    pub doc: Option<String>,
}

impl Item {
    pub(crate) fn fault(&self, fault: LineFault) -> TextError {
        fault.at(&self.source, self.record.line)
    }

    pub(crate) fn malformed(&self, fault: impl Into<String>) -> TextError {
        self.fault(LineFault::Malformed(fault.into()))
    }
}

enum Source {
    One(Option<Record>),
    Records(RecordReader),
    Numbered(Numbered),
}

impl Source {
    fn of_text(text: &str, options: &InputOptions) -> Self {
        Self::One(Some(Record::at(1).with(options.document_names()[0], &text)))
    }

    fn open(path: &Path, options: &InputOptions) -> Result<(String, Self), ReadError> {
        let mut reader = LineReader::open(path, options.encoding)?;
        let (name, start) = (reader.name().to_owned(), reader.peek()?);
        let format = match options.format {
            Some(format) => format,
            None => match Layout::of(&mut reader)? {
                Layout::Lines if camrest::is_its_start(&start) => Format::Records(Layout::Json),
                Layout::Lines if options.questions.is_empty() && numbered::is_its_start(&start) => {
                    Format::Numbered
                }
                layout => Format::Records(layout),
            },
        };
        let source = match format {
            Format::Numbered => Self::Numbered(Numbered::new(reader)),
            Format::Records(Layout::Lines) if options.questions.is_empty() => {
                return Err(ReadError::NotQuestions(name));
            }
            Format::Records(Layout::Lines) => Self::of_text(&whole_text(reader)?, options),
            Format::Records(layout) => {
                if layout == Layout::Json {
                    for _ in camrest::comments(&start) {
                        reader.next_line()?;
                    }
                }
                Self::Records(RecordReader::new(reader, layout, &options.document_names())?)
            }
        };
        Ok((name, source))
    }

    /// A record of CamRest's has several questions.
    fn next(&mut self, slots: Slots, name: &str) -> Result<Option<Vec<Record>>, TextError> {
        let record = match self {
            Self::One(record) => record.take(),
            Self::Records(records) => records.next_record()?,
            Self::Numbered(lines) => lines.next_record()?,
        };
        let Some(record) = record else { return Ok(None) };
        let line = record.line;
        camrest::questions(record, slots).map(Some).map_err(|fault| fault.at(name, line))
    }
}

fn whole_text(mut reader: LineReader) -> Result<String, TextError> {
    let mut text = String::new();
    while let Some(line) = reader.next_line()? {
        text.extend([line, "\n"]);
        if text.len() > talweg_text::MAX_LINE_BYTES {
            return Err(reader.malformed(
                "plain text is read as one document, and this is far too long for one. Give each document a record of its own",
            ));
        }
    }
    Ok(text)
}

impl Input {
    pub(crate) fn name(&self) -> String {
        let names = self.paths.iter().take(3).map(|path| talweg_text::source_name(path));
        names.collect::<Vec<_>>().join(", ")
    }

    /// Like [`Input::each`], with the true answers. Returns how many questions had none.
    pub(crate) fn each_answered(
        &self,
        faults: &mut Faults,
        mut take: impl FnMut(&Item, &str) -> Result<(), TextError>,
    ) -> Result<usize, ReadError> {
        let mut unanswered = 0;
        self.each::<ReadError>(faults, |item| {
            Ok(self.options.answer(&item).and_then(|answer| {
                unanswered += usize::from(answer.is_none());
                answer.map_or(Ok(()), |answer| take(&item, &answer))
            }))
        })?;
        Ok(unanswered)
    }

    /// `take` may refuse an item with a fault of its line, which then counts as one in reading.
    pub(crate) fn each<E: From<ReadError>>(
        &self,
        faults: &mut Faults,
        mut take: impl FnMut(Item) -> Result<Result<(), TextError>, E>,
    ) -> Result<(), E> {
        let options = &self.options;
        self.paths.iter().try_for_each(|path| LineReader::check(path)).map_err(ReadError::from)?;
        let given = self.document.iter();
        let given = given.map(|text| Ok(("--document".into(), Source::of_text(text, options))));
        for opened in given.chain(self.paths.iter().map(|path| Source::open(path, options))) {
            let (name, mut source) = opened?;
            let name = Arc::<str>::from(name);
            while let Some(records) = source.next(options.slots, &name).transpose() {
                let items = records.and_then(|records| {
                    let each = records.into_iter().map(|record| options.items(record, &name));
                    each.collect::<Result<Vec<_>, _>>()
                });
                let mut skip = |fault| faults.skip(fault).map_err(ReadError::from);
                match items {
                    Ok(items) => {
                        for item in items.into_iter().flatten() {
                            take(item)?.or_else(&mut skip)?;
                        }
                    }
                    Err(fault) => skip(fault)?,
                }
            }
        }
        Ok(())
    }
}
