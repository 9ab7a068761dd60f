//! One system's transcripts, paired with their references and ready to align.

use talweg_session::Session;
use talweg_text::names::{self, Spellings};
use talweg_text::{Input, Paired, SPEAKER_FIELDS, TranscriptFormat};

use super::{Convention, MetricsError, WerOptions, read, warn_of_decomposed, warn_of_joined_words};
use crate::{Script, Step, Unit, align, normalize, normalize_english, sclite};

pub(super) struct System {
    pub name: String,
    pub convention: Convention,
    pub unit: Unit,
    pub utterances: Vec<Utterance>,
}

pub(super) struct Utterance {
    pub id: String,
    reference: String,
    hypothesis: String,
    pub speaker: Option<String>,
    /// For each field of `--by`.
    pub labels: Vec<Option<String>>,
}

impl System {
    /// Without a `file`, that of the references has the hypotheses too.
    pub fn read(
        options: &WerOptions,
        file: Option<&Input>,
        session: &Session,
    ) -> Result<Self, MetricsError> {
        let fields: Vec<_> = options.by.iter().map(String::as_str).chain(SPEAKER_FIELDS).collect();
        let Paired { name, ids, mut hypotheses, mut references, mut labels, format } =
            read(&options.pairing, std::slice::from_ref(&options.reference), file, &fields)?;
        let (mut references, is_trn) =
            (references.swap_remove(0), format == Some(TranscriptFormat::Trn));
        if !options.characters && !options.words && Script::of(&references) != Script::Spaced {
            return Err(MetricsError::NoSpaces);
        }

        let usual =
            if is_trn && !options.characters { Convention::Sclite } else { Convention::Jiwer };
        let convention = options.like.unwrap_or(usual);
        for text in references.iter_mut().chain(&mut hypotheses) {
            if convention == Convention::Sclite {
                *text = sclite::as_read(text);
            }
            if options.english || options.normalize {
                *text = if options.english { normalize_english(text) } else { normalize(text) };
            }
        }
        warn_of_decomposed(session, [&references, &hypotheses]);
        if !options.characters {
            warn_of_joined_words(session, references.iter().chain(&hypotheses));
        }

        for (field, values) in fields.iter().zip(&mut labels) {
            if is_trn && names::key(field) == SPEAKER_FIELDS[0] {
                *values = ids.iter().map(|id| Some(id.split_once(['-', '_'])?.0.into())).collect();
            }
            let mut spellings = Spellings::default();
            values.iter_mut().flatten().for_each(|value| *value = spellings.usual(value));
        }
        let (labels, speakers) = labels.split_at(options.by.len());
        let utterance = |(at, ((id, reference), hypothesis)): (usize, _)| Utterance {
            id,
            reference,
            hypothesis,
            speaker: speakers.iter().find_map(|values| values[at].clone()),
            labels: labels.iter().map(|values| values[at].clone()).collect(),
        };
        let utterances = ids.into_iter().zip(references).zip(hypotheses).enumerate().map(utterance);
        let unit = if options.characters { Unit::Character } else { Unit::Word };
        Ok(Self { name, convention, unit, utterances: utterances.collect() })
    }

    /// Puts its utterances in the order of those of the `first` system.
    pub fn follow(&mut self, first: &Self) -> Result<(), MetricsError> {
        let is_same = |own: &Utterance, other: &Utterance| own.reference == other.reference;
        if !self
            .utterances
            .iter()
            .zip(&first.utterances)
            .all(|(own, other)| own.id == other.id && is_same(own, other))
        {
            let places: foldhash::HashMap<_, _> =
                first.utterances.iter().map(|own| &own.id).zip(0..).collect();
            self.utterances.sort_by_key(|own| places.get(&own.id).copied().unwrap_or(usize::MAX));
        }

        let mut pairs = self.utterances.iter().zip(&first.utterances);
        if self.utterances.len() != first.utterances.len()
            || !pairs.all(|(own, other)| is_same(own, other))
        {
            return Err(MetricsError::OtherUtterances(first.name.clone(), self.name.clone()));
        }
        Ok(())
    }

    pub fn align<'a>(&self, utterance: &'a Utterance) -> Result<Vec<Step<'a>>, MetricsError> {
        let [reference, hypothesis] =
            [&utterance.reference, &utterance.hypothesis].map(|text| self.unit.split(text));
        match self.convention {
            Convention::Jiwer => Ok(align(&reference, &hypothesis)?),
            Convention::Sclite => sclite::align(&reference, &hypothesis),
        }
    }
}
