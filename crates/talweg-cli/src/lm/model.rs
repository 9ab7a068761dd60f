//! A language model, described for people.

use std::path::Path;

use talweg_lm::{Description, Facts, LanguageModel, NeuralFacts, TreeKind};
use talweg_text::{Splitting, Tokenizer};

use crate::console::Console;
use crate::error::CliError;
use crate::format::{self, count, printable};

pub type Rows = Vec<(&'static str, String)>;

pub fn model_rows(model: &Description) -> Rows {
    let unit = if model.subwords { "sub-words" } else { "words" };
    let words = ("vocabulary", format!("{} {unit}", count(model.vocabulary_size)));
    [vec![words, tokenizer_row(model.tokenizer)], facts_rows(&model.facts, unit)].concat()
}

pub fn show_saved(
    console: &mut Console,
    path: &Path,
    model: &LanguageModel,
) -> Result<(), CliError> {
    let description = model.describe();
    console.record(
        &description,
        &[vec![("model", path.display().to_string())], model_rows(&description)].concat(),
    )
}

pub fn fast_error_row(error: f64) -> (&'static str, String) {
    ("--fast error", format!("{error:.3} log10 a word, on average"))
}

pub fn tokenizer_row(tokenizer: Tokenizer) -> (&'static str, String) {
    let splitting = match tokenizer.splitting {
        Splitting::Whitespace => "whitespace",
        Splitting::Unicode => "unicode",
        Splitting::Ascii => "ASCII white space",
    };
    let case = if tokenizer.lowercase { "lower-cased" } else { "case kept" };
    ("tokenizer", format!("{splitting}, {case}"))
}

pub fn facts_rows(facts: &Facts, unit: &str) -> Rows {
    let mut rows = Vec::new();
    match facts {
        Facts::Network(network) => rows.extend(network_rows(network)),
        Facts::Ngram(settings) => {
            rows.extend([("type", type_of(facts)), ("n-grams", format::ngrams(settings))]);
            let tokens = settings.estimation.as_ref().map(|estimation| estimation.train_tokens);
            rows.extend(tokens.map(|tokens| ("trained on", format!("{} tokens", count(tokens)))));
        }
        Facts::Mixture { components } => rows.extend(components.iter().map(|component| {
            let (name, weight, words) =
                (printable(&component.name), component.weight, count(component.vocabulary_size));
            (
                "component",
                format!(
                    "{name}: weight {weight:.3}, {words} {unit}, {}",
                    type_of(&component.facts)
                ),
            )
        })),
    }
    rows
}

fn type_of(facts: &Facts) -> String {
    match facts {
        Facts::Network(network) => format::network(&network.shape),
        Facts::Ngram(settings) if settings.estimation.is_some() => {
            format!("Kneser-Ney {}-gram", settings.order)
        }
        Facts::Ngram(settings) => format!("back-off {}-gram", settings.order),
        Facts::Mixture { components } => format!("a mixture of {}", components.len()),
    }
}

fn network_rows(network: &NeuralFacts) -> Rows {
    let NeuralFacts { shortlist, classes, tree_depth, recipe, training, .. } = network;
    let output = match (&network.backoff, classes) {
        (Some(backoff), _) => format!(
            "shortlist {shortlist}, and a Kneser-Ney {}-gram for other words",
            backoff.order
        ),
        (None, 0) => "one softmax over the whole vocabulary".into(),
        _ if training.tree_learnt && recipe.tree == TreeKind::Learnt => {
            format!("SOUL: shortlist {shortlist}, {classes} learnt classes, depth {tree_depth}")
        }
        _ => format!("SOUL: shortlist {shortlist}, {classes} classes by frequency"),
    };
    let epochs = training.words_seen as f64 / training.train_tokens as f64;
    let settings = format!(
        "batch {}, learning rate {}, dropout {:.3}, weight decay {:.3}, seed {}",
        recipe.batch_size, recipe.learning_rate, recipe.dropout, recipe.weight_decay, recipe.seed
    );
    let stored = if network.quantized { ", quantised" } else { "" };
    let mut rows = vec![
        ("network", format::network(&network.shape)),
        ("output", output),
        ("parameters", format!("{}{stored}", count(network.parameters))),
        ("trained on", format!("{} tokens, {epochs:.1} epochs", count(training.train_tokens))),
        (
            "training",
            format!("{} steps, {}", count(training.steps), format::ending(training.ending)),
        ),
        ("settings", settings),
        ("dev perplexity", format!("{:.2} without OOVs", training.dev_perplexity)),
    ];
    rows.extend(training.fast_error.map(fast_error_row));
    rows
}
