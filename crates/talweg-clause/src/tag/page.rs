//! The HTML page of `clause tag`.

use std::path::Path;

use talweg_report::format::{count, percent};
use talweg_report::{Report, Span};
use talweg_text::Input;

use crate::glossary::add_glossary;
use crate::{Clause, Prediction};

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

    pub fn add(&mut self, clause: &Clause, breaks: usize, prediction: &Prediction) {
        let (class, text) = (prediction.class(), &clause.text);
        self.counts[class] += 1;
        if self.counts.iter().sum::<usize>() > MOST_CLAUSES {
            return;
        }
        let (attention, mut parts, mut end) = (prediction.attention(text), Vec::new(), 0);
        let highest = attention.iter().fold(0.0, |highest, word| word.1.max(highest));
        for (span, share) in attention {
            let gap = std::mem::replace(&mut end, span.end)..span.start;
            parts.extend([(&text[gap], 0.0), (&text[span], share / highest)]);
        }
        parts.push((&text[end..], 0.0));
        let note =
            format!("{}, {}", self.labels[class], percent(prediction.probabilities[class].into()));
        let span = Span::new(class, parts).labelled((class + 1).to_string(), note);
        let name = || clause.document.clone().unwrap_or(clause.source.to_string());
        match self.documents.last_mut().filter(|_| !clause.starts_document) {
            Some((_, spans)) => spans.push(span.after_line_breaks(breaks)),
            None => self.documents.push((name(), vec![span])),
        }
    }

    pub fn finish(self, model: &Path, inputs: &[Input]) -> Report {
        let (total, mut report) = (self.counts.iter().sum::<usize>(), Report::new("Clause types"));
        let inputs: Vec<_> = inputs.iter().take(10).map(Input::to_string).collect();
        let mut clauses = count(total);
        if total > MOST_CLAUSES {
            clauses += &format!(", of which the first {} are shown", count(MOST_CLAUSES));
        }
        let key = self.labels.iter().enumerate().map(|(class, label)| {
            let fraction = self.counts[class] as f64 / total.max(1) as f64;
            let text = format!("{label}: {}, or {}", count(self.counts[class]), percent(fraction));
            Span::new(class, [(text.as_str(), 0.6)])
                .labelled((class + 1).to_string(), label.clone())
                .after_line_breaks(usize::from(class > 0))
        });

        if let Some(top) = (0..self.labels.len())
            .rev()
            .max_by_key(|&class| self.counts[class])
            .filter(|_| total > 0)
        {
            let (label, share) =
                (&self.labels[top], percent(self.counts[top] as f64 / total as f64));
            report.answer(
                format!("{share} {label}"),
                format!("That is the commonest type among the {} clauses.", count(total)),
            );
        }
        report
            .facts(&[("model", model.display().to_string()), ("text", inputs.join(", ")), ("clauses", clauses)])
            .passage(key.collect())
            .text("A word with a stronger shade had more of the model's attention. Point at a clause for its label and probability.");
        add_glossary(&mut report, self.labels);
        for (name, spans) in self.documents {
            report.heading(name).passage(spans);
        }
        report
    }
}
