//! Error rates, BLEU, F1, correlation and significance. Internal to talweg: any release may change this API.
//!
//! A metric turns each sentence into a [`Tally`]. Tallies add up, and their sum gives the figure
//! for a corpus.

mod alignment;
mod bleu;
mod bootstrap;
mod classes;
mod correlation;
mod english;
mod error_rate;
mod sclite;
mod score;
mod script;
mod tally;
mod wilcoxon;

pub use alignment::{Edit, Step, TooLong, align};
pub use bleu::{Bleu, BleuReferences, BleuTokenizer, NeedsTokenizer};
pub use bootstrap::{Comparison, paired_bootstrap};
pub use classes::{Confusion, Detection, area_under_curve, mcnemar};
pub use correlation::{kendall, pearson, spearman};
pub use english::normalize_english;
pub use error_rate::{ErrorCounts, Unit, has_joined_words, is_decomposed, normalize};
pub use score::{
    AlignedPair, BleuOptions, BleuScore, CommonError, CommonErrors, Convention, Difference,
    GroupScore, MetricsError, Rate, SystemScore, UtteranceScore, WerOptions, WerScore, score_bleu,
    score_wer, warn_of_decomposed, warn_of_joined_words,
};
pub use script::Script;
pub use tally::{Metric, Tally};
pub use wilcoxon::wilcoxon;

/// White space as Python has it, and so as jiwer and sacreBLEU do.
fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1c'..='\x1f').contains(&character)
}
