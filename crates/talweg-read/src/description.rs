//! A reader, described for people.

use talweg_pretrained::EncoderSettings;
use talweg_report::Rows;
use talweg_report::format::{count, percent, printable};
use talweg_train::Ending;

use crate::{Architecture, Blend, Protocol, Reader, Settings, Training};

const MOST_LISTED: usize = 40;

impl Settings {
    pub(crate) fn network(&self) -> String {
        let Self { arch, units, hops, encoder, .. } = self;
        let own = match arch {
            Architecture::Bigru | Architecture::Memory => {
                format!("{arch}, {units} units, {hops} {}", if *hops == 1 { "hop" } else { "hops" })
            }
            Architecture::RNet | Architecture::AttentionSum => format!("{arch}, {units} units"),
            Architecture::Logistic => arch.to_string(),
        };
        own + &encoder.as_ref().map(EncoderSettings::suffix).unwrap_or_default()
    }
}

impl Training {
    pub(crate) fn rows(&self) -> Rows {
        let (questions, ending) = (count(self.questions), Ending::describe(self.ending));
        let (accuracy, dev_questions) = (percent(self.dev_accuracy), count(self.dev_questions));
        let unit = if self.protocol == Protocol::Adversarial { "rounds" } else { "epochs" };
        let mut protocol = self.protocol.to_string() + if self.exact { ", exact" } else { "" };
        if self.protocol != Protocol::Standard {
            protocol += &format!(", {} corrupted", percent(self.corrupted.into()));
        }

        let length =
            if self.epochs > 0.0 { format!("{:.1} {unit}, ", self.epochs) } else { String::new() };
        let mut rows = vec![
            ("trained on", format!("{questions} questions, {length}{ending}")),
            ("protocol", protocol),
            ("dev accuracy", format!("{accuracy} on {dev_questions} questions")),
        ];
        rows.extend(
            self.linear_accuracy.map(|own| ("linear model", format!("{} alone", percent(own)))),
        );
        if let Some(own) = self.attacks.filter(|own| own.chosen.min(own.random) > 0) {
            let chosen = percent(own.chosen_fooled as f64 / own.chosen as f64);
            let random = percent(own.random_fooled as f64 / own.random as f64);
            let text =
                format!("{chosen} of its masks fooled the reader, and {random} of random ones");
            rows.push(("obfuscator", text));
        }
        rows
    }
}

impl Reader {
    /// What it is and how it was trained, as `talweg info` shows it.
    pub fn rows(&self) -> Rows {
        [self.network_rows(), self.settings.training.rows()].concat()
    }

    pub(crate) fn network_rows(&self) -> Rows {
        let Settings { networks, questions, answers, is_cloze, .. } = &self.settings;
        let parameters = count(self.parameters());
        let answers = if *is_cloze { "each question's candidates".into() } else { list(answers) };
        let questions = match &questions[..] {
            [] => "any".into(),
            _ if self.is_classifier() => "none: it labels texts".into(),
            known => list(known),
        };
        let mut rows = vec![
            ("type", self.settings.network()),
            ("networks", format!("{networks}, with {parameters} parameters in all")),
            ("vocabulary", format!("{} words", count(self.words()))),
            ("questions", questions),
            ("answers", answers),
        ];
        let weights = |own: &Blend| {
            (
                "weights",
                format!(
                    "{} for the networks, and {} for the linear model",
                    own.networks, own.linear
                ),
            )
        };
        rows.extend(self.settings.blend.as_ref().filter(|_| *networks > 0).map(weights));
        rows
    }
}

fn list(names: &[String]) -> String {
    let shown = printable(&names[..names.len().min(MOST_LISTED)].join(" | ")).into_owned();
    match names.len().saturating_sub(MOST_LISTED) {
        0 => shown,
        rest => format!("{shown}, and {} more (see --json)", count(rest)),
    }
}
