use std::fs;

use talweg_lm::{SubwordSource, TrainOptions};

use crate::{engine, next_words, run, sample, score, small_run, trained};

#[test]
fn an_adapted_model_starts_as_the_old_one_and_learns_the_new_words() {
    let folder = tempfile::tempdir().unwrap();
    let base = trained(&small_run(folder.path().join("base")));
    let text: String =
        (0..600).map(|n| format!("the zebu{} crossed the river\n", n % 150)).collect();
    fs::write(folder.path().join("text"), text).unwrap();
    let options = TrainOptions {
        texts: vec![folder.path().join("text")],
        dev: Some(folder.path().join("text")),
        init: Some(folder.path().join("base")),
        output: folder.path().join("adapted"),
        ..TrainOptions::default()
    };

    let before = next_words(&base, "the");
    let barely =
        trained(&TrainOptions { steps: Some(1), learning_rate: Some(1e-9), ..options.clone() });
    let (old, new): (Vec<_>, Vec<_>) = next_words(&barely, "the")
        .into_iter()
        .partition(|(word, _)| before.contains_key(word) && word != "<unk>");
    assert!(old.iter().all(|(word, prob)| (prob / before[word] - 1.0).abs() < 1e-4));
    assert!(
        new.len() > 150
            && (new.iter().map(|word| word.1).sum::<f64>() / before["<unk>"] - 1.0).abs() < 1e-2
    );

    let adapted = trained(&options);
    let next = next_words(&adapted, "the");
    assert!((next.values().sum::<f64>() - 1.0).abs() < 1e-5);
    assert!(
        next.iter().filter(|(word, _)| word.starts_with("zebu")).map(|word| word.1).sum::<f64>()
            > 0.8
    );
    let error = run(&TrainOptions { order: Some(3), ..options }).err().unwrap().to_string();
    assert!(error.contains("leave out --order"), "{error}");
}

#[test]
fn weights_set_how_likely_each_text_becomes() {
    let folder = tempfile::tempdir().unwrap();
    let texts = [("few", 1_000), ("many", 30_000)].map(|(word, lines)| {
        fs::write(folder.path().join(word), format!("{word}\n").repeat(lines)).unwrap();
        folder.path().join(word)
    });
    let options = TrainOptions {
        texts: texts.into(),
        steps: Some(300),
        ..small_run(folder.path().join("m"))
    };
    for (weights, expected) in [(None, 1.0 / 31.0), (Some(vec![3.0, 1.0]), 0.75)] {
        let found = next_words(&trained(&TrainOptions { weights, ..options.clone() }), "")["few"];
        assert!((found - expected).abs() < 0.05, "{found} is not {expected}");
    }
}

#[test]
fn learnt_sub_words_spell_any_text_and_repeat_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let options = TrainOptions {
        subwords: Some(SubwordSource::Bpe(400)),
        ..small_run(folder.path().join("m"))
    };
    run(&options).unwrap();
    let first = fs::read(&options.output).unwrap();
    let model = trained(&options);
    assert!(first == fs::read(&options.output).unwrap());
    assert_eq!(model.describe().vocabulary_size, 402);

    // A word mark, three bytes and the end.
    let (lines, totals) = score(&model, &engine(1), "河\n<unk> riverside\n");
    assert_eq!((lines[0].len(), totals.oovs), (5, 0));
    // Scoring cuts the training text as training did.
    let trained_on = run(&TrainOptions { dev: Some(sample("test.txt")), ..options })
        .unwrap()
        .summary
        .train_tokens;
    assert_eq!(
        score(&model, &engine(2), &fs::read_to_string(sample("train.txt")).unwrap()).1.tokens,
        trained_on
    );
}
