//! Unknown words pay for their spelling.

use std::path::Path;

use talweg_lm::{LanguageModel, Oovs, Totals};

use crate::{engine, ngram, score, small_run, trained};

/// The probability of each word's spelling.
fn spellings(model: &LanguageModel, words: &[String]) -> Vec<f64> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let spelling =
        |totals: Totals| (totals.oovs == 1).then(|| 10f64.powf(totals.spelling_log10_prob));
    model.score_texts(&engine(2), &words, Oovs::Spelt).into_iter().filter_map(spelling).collect()
}

fn words_of(letters: &[char], longest: usize) -> Vec<String> {
    let (mut words, mut all) = (vec![String::new()], Vec::new());
    for _ in 0..longest {
        let longer =
            words.iter().flat_map(|word| letters.iter().map(move |own| format!("{word}{own}")));
        words = longer.collect();
        all.extend_from_slice(&words);
    }
    all
}

fn model_of(folder: &Path, text: &str) -> LanguageModel {
    ngram(folder, "m", text, (2, &[]))
}

#[test]
fn all_spellings_add_up_to_at_most_one() {
    let folder = tempfile::tempdir().unwrap();
    // "я" is common enough to be a character of the model, and "語" is spelt in bytes.
    let letters = ['a', 'b', 'я', '語'];
    let known: Vec<_> = words_of(&letters[..3], 6).into_iter().step_by(23).collect();
    let model = model_of(folder.path(), &format!("{} a語", known.join(" ")));
    // Every short word of any character, and every word of up to 9 of the model's own.
    let characters =
        (char::MIN..=char::MAX).filter(|own| !own.is_whitespace() && !letters.contains(own));
    let others: Vec<_> = characters.filter(|&own| own != '\u{feff}').map(String::from).collect();
    let [own, others] = [words_of(&letters, 9), others].map(|words| spellings(&model, &words));
    assert!(own.iter().chain(&others).all(|&probability| probability > 0.0));
    let sum: f64 = own.iter().chain(&others).sum();
    assert!(sum > 0.5 && sum <= 1.0, "{sum}");
}

#[test]
fn a_word_like_the_known_ones_costs_least() {
    let folder = tempfile::tempdir().unwrap();
    for (text, words) in [
        ("rising falling flowing rowed flooded raining", ["flooding", "fqzxjkvw", "половодье"]),
        ("река реки рекой вода воды водой дождь", ["водка", "ъщэюф", "водка語"]),
    ] {
        let found = spellings(&model_of(folder.path(), text), &words.map(String::from));
        assert!(found[0] > 1e3 * found[1].max(found[2]), "{words:?}: {found:?}");
    }
}

#[test]
fn a_network_pays_on_top_of_its_unknown_word_and_an_ngram_model_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let counts = model_of(folder.path(), "the river rose");
    let network = trained(&small_run(&folder.path().join("n"), ""));
    for (model, pays) in [(network, true), (counts, false)] {
        let unknown = crate::next_words(&model, "the")["<unk>"].log10();
        let spelling = spellings(&model, &["zyzzyva".into()])[0].log10();
        let (lines, totals) = score(&model, &engine(1), "the zyzzyva\n");
        assert!((lines[0][1] - unknown - f64::from(pays) * spelling).abs() < 1e-3, "{lines:?}");

        let pooled = model.score_texts(&engine(1), &["the zyzzyva"], Oovs::Pooled)[0];
        assert_eq!(totals.perplexity_without_oovs(), pooled.perplexity_without_oovs());
        let mut state = talweg_lm::State::sentence_start();
        let steps = model.advance(&engine(1), &mut state, &["the", "zyzzyva"], model.usual_oovs());
        assert!((f64::from(steps[1].log10_prob) - lines[0][1]).abs() < 1e-3, "{steps:?}");
    }
}

#[test]
fn the_longest_word_still_has_a_perplexity() {
    let folder = tempfile::tempdir().unwrap();
    let word = "語".repeat(10_000);
    let totals = model_of(folder.path(), "<unk>").score_texts(&engine(1), &[&word], Oovs::Spelt)[0];
    assert!(totals.log10_prob().is_finite() && totals.perplexity() == f64::MAX);
}
