//! Errors as NIST's sclite counts them. Its alignment prefers a deletion and an insertion to two
//! substitutions, so it may find more errors than the fewest.

use crate::alignment::steps;
use crate::{Edit, MetricsError, Step};

const SUBSTITUTION: u32 = 4;
const DELETION_OR_INSERTION: u32 = 3;
/// The table has a byte for each.
const MOST_CELLS: usize = 1 << 30;

/// sclite ignores the case of ASCII letters, a tag after a semicolon, a closing asterisk and the
/// empty word `@`.
pub(crate) fn as_read(text: &str) -> String {
    let words = text.split_whitespace().map(|word| word.split(';').next().unwrap_or(word));
    let words =
        words.map(|word| word.strip_suffix('*').filter(|own| !own.is_empty()).unwrap_or(word));
    words
        .filter(|word| !["@", ""].contains(word))
        .collect::<Vec<_>>()
        .join(" ")
        .to_ascii_lowercase()
}

pub(crate) fn align<'a>(
    reference: &[&'a str],
    hypothesis: &[&'a str],
) -> Result<Vec<Step<'a>>, MetricsError> {
    let width = hypothesis.len() + 1;
    if width.saturating_mul(reference.len()) > MOST_CELLS {
        return Err(MetricsError::TooLongForSclite(reference.len().max(hypothesis.len())));
    }

    let mut costs: Vec<_> =
        (0..width as u32).map(|column| column * DELETION_OR_INSERTION).collect();
    let mut last_edits = vec![Edit::Insertion; width];
    for token in reference {
        let mut diagonal = costs[0];
        costs[0] += DELETION_OR_INSERTION;
        last_edits.push(Edit::Deletion);
        for (column, other) in hypothesis.iter().enumerate() {
            let paired = match token == other {
                true => (diagonal, Edit::Match),
                false => (diagonal + SUBSTITUTION, Edit::Substitution),
            };
            let inserted = (costs[column] + DELETION_OR_INSERTION, Edit::Insertion);
            let deleted = (costs[column + 1] + DELETION_OR_INSERTION, Edit::Deletion);
            // Of those that tie, sclite takes the first in this order.
            let cheaper =
                |best: (u32, Edit), next: (u32, Edit)| if next.0 < best.0 { next } else { best };
            let (cost, edit) = cheaper(cheaper(paired, inserted), deleted);
            diagonal = std::mem::replace(&mut costs[column + 1], cost);
            last_edits.push(edit);
        }
    }

    let (mut edits, mut cell) = (Vec::new(), last_edits.len() - 1);
    while cell > 0 {
        edits.push(last_edits[cell]);
        cell -= match last_edits[cell] {
            Edit::Insertion => 1,
            Edit::Deletion => width,
            Edit::Match | Edit::Substitution => width + 1,
        };
    }
    Ok(steps(edits.into_iter().rev(), reference, hypothesis))
}
