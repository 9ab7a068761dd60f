//! A language model, described for people.

use talweg_lm::{Description, Facts, NeuralFacts};
use talweg_text::Splitting;

use crate::format::{self, count, printable};

type Rows = Vec<(&'static str, String)>;

pub fn model_rows(model: &Description) -> Rows {
    let splitting = match model.tokenizer.splitting {
        Splitting::Whitespace => "whitespace",
        Splitting::Unicode => "unicode",
        Splitting::Ascii => "ASCII white space",
    };
    let case = if model.tokenizer.lowercase { "lower-cased" } else { "case kept" };
    let unit = if model.subwords { "sub-words" } else { "words" };
    let mut rows = vec![
        ("vocabulary", format!("{} {unit}", count(model.vocabulary_size))),
        ("tokenizer", format!("{splitting}, {case}")),
    ];
    match &model.facts {
        Facts::Feedforward(network) => rows.extend(network_rows(network)),
        Facts::Ngram(settings) => {
            rows.extend([("type", type_of(&model.facts)), ("n-grams", format::ngrams(settings))]);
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
        Facts::Feedforward(network) => format::network(&network.shape),
        Facts::Ngram(settings) if settings.estimation.is_some() => {
            format!("Kneser-Ney {}-gram", settings.order)
        }
        Facts::Ngram(settings) => format!("back-off {}-gram", settings.order),
        Facts::Mixture { components } => format!("a mixture of {}", components.len()),
    }
}

fn network_rows(network: &NeuralFacts) -> Rows {
    let NeuralFacts { shortlist, classes, tree_depth, recipe, training, .. } = network;
    let tree = match (classes, training.tree_learnt) {
        (0, _) => "one softmax over the whole vocabulary".into(),
        (_, true) => format!("shortlist {shortlist}, {classes} learnt classes, depth {tree_depth}"),
        (_, false) => format!("shortlist {shortlist}, {classes} classes by frequency"),
    };
    let epochs = training.words_seen as f64 / training.train_tokens as f64;
    let settings = format!(
        "batch {}, learning rate {}, dropout {:.3}, weight decay {:.3}, seed {}",
        recipe.batch_size, recipe.learning_rate, recipe.dropout, recipe.weight_decay, recipe.seed
    );
    vec![
        ("network", format::network(&network.shape)),
        ("output", format!("SOUL: {tree}")),
        ("parameters", count(network.parameters)),
        ("trained on", format!("{} tokens, {epochs:.1} epochs", count(training.train_tokens))),
        (
            "training",
            format!("{} steps, {}", count(training.steps), format::ending(training.ending)),
        ),
        ("settings", settings),
        ("dev perplexity", format!("{:.2} without OOVs", training.dev_perplexity)),
    ]
}
