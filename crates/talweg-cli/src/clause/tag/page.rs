//! The HTML page of `clause tag`.

use std::path::{Path, PathBuf};

use talweg_clause::Tagged;
use talweg_report::{Report, Span};
use talweg_text::source_name;

use crate::format::{count, percent};

/// A browser is slow with more.
const MOST_CLAUSES: usize = 10_000;

pub struct Page<'a> {
    labels: &'a [String],
    counts: Vec<usize>,
    documents: Vec<(String, Vec<Span>)>,
}

impl<'a> Page<'a> {
    pub fn new(labels: &'a [String]) -> Self {
        Self { labels, counts: vec![0; labels.len()], documents: Vec::new() }
    }

    pub fn add(&mut self, Tagged { clause, breaks, verdict }: &Tagged) {
        let (class, text) = (verdict.class(), &clause.text);
        self.counts[class] += 1;
        if self.counts.iter().sum::<usize>() > MOST_CLAUSES {
            return;
        }
        let (attention, mut parts, mut end) = (verdict.attention(text), Vec::new(), 0);
        let highest = attention.iter().fold(0.0, |highest, word| word.1.max(highest));
        for (span, share) in attention {
            let gap = std::mem::replace(&mut end, span.end)..span.start;
            parts.extend([(&text[gap], 0.0), (&text[span], share / highest)]);
        }
        parts.push((&text[end..], 0.0));
        let note =
            format!("{}, {}", self.labels[class], percent(verdict.probabilities[class].into()));
        let span = Span::new(class, parts).labelled((class + 1).to_string(), note);
        match self.documents.last_mut().filter(|_| !clause.starts_document) {
            Some((_, spans)) => spans.push(span.after_line_breaks(*breaks)),
            None => self
                .documents
                .push((clause.document.clone().unwrap_or(clause.source.to_string()), vec![span])),
        }
    }

    pub fn finish(self, model: &Path, inputs: &[PathBuf]) -> Report {
        let (total, mut report) = (self.counts.iter().sum::<usize>(), Report::new("Clause types"));
        let inputs: Vec<_> = inputs.iter().take(10).map(|path| source_name(path)).collect();
        let shown = if total > MOST_CLAUSES {
            format!(", of which the first {} are shown", count(MOST_CLAUSES))
        } else {
            String::new()
        };
        let key =
            self.labels.iter().zip(&self.counts).enumerate().map(|(class, (label, &clauses))| {
                let text = format!(
                    "{label}: {}, or {}",
                    count(clauses),
                    percent(clauses as f64 / total.max(1) as f64)
                );
                Span::new(class, [(text.as_str(), 0.4)])
                    .labelled((class + 1).to_string(), label.clone())
                    .after_line_breaks(usize::from(class > 0))
            });
        report
            .facts(&[("model", model.display().to_string()), ("text", inputs.join(", ")), ("clauses", count(total) + &shown)])
            .passage(key.collect())
            .text("A darker word had more of the model's attention. Point at a clause for its label and probability.");
        for (name, spans) in self.documents {
            report.heading(name).passage(spans);
        }
        report
    }
}
