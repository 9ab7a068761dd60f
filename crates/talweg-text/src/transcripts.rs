//! References and hypotheses: plain lines, Kaldi's `text`, or a field of records. And the pairing
//! of two such files.

use foldhash::{HashMap, HashSet};

use crate::{Layout, LineReader, Record, RecordReader, TextError};

/// The fields that name an utterance in a record.
pub const ID_FIELDS: [&str; 4] = ["id", "utt_id", "utterance_id", "audio_filepath"];
pub const HYPOTHESIS_FIELDS: [&str; 3] = ["pred_text", "hypothesis", "hyp"];
pub const REFERENCE_FIELDS: [&str; 3] = ["text", "reference", "ref"];

#[derive(Clone, Debug)]
pub struct Transcripts {
    pub name: String,
    pub texts: Vec<String>,
    /// One for each text.
    pub ids: Option<Vec<String>>,
    is_plain: bool,
}

impl Transcripts {
    /// Reads one set of texts for each of `fields`, which lists the names that it may have.
    pub fn read<const N: usize>(
        reader: LineReader,
        layout: Layout,
        fields: [&[&str]; N],
    ) -> Result<[Self; N], TextError> {
        let mut reader = RecordReader::new(reader, layout, fields[0])?;
        let name = reader.name().to_owned();
        let (mut texts, mut ids) = (fields.map(|_| Vec::new()), Vec::new());
        while let Some(record) = reader.next_record()? {
            for (texts, names) in texts.iter_mut().zip(fields) {
                texts.push(record.text(names).map_err(|fault| fault.at(&name, record.line))?);
            }
            ids.push(id_of(&record));
        }
        let ids = ids.into_iter().collect::<Option<Vec<_>>>().filter(|ids| !ids.is_empty());
        let is_plain = layout == Layout::Lines;
        Ok(texts.map(|texts| Self { name: name.clone(), texts, ids: ids.clone(), is_plain }))
    }

    /// Whether these are plain lines of which most start with an id, as in Kaldi's `text`.
    pub fn start_with(&self, is_id: impl Fn(&str) -> bool) -> bool {
        let firsts: Vec<_> = self.first_words().collect();
        let distinct: HashSet<_> = firsts.iter().filter(|word| is_id(word)).collect();
        self.is_plain && 2 * distinct.len() > firsts.len()
    }

    pub fn first_words(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().filter_map(|text| text.split_whitespace().next())
    }

    /// Takes the first word of each plain line as its id, and drops blank lines.
    pub fn split_off_ids(&mut self) -> Result<(), TextError> {
        if !std::mem::take(&mut self.is_plain) {
            return Ok(());
        }
        let lines = self.texts.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
        let (ids, texts): (Vec<String>, _) = lines
            .map(|line| line.split_once(char::is_whitespace).unwrap_or((line, "")))
            .map(|(id, text)| (id.into(), text.trim_start().into()))
            .unzip();
        check_distinct(&self.name, &ids)?;
        (self.ids, self.texts) = (Some(ids), texts);
        Ok(())
    }

    /// The texts that go with the `count` utterances of `other`: by id if both have ids of one
    /// sort, numbers or names, and otherwise by position. Each must have its partner.
    pub fn paired_with(
        mut self,
        other: &str,
        count: usize,
        other_ids: Option<&[String]>,
    ) -> Result<Vec<String>, TextError> {
        let counts = (self.texts.len(), count);
        let mismatch = |example: String| TextError::Mismatch {
            names: (self.name.clone(), other.into()),
            counts,
            example,
        };
        let are_numbers = |ids: &[String]| ids.iter().all(|id| id.parse::<u64>().is_ok());
        let is_same_sort = |ids: &&[String]| {
            self.ids.as_ref().is_some_and(|own| are_numbers(own) == are_numbers(ids))
        };
        let mut places: HashMap<_, _> = self.ids.iter().flatten().zip(0..).collect();
        let Some(ids) = other_ids.filter(is_same_sort) else {
            return if counts.0 == count {
                Ok(self.texts)
            } else {
                Err(mismatch(self.blank_ending()))
            };
        };
        if self.ids.as_deref() == Some(ids) {
            return Ok(self.texts);
        }
        for (name, ids) in [(&self.name[..], self.ids.as_deref().unwrap_or_default()), (other, ids)]
        {
            check_distinct(name, ids)?;
        }
        let lacks = |name: &str, id: &String| mismatch(format!(", and {name} lacks {id:?}"));
        let order = ids.iter().map(|id| places.remove(id).ok_or_else(|| lacks(&self.name, id)));
        let order: Vec<usize> = order.collect::<Result<_, _>>()?;
        match places.into_iter().min_by_key(|(_, place)| *place) {
            Some((id, _)) => Err(lacks(other, id)),
            None => {
                Ok(order.into_iter().map(|place| std::mem::take(&mut self.texts[place])).collect())
            }
        }
    }

    fn blank_ending(&self) -> String {
        match self.texts.iter().rev().take_while(|text| text.trim().is_empty()).count() {
            0 => String::new(),
            blank => format!(", counting {blank} blank at the end of {}", self.name),
        }
    }
}

/// As `utt7` and `116-288045-0000` do, and a word or a plain number does not.
pub fn looks_like_id(word: &str) -> bool {
    let is_marked = word.contains(|c: char| c.is_ascii_digit() || c == '_');
    // A line of Chinese is one long word, and may well have a digit.
    is_marked && word.is_ascii() && word.parse::<f64>().is_err()
}

/// Parts of one recording differ in their offsets.
pub fn id_of(record: &Record) -> Option<String> {
    let id = record.label(&ID_FIELDS).ok()?;
    match (record.find(&ID_FIELDS[..3]), record.number("offset")) {
        (None, Ok(offset)) => Some(format!("{id}@{offset}")),
        _ => Some(id),
    }
}

fn check_distinct(name: &str, ids: &[String]) -> Result<(), TextError> {
    let mut seen = HashSet::default();
    let repeated = ids.iter().find(|&id| !seen.insert(id));
    repeated.map_or(Ok(()), |id| Err(TextError::RepeatedId { name: name.into(), id: id.clone() }))
}
