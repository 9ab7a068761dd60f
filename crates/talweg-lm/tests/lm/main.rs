//! The library as its callers see it: text files in, model files and scores out.

mod adapting;
mod arpa;
mod fast;
mod kneser_ney;
mod mixing;
mod networks;
mod scoring;
mod spelling;
mod states;
mod training;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use talweg_lm::{
    Engine, LanguageModel, LmError, Precision, Reach, Totals, TrainOptions, Trained, train,
    train_ngram,
};
use talweg_text::{DocumentReader, Encoding, Faults, LineReader, TextFormat};

fn engine(threads: usize) -> Engine {
    Engine::new(NonZeroUsize::new(threads), Precision::Auto).unwrap()
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../samples").join(name)
}

/// A short run on the sample text, with a tree that has classes.
fn small_run(output: PathBuf) -> TrainOptions {
    TrainOptions {
        texts: vec![sample("train.txt")],
        output,
        steps: Some(120),
        shortlist: Some(20),
        classes: Some(6),
        dropout: Some(0.1),
        ..TrainOptions::default()
    }
}

fn run(options: &TrainOptions) -> Result<Trained, LmError> {
    train(&engine(2), options, &AtomicBool::new(false), |_| {})
}

fn trained(options: &TrainOptions) -> LanguageModel {
    run(options).unwrap();
    LanguageModel::open(&options.output).unwrap()
}

/// A Kneser-Ney model of `text`, read back from a file of this `name`.
fn ngram(folder: &Path, name: &str, text: &str, (order, prune): (usize, &[u32])) -> LanguageModel {
    std::fs::write(folder.join("text"), text).unwrap();
    let (texts, output) = (vec![folder.join("text")], folder.join(name));
    let options = TrainOptions {
        texts,
        output,
        order: Some(order),
        prune: prune.into(),
        ..TrainOptions::default()
    };
    train_ngram(&engine(2), &options, &AtomicBool::new(false), |_| {}).unwrap();
    LanguageModel::open(&options.output).unwrap()
}

fn next_words(model: &LanguageModel, start: &str) -> HashMap<String, f64> {
    model
        .next_words(&engine(1), start, 0)
        .0
        .iter()
        .map(|next| (next.word.into(), next.prob))
        .collect()
}

/// The log10 probabilities of each line's tokens, and the totals.
fn score(model: &LanguageModel, engine: &Engine, text: &str) -> (Vec<Vec<f64>>, Totals) {
    score_by(model, (engine, Reach::Line), text)
}

fn score_with(
    model: &LanguageModel,
    (threads, reach): (usize, Reach),
    text: &str,
) -> Vec<Vec<f64>> {
    score_by(model, (&engine(threads), reach), text).0
}

fn score_by(
    model: &LanguageModel,
    (engine, reach): (&Engine, Reach),
    text: &str,
) -> (Vec<Vec<f64>>, Totals) {
    let bytes = std::io::Cursor::new(text.to_owned());
    let reader = LineReader::new("text".into(), bytes, Encoding::default()).unwrap();
    let reader = DocumentReader::new(reader, &TextFormat::default()).unwrap();
    let (mut lines, faults) = (Vec::new(), &mut Faults::default());
    let totals = model.score_each::<LmError>(engine, (reader, reach), faults, |_, block| {
        lines.extend(block.iter().map(|line| line.words().map(|w| w.log10_prob).collect()));
        Ok(())
    });
    (lines, totals.unwrap())
}
