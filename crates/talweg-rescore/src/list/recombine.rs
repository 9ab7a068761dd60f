//! Hypotheses that a list implies and lacks. Where two of them each change another part of the first,
//! a short list seldom has room for the one with both changes.

use std::collections::HashSet;
use std::ops::Range;

use talweg_metrics::{Edit, align};

use super::{Hypothesis, NbestList, Origin};

/// The feature that is 1 for a new hypothesis, so that tuning can doubt those.
pub(crate) const RECOMBINED: &str = "TalwegRecombined";
/// Pairs grow with the square of this, and a longer list has the likely ones already.
const MOST_PARENTS: usize = 12;

/// Some words of the first hypothesis, and what takes their place.
type Change<'a> = (Range<usize>, Vec<&'a str>);

impl NbestList {
    /// Adds the new hypotheses after each sentence's own. Their features move from the first's by as
    /// much as those of both parents do.
    pub fn recombine(&mut self) {
        let mut marks = Vec::new();
        for hypotheses in self.sentences.values_mut() {
            let children = children(hypotheses);
            marks.extend(hypotheses.iter().map(|_| 0.0).chain(children.iter().map(|_| 1.0)));
            hypotheses.extend(children);
        }
        self.add_feature(RECOMBINED, marks);
    }
}

fn children(hypotheses: &[Hypothesis]) -> Vec<Hypothesis> {
    let (first, words) = (&hypotheses[0], Vec::from_iter(hypotheses[0].text.split_whitespace()));
    let parents = hypotheses.iter().take(MOST_PARENTS).skip(1);
    let parents: Vec<_> = parents.map(|own| (own, changes(&words, &own.text))).collect();
    let mut seen: HashSet<_> = hypotheses.iter().map(|own| own.text.clone()).collect();

    let mut children = Vec::new();
    for (at, (a, of_a)) in parents.iter().enumerate() {
        for (b, of_b) in
            parents[at + 1..].iter().filter(|own| !own.1.is_empty() && !of_a.is_empty())
        {
            let Some(text) = with_changes(&words, of_a.iter().chain(of_b).collect()) else {
                continue;
            };
            if seen.insert(text.clone()) {
                let moved = |at: usize| a.features[at] + b.features[at] - first.features[at];
                let features = (0..first.features.len()).map(moved).collect();
                children.push(Hypothesis {
                    text,
                    features,
                    number: first.number,
                    origin: Origin::Nowhere,
                });
            }
        }
    }
    children
}

fn changes<'a>(words: &[&'a str], text: &'a str) -> Vec<Change<'a>> {
    let steps = align(words, &Vec::from_iter(text.split_whitespace())).unwrap_or_default();
    let (mut changes, mut end) = (Vec::new(), 0);
    for run in steps.chunk_by(|a, b| (a.edit == Edit::Match) == (b.edit == Edit::Match)) {
        let start = end;
        end += run.iter().filter(|step| step.edit != Edit::Insertion).count();
        if run[0].edit != Edit::Match {
            let written = run.iter().filter(|step| step.edit != Edit::Deletion);
            changes.push((start..end, written.map(|step| step.hypothesis).collect()));
        }
    }
    changes
}

/// `None` if two of them touch.
fn with_changes(words: &[&str], mut changes: Vec<&Change>) -> Option<String> {
    changes.sort_by_key(|change| change.0.start);
    if changes.windows(2).any(|pair| pair[1].0.start <= pair[0].0.end) {
        return None;
    }
    let mut words = words.to_vec();
    for (place, new) in changes.into_iter().rev() {
        words.splice(place.clone(), new.iter().copied());
    }
    Some(words.join(" "))
}
