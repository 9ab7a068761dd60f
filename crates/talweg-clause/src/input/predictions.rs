//! What `clause tag` has added to a record, read back.

use indexmap::IndexMap;
use talweg_text::{Record, names};

pub(crate) const PREDICTED_LABEL: &str = "predicted_label";
pub(crate) const PROBABILITIES: &str = "probabilities";
/// In a table, each label's probability has a column with this before the label's name.
pub(crate) const PROBABILITY_PREFIX: &str = "p_";
/// The place in its document of a clause that has no `begin`, for rows that are out of order.
pub(crate) const CLAUSE_NUMBER: &str = "clause_number";

pub(crate) fn predicted_label(record: &Record) -> Option<String> {
    record.class(PREDICTED_LABEL)
}

/// By label, if the record has a whole set.
pub(crate) fn probabilities(record: &Record) -> Option<IndexMap<String, f64>> {
    let column = |name: &str| {
        Some((name.strip_prefix(PROBABILITY_PREFIX)?.into(), record.number(name).ok()?))
    };
    let all: IndexMap<_, _> = record
        .get(&[PROBABILITIES], "")
        .unwrap_or_else(|_| record.names().filter_map(column).collect());
    let is_whole =
        (all.values().sum::<f64>() - 1.0).abs() < 0.05 && all.values().all(|&own| own >= 0.0);
    (all.len() > 1 && is_whole).then_some(all)
}

/// A predicted label that is not the likeliest has been typed over, and so is a correction.
pub(super) fn typed_over(record: &Record) -> Option<String> {
    let (label, all) = (predicted_label(record)?, probabilities(record)?);
    let own =
        all.iter().find(|own| names::key(own.0) == names::key(&label)).map_or(0.0, |own| *own.1);
    all.values().any(|&other| other > own).then_some(label)
}
