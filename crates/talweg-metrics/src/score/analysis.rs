//! What a speech team asks of an error rate: how sure it is, where the errors lie, which are
//! commonest, and whether another system is better.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::Serialize;

use super::system::Utterance;
use crate::bootstrap::interval;
use crate::{Edit, ErrorCounts, Metric, Step, Tally, paired_bootstrap};

/// A bootstrap over fewer would be too narrow.
const LEAST_SPEAKERS: usize = 10;
const LEAST_UTTERANCES: usize = 10;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rate {
    /// A fraction.
    pub wer: f64,
    #[serde(flatten)]
    pub counts: ErrorCounts,
    /// Where the rate of other such speech would lie, at 95%. It takes 10 utterances.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<[f64; 2]>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GroupScore {
    /// `None` for the utterances without the field.
    pub value: Option<String>,
    pub utterances: usize,
    #[serde(flatten)]
    pub rate: Rate,
}

#[derive(Clone, Debug, Serialize)]
pub struct SystemScore {
    /// The name of its file. It is empty where there is one system.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub system: String,
    #[serde(flatten)]
    pub rate: Rate,
    /// For each field, its groups in the order of their names.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub by: IndexMap<String, Vec<GroupScore>>,
    pub commonest: CommonErrors,
}

#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub systems: [String; 2],
    /// The second one's rate less the first's.
    pub difference: f64,
    /// These two are from a paired bootstrap, which takes 10 utterances. The test is two-sided.
    pub difference_interval: Option<[f64; 2]>,
    pub p_value: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CommonErrors {
    pub substitutions: Vec<CommonError>,
    pub deletions: Vec<CommonError>,
    pub insertions: Vec<CommonError>,
}

/// The side that an error lacks is empty.
#[derive(Clone, Debug, Serialize)]
pub struct CommonError {
    pub reference: String,
    pub hypothesis: String,
    pub count: u64,
}

#[derive(Default)]
pub(super) struct ErrorTable<'a>(HashMap<(Edit, &'a str, &'a str), u64>);

impl<'a> ErrorTable<'a> {
    pub fn add(&mut self, steps: &[Step<'a>]) {
        for step in steps.iter().filter(|step| step.edit != Edit::Match) {
            *self.0.entry((step.edit, step.reference, step.hypothesis)).or_default() += 1;
        }
    }

    /// So many of each kind.
    pub fn commonest(self, most: usize) -> CommonErrors {
        let mut all = Vec::from_iter(self.0);
        all.sort_unstable_by_key(|&((_, reference, hypothesis), count)| {
            (!count, reference, hypothesis)
        });
        let of_kind = |edit: Edit| {
            let error = |&((_, reference, hypothesis), count): &((Edit, &str, &str), u64)| {
                CommonError { reference: reference.into(), hypothesis: hypothesis.into(), count }
            };
            all.iter().filter(|own| own.0.0 == edit).take(most).map(error).collect()
        };
        CommonErrors {
            substitutions: of_kind(Edit::Substitution),
            deletions: of_kind(Edit::Deletion),
            insertions: of_kind(Edit::Insertion),
        }
    }
}

/// Utterances, each with the errors that one system has made in it.
pub(super) type Counted<'a> = [(&'a Utterance, ErrorCounts)];

/// What the bootstrap draws. A speaker's errors go together, so it draws whole speakers where there
/// are enough of them (Bisani and Ney 2004).
fn blocks(all: &Counted) -> Option<Vec<Tally>> {
    let mut speakers = IndexMap::<_, Tally>::new();
    for (at, (utterance, counts)) in all.iter().enumerate() {
        let total = speakers.entry(utterance.speaker.as_ref().ok_or(at)).or_default();
        *total = *total + (*counts).into();
    }
    match speakers.len() {
        LEAST_SPEAKERS.. => Some(speakers.into_values().collect()),
        _ => (all.len() >= LEAST_UTTERANCES).then(|| all.iter().map(|own| own.1.into()).collect()),
    }
}

pub(super) fn rate(all: &Counted) -> Rate {
    let mut counts = ErrorCounts::default();
    all.iter().for_each(|own| counts.add(own.1));
    Rate {
        wer: counts.rate(),
        counts,
        interval: blocks(all).map(|own| interval(Metric::Wer, &own)),
    }
}

/// By the label at this place.
pub(super) fn groups(all: &Counted, field: usize) -> Vec<GroupScore> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    all.iter().for_each(|&own| groups.entry(&own.0.labels[field]).or_default().push(own));
    let score = |(value, own): (&Option<String>, Vec<_>)| GroupScore {
        value: value.clone(),
        utterances: own.len(),
        rate: rate(&own),
    };
    groups.into_iter().map(score).collect()
}

pub(super) fn difference(scores: [&SystemScore; 2], counted: [&Counted; 2]) -> Difference {
    let both = blocks(counted[0]).zip(blocks(counted[1]));
    let tests = both.map(|(a, b)| {
        [(&a, &b), (&b, &a)].map(|(old, new)| paired_bootstrap(Metric::Wer, old, new))
    });
    Difference {
        systems: scores.map(|own| own.system.clone()),
        difference: scores[1].rate.wer - scores[0].rate.wer,
        difference_interval: tests.map(|own| own[0].difference_interval),
        p_value: tests.map(|[a, b]| (2.0 * a.p_value.min(b.p_value)).min(1.0)),
    }
}
