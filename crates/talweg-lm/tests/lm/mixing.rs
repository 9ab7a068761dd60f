use std::fs;
use std::path::Path;

use talweg_lm::{LanguageModel, LmError, MixOptions, Mixed, TrainOptions, mix};

use crate::{engine, next_words, ngram, run, score, small_run, trained};

fn mixed(
    folder: &Path,
    models: [&str; 2],
    output: &str,
    dev: &str,
) -> Result<(Mixed, LanguageModel), LmError> {
    fs::write(folder.join("dev"), dev).unwrap();
    let (models, dev) = (models.map(|name| folder.join(name)).to_vec(), Some(folder.join("dev")));
    let options = MixOptions {
        models,
        dev,
        weights: None,
        format: Default::default(),
        output: folder.join(output),
    };
    Ok((mix(&engine(2), &options, drop)?, LanguageModel::open(&options.output)?))
}

/// With weight w, `a` has 0.1 + 0.6 w and `b` has 0.7 - 0.6 w. Three of one to one of the other
/// are likeliest at 0.6 and 0.2.
#[test]
fn fitting_finds_the_weights_worked_by_hand() {
    let folder = tempfile::tempdir().unwrap();
    for (name, a, b) in [("first", 0.7f64, 0.1f64), ("second", 0.1, 0.7)] {
        let [a, b, end] = [a, b, 0.2].map(f64::log10);
        let text = format!("\\data\\\nngram 1=3\n\\1-grams:\n{a} a\n{b} b\n{end} </s>\n\\end\\\n");
        fs::write(folder.path().join(name), text).unwrap();
    }
    let (result, _) = mixed(folder.path(), ["first", "second"], "m", "a a b a\n").unwrap();
    assert!((result.weights[0] - 5.0 / 6.0).abs() < 1e-4, "{:?}", result.weights);
    assert!((result.dev_perplexity.unwrap() - (0.6f64.powi(3) * 0.04).powf(-0.2)).abs() < 1e-4);
}

#[test]
fn models_with_different_words_mix_into_a_distribution_in_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let network = next_words(&trained(&small_run(folder.path().join("network"))), "the");
    let counts = next_words(
        &ngram(folder.path(), "counts.arpa", "the yak ate\nthe river gnu\n", (2, &[])),
        "the",
    );
    let (result, _) =
        mixed(folder.path(), ["network", "counts.arpa"], "inner", "the river rose\nthe yak\n")
            .unwrap();
    ngram(folder.path(), "more", "an emu\n", (3, &[]));
    mixed(folder.path(), ["inner", "more"], "outer", "the emu\n").unwrap();
    ["network", "counts.arpa", "more"]
        .into_iter()
        .for_each(|name| fs::remove_file(folder.path().join(name)).unwrap());

    for name in ["outer", "inner"] {
        let model = LanguageModel::open(&folder.path().join(name)).unwrap();
        let all = next_words(&model, "the");
        assert!((all.values().sum::<f64>() - 1.0).abs() < 1e-5);
        let (lines, totals) = score(&model, &engine(2), "the yak\nthe river\nthe zebu\n");
        assert_eq!(totals.oovs, 1);
        for (line, word) in lines.iter().zip(["yak", "river", "<unk>"]) {
            let spelling = if word == "<unk>" { totals.spelling_log10_prob } else { 0.0 };
            assert!((line[1] - spelling - all[word].log10()).abs() < 1e-3, "{word}");
        }
        if name == "inner" {
            let lacking = counts.keys().filter(|word| !network.contains_key(*word)).count() as f64;
            let expected = result.weights[0] * network["<unk>"] / (lacking + 1.0)
                + result.weights[1] * counts["yak"];
            assert!(lacking >= 2.0 && (all["yak"] / expected - 1.0).abs() < 1e-6);
        }
    }
}

#[test]
fn models_that_cut_text_differently_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    run(&TrainOptions { lowercase: true, ..small_run(folder.path().join("lower")) }).unwrap();
    ngram(folder.path(), "cased", "The river\n", (2, &[]));
    assert!(matches!(
        mixed(folder.path(), ["lower", "cased"], "m", "the\n"),
        Err(LmError::OtherTokenizer(..))
    ));
}
