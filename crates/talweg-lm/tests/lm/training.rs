use std::fs;

use rand::RngExt;
use talweg_lm::{LanguageModel, LmError};
use talweg_nn::random::generator;
use talweg_train::{Ending, checkpoint_path};

use crate::{
    engine, facts, next_words, on, options, run, run_until, sample_text, score, small_run, trained,
};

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
    let options = options(&folder.path().join("m"), "--epochs 4 --shortlist 20 --classes 6");
    let model = trained(&on(&chain_text(10_000, 1), options));
    let perplexity = score(&model, &engine(2), &chain_text(500, 2)).1.perplexity();
    let least = (60.0 * 4f64.powi(7)).powf(1.0 / 9.0);
    assert!(perplexity > 0.995 * least && perplexity < 1.05 * least, "{perplexity} and {least}");
}

#[test]
fn the_unknown_word_is_learnt_where_rare_words_stand() {
    let folder = tempfile::tempdir().unwrap();
    let text: String = (0..2000).map(|n| format!("we met mr name{n} at noon\n")).collect();
    let model = trained(&on(&text, small_run(&folder.path().join("m"), "")));
    let unknown = ["we met mr", "we"].map(|start| next_words(&model, start)["<unk>"]);
    assert!(unknown[0] > 0.3 && unknown[1] < 0.01, "{unknown:?}");
}

#[test]
fn every_tensor_moves() {
    let folder = tempfile::tempdir().unwrap();
    let file = |steps| {
        let flags =
            format!("--steps {steps} --hidden 24,16 --batch-size 64 --weight-decay 0 --resume");
        run(&small_run(&folder.path().join("m"), &flags)).unwrap();
        fs::read(folder.path().join("m")).unwrap()
    };
    let files = [file(100), file(300)];
    let [before, after] =
        [0, 1].map(|index| safetensors::SafeTensors::deserialize(&files[index]).unwrap());
    let floats = before.iter().filter(|(_, tensor)| tensor.dtype() == safetensors::Dtype::F32);
    let weights: Vec<_> =
        floats.filter(|(name, _)| *name != "unigrams" && !name.contains("gate")).collect();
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
        run(&small_run(&folder.path().join("m"), &format!("--seed {seed}"))).unwrap();
        fs::read(folder.path().join("m")).unwrap()
    };
    let first = file(1);
    assert!(first == file(1) && first != file(2));
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let folder = tempfile::tempdir().unwrap();
    let [unbroken, broken] = ["unbroken", "broken"].map(|name| folder.path().join(name));
    // So large a batch gives the optimiser bases to keep.
    run(&small_run(&unbroken, "--batch-size 512")).unwrap();

    // Once in pre-training, and twice after it.
    for steps in [2, 30, 41] {
        let (result, _) =
            run_until(&small_run(&broken, "--resume --batch-size 512"), move |done| {
                done.len() == steps
            });
        assert_eq!(result.ending, Ending::Interrupted);
        LanguageModel::open(&broken).unwrap();
    }
    run(&small_run(&broken, "--resume")).unwrap();
    assert!(fs::read(&broken).unwrap() == fs::read(&unbroken).unwrap());
    assert!(!checkpoint_path(&broken).exists());
}

#[test]
fn a_finished_model_that_is_resumed_catches_up_with_a_fresh_run() {
    let (folder, text) = (tempfile::tempdir().unwrap(), chain_text(20_000, 1));
    let after = |name: &str, epochs: u32| {
        let options = options(&folder.path().join(name), &format!("--epochs {epochs} --resume"));
        let facts = facts(&trained(&on(&text, options)));
        (facts.training, facts.shape)
    };
    let [first, resumed, fresh] = [after("m", 2), after("m", 9), after("fresh", 9)];
    assert!(first.1 != fresh.1 && resumed.1 == fresh.1, "{:?}", resumed.1);
    assert!(resumed.0.best_step > first.0.steps, "{:?}", resumed.0);
    assert!(resumed.0.dev_perplexity < 1.01 * fresh.0.dev_perplexity, "{:?}", resumed.0);
}

#[test]
fn resuming_refuses_another_text_or_network() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("m");
    run(&small_run(path, "")).unwrap();
    let other_text = on(&chain_text(500, 1), small_run(path, "--resume"));
    assert!(matches!(run(&other_text), Err(LmError::OtherCorpus(_))));
    let other_order = run(&small_run(path, "--resume --order 3"));
    assert!(matches!(other_order, Err(LmError::BadOption(fault)) if fault.0.contains("--order")));
}

#[test]
fn a_diverging_run_gives_advice_and_keeps_a_usable_model() {
    let folder = tempfile::tempdir().unwrap();
    let options = small_run(&folder.path().join("m"), "--learning-rate 1e4");
    let error = run(&options).err().unwrap().to_string();
    assert!(error.contains("diverged"), "{error}");
    assert!(error.contains("--learning-rate, such as 0.002"), "{error}");
    let model = LanguageModel::open(&options.run.output).unwrap();
    let perplexity = score(&model, &engine(1), &sample_text("test.txt")).1.perplexity();
    assert!(perplexity < model.describe().vocabulary_size as f64);
}
