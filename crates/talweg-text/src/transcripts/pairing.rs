//! Finding which reference belongs to which hypothesis.

use foldhash::{HashMap, HashSet};

use super::{HYPOTHESIS_FIELDS, MOST_BYTES, REFERENCE_FIELDS, TranscriptFormat, Transcripts};
use crate::{Encoding, Input, LineFault, LineReader, TextError, field_names};

#[derive(Debug, thiserror::Error)]
pub enum PairingError {
    #[error(
        "{} has {} lines or records and {} has {}{example}. Each utterance must be in both, even \
         if it is empty",
        names.0, counts.0, names.1, counts.1
    )]
    Mismatch { names: (String, String), counts: (usize, usize), example: String },
    #[error(
        "{name} and {other} share no id: one starts with {:?} and the other with {:?}. If they \
         are in the same order, add --in-order",
        examples[0], examples[1]
    )]
    NoSharedId { name: String, other: String, examples: [String; 2] },
    #[error(
        "{name}, line {line}: this record has no id, and others have one. Give it one, or add \
         --in-order to pair the files by position"
    )]
    MissingId { name: String, line: u64 },
    #[error(
        "the lines of {0} may start with ids. If they do, add --kaldi. If those are words, add \
         --in-order"
    )]
    MayHaveIds(String),
    #[error(
        "{name} seems to have {what}. If it has, end its name in .{format}, or add --format \
         {format} to `wer score` or `bleu score`. If those are words, add --in-order"
    )]
    MayHaveFormat { name: String, what: &'static str, format: &'static str },
    #[error(
        "{name} has no field \"pred_text\", and its \"text\" may be the reference. Name the \
         hypothesis with --hyp-field, such as --hyp-field {other:?}"
    )]
    WhichField { name: String, other: String },
    #[error(
        "{0} has no records, so it cannot hold both references and hypotheses. Name the hypotheses too"
    )]
    OneFile(String),
    #[error("{0} has more than the limit of {most} GiB of transcripts. Score it in parts", most = MOST_BYTES >> 30)]
    TooLarge(String),
}

/// What a record with a transcript and a blank reference means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum BlankReferences {
    /// It is not checked yet, and is left out
    Skip,
    /// Nothing was said
    Silence,
}

/// How files of references and hypotheses are read and paired.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Pairing {
    /// The files' format [default: by their names]
    #[arg(long)]
    pub format: Option<TranscriptFormat>,
    /// Each plain line starts with its utterance's id, as in Kaldi
    #[arg(long)]
    pub kaldi: bool,
    /// Pair the files by position, whatever ids they have or seem to have
    #[arg(long)]
    pub in_order: bool,
    /// The field of a record that holds the reference [default: text]
    #[arg(long = "ref-field", value_name = "NAME")]
    pub reference_field: Option<String>,
    /// The field that holds the hypothesis [default: pred_text, prediction, or else text]
    #[arg(long = "hyp-field", value_name = "NAME")]
    pub hypothesis_field: Option<String>,
    /// What a record with a transcript and a blank reference means [default: an error]
    #[arg(long, value_name = "MEANING")]
    pub blank_references: Option<BlankReferences>,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
}

/// All in the order of the hypotheses.
pub struct Paired {
    pub name: String,
    /// Each utterance's id, or else its place from 1.
    pub ids: Vec<String>,
    pub hypotheses: Vec<String>,
    /// One set from each file.
    pub references: Vec<Vec<String>>,
    /// For each field that was asked for, each utterance's value in either file.
    pub labels: Vec<Vec<Option<String>>>,
    /// That of the first file of references, unless it has plain lines.
    pub format: Option<TranscriptFormat>,
}

impl Pairing {
    pub fn open(&self, input: &Input, fields: &[&str]) -> Result<Transcripts, TextError> {
        self.open_with_labels(input, (fields, &[]))
    }

    fn open_with_labels(
        &self,
        input: &Input,
        fields: (&[&str], &[&str]),
    ) -> Result<Transcripts, TextError> {
        let mut texts =
            Transcripts::read(LineReader::open(input, self.encoding)?, self.format, fields)?;
        if self.kaldi && texts.format.is_none_or(|own| own == TranscriptFormat::Text) {
            texts.split_off_ids();
        }
        Ok(texts)
    }

    /// Without `hypotheses`, the first file of references has them too. `labels` are further fields to keep.
    pub fn read(
        &self,
        references: &[Input],
        hypotheses: Option<&Input>,
        labels: &[&str],
    ) -> Result<Paired, TextError> {
        Input::check_one_stdin(references.iter().chain(hypotheses))?;
        let reference_fields = field_names(&self.reference_field, &REFERENCE_FIELDS);
        let mut fields = field_names(&self.hypothesis_field, &HYPOTHESIS_FIELDS);
        let Some(path) = hypotheses else {
            let mut reader = LineReader::open(&references[0], self.encoding)?;
            let format = TranscriptFormat::of(&mut reader, self.format)?;
            let Some(format) = format.filter(|own| own.has_records()) else {
                return Err(PairingError::OneFile(reader.name().into()).into());
            };
            let [references, hypotheses] =
                Transcripts::read_records(reader, format, [&reference_fields, &fields], labels)?;
            return self.finish(hypotheses, vec![references], labels.len());
        };
        fields.extend(self.hypothesis_field.is_none().then_some("text"));
        let mut hypotheses = self.open_with_labels(path, (&fields, labels))?;
        let pair = |path: &Input| {
            self.pair(&mut hypotheses, self.open_with_labels(path, (&reference_fields, labels))?)
        };
        let references = references.iter().map(pair).collect::<Result<Vec<_>, _>>()?;
        if self.hypothesis_field.is_none() && hypotheses.field == "text" {
            hypotheses.check_no_other_hypothesis(&references[0].texts)?;
        }
        self.finish(hypotheses, references, labels.len())
    }

    /// The texts that go with the utterances of the list `name`. Where its `ids` only number them,
    /// texts with other ids are paired by position.
    pub fn with_list(
        &self,
        mut texts: Transcripts,
        name: &str,
        (ids, are_positions): (&[&str], bool),
    ) -> Result<Vec<String>, TextError> {
        if !self.in_order {
            if texts.start_with_ids_of(ids) {
                texts.split_off_ids();
            }
            texts.check_plain(None)?;
        }
        let listed = HashSet::from_iter(ids);
        let is_listed =
            |keys: &[(usize, String)]| keys.iter().any(|key| listed.contains(&key.1.as_str()));
        let kind = (0..2).find(|&kind| is_listed(&texts.keys[kind]));
        match kind.or(texts.kind_of_id().filter(|_| !are_positions)).filter(|_| !self.in_order) {
            Some(kind) => texts.sort_like(kind, name, ids)?,
            None => texts.check_count(name, ids.len())?,
        }
        Ok(texts.texts)
    }

    fn pair(
        &self,
        hypotheses: &mut Transcripts,
        mut references: Transcripts,
    ) -> Result<Transcripts, TextError> {
        if !self.in_order {
            settle_format(hypotheses, &mut references)?;
        }
        let is = |format, texts: &Transcripts| texts.format == Some(format);
        if is(TranscriptFormat::Subtitles, hypotheses)
            || is(TranscriptFormat::Subtitles, &references)
        {
            [&mut *hypotheses, &mut references].into_iter().for_each(Transcripts::join);
        }
        let shared = (0..2)
            .find(|&kind| !hypotheses.keys[kind].is_empty() && !references.keys[kind].is_empty());
        let kinds = shared
            .map(|kind| (kind, kind))
            .or(hypotheses.kind_of_id().zip(references.kind_of_id()));
        let Some((own, other)) = kinds.filter(|_| !self.in_order) else {
            references.check_count(&hypotheses.name, hypotheses.texts.len())?;
            return Ok(references);
        };
        if is(TranscriptFormat::Ctm, hypotheses) {
            hypotheses.drop_unscored(&references);
            hypotheses.add_wordless(&references.ids(other)?);
        }
        references.sort_like(other, &hypotheses.name, &hypotheses.ids(own)?)?;
        Ok(references)
    }

    fn finish(
        &self,
        hypotheses: Transcripts,
        references: Vec<Transcripts>,
        fields: usize,
    ) -> Result<Paired, TextError> {
        // Plain lines are never half filled in, so an empty one is an empty utterance, as in jiwer.
        let is_blank = |at: usize| {
            references.iter().all(|set| !set.lines.is_empty() && set.texts[at].trim().is_empty())
        };
        let is_kept = |at: usize| match self.blank_references {
            None if is_blank(at) && !hypotheses.texts[at].trim().is_empty() => {
                Err(LineFault::BlankReference.at(&references[0].name, references[0].lines[at]))
            }
            choice => Ok(!(is_blank(at) && choice == Some(BlankReferences::Skip))),
        };
        let is_kept = (0..hypotheses.texts.len()).map(is_kept).collect::<Result<Vec<_>, _>>()?;
        let kept = |all: Vec<String>| {
            all.into_iter().zip(&is_kept).filter(|own| *own.1).map(|own| own.0).collect()
        };
        if !is_kept.contains(&true) {
            return Err(TextError::NothingToScore(hypotheses.name));
        }
        let mut ids: Vec<_> = (1..=is_kept.len()).map(|place| place.to_string()).collect();
        let label = |field: usize, at: usize| {
            references
                .iter()
                .chain([&hypotheses])
                .find_map(|set| set.labels.get(at)?[field].clone())
        };
        let places = || (0..is_kept.len()).filter(|&at| is_kept[at]);
        let labels =
            (0..fields).map(|field| places().map(|at| label(field, at)).collect()).collect();
        hypotheses.keys.into_iter().rev().flatten().for_each(|(place, id)| ids[place] = id);
        Ok(Paired {
            labels,
            format: references[0].format,
            name: hypotheses.name,
            ids: kept(ids),
            hypotheses: kept(hypotheses.texts),
            references: references.into_iter().map(|set| kept(set.texts)).collect(),
        })
    }
}

/// Plain lines start with ids only if the other file shows that they do.
fn settle_format(a: &mut Transcripts, b: &mut Transcripts) -> Result<(), PairingError> {
    let is_named_in = |own: &Transcripts, other: &Transcripts| {
        let ids: Vec<_> = other.keys.iter().flatten().map(|key| key.1.as_str()).collect();
        !ids.is_empty() && own.start_with_ids_of(&ids)
    };
    let are_serial = a.share_serial_names(b);
    let have_ids = [is_named_in(a, b), is_named_in(b, a)];
    for (texts, has_ids) in [&mut *a, &mut *b].into_iter().zip(have_ids) {
        if are_serial || has_ids {
            texts.split_off_ids();
        }
    }
    b.check_plain(Some(a))?;
    a.check_plain(Some(b))
}

impl Transcripts {
    fn kind_of_id(&self) -> Option<usize> {
        self.keys.iter().position(|keys| !keys.is_empty())
    }

    /// One for each text.
    fn ids(&self, kind: usize) -> Result<Vec<&str>, PairingError> {
        let id = |place: usize| match self.keys[kind].get(place) {
            Some((own, id)) if *own == place => Ok(id.as_str()),
            _ => Err(PairingError::MissingId { name: self.name.clone(), line: self.lines[place] }),
        };
        (0..self.texts.len()).map(id).collect()
    }

    fn join(&mut self) {
        let texts = vec![self.filled_lines().collect::<Vec<_>>().join(" ")];
        *self = Self { name: self.name.clone(), texts, format: self.format, ..Self::default() };
    }

    /// A CTM file has no line for an utterance without a word.
    fn add_wordless(&mut self, ids: &[&str]) {
        let own: HashSet<_> = self.keys[0].iter().map(|key| key.1.as_str()).collect();
        let missing: Vec<_> = ids.iter().filter(|id| !own.contains(**id)).collect();
        if missing.len() < ids.len() {
            self.keys[0].extend((self.texts.len()..).zip(missing.iter().map(|id| id.to_string())));
            self.texts.resize(self.keys[0].len(), String::new());
        }
    }

    fn mismatch(&self, other: &str, count: usize, example: String) -> PairingError {
        let names = (self.name.clone(), other.into());
        PairingError::Mismatch { names, counts: (self.texts.len(), count), example }
    }

    fn check_count(&self, other: &str, count: usize) -> Result<(), PairingError> {
        if self.texts.len() == count {
            return Ok(());
        }
        let blank = self.texts.iter().rev().take_while(|text| text.trim().is_empty()).count();
        let example = match blank {
            0 => String::new(),
            _ => format!(", counting {blank} blank at the end of {}", self.name),
        };
        Err(self.mismatch(other, count, example))
    }

    /// Puts the texts in the order of the `ids` of the file `other`. Each must have its partner.
    fn sort_like(&mut self, kind: usize, other: &str, ids: &[&str]) -> Result<(), TextError> {
        let own = self.ids(kind)?;
        if own == ids {
            return Ok(());
        }
        let mut places: HashMap<_, _> = own.iter().copied().zip(0..).collect();
        if !ids.iter().any(|id| places.contains_key(id)) {
            let examples = [&own[..], ids].map(|ids| ids.first().unwrap_or(&"").to_string());
            let (name, other) = (self.name.clone(), other.into());
            return Err(PairingError::NoSharedId { name, other, examples }.into());
        }
        check_distinct(&self.name, &own)?;
        check_distinct(other, ids)?;
        let lacks = |name: &str, id: &str| {
            self.mismatch(other, ids.len(), format!(", and {name} lacks {id:?}"))
        };
        let order = ids.iter().map(|id| places.remove(id).ok_or_else(|| lacks(&self.name, id)));
        let order: Vec<usize> = order.collect::<Result<_, _>>()?;
        if let Some((id, _)) = places.into_iter().min_by_key(|(_, place)| *place) {
            return Err(lacks(other, id).into());
        }
        self.texts = order.iter().map(|&place| std::mem::take(&mut self.texts[place])).collect();
        self.lines = order.iter().filter_map(|&place| self.lines.get(place).copied()).collect();
        self.labels = order.iter().filter_map(|&place| self.labels.get(place).cloned()).collect();
        self.keys = Default::default();
        Ok(())
    }
}

fn check_distinct(name: &str, ids: &[&str]) -> Result<(), TextError> {
    let mut seen = HashSet::default();
    let repeated = ids.iter().find(|&id| !seen.insert(id));
    repeated.map_or(Ok(()), |&id| Err(TextError::RepeatedId { name: name.into(), id: id.into() }))
}
