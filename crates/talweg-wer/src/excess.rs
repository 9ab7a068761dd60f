//! What a transcript holds that cannot have been said: a loop, or more words than fit its length.
//! These are rules, since the training data may have no example of either.

use foldhash::HashMap;

use crate::MOST_RATE;

/// A place repeats if the bytes before it have come before. Bytes weigh scripts about alike.
const CONTEXT_BYTES: usize = 12;
/// What a loop repeats, at least. People say "no no no" too.
const LEAST_BYTES: usize = 40;
const LEAST_CHARACTERS: usize = 24;
/// With a space after each word. English is read at about 14 a second.
const MOST_LETTERS_A_SECOND: f32 = 40.0;
const BRISK_LETTERS_A_SECOND: f32 = 20.0;
/// For times that are rounded, or cut close.
const SLACK_SECONDS: f32 = 0.5;

pub(crate) struct Excess {
    /// For each word, the chance that it is one too many.
    pub words: Vec<f32>,
    /// The same share of the whole text.
    share: f32,
    pub note: Option<&'static str>,
}

impl Excess {
    /// `words` are single characters if they have no `gap`.
    pub fn of(words: &[String], gap: &str, seconds: Option<f32>) -> Self {
        let text = words.join(gap);
        let looped = looped_bytes(&text);
        let share_of = |bytes: &[bool]| {
            bytes.iter().filter(|&&own| own).count() as f32 / bytes.len().max(1) as f32
        };

        let rest = text.char_indices().filter(|own| !looped[own.0]);
        let letters: f32 = rest.map(|own| letters_in(own.1)).sum();
        let seconds = seconds.map_or(f32::INFINITY, |own| own + SLACK_SECONDS);
        let overruns = letters > MOST_LETTERS_A_SECOND * seconds;
        let fitting = if overruns { BRISK_LETTERS_A_SECOND * seconds / letters } else { 1.0 };
        let with_overrun = |looped: f32| 1.0 - (1.0 - looped) * fitting;

        let mut start = 0;
        let of_word = |word: &String| {
            let bytes = &looped[start..][..word.len()];
            start += word.len() + gap.len();
            with_overrun(share_of(bytes))
        };
        let note = match (looped.contains(&true), overruns) {
            (true, _) => Some("the transcript loops"),
            (_, true) => Some("more words than fit its length"),
            _ => None,
        };
        let share = with_overrun(share_of(&looped));
        Self { words: words.iter().map(of_word).collect(), share, note }
    }

    /// How many of the words are too many, and how many are not.
    pub fn split(&self) -> (f32, f32) {
        let surplus: f32 = self.words.iter().sum();
        (surplus, self.words.len() as f32 - surplus)
    }

    /// The clipped error rate if all the rest were right.
    pub fn least_rate(&self) -> f32 {
        (self.share / (1.0 - self.share)).min(MOST_RATE)
    }
}

/// A Chinese, Japanese or Korean character is a syllable.
fn letters_in(character: char) -> f32 {
    if character >= '\u{2e80}' { 3.0 } else { 1.0 }
}

/// Marks long runs of places that repeat. A loop differs from a refrain in that it follows hard on
/// what it repeats: it is at least twice as long as the way back.
fn looped_bytes(text: &str) -> Vec<bool> {
    let mut last_places = HashMap::default();
    let way_back = |(place, context)| last_places.insert(context, place).map(|last| place - last);
    let ways_back: Vec<_> =
        text.as_bytes().windows(CONTEXT_BYTES).enumerate().map(way_back).collect();

    let (mut looped, mut start) = (vec![false; text.len()], 0);
    for run in ways_back.chunk_by(|a, b| a.is_some() == b.is_some()) {
        let bytes = start..start + run.len() + CONTEXT_BYTES - 1;
        start += run.len();
        let mut ways: Vec<_> = run.iter().flatten().collect();
        ways.sort_unstable();
        let characters = bytes.clone().filter(|&at| text.is_char_boundary(at));
        let is_close = ways.get(ways.len() / 2).is_some_and(|&&usual| 2 * usual <= bytes.len());
        if is_close && bytes.len() >= LEAST_BYTES && characters.count() >= LEAST_CHARACTERS {
            looped[bytes].fill(true);
        }
    }
    looped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excess(text: &str, seconds: Option<f32>) -> Excess {
        Excess::of(&Vec::from_iter(text.split_whitespace().map(String::from)), " ", seconds)
    }

    #[test]
    fn all_but_the_first_turn_of_a_loop_is_too_much_in_any_script() {
        for turn in
            ["and the mill ", "f ", "спасибо за просмотр ", "धन्यवाद ", "谢谢观看", "ขอบคุณครับ", "ha"]
        {
            let found = excess(&format!("the river rose {}", turn.repeat(40)), None);
            assert_eq!(
                (found.least_rate(), &found.words[..3]),
                (MOST_RATE, &[0.0; 3][..]),
                "{turn}"
            );
        }
        assert_eq!(excess(&"over the weir ".repeat(10), None).split(), (27.0, 3.0));
    }

    #[test]
    fn what_people_say_is_left_alone() {
        let refrain = "and the water ran down to the sea by the old mill";
        for text in [
            "",
            "no no no no no no",
            "call zero eight zero zero zero zero zero zero one",
            "नहीं नहीं नहीं नहीं नहीं",
            &format!("{refrain} {refrain}"),
            &format!("{refrain} in spring {refrain} in summer {refrain} in autumn"),
        ] {
            assert_eq!(excess(text, Some(10.0)).note, None, "{text}");
        }
    }

    /// 49 letters in half a second and the slack, where 20 are likely.
    #[test]
    fn words_that_cannot_fit_are_too_many() {
        let found = excess("and the water ran down to the sea by the old mill", Some(0.5));
        assert!((found.least_rate() - 29.0 / 20.0).abs() < 1e-5);
    }
}
