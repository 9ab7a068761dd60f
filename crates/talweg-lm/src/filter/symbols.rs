//! Brackets, quotes and slashes are tokens that cost little, so markup thins out the perplexity of
//! its words. A document with far more of them than the model's text had pays for that apart.

use crate::lexicon::Lexicon;

/// Beyond twice the model's share. Prose has about 4%, and HTML over 30%.
const FREE_SHARE: f64 = 0.12;
/// Each further tenth makes the perplexity ten times as high.
const LOG10_COST_PER_SHARE: f64 = 10.0;
/// A document counts as having so many more letters, since "No!" is no markup.
const ADDED_LETTERS: f64 = 40.0;

/// The ASCII symbols, and all characters but spaces.
fn counts(text: &str) -> [f64; 2] {
    let symbols = text.bytes().filter(u8::is_ascii_punctuation).count();
    [symbols, text.chars().filter(|own| !own.is_whitespace()).count()].map(|own| own as f64)
}

/// The share of symbols among the characters of a model's training text.
pub(super) fn usual_share(lexicon: &Lexicon) -> f64 {
    let words = lexicon.vocabulary.words().zip(&lexicon.unigrams);
    let (mut symbols, mut characters) = (0.0, f64::MIN_POSITIVE);
    for (word, &frequency) in words.skip(talweg_text::Vocabulary::FIRST_WORD as usize) {
        let own = counts(word).map(|count| count * f64::from(frequency));
        (symbols, characters) = (symbols + own[0], characters + own[1]);
    }
    symbols / characters
}

/// What each token of a `document` pays for its symbols, in log10.
pub(super) fn cost(document: &str, usual_share: f64) -> f64 {
    let [symbols, characters] = counts(document);
    let excess = symbols / (characters + ADDED_LETTERS) - 2.0 * usual_share - FREE_SHARE;
    LOG10_COST_PER_SHARE * excess.max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_pays_unless_the_model_is_of_markup_and_dialogue_never_does() {
        // 180 symbols among 360 characters.
        let markup = "<b>no</b>!ab ".repeat(30);
        assert!((cost(&markup, 0.04) - 10.0 * (0.45 - 0.08 - 0.12)).abs() < 1e-9);
        assert_eq!(cost(&markup, 0.3), 0.0);
        assert_eq!(cost(r#""No!" "Why not?" "It's late," she said. "Well..." "#, 0.04), 0.0);
    }
}
