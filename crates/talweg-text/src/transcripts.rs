//! References and hypotheses, in the formats of speech and translation tools.

mod doubts;
mod pairing;
mod subtitles;
mod timed;

pub use self::pairing::{BlankReferences, Paired, Pairing, PairingError};
use self::timed::Times;
use crate::reader::LINE_OVERHEAD;
use crate::{Layout, LineFault, LineReader, Record, RecordReader, TextError};

pub const SPEAKER_FIELDS: [&str; 2] = ["speaker", "speaker_id"];
/// The fields that name an utterance in a record.
pub const ID_FIELDS: [&str; 4] = ["id", "utt_id", "utterance_id", "audio_filepath"];
pub const HYPOTHESIS_FIELDS: [&str; 6] =
    ["pred_text", "hypothesis", "hyp", "prediction", "predicted_text", "pred"];
pub const REFERENCE_FIELDS: [&str; 3] = ["text", "reference", "ref"];

/// Two files are paired by the first of these that both have: a name, or else a recording.
const KEY_FIELDS: [&[&str]; 2] = [
    &["id", "utt_id", "utterance_id", "utt", "key"],
    &["audio_filepath", "audio_path", "audio", "path", "file", "file_name", "filename", "wav"],
];
const MOST_BYTES: u64 = 1 << 30;
/// How many records are kept whole, to see what else they hold.
const SAMPLE: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum TranscriptFormat {
    /// A text on each line
    #[value(alias = "plain")]
    Text,
    /// JSON Lines or a JSON array
    #[value(aliases = ["jsonl", "manifest"])]
    Json,
    /// CSV or TSV with a header
    #[value(alias = "tsv")]
    Csv,
    /// An id, then the words
    Kaldi,
    /// sclite's: the words, then an id in brackets
    Trn,
    /// Subtitles: SubRip or WebVTT
    #[value(name = "srt", alias = "vtt")]
    Subtitles,
    /// A word with its times on each line
    Ctm,
    /// A segment with its times on each line
    Stm,
}

#[derive(Clone, Default)]
pub struct Transcripts {
    pub name: String,
    pub texts: Vec<String>,
    /// For each kind of id, the place and the id of each text that has one.
    keys: [Vec<(usize, String)>; 2],
    /// `None` for plain lines that neither a flag nor the file's name has vouched for.
    format: Option<TranscriptFormat>,
    /// For records: the field of the texts, the line of each, and the first ones whole.
    field: String,
    lines: Vec<u64>,
    sample: Vec<Record>,
    /// For each record, its values of the fields that were asked for.
    labels: Vec<Vec<Option<String>>>,
    times: Times,
    bytes: u64,
}

impl TranscriptFormat {
    /// The `given` one, or else what the file's name or first line tells.
    fn of(reader: &mut LineReader, given: Option<Self>) -> Result<Option<Self>, TextError> {
        Ok(match reader.extension.clone().as_str() {
            _ if given.is_some() => given,
            "ark" => Some(Self::Kaldi),
            "trn" => Some(Self::Trn),
            "srt" | "vtt" => Some(Self::Subtitles),
            "ctm" => Some(Self::Ctm),
            "stm" => Some(Self::Stm),
            _ => match Layout::of(reader)? {
                Layout::Json => Some(Self::Json),
                Layout::Table => Some(Self::Csv),
                Layout::Lines => None,
            },
        })
    }

    fn has_records(self) -> bool {
        matches!(self, Self::Json | Self::Csv)
    }
}

impl Transcripts {
    /// `fields` are the names that a record's text may have, and `labels` further fields to keep.
    fn read(
        mut reader: LineReader,
        format: Option<TranscriptFormat>,
        (fields, labels): (&[&str], &[&str]),
    ) -> Result<Self, TextError> {
        let format = TranscriptFormat::of(&mut reader, format)?;
        let mut all = Self { name: reader.name().into(), format, ..Self::default() };
        match format {
            Some(format) if format.has_records() => {
                let [all] = Self::read_records(reader, format, [fields], labels)?;
                return Ok(all);
            }
            Some(TranscriptFormat::Subtitles) => all.push(subtitles::read(reader)?)?,
            Some(TranscriptFormat::Ctm | TranscriptFormat::Stm) => timed::read(reader, &mut all)?,
            _ => {
                while let Some(line) = reader.next_line()? {
                    all.push(line.into())?;
                }
            }
        }
        match format {
            Some(TranscriptFormat::Kaldi) => all.split_off_ids(),
            Some(TranscriptFormat::Trn) => all.split_off_closing_ids()?,
            _ => {}
        }
        Ok(all)
    }

    /// One set of texts for each of `fields`.
    fn read_records<const N: usize>(
        reader: LineReader,
        format: TranscriptFormat,
        fields: [&[&str]; N],
        labels: &[&str],
    ) -> Result<[Self; N], TextError> {
        let layout = if format == TranscriptFormat::Json { Layout::Json } else { Layout::Table };
        let mut reader = RecordReader::new(reader, layout, fields[0])?;
        let format = Some(format);
        let mut sets =
            fields.map(|_| Self { name: reader.name().into(), format, ..Self::default() });
        while let Some(record) = reader.next_record()? {
            for (set, names) in sets.iter_mut().zip(fields) {
                let text = set.text_of(&record, names);
                let text = text.map_err(|fault| fault.at(&set.name, record.line))?;
                for (keys, names) in set.keys.iter_mut().zip(KEY_FIELDS) {
                    keys.extend(key(&record, names).map(|id| (set.texts.len(), id)));
                }
                set.lines.push(record.line);
                set.labels.push(labels.iter().map(|field| record.class(field)).collect());
                set.sample.extend((set.sample.len() < SAMPLE).then(|| record.clone()));
                set.push(text)?;
            }
        }
        Ok(sets)
    }

    /// All records must use one field, or one without a hypothesis could give its reference instead.
    fn text_of(&mut self, record: &Record, names: &[&str]) -> Result<String, LineFault> {
        let text = record.transcript(names)?;
        let field = names.iter().find(|name| record.find(&[name]).is_some()).unwrap_or(&"");
        if self.texts.is_empty() {
            self.field = field.to_string();
        }
        if *field != self.field {
            return Err(LineFault::Malformed(format!(
                "this record has its text in {field:?}, and the first one in {:?}. Give all the same field",
                self.field
            )));
        }
        Ok(text)
    }

    fn push(&mut self, text: String) -> Result<(), TextError> {
        self.hold(&text)?;
        self.texts.push(text);
        Ok(())
    }

    fn hold(&mut self, text: &str) -> Result<(), TextError> {
        self.bytes += text.len() as u64 + LINE_OVERHEAD;
        if self.bytes > MOST_BYTES {
            return Err(PairingError::TooLarge(self.name.clone()).into());
        }
        Ok(())
    }

    fn set_ids(&mut self, utterances: impl IntoIterator<Item = (String, String)>) {
        let ids: Vec<_>;
        (ids, self.texts) = utterances.into_iter().unzip();
        self.keys = [ids.into_iter().enumerate().collect(), Vec::new()];
    }

    /// Takes the first word of each line as its id, and drops blank lines.
    fn split_off_ids(&mut self) {
        let texts = std::mem::take(&mut self.texts);
        let lines = texts.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
        let parts = lines.map(|line| line.split_once(char::is_whitespace).unwrap_or((line, "")));
        self.set_ids(parts.map(|(id, text)| (id.into(), text.trim_start().into())));
        self.format = Some(TranscriptFormat::Kaldi);
    }

    fn split_off_closing_ids(&mut self) -> Result<(), TextError> {
        let utterance = |(line, number): (&String, u64)| {
            let malformed = |fault: &str| LineFault::Malformed(fault.into()).at(&self.name, number);
            let (text, id) = closing_id(line).ok_or_else(|| {
                malformed("expected the words and then an id in brackets, as in `the river (a-1)`")
            })?;
            // Sphinx marks the ends of each sentence.
            let words = text.split_whitespace().filter(|word| !["<s>", "</s>"].contains(word));
            Ok((id.into(), plain_words(words).map_err(malformed)?))
        };
        let is_comment = |line: &str| line.starts_with(";;") || line.starts_with("**");
        let lines = self.texts.iter().zip(1..);
        let lines = lines.filter(|line| !line.0.trim().is_empty() && !is_comment(line.0));
        let utterances = lines.map(utterance).collect::<Result<Vec<_>, TextError>>()?;
        self.set_ids(utterances);
        Ok(())
    }
}

/// The words and the id of a line of a trn file. Sphinx puts a score after the id.
fn closing_id(line: &str) -> Option<(&str, &str)> {
    let (text, inside) = line.trim_end().strip_suffix(')')?.rsplit_once('(')?;
    Some((text, inside.split_whitespace().next()?))
}

/// Of one of sclite's files.
fn plain_words<'a>(words: impl Iterator<Item = &'a str>) -> Result<String, &'static str> {
    let words: Vec<_> = words.collect();
    match words.iter().any(|word| word.starts_with('{')) && words.contains(&"/") {
        true => Err("talweg cannot score alternatives such as { a / b }. Keep one of them"),
        false => Ok(words.join(" ")),
    }
}

/// Parts of one recording differ in their offsets.
pub fn id_of(record: &Record) -> Option<String> {
    key(record, &ID_FIELDS[..3]).or_else(|| key(record, &ID_FIELDS[3..]))
}

fn key(record: &Record, names: &[&str]) -> Option<String> {
    let id = record.label(&[record.find_filled(names)?]).ok()?;
    match KEY_FIELDS[1].contains(&names[0]).then(|| record.number("offset")) {
        Some(Ok(offset)) if offset != 0.0 => Some(format!("{id}@{offset}")),
        _ => Some(id),
    }
}
