//! A reader, described for people.

use talweg_read::{Architecture, Protocol, Reader, Settings};

use crate::encoder::suffix;
use crate::format::{self, count, percent, printable};

const MOST_LISTED: usize = 40;

pub fn network(Settings { arch, units, hops, encoder, .. }: &Settings) -> String {
    let own = match arch {
        Architecture::Bigru | Architecture::Memory => {
            format!("{arch}, {units} units, {hops} {}", if *hops == 1 { "hop" } else { "hops" })
        }
        Architecture::RNet | Architecture::AttentionSum => format!("{arch}, {units} units"),
        Architecture::Logistic => arch.to_string(),
    };
    own + &suffix(encoder.as_ref())
}

pub fn training_rows(settings: &Settings) -> Vec<(&'static str, String)> {
    let training = &settings.training;
    let (questions, ending) = (count(training.questions), format::ending(training.ending));
    let unit = if training.protocol == Protocol::Adversarial { "rounds" } else { "epochs" };
    let mut protocol = training.protocol.to_string() + if training.exact { ", exact" } else { "" };
    if training.protocol != Protocol::Standard {
        protocol += &format!(", {} corrupted", percent(training.corrupted.into()));
    }
    let mut rows = vec![
        ("trained on", format!("{questions} questions, {:.1} {unit}, {ending}", training.epochs)),
        ("protocol", protocol),
        (
            "dev accuracy",
            format!(
                "{} on {} questions",
                percent(training.dev_accuracy),
                count(training.dev_questions)
            ),
        ),
    ];
    if let Some(own) = training.attacks.filter(|own| own.chosen.min(own.random) > 0) {
        let [chosen, random] = [(own.chosen_fooled, own.chosen), (own.random_fooled, own.random)]
            .map(|(fooled, all)| percent(fooled as f64 / all as f64));
        rows.push((
            "obfuscator",
            format!("{chosen} of its masks fooled the reader, and {random} of random ones"),
        ));
    }
    rows
}

pub fn model_rows(model: &Reader) -> Vec<(&'static str, String)> {
    let settings = &model.settings;
    let list = |names: &[String]| {
        let shown = printable(&names[..names.len().min(MOST_LISTED)].join(" | ")).into_owned();
        match names.len().saturating_sub(MOST_LISTED) {
            0 => shown,
            rest => format!("{shown}, and {} more (see --json)", count(rest)),
        }
    };
    vec![
        ("type", network(settings)),
        (
            "networks",
            format!("{}, with {} parameters in all", settings.networks, count(model.parameters())),
        ),
        ("vocabulary", format!("{} words", count(model.words()))),
        (
            "questions",
            if settings.questions.is_empty() { "any".into() } else { list(&settings.questions) },
        ),
        (
            "answers",
            if settings.is_cloze {
                "each question's candidates".into()
            } else {
                list(&settings.answers)
            },
        ),
    ]
}
