use std::fs;
use std::path::Path;

use talweg_lm::{LanguageModel, LmError, MixOptions, Mixed, mix};
use talweg_text::Input;

use crate::{engine, next_words, ngram, run, score, session, small_run, trained};

fn mixed(
    folder: &Path,
    models: [&str; 2],
    output: &str,
    dev: &str,
) -> Result<(Mixed, LanguageModel), LmError> {
    let (models, dev) =
        (models.map(|name| folder.join(name)).to_vec(), Some(Input::text("dev", dev)));
    let options = MixOptions { models, dev, output: folder.join(output), ..MixOptions::default() };
    Ok((mix(&options, &session())?, LanguageModel::open(&options.output)?))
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
    let network = next_words(&trained(&small_run(&folder.path().join("network"), "")), "the");
    let counts = ngram(folder.path(), "counts.arpa", "the yak ate\nthe river gnu\n", (2, &[]));
    let (counts, dev) = (next_words(&counts, "the"), "the river rose\nthe yak\n");
    let (result, _) = mixed(folder.path(), ["network", "counts.arpa"], "inner", dev).unwrap();
    ngram(folder.path(), "more", "an emu\n", (3, &[]));
    mixed(folder.path(), ["inner", "more"], "outer", "the emu\n").unwrap();
    for name in ["network", "counts.arpa", "more"] {
        fs::remove_file(folder.path().join(name)).unwrap();
    }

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
    run(&small_run(&folder.path().join("lower"), "--lowercase")).unwrap();
    ngram(folder.path(), "cased", "The river\n", (2, &[]));
    let result = mixed(folder.path(), ["lower", "cased"], "m", "the\n");
    assert!(matches!(result, Err(LmError::OtherTokenizer(..))));
}
