//! The checked and the unchecked utterances as one collection, in which each counts once.

use foldhash::HashMap;
use talweg_metrics::{ErrorCounts, Script};
use talweg_text::names::Spellings;
use talweg_text::{Faults, LineFault, id_of};

use super::EstimateOptions;
use super::inference::Case;
use crate::predictor::ModelOutput;
use crate::risk::Risk;
use crate::sample::SAMPLED_FROM;
use crate::{Counting, Ensemble, MOST_RATE, Prediction, Result, Utterance, Utterances, WerError};

/// The checked utterances.
pub(super) struct Sample {
    /// `None` once it has been found among the others.
    utterances: Vec<Option<(Utterance, ErrorCounts)>>,
    /// By the transcript's words.
    places: HashMap<Vec<String>, Vec<usize>>,
    pub counts: ErrorCounts,
    /// Without case and punctuation.
    pub lenient_counts: ErrorCounts,
    /// See [`Counting::fingerprint`].
    pub fingerprints: Vec<u32>,
    /// What `wer sample` has recorded.
    pub drawn_from: Option<usize>,
}

impl Sample {
    pub fn read(mut source: Utterances, counting: Counting, faults: &mut Faults) -> Result<Self> {
        source.needs_references = true;
        let all = source.all(faults)?;
        let references: Vec<_> = all.iter().filter_map(|own| own.reference().ok()).collect();
        if !counting.characters && Script::of(&references) != Script::Spaced {
            return Err(WerError::NoSpaces(source.name));
        }

        let drawn_from =
            all.iter().find_map(|own| Some(own.record.number(SAMPLED_FROM).ok()? as usize));
        let (utterances, places, counts, lenient_counts, fingerprints) = Default::default();
        let mut sample =
            Self { utterances, places, counts, lenient_counts, fingerprints, drawn_from };
        for utterance in all {
            if let Err(fault) = sample.add(&utterance, counting) {
                faults.skip(utterance.fault(fault))?;
            }
        }
        Ok(sample)
    }

    fn add(&mut self, utterance: &Utterance, counting: Counting) -> Result<(), LineFault> {
        let (reference, transcript) = (utterance.reference()?, &utterance.transcript);
        let counts = counting.errors(&reference, transcript)?;
        let lenient = Counting { normalize: true, ..counting }.errors(&reference, transcript)?;
        let [said, written] = [counting.words(&reference)?, counting.words(transcript)?];

        self.fingerprints.push(Counting::fingerprint(&said, &written));
        self.places.entry(written).or_default().push(self.utterances.len());
        self.utterances.push(Some((utterance.clone(), counts)));
        self.counts.add(counts);
        self.lenient_counts.add(lenient);
        Ok(())
    }

    /// The errors of the checked utterance with these `words` and the same id, if both have one.
    fn take(&mut self, utterance: &Utterance, words: &[String]) -> Option<ErrorCounts> {
        let (places, id) = (self.places.get(words)?, id_of(&utterance.record));
        let is_same = |(own, _): &mut (Utterance, _)| {
            id_of(&own.record).zip(id.as_ref()).is_none_or(|(own, id)| own == *id)
        };
        places.iter().find_map(|&at| self.utterances[at].take_if(is_same)).map(|own| own.1)
    }
}

#[derive(Default)]
pub(super) struct Collection {
    pub cases: Vec<Case>,
    /// For each field of `--by`, the places of each value's cases.
    pub groups: Vec<HashMap<Option<String>, Vec<usize>>>,
    spellings: Vec<Spellings>,
    clusters: HashMap<String, usize>,
}

impl Collection {
    pub fn read(
        (ensemble, counting): (&mut Ensemble, Counting),
        (unchecked, sample): (&mut Utterances, &mut Sample),
        EstimateOptions { by, confidence, predicted, .. }: &EstimateOptions,
    ) -> Result<Self> {
        let describe = |utterance: &Utterance, outputs: Vec<ModelOutput>| {
            let risk = Risk::of(utterance, (counting, confidence), None)?;
            let ((surplus, length), mut scores) = (risk.excess.split(), vec![risk.score]);
            let given =
                predicted.as_ref().map(|field| utterance.record.number(field)).transpose()?;
            let of_models = (!outputs.is_empty()).then(|| Prediction::average(&outputs).rate);
            scores.extend(
                of_models
                    .into_iter()
                    .chain(given.map(|own| own as f32))
                    .map(|rate| rate.clamp(-1e6, 1e6) / MOST_RATE),
            );
            let (scores, seconds) =
                (scores.into_iter().map(f64::from).collect(), utterance.duration()?);
            let case = Case {
                surplus: surplus.into(),
                length: length.into(),
                seconds,
                scores,
                cluster: 0,
                truth: None,
            };
            Ok((case, counting.words(&utterance.transcript)?))
        };
        let mut all = Self::default();
        all.groups.resize_with(by.len(), Default::default);
        all.spellings.resize_with(by.len(), Default::default);

        // A checked utterance that is among the others is read there, where its paths and fields are whole.
        let mut read = |utterances: &mut Utterances, sample: &mut Sample| {
            ensemble.run(utterances, describe, |utterance, (case, words)| {
                all.add(case, (&utterance, by), sample.take(&utterance, &words));
                Ok(())
            })
        };
        read(unchecked, sample)?;
        let rest = sample.utterances.iter().flatten().map(|own| own.0.clone());
        read(&mut unchecked.of(rest.collect()), sample)?;
        Ok(all)
    }

    fn add(
        &mut self,
        mut case: Case,
        (utterance, by): (&Utterance, &[String]),
        counts: Option<ErrorCounts>,
    ) {
        let place = self.cases.len();
        case.cluster =
            utterance.group().map_or(place, |name| *self.clusters.entry(name).or_insert(place));
        case.truth = counts.map(|own| [own.errors() as f64, own.words as f64]);
        self.cases.push(case);
        for ((field, groups), spellings) in by.iter().zip(&mut self.groups).zip(&mut self.spellings)
        {
            let value = utterance.label(field).map(|own| spellings.usual(&own));
            groups.entry(value).or_default().push(place);
        }
    }

    /// Whether the checked utterances are longer, shorter or more suspect than chance would make them.
    pub fn is_sample_skewed(&self) -> bool {
        const STANDARD_ERRORS: f64 = 4.5;
        let is_skewed = |value: &dyn Fn(&Case) -> f64| {
            let checked: Vec<_> =
                self.cases.iter().filter(|own| own.truth.is_some()).map(value).collect();
            let (all, n) = (self.cases.len() as f64, checked.len() as f64);
            let mean = self.cases.iter().map(value).sum::<f64>() / all;
            let variance =
                self.cases.iter().map(|own| (value(own) - mean).powi(2)).sum::<f64>() / all;
            (checked.iter().sum::<f64>() / n - mean).abs()
                > STANDARD_ERRORS * (variance / n).sqrt() + 0.02
        };
        is_skewed(&|case| case.length.ln_1p())
            || (0..self.cases[0].scores.len()).any(|at| is_skewed(&|case| case.scores[at]))
    }
}
