//! What the situation entity types mean (Smith 2003; Friedrich et al. 2016), for reports.

use talweg_report::Report;
use talweg_text::names;

const TYPES: [(&str, &str); 8] = [
    ("STATE", "says how something particular is: “The river is high.”"),
    ("EVENT", "tells what happened: “The ferry sank.”"),
    ("REPORT", "attributes words: “the pilot said”"),
    ("GENERIC_SENTENCE", "is about a kind of thing: “Rivers flow to the sea.”"),
    ("GENERALIZING_SENTENCE", "tells a habit of something particular: “She rows on Sundays.”"),
    ("QUESTION", "asks: “Who saw it?”"),
    ("IMPERATIVE", "commands: “Hold the rope.”"),
    ("OTHER", "has no type, as a heading or a fragment: “Chapter 2”"),
];

/// Only if all the `labels` are such types, since another scheme may use the same names otherwise.
pub(crate) fn add_glossary(report: &mut Report, labels: &[String]) {
    let used = TYPES.iter().filter(|own| names::position(labels, own.0).is_some());
    let rows: Vec<_> = used.map(|own| vec![own.0.into(), own.1.into()]).collect();
    if rows.len() == labels.len() {
        report.heading("What the types mean").listing(&["type", "a clause that"], rows);
    }
}
