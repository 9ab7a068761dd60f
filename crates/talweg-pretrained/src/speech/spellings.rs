//! Whisper writes capitals and punctuation, and other recognisers may not. So tokens that differ in
//! case alone count as one, and the probability of punctuation is shared out among the others.

use foldhash::HashMap;
use talweg_kernels::Cpu;

const NO_CHANCE: f32 = -1e9;
const LEAST_PROBABILITY: f32 = 1e-9;

#[derive(Clone, Copy, Debug, Default)]
pub struct TokenOpinion {
    pub log_prob: f32,
    /// That of the likeliest token in its place.
    pub best_log_prob: f32,
}

pub(super) struct Spellings {
    /// Each token that has the letters of an earlier one, with the first such.
    variants: Vec<(u32, u32)>,
    punctuation: Vec<u32>,
    /// The tokens of text, which the end follows.
    count: usize,
}

impl Spellings {
    pub fn new(texts: impl Iterator<Item = String>) -> Self {
        let (mut all, mut firsts) =
            (Self { variants: Vec::new(), punctuation: Vec::new(), count: 0 }, HashMap::default());
        // Outside ASCII, a token without letters may be part of a character, or a vowel sign.
        let is_mark = |own: char| {
            !own.is_alphanumeric() && (own.is_ascii() || "¡¿«»‘’“”„…–—。、，！？،؟।".contains(own))
        };
        for (text, id) in texts.zip(0..) {
            all.count += 1;
            if text.chars().all(is_mark) && text != " " {
                all.punctuation.push(id);
            } else if !text.contains(char::REPLACEMENT_CHARACTER) {
                let first = *firsts.entry(text.to_lowercase()).or_insert(id);
                all.variants.extend((first != id).then_some((id, first)));
            }
        }
        all
    }

    /// On the token `id`, unless it is punctuation, and on the end in its place.
    pub fn opinions(
        &self,
        cpu: Cpu,
        logits: &mut [f32],
        id: u32,
    ) -> (Option<TokenOpinion>, TokenOpinion) {
        let shares = &mut logits[..=self.count];
        self.punctuation.iter().for_each(|&id| shares[id as usize] = NO_CHANCE);
        cpu.softmax(shares, 0);
        for &(variant, first) in &self.variants {
            shares[first as usize] += shares[variant as usize];
        }
        let log_prob =
            |id: usize| shares.get(id).map_or(0.0, |&own| own).max(LEAST_PROBABILITY).ln();
        let best_log_prob = log_prob(cpu.arg_max(shares));
        let of = |id| TokenOpinion { log_prob: log_prob(id), best_log_prob };
        let variant = self.variants.binary_search_by_key(&id, |own| own.0);
        let first = variant.map_or(id, |at| self.variants[at].1);
        (self.punctuation.binary_search(&id).is_err().then(|| of(first as usize)), of(self.count))
    }
}

#[cfg(test)]
mod tests {
    use talweg_kernels::Precision;

    use super::*;

    #[test]
    fn case_and_punctuation_do_not_count() {
        let spellings = Spellings::new([" the", ",", " a", " The"].map(String::from).into_iter());
        // The end comes fifth, and a time stamp after it.
        let of = |id| {
            let logits = &mut [1.0f32, 50.0, 4.0, 3.5, 1.5, 70.0].map(f32::ln);
            let (token, end) = spellings.opinions(Cpu::best(Precision::F32), logits, id);
            let percent = |log_prob: f32| (100.0 * log_prob.exp()).round();
            token.map(|own| [own.log_prob, own.best_log_prob, end.log_prob].map(percent))
        };
        assert_eq!([of(0), of(3)], [Some([45.0, 45.0, 15.0]); 2]);
        assert_eq!([of(1), of(2)], [None, Some([40.0, 45.0, 15.0])]);
    }
}
