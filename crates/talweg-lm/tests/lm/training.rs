use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use rand::RngExt;
use talweg_lm::{Event, Facts, LanguageModel, LmError, TrainOptions, train};
use talweg_nn::random::generator;
use talweg_nn::train::Ending;

use crate::{engine, next_words, run, score, small_run, trained};

/// Each of 60 words is followed by one of 4, at random. A line has 8 words, and starts with any.
fn chain_text(lines: usize, seed: u64) -> String {
    let random = &mut generator(seed, &[]);
    let mut text = String::new();
    for _ in 0..lines {
        let mut word = random.random_range(0..60);
        for _ in 0..8 {
            text += &format!("w{word} ");
            word = (word * 7 + 13 * random.random_range(0..4)) % 60;
        }
        text.push('\n');
    }
    text
}

#[test]
fn training_comes_close_to_the_entropy_of_the_source() {
    let folder = tempfile::tempdir().unwrap();
    let text = folder.path().join("text");
    fs::write(&text, chain_text(10_000, 1)).unwrap();
    let options = small_run(folder.path().join("m"));
    let model = trained(&TrainOptions {
        texts: vec![text],
        steps: None,
        epochs: Some(4.0),
        dropout: None,
        ..options
    });
    let perplexity = score(&model, &engine(2), &chain_text(500, 2)).1.perplexity();
    let least = (60.0 * 4f64.powi(7)).powf(1.0 / 9.0);
    assert!(perplexity > 0.995 * least && perplexity < 1.05 * least, "{perplexity} and {least}");
}

#[test]
fn the_unknown_word_is_learnt_where_rare_words_stand() {
    let folder = tempfile::tempdir().unwrap();
    let text = folder.path().join("text");
    fs::write(&text, (0..2000).map(|n| format!("we met mr name{n} at noon\n")).collect::<String>())
        .unwrap();
    let model = trained(&TrainOptions { texts: vec![text], ..small_run(folder.path().join("m")) });
    let unknown = ["we met mr", "we"].map(|start| next_words(&model, start)["<unk>"]);
    assert!(unknown[0] > 0.3 && unknown[1] < 0.01, "{unknown:?}");
}

#[test]
fn every_tensor_moves() {
    let folder = tempfile::tempdir().unwrap();
    let file = |steps| {
        let options = small_run(folder.path().join("m"));
        let (hidden, batch_size, weight_decay) = (Some(vec![24, 16]), Some(64), Some(0.0));
        run(&TrainOptions {
            steps: Some(steps),
            hidden,
            batch_size,
            weight_decay,
            resume: true,
            ..options
        })
        .unwrap();
        fs::read(folder.path().join("m")).unwrap()
    };
    let files = [file(100), file(300)];
    let [before, after] =
        [0, 1].map(|index| safetensors::SafeTensors::deserialize(&files[index]).unwrap());
    let weights: Vec<_> = before
        .iter()
        .filter(|(name, tensor)| tensor.dtype() == safetensors::Dtype::F32 && *name != "unigrams")
        .collect();
    assert_eq!(weights.len(), 7);
    for (name, tensor) in weights {
        let pairs = tensor.data().chunks(4).zip(after.tensor(name).unwrap().data().chunks(4));
        let still = pairs.filter(|(before, after)| before == after).count();
        assert!(still * 4 < tensor.data().len() / 5, "{still} weights of {name} stood still");
    }
}

#[test]
fn the_seed_decides_the_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let file = |seed| {
        run(&TrainOptions { seed: Some(seed), ..small_run(folder.path().join("m")) }).unwrap();
        fs::read(folder.path().join("m")).unwrap()
    };
    let first = file(1);
    assert!(first == file(1) && first != file(2));
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let folder = tempfile::tempdir().unwrap();
    let unbroken = small_run(folder.path().join("unbroken"));
    run(&unbroken).unwrap();

    // Once in pre-training, and twice after it.
    let broken = TrainOptions { resume: true, ..small_run(folder.path().join("broken")) };
    for mut steps in [2, 30, 41] {
        let stop = AtomicBool::new(false);
        let result = train(&engine(2), &broken, &stop, |event| {
            if let Event::Progress(_) = event {
                steps -= 1;
                stop.store(steps == 0, Ordering::Relaxed);
            }
        });
        assert_eq!(result.unwrap().summary.ending, Some(Ending::Interrupted));
        LanguageModel::open(&broken.output).unwrap();
    }
    run(&broken).unwrap();
    assert!(fs::read(&broken.output).unwrap() == fs::read(&unbroken.output).unwrap());
    assert!(!broken.checkpoint_path().exists());
}

#[test]
fn a_finished_model_that_is_resumed_catches_up_with_a_fresh_run() {
    let folder = tempfile::tempdir().unwrap();
    let text = folder.path().join("text");
    fs::write(&text, chain_text(20_000, 1)).unwrap();
    let after = |name: &str, epochs: f64| {
        let (texts, output) = (vec![text.clone()], folder.path().join(name));
        let options = TrainOptions {
            texts,
            output,
            epochs: Some(epochs),
            resume: true,
            ..TrainOptions::default()
        };
        let summary = run(&options).unwrap().summary;
        let Facts::Network(facts) = LanguageModel::open(&options.output).unwrap().describe().facts
        else {
            panic!()
        };
        (summary, facts.shape)
    };
    let [first, resumed, fresh] = [after("m", 2.0), after("m", 8.0), after("fresh", 8.0)];
    assert!(first.1 != fresh.1 && resumed.1 == fresh.1, "{:?}", resumed.1);
    assert!(resumed.0.best_step > first.0.steps, "{:?}", resumed.0);
    assert!(resumed.0.dev_perplexity < 1.01 * fresh.0.dev_perplexity, "{:?}", resumed.0);
}

#[test]
fn resuming_refuses_another_text_or_network() {
    let folder = tempfile::tempdir().unwrap();
    let options = TrainOptions { resume: true, ..small_run(folder.path().join("m")) };
    run(&options).unwrap();
    let other_text = TrainOptions { texts: vec![crate::sample("test.txt")], ..options.clone() };
    assert!(matches!(run(&other_text), Err(LmError::OtherCorpus(_))));
    let other_order = TrainOptions { order: Some(3), ..options };
    assert!(matches!(run(&other_order), Err(LmError::BadOption(text)) if text.contains("--order")));
}

#[test]
fn a_diverging_run_gives_advice_and_keeps_a_usable_model() {
    let folder = tempfile::tempdir().unwrap();
    let options = TrainOptions { learning_rate: Some(1e4), ..small_run(folder.path().join("m")) };
    let error = run(&options).err().unwrap().to_string();
    assert!(error.contains("diverged") && error.contains("--learning-rate 0.002"), "{error}");
    let model = LanguageModel::open(&options.output).unwrap();
    let perplexity = score(&model, &engine(1), "the river\n").1.perplexity();
    assert!(perplexity < model.describe().vocabulary_size as f64);
}
