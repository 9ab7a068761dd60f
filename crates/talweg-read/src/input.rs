//! Questions on documents, from data of any format or from the options.

mod camrest;
mod fields;
mod labelled;
mod numbered;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use clap::{Args, ValueEnum};
use talweg_text::{
    Encoding, Faults, Input, Layout, LineFault, LineReader, OnError, Record, RecordReader,
    TextError,
};

pub use self::camrest::Slots;
pub(crate) use self::fields::sentences_of;
pub(crate) use self::labelled::LABEL_MARK;
use self::labelled::Labelled;
use self::numbered::Numbered;
use crate::{ReadError, Result};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// One document in plain text
    #[value(alias = "plain")]
    Text,
    /// JSON Lines, a JSON array or CamRest
    #[value(aliases = ["jsonl", "camrest"])]
    Json,
    /// CSV or TSV with a header
    #[value(alias = "tsv")]
    Csv,
    /// bAbI or the Children's Book Test
    #[value(alias = "cbt")]
    Babi,
    /// A text on each line, with a word such as __label__good
    Fasttext,
}

/// How questions are read. A field that is not named goes by its usual names.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Input")]
pub struct InputOptions {
    /// The field with the document's text [default: document]
    #[arg(long, value_name = "NAME", alias = "field")]
    pub text_field: Option<String>,
    /// The field with the question [default: question]
    #[arg(long, value_name = "NAME")]
    pub question_field: Option<String>,
    /// The field with the true answer [default: answer]
    #[arg(long, value_name = "NAME")]
    pub answer_field: Option<String>,
    /// The field with a question's own candidates [default: candidates]
    #[arg(long, value_name = "NAME")]
    pub candidates_field: Option<String>,
    /// The field that names a question's document [default: doc]
    #[arg(long, value_name = "NAME")]
    pub doc_field: Option<String>,
    /// The input's format [default: by a file's name and first line]
    #[arg(long)]
    pub format: Option<Format>,
    /// Where the answers of a CamRest file come from
    #[arg(long, default_value = "goal")]
    pub slots: Slots,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
    /// What to do at a line that cannot be read
    #[arg(long, default_value = "stop")]
    pub on_error: OnError,
}

/// Where a command's questions come from.
pub(crate) struct Questions<'a> {
    pub data: &'a [Input],
    pub options: &'a InputOptions,
    /// The text of a document, which comes before the data.
    pub document: Option<&'a str>,
    /// Each is put to every record, in place of its own.
    pub asked: &'a [String],
    /// For all the questions, in place of their own.
    pub candidates: Option<&'a str>,
    /// Whether the model labels texts, and so takes no question. In training, the data tells.
    pub classifies: Option<bool>,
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
    Labelled(Labelled),
}

impl Source {
    fn of_text(text: &str, options: &InputOptions) -> Self {
        Self::One(Some(Record::at(1).with(options.document_names()[0], &text)))
    }

    fn open(input: &Input, questions: &Questions) -> Result<(String, Self)> {
        let (options, is_asked) = (questions.options, !questions.asked.is_empty());
        let classifies = questions.classifies == Some(true);
        let mut reader = LineReader::open(input, options.encoding)?;
        let (name, start) = (reader.name().to_owned(), reader.peek()?);
        let format = match options.format {
            Some(format) => format,
            None => match Layout::of(&mut reader)? {
                Layout::Json => Format::Json,
                Layout::Table => Format::Csv,
                Layout::Lines if input.path().is_some() && camrest::is_its_start(&start) => {
                    Format::Json
                }
                Layout::Lines if labelled::is_its_start(&start) => Format::Fasttext,
                Layout::Lines if !is_asked && !classifies && numbered::is_its_start(&start) => {
                    Format::Babi
                }
                Layout::Lines => Format::Text,
            },
        };

        let wanted = options.document_names();
        let source = match format {
            Format::Babi => Self::Numbered(Numbered::new(reader)),
            Format::Text if is_asked => Self::of_text(&whole_text(reader)?, options),
            Format::Fasttext => Self::Labelled(Labelled::new(reader, options)),
            Format::Text if classifies => {
                Self::Records(RecordReader::new(reader, Layout::Lines, &wanted)?)
            }
            Format::Text => return Err(ReadError::NotQuestions(name)),
            Format::Csv => Self::Records(RecordReader::new(reader, Layout::Table, &wanted)?),
            Format::Json => {
                for _ in camrest::comments(&start) {
                    reader.next_line()?;
                }
                Self::Records(RecordReader::new(reader, Layout::Json, &wanted)?)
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
            Self::Labelled(lines) => lines.next_record()?,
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

impl<'a> Questions<'a> {
    /// Those that the records of `data` have.
    pub fn of(data: &'a [Input], options: &'a InputOptions) -> Self {
        Self { data, options, document: None, asked: &[], candidates: None, classifies: None }
    }

    pub fn name(&self) -> String {
        self.data.iter().take(3).map(Input::to_string).collect::<Vec<_>>().join(", ")
    }

    /// Like [`Questions::each`], with the true answers. Returns how many questions had none.
    pub fn each_answered(
        &self,
        faults: &mut Faults,
        mut take: impl FnMut(&Item, &str) -> Result<(), TextError>,
    ) -> Result<usize> {
        let mut unanswered = 0;
        self.each(faults, |item| {
            Ok(self.options.answer(&item).and_then(|answer| {
                unanswered += usize::from(answer.is_none());
                answer.map_or(Ok(()), |answer| take(&item, &answer))
            }))
        })?;
        Ok(unanswered)
    }

    /// `take` may refuse an item with a fault of its line, which then counts as one in reading.
    pub fn each(
        &self,
        faults: &mut Faults,
        mut take: impl FnMut(Item) -> Result<Result<(), TextError>>,
    ) -> Result<()> {
        let options = self.options;
        Input::check_one_stdin(self.data)?;
        self.data.iter().try_for_each(LineReader::check)?;

        let given = self.document.iter();
        let given = given.map(|text| Ok(("--document".into(), Source::of_text(text, options))));
        for opened in given.chain(self.data.iter().map(|input| Source::open(input, self))) {
            let (name, mut source) = opened?;
            let name = Arc::<str>::from(name);
            while let Some(records) = source.next(options.slots, &name).transpose() {
                let items = records.and_then(|records| {
                    let each = records.into_iter().map(|record| {
                        let line = record.line;
                        self.items(record, &name).map_err(|fault| fault.at(&name, line))
                    });
                    each.collect::<Result<Vec<_>, _>>()
                });
                match items {
                    Ok(items) => {
                        for item in items.into_iter().flatten() {
                            take(item)?.or_else(|fault| faults.skip(fault))?;
                        }
                    }
                    Err(fault) => faults.skip(fault)?,
                }
            }
        }
        Ok(())
    }
}
