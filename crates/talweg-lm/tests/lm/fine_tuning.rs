use std::fs;

use talweg_lm::TrainOptions;
use talweg_text::Input;

use crate::{engine, next_words, on, options, run, sample, sample_text, score, small_run, trained};

#[test]
fn a_fine_tuned_model_starts_as_the_old_one_and_learns_the_new_words() {
    let folder = tempfile::tempdir().unwrap();
    let base = trained(&small_run(&folder.path().join("base"), "--arch recurrent"));
    let text: String =
        (0..600).map(|n| format!("the zebu{} crossed the river\n", n % 150)).collect();
    let with = |flags| {
        let mut options = on(&text, options(&folder.path().join("new"), flags));
        (options.dev, options.run.init) =
            (Some(options.texts[0].clone()), Some(folder.path().join("base")));
        options
    };

    let before = next_words(&base, "the");
    let barely = trained(&with("--steps 1 --learning-rate 1e-9"));
    let (old, new): (Vec<_>, Vec<_>) = next_words(&barely, "the")
        .into_iter()
        .partition(|(word, _)| before.contains_key(word) && word != "<unk>");
    assert!(old.iter().all(|(word, prob)| (prob / before[word] - 1.0).abs() < 1e-4));
    let mass: f64 = new.iter().map(|word| word.1).sum();
    assert!(new.len() > 150 && (mass / before["<unk>"] - 1.0).abs() < 1e-2);

    let next = next_words(&trained(&with("")), "the");
    assert!((next.values().sum::<f64>() - 1.0).abs() < 1e-5);
    let zebus = next.iter().filter(|(word, _)| word.starts_with("zebu"));
    assert!(zebus.map(|word| word.1).sum::<f64>() > 0.8);
    let error = run(&with("--order 3")).err().unwrap().to_string();
    assert!(error.contains("leave out --order"), "{error}");
}

#[test]
fn shares_set_how_likely_each_text_becomes() {
    let folder = tempfile::tempdir().unwrap();
    let texts = [("few", 1_000), ("many", 30_000)]
        .map(|(word, lines)| Input::lines(word, vec![word; lines]));
    let options =
        TrainOptions { texts: texts.into(), ..small_run(&folder.path().join("m"), "--steps 300") };
    for (shares, expected) in [(None, 1.0 / 31.0), (Some(vec![3.0, 1.0]), 0.75)] {
        let found = next_words(&trained(&TrainOptions { shares, ..options.clone() }), "")["few"];
        assert!((found - expected).abs() < 0.05, "{found} is not {expected}");
    }
}

#[test]
fn learnt_sub_words_spell_any_text_and_repeat_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let options = small_run(&folder.path().join("m"), "--bpe 400");
    run(&options).unwrap();
    let first = fs::read(&options.run.output).unwrap();
    let model = trained(&options);
    assert!(first == fs::read(&options.run.output).unwrap());
    assert_eq!(model.describe().vocabulary_size, 402);

    // A word mark, three bytes and the end.
    let (lines, totals) = score(&model, &engine(1), "河\n<unk> riverside\n");
    assert_eq!((lines[0].len(), totals.oovs), (5, 0));
    // Scoring cuts the training text as training did.
    let with_dev = run(&TrainOptions { dev: Some(sample("test.txt").into()), ..options }).unwrap();
    let (_, totals) = score(&model, &engine(2), &sample_text("train.txt"));
    assert_eq!(totals.tokens, with_dev.figures.train_tokens);
}
