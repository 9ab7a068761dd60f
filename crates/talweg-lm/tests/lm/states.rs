//! `step` and `step_batch`, against block scoring.

use std::collections::HashSet;
use std::f64::consts::LOG10_E;
use std::num::NonZeroUsize;
use std::path::Path;

use talweg_lm::{Engine, LanguageModel, Oovs, Precision, SOURCE_MARK, State, TrainOptions};

use crate::{engine, mixture, ngram, on, options, sample_text, score, small_run, trained};

/// Lower precisions would hide small faults.
fn exact_engine() -> Engine {
    Engine::new(NonZeroUsize::new(1), Precision::F32).unwrap()
}

const NETWORKS: [(&str, &str); 10] = [
    ("hybrid", "--classes 6"),
    ("feed-forward", "--classes 6 --arch feedforward"),
    ("max pooling", "--classes 6 --pooling max"),
    ("log-bilinear", "--classes 6 --arch log-bilinear"),
    ("pseudo-recurrent", "--classes 6 --arch pseudo-recurrent --order 4"),
    ("self-normalised", "--classes 6 --self-normalize --hidden 24,24"),
    ("shortlist", "--output-layer shortlist --order 2"),
    ("gru", "--classes 6 --arch recurrent --hidden 20,12"),
    ("elman", "--classes 6 --arch recurrent --hidden 20,12 --cell elman --across-lines"),
    ("gru shortlist", "--output-layer shortlist --arch recurrent --hidden 20,12"),
];

fn network(folder: &Path, name: &str) -> LanguageModel {
    let (_, flags) = NETWORKS.iter().find(|own| own.0 == name).unwrap();
    let flags = format!("--steps 30 --shortlist 20 --dropout 0.1 {flags}");
    trained(&options(&folder.join(name), &flags))
}

fn every_kind(folder: &Path) -> Vec<(&'static str, LanguageModel)> {
    let mut models = Vec::from(NETWORKS.map(|(name, _)| (name, network(folder, name))));

    let path = folder.join("self-normalised");
    let mut fast = LanguageModel::open(&path).unwrap();
    LanguageModel::make_fast(&engine(2), &mut [(&path, &mut fast)]).unwrap();
    models.push(("fast", fast));

    let text = sample_text("train.txt");
    models.push(("1-gram", ngram(folder, "1-gram", &text, (1, &[]))));
    models.push(("4-gram", ngram(folder, "4-gram", &text, (4, &[0, 1]))));
    models.push(("few words", ngram(folder, "few words", "the yak ate\nthe river\n", (3, &[]))));
    models.push(("mixture", mixture(folder, "mixture", &["gru", "few words", "feed-forward"])));
    models.push(("nested", mixture(folder, "nested", &["elman", "hybrid", "mixture"])));
    models
}

/// The test text, without the words that would pay for their spelling in a block.
fn known_lines(model: &LanguageModel) -> Vec<Vec<String>> {
    let text = sample_text("test.txt");
    let known =
        |line: &str| line.split(' ').filter(|word| model.knows(word)).map(String::from).collect();
    text.lines().map(known).collect()
}

/// How far each token's log10 probability by `step` is from that in a block.
fn differences(model: &LanguageModel, lines: &[Vec<String>]) -> Vec<f64> {
    let engine = exact_engine();
    let text: String = lines.iter().map(|words| words.join(" ") + "\n").collect();
    let expected = score(model, &engine, &text).0.concat();

    let mut found = Vec::new();
    let mut state = State::sentence_start();
    for words in lines {
        for word in words.iter().map(String::as_str).chain(["</s>"]) {
            let log_prob;
            (log_prob, state) = model.step(&engine, &state, model.word_id(word));
            found.push(LOG10_E * f64::from(log_prob));
        }
    }

    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).map(|(found, expected)| (found - expected).abs()).collect()
}

fn state_after(model: &LanguageModel, engine: &Engine, mut state: State, words: &str) -> State {
    for word in words.split_whitespace() {
        state = model.step(engine, &state, model.word_id(word)).1;
    }
    state
}

fn check_against_blocks(name: &str, model: &LanguageModel) {
    let mut lines = known_lines(model);
    let long_line = lines.concat().into_iter().take(200).collect();
    lines.truncate(10);
    lines.extend([long_line, Vec::new()]);

    for (token, difference) in differences(model, &lines).into_iter().enumerate() {
        assert!(difference < 1e-4, "{name}: token {token} is off by {difference}");
    }
}

fn check_batch(name: &str, model: &LanguageModel) {
    let engine = exact_engine();
    let mut states = Vec::new();
    for words in ["", "the", "during the night the river"] {
        for start in [State::sentence_start(), State::default()] {
            states.push(state_after(model, &engine, start, words));
        }
    }
    let mut steps = Vec::new();
    for state in &states {
        steps.extend(["the", "ferry", "</s>", "zeppelin"].map(|word| (state, model.word_id(word))));
    }

    let found = model.step_batch(&engine, &steps);
    assert_eq!(found.len(), steps.len());
    for (&(state, word), (log_prob, next)) in steps.iter().zip(found) {
        let expected = model.step(&engine, state, word);
        assert!((log_prob - expected.0).abs() < 1e-5, "{name}: {log_prob} is not {}", expected.0);
        assert_eq!(next, expected.1, "{name}");
    }
    assert!(model.step_batch(&engine, &[]).is_empty());
}

/// Among them are equal ones, an empty one, and some that are the start of others.
fn check_alternatives(name: &str, model: &LanguageModel) {
    let mut texts = vec![String::new(), "the zeppelin rose".into()];
    for words in &known_lines(model)[..5] {
        let ending_at = |cut: usize| format!("{} the river", words[..cut].join(" "));
        texts.extend((0..words.len()).rev().map(ending_at));
        texts.extend([words.join(" "), words[..words.len() / 2].join(" "), words.join(" ")]);
    }
    let (texts, engine) = (Vec::from_iter(texts.iter().map(String::as_str)), exact_engine());

    let found = &model.features(&engine, &texts).columns[0];
    let expected = model.score_texts(&engine, &texts, Oovs::Pooled);
    for ((text, found), expected) in texts.iter().zip(found).zip(expected) {
        assert!((found * LOG10_E - expected.token_log10_prob).abs() < 1e-3, "{name}: {text}");
    }
}

#[test]
fn every_kind_of_model_steps_as_it_scores_blocks_and_takes_any_state() {
    let folder = tempfile::tempdir().unwrap();
    let (models, engine) = (every_kind(folder.path()), engine(1));

    for (name, model) in &models {
        check_against_blocks(name, model);
        check_batch(name, model);
        check_alternatives(name, model);

        let state = state_after(model, &engine, State::sentence_start(), "during the night");
        for (other_name, other) in &models {
            let (log_prob, _) = other.step(&engine, &state, u32::MAX);
            assert!(log_prob.is_finite() && log_prob <= 0.0, "{other_name} after {name}");
            assert_eq!(other.step_batch(&engine, &[(&state, u32::MAX)])[0].0, log_prob);
        }
    }
}

/// The source side is mostly far back, so a state must keep more than its window.
#[test]
fn a_network_with_two_sides_steps_as_it_scores_blocks() {
    let folder = tempfile::tempdir().unwrap();
    let text = sample_text("train.txt");
    let marked: Vec<_> = text.lines().map(|line| format!("{SOURCE_MARK}{line}")).collect();
    let plain = on(&marked.join("\n"), small_run(&folder.path().join("m"), "--order 3"));
    let model = trained(&TrainOptions { two_sided: true, ..plain });

    let lines: Vec<Vec<_>> =
        marked[..40].iter().map(|line| line.split(' ').map(String::from).collect()).collect();
    let known: Vec<_> =
        lines.into_iter().filter(|line| line.iter().all(|word| model.knows(word))).collect();
    let differences = differences(&model, &known);
    assert!(differences.len() > 100);
    assert!(differences.iter().all(|&own| own < 1e-4), "{differences:?}");
    check_batch("two sides", &model);
}

/// A block has such a line in pieces of 256 tokens, each of which starts afresh 64 tokens earlier.
#[test]
fn a_recurrent_network_steps_through_a_very_long_line_nearly_as_it_scores_it() {
    let folder = tempfile::tempdir().unwrap();
    let model = network(folder.path(), "gru");
    let line: Vec<_> = known_lines(&model).concat().into_iter().take(700).collect();
    assert_eq!(line.len(), 700);

    let differences = differences(&model, &[line]);
    assert!(differences[..256].iter().all(|&own| own < 1e-4), "{differences:?}");
    assert!(differences[256..].iter().all(|&own| own < 1e-2), "{differences:?}");
}

#[test]
fn hypotheses_merge_once_they_differ_only_beyond_the_window() {
    let folder = tempfile::tempdir().unwrap();
    let engine = engine(1);
    let starts = ["the river during the night", "the ferry during the night", "the river"];

    for (name, expected) in [("pseudo-recurrent", 2), ("gru", 3)] {
        let model = network(folder.path(), name);
        let states =
            starts.map(|words| state_after(&model, &engine, State::sentence_start(), words));
        assert_eq!(HashSet::from(states).len(), expected, "{name}");
    }
}
