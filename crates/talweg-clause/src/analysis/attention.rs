//! Attention by word, by part of speech and by position.
//!
//! A word's weight is its share of its clause's attention times the number of words there. So 1 is an
//! even share, in a clause of any length.

use std::ops::Range;

use indexmap::IndexMap;
use serde::Serialize;
use talweg_session::Session;
use talweg_text::{LineFault, Record, field_names};

use super::{AnalyzeOptions, Labelled};
use crate::{Clause, Corpus, Prediction, Result, Warning};
use talweg_text::words::{folded, words};

const TAGS: [&str; 3] = ["tags", "pos", "upos"];
const TOKENS: [&str; 2] = ["tokens", "words"];
/// Positions are counted in this many equal parts of a clause, for this many of its top words.
pub const PARTS: usize = 5;
pub const RANKS: usize = 3;
/// Words are ranked as if each had also been seen this often with an even share, so that a word seen
/// once does not top the list.
const PRIOR_COUNT: f64 = 10.0;

#[derive(Clone, Debug, Serialize)]
pub struct Attention {
    /// For each label, the most attended first.
    pub by_word: IndexMap<String, Vec<Weighted>>,
    /// For each label. Empty if the data has no tags.
    pub by_tag: IndexMap<String, Vec<Weighted>>,
    /// For the most attended word, the second and the third, the share that lies in each part. Clauses
    /// with fewer words than parts are left out.
    pub by_position: [[f64; PARTS]; RANKS],
}

#[derive(Clone, Debug, Serialize)]
pub struct Weighted {
    pub name: String,
    pub count: usize,
    /// The mean.
    pub weight: f64,
}

/// For each label and name, a count and the sum of the weights.
struct Sums(Vec<IndexMap<String, (usize, f64)>>);

impl Sums {
    fn add(&mut self, class: usize, name: String, weight: f64) {
        let (count, sum) = self.0[class].entry(name).or_default();
        (*count, *sum) = (*count + 1, *sum + weight);
    }

    fn ranked(self, labels: &[String], top: usize) -> IndexMap<String, Vec<Weighted>> {
        let rank =
            |&(count, sum): &(usize, f64)| (sum + PRIOR_COUNT) / (count as f64 + PRIOR_COUNT);
        let own = |sums: IndexMap<_, _>| {
            let best = sums.sorted_by(|_, a, _, b| rank(b).total_cmp(&rank(a))).take(top);
            best.map(|(name, (count, sum))| Weighted { name, count, weight: sum / count as f64 })
                .collect::<Vec<_>>()
        };
        let lists = labels.iter().cloned().zip(self.0.into_iter().map(own));
        lists.filter(|own| !own.1.is_empty()).collect()
    }
}

impl Attention {
    pub(super) fn new(
        corpus: &Corpus,
        (labels, classes): Labelled,
        predictions: &[Prediction],
        options: &AnalyzeOptions,
        session: &Session,
    ) -> Result<Self> {
        let [mut by_word, mut by_tag] = [(); 2].map(|()| Sums(vec![IndexMap::new(); labels.len()]));
        let (mut by_position, mut misaligned) = ([[0.0; PARTS]; RANKS], 0);
        let field = field_names(&options.tags, &TAGS);
        for ((entry, class), prediction) in corpus.entries.iter().zip(classes).zip(predictions) {
            let (clause, Some(class)) = (&entry.clause, *class) else { continue };
            let mut attention = prediction.attention(&clause.text);
            let length = attention.len();
            let tags = list(&clause.record, &field, options.tags.is_some())
                .map_err(|fault| clause.fault(fault))?;
            match tagged_spans(clause, tags.len()) {
                Some(spans) => {
                    let count = tags.len() as f64;
                    for (tag, span) in tags.into_iter().zip(spans) {
                        by_tag.add(class, tag, count * share_of(&attention, span));
                    }
                }
                None => misaligned += usize::from(!tags.is_empty()),
            }
            for (span, share) in &attention {
                let word = folded(&clause.text[span.clone()]);
                by_word.add(class, word, f64::from(*share) * length as f64);
            }
            let starts: Vec<_> = attention.iter().map(|word| word.0.start).collect();
            attention.sort_by(|a, b| b.1.total_cmp(&a.1));
            let ranks = by_position.iter_mut().zip(attention);
            for (counts, (span, _)) in ranks.filter(|_| length >= PARTS) {
                let place = starts.partition_point(|&start| start < span.start);
                counts[(2 * place + 1) * PARTS / (2 * length)] += 1.0;
            }
        }
        if misaligned > 0 {
            session.warn(Warning::Misaligned(misaligned));
        }

        let shares = |own: [f64; PARTS]| own.map(|count| count / own.iter().sum::<f64>().max(1.0));
        let by_word = by_word.ranked(labels, options.list_length());
        let by_tag = by_tag.ranked(labels, usize::MAX);
        Ok(Self { by_word, by_tag, by_position: by_position.map(shares) })
    }
}

/// A list of strings, or a string with spaces.
fn list(record: &Record, names: &[&str], required: bool) -> Result<Vec<String>, LineFault> {
    if record.find_filled(names).is_none() && (!required || record.find(names).is_some()) {
        return Ok(Vec::new());
    }
    let split = |text: String| text.split_whitespace().map(String::from).collect();
    record.text(names).map(split).or_else(|_| record.get(names, "a string or a list of strings"))
}

/// Where the `count` words lie that the tags belong to: the record's own tokens, or those between
/// spaces, or ours.
fn tagged_spans(Clause { record, text, .. }: &Clause, count: usize) -> Option<Vec<Range<usize>>> {
    let find = |tokens: Vec<&str>| {
        let mut end = 0;
        let next = |token: &str| {
            let start = end + text[end..].find(token)?;
            end = start + token.len();
            Some(start..end)
        };
        tokens.into_iter().map(next).collect::<Option<Vec<_>>>()
    };
    let own = list(record, &TOKENS, false).unwrap_or_default();
    let ways = [
        find(own.iter().map(String::as_str).collect()),
        find(text.split_whitespace().collect()),
        Some(words(text).collect()),
    ];
    ways.into_iter().flatten().find(|spans| spans.len() == count)
}

/// A word that lies only partly in `span` gives that part of its share.
fn share_of(attention: &[(Range<usize>, f32)], span: Range<usize>) -> f64 {
    let part = |(word, share): &(Range<usize>, f32)| {
        let inside = word.start.max(span.start)..word.end.min(span.end);
        f64::from(*share) * inside.len() as f64 / word.len() as f64
    };
    attention.iter().map(part).sum()
}
