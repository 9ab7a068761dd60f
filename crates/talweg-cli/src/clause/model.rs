//! A clause model, described for people.

use talweg_clause::{Settings, Tagger};

use crate::encoder::suffix;
use crate::format::{self, count, percent, printable};

pub fn network(Settings { arch, recipe, encoder, .. }: &Settings) -> String {
    let encoder = suffix(encoder.as_ref());
    match arch.is_recurrent() {
        true => format!("{arch}, {} × {} units{encoder}", recipe.layers, recipe.units),
        false => arch.to_string(),
    }
}

pub fn training_rows(settings: &Settings) -> Vec<(&'static str, String)> {
    let training = &settings.training;
    let (clauses, ending) = (count(training.clauses), format::ending(training.ending));
    let boundaries = |f1| format!("F1 {} on the dev clauses", percent(f1));
    vec![
        ("trained on", format!("{clauses} clauses, {:.1} epochs, {ending}", training.epochs)),
        (
            "dev accuracy",
            format!(
                "{} on {} clauses",
                percent(training.dev_accuracy),
                count(training.dev_clauses)
            ),
        ),
        ("segmenter", training.dev_boundary_f1.map_or("none".into(), boundaries)),
    ]
}

pub fn model_rows(model: &Tagger) -> Vec<(&'static str, String)> {
    let (settings, list) =
        (&model.settings, |names: &[String]| printable(&names.join(", ")).into_owned());
    let mut rows = vec![
        ("type", network(settings)),
        (
            "networks",
            format!("{}, with {} parameters in all", settings.networks, count(model.parameters())),
        ),
        ("vocabulary", format!("{} words", count(model.words()))),
        ("labels", list(&settings.labels)),
    ];
    rows.extend((!settings.genres.is_empty()).then(|| ("genres", list(&settings.genres))));
    rows.extend(
        (!settings.in_context).then(|| ("context", "none: each clause is read alone".into())),
    );
    rows
}
