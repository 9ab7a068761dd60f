//! A model finds a likely phrase as likely the twentieth time as the first. So a document that
//! repeats itself pays for that apart. It is measured in characters, since a token is a word in one
//! model and a letter in another.

use foldhash::{HashMap, HashMapExt};

/// A repeat is a run of this many characters that has come before, within the window. A book comes
/// back to its phrases too, but from afar.
const RUN: usize = size_of::<u128>();
const WINDOW: usize = 5_000;
/// Prose has about 1% of repeats, and a licence up to 13%.
const FREE_SHARE: f64 = 0.2;
/// Each further tenth makes the perplexity ten times as high.
const LOG10_COST_PER_SHARE: f64 = 10.0;

/// What each token of a `document` pays for its repeats, in log10.
pub(super) fn cost(document: &str) -> f64 {
    let mut last_seen = HashMap::with_capacity(document.len().min(WINDOW));
    let (mut run, mut runs, mut repeats) = (0u128, 0, 0);
    for (at, character) in characters(document).enumerate() {
        // A character's last byte tells it from nearly all others of its script.
        run = run << u8::BITS | u128::from(character as u8);
        if at + 1 >= RUN {
            runs += 1;
            repeats += u32::from(last_seen.insert(run, at).is_some_and(|seen| at - seen <= WINDOW));
        }
        if last_seen.len() > 4 * WINDOW {
            last_seen.retain(|_, seen| at - *seen <= WINDOW);
        }
    }
    LOG10_COST_PER_SHARE * (f64::from(repeats) / f64::from(runs.max(1)) - FREE_SHARE).max(0.0)
}

/// Without spaces, and with a 0 for any number: lines that differ in no more are one line again.
fn characters(document: &str) -> impl Iterator<Item = char> {
    let mut follows_digit = false;
    document.chars().filter(|own| !own.is_whitespace()).filter_map(move |own| {
        let is_digit = own.is_ascii_digit();
        let goes_on = std::mem::replace(&mut follows_digit, is_digit) && is_digit;
        (!goes_on).then_some(if is_digit { '0' } else { own })
    })
}
