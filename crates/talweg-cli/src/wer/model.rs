//! An error rate model, described for people.

use talweg_wer::{Head, Inputs, Predictor};

use crate::format::{self, count, points, printable};

pub fn inputs(inputs: &Inputs) -> String {
    let measured = match (inputs.audio, inputs.duration) {
        (true, _) => "transcripts and audio",
        (false, true) => "transcripts and durations",
        (false, false) => "transcripts",
    };
    let opinion = inputs.encoder.as_ref().map(|own| {
        format!(
            "the opinion of {} (language {})",
            own.name,
            own.language.as_deref().unwrap_or("en")
        )
    });
    let fields = inputs.confidence.iter().chain(&inputs.tags).chain(&opinion);
    let fields: Vec<_> = fields.map(|field| printable(field)).collect();
    if fields.is_empty() {
        measured.into()
    } else {
        format!("{measured}, with {}", fields.join(", "))
    }
}

pub fn model_rows(model: &Predictor) -> Vec<(&'static str, String)> {
    let (settings, training) = (&model.settings, &model.settings.training);
    let unit = if settings.counting.characters { "characters" } else { "words" };
    let style =
        if settings.counting.normalize { "without case and punctuation" } else { "as written" };
    let mut rows = vec![
        ("type", settings.arch.name().into()),
        ("reads", inputs(&settings.inputs)),
        ("errors in", format!("{unit}, {style}")),
    ];
    if settings.arch.has_trees() {
        rows.push((
            "trees",
            format!(
                "{} on {} features, with weight {}",
                model.trees(),
                model.features().len(),
                settings.tree_weight
            ),
        ));
    }
    if let Some(shape) = &settings.shape {
        let head = if shape.head == Head::Softmax { "softmax" } else { "relu" };
        let (parameters, epochs) = (count(model.parameters()), training.epochs);
        rows.push((
            "networks",
            format!(
                "{}, with {parameters} parameters in all, {head} head, {epochs:.1} epochs",
                settings.networks
            ),
        ));
    }
    rows.extend(settings.tasks().iter().map(|task| {
        ("also predicts", format!("{}, of {} classes", printable(&task.field), task.classes.len()))
    }));
    rows.push((
        "trained on",
        format!("{} utterances, {}", count(training.utterances), format::ending(training.ending)),
    ));
    rows.push((
        "dev MAE",
        format!(
            "{} points on {} utterances",
            points(training.dev_mae),
            count(training.dev_utterances)
        ),
    ));
    rows
}
