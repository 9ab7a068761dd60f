//! A clause model, described for people.

use talweg_pretrained::EncoderSettings;
use talweg_report::Rows;
use talweg_report::format::{count, percent, printable};
use talweg_train::Ending;

use crate::{Settings, Tagger, Training};

impl Settings {
    pub(crate) fn network(&self) -> String {
        let Self { arch, recipe, encoder, .. } = self;
        let encoder = encoder.as_ref().map(EncoderSettings::suffix).unwrap_or_default();
        match arch.is_recurrent() {
            true => format!("{arch}, {} × {} units{encoder}", recipe.layers, recipe.units),
            false => arch.to_string(),
        }
    }
}

impl Training {
    pub(crate) fn rows(&self) -> Rows {
        let (clauses, ending) = (count(self.clauses), Ending::describe(self.ending));
        let (accuracy, dev_clauses) = (percent(self.dev_accuracy), count(self.dev_clauses));
        let boundaries = |f1| format!("F1 {} on the dev clauses", percent(f1));
        vec![
            ("trained on", format!("{clauses} clauses, {:.1} epochs, {ending}", self.epochs)),
            match self.is_corrected {
                true => ("corrections", format!("{accuracy} of {dev_clauses} are learnt")),
                false => ("dev accuracy", format!("{accuracy} on {dev_clauses} clauses")),
            },
            ("segmenter", self.dev_boundary_f1.map_or("none".into(), boundaries)),
        ]
    }
}

impl Tagger {
    /// What it is and how it was trained, as `talweg info` shows it.
    pub fn rows(&self) -> Rows {
        [self.network_rows(), self.settings.training.rows()].concat()
    }

    pub(crate) fn network_rows(&self) -> Rows {
        let (settings, parameters) = (&self.settings, count(self.parameters()));
        let list = |names: &[String]| printable(&names.join(", ")).into_owned();
        let mut rows = vec![
            ("type", settings.network()),
            ("networks", format!("{}, with {parameters} parameters in all", settings.networks)),
            ("vocabulary", format!("{} words", count(self.words()))),
            ("labels", list(&settings.labels)),
        ];
        if !settings.genres.is_empty() {
            rows.push(("genres", list(&settings.genres)));
        }
        if !settings.in_context {
            rows.push(("context", "none: each clause is read alone".into()));
        }
        rows
    }
}
