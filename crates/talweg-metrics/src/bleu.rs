//! BLEU (Papineni et al. 2002), as sacreBLEU gives it by default.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{Script, Tally, is_space};

const ORDERS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum BleuTokenizer {
    /// WMT's rules, for raw text
    #[serde(rename = "13a")]
    #[value(name = "13a")]
    Wmt13a,
    /// At white space, for tokenised text
    None,
    /// Into characters, for Japanese or Thai
    Char,
    /// Chinese into characters, and the rest by WMT's rules
    Zh,
}

/// What sacreBLEU's `zh` takes for Chinese, which includes general punctuation and many symbols.
const CHINESE: [RangeInclusive<char>; 13] = [
    '\u{2001}'..='\u{2a6d}',
    '\u{2e80}'..='\u{2fdf}',
    '\u{2ff0}'..='\u{303f}',
    '\u{3100}'..='\u{312f}',
    '\u{31a0}'..='\u{31ef}',
    '\u{3200}'..='\u{4db5}',
    '\u{4e00}'..='\u{9fbb}',
    '\u{f900}'..='\u{fa2d}',
    '\u{fa30}'..='\u{fa6a}',
    '\u{fa70}'..='\u{fad9}',
    '\u{fe10}'..='\u{fe1f}',
    '\u{fe30}'..='\u{fe4f}',
    '\u{ff00}'..='\u{ffef}',
];

/// Text whose words cannot be told by its spaces.
#[derive(Debug, thiserror::Error)]
#[error(
    "the references have no spaces between their words, as in Japanese or Thai. Add --tokenize \
     char, or cut both sides into words first and add --tokenize none"
)]
pub struct NeedsTokenizer;

impl BleuTokenizer {
    /// The `usual` one, unless the references have no spaces between their words.
    pub fn for_references(references: &[String], usual: Self) -> Result<Self, NeedsTokenizer> {
        match Script::of(references) {
            Script::Spaced => Ok(usual),
            Script::Chinese => Ok(Self::Zh),
            Script::Unspaced => Err(NeedsTokenizer),
        }
    }

    pub fn split(self, text: &str) -> Vec<String> {
        let words = |text: &str| {
            text.split(is_space).filter(|word| !word.is_empty()).map(String::from).collect()
        };
        match self {
            Self::Wmt13a => {
                words(&space_out_punctuation(unescaped(text.trim_end_matches(is_space))))
            }
            Self::Zh => {
                let spaced = |c: char| match CHINESE.iter().any(|range| range.contains(&c)) {
                    true => format!(" {c} "),
                    false => c.into(),
                };
                let text = text.trim_matches(is_space).chars().map(spaced).collect();
                words(&space_out_punctuation(text))
            }
            Self::None => words(text),
            Self::Char => text.chars().filter(|&c| !is_space(c)).map(String::from).collect(),
        }
    }
}

fn unescaped(text: &str) -> String {
    const FIRST: [(&str, &str); 6] = [
        ("<skipped>", ""),
        ("-\n", ""),
        ("&quot;", "\""),
        ("&amp;", "&"),
        ("&lt;", "<"),
        ("&gt;", ">"),
    ];
    FIRST.iter().fold(format!(" {text} "), |text, (from, to)| text.replace(from, to))
}

fn space_out_punctuation(text: String) -> String {
    static RULES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        let rules = [
            (r"[[:punct:]--['.,\-]]", " $0 "),
            // Stops and commas stay where they are between digits, and hyphens unless after one.
            (r"([^0-9])([.,])", "$1 $2 "),
            (r"([.,])([^0-9])", " $1 $2"),
            (r"([0-9])-", "$1 - "),
        ];
        rules.map(|(pattern, spaced)| (Regex::new(pattern).expect("it is valid"), spaced))
    });
    RULES.iter().fold(text, |text, (pattern, spaced)| pattern.replace_all(&text, *spaced).into())
}

/// What the references of one sentence allow.
pub struct BleuReferences<'a> {
    /// The most often that any of them has each n-gram.
    ngrams: HashMap<&'a [String], i64>,
    lengths: Vec<usize>,
}

impl<'a> BleuReferences<'a> {
    pub fn new(references: &'a [Vec<String>]) -> Self {
        let mut ngrams = HashMap::default();
        for (ngram, count) in references.iter().flat_map(|tokens| count_ngrams(tokens)) {
            let most = ngrams.entry(ngram).or_insert(0);
            *most = count.max(*most);
        }
        Self { ngrams, lengths: references.iter().map(Vec::len).collect() }
    }

    /// The matches of each order, the n-grams of each order, and the nearest reference length.
    pub fn tally(&self, hypothesis: &[String]) -> Tally {
        let mut tally = Tally::default();
        for (ngram, count) in count_ngrams(hypothesis) {
            tally.0[ngram.len() - 1] += count.min(self.ngrams.get(ngram).copied().unwrap_or(0));
            tally.0[ORDERS + ngram.len() - 1] += count;
        }
        let nearest =
            self.lengths.iter().min_by_key(|&&length| (length.abs_diff(hypothesis.len()), length));
        tally.0[2 * ORDERS] = nearest.map_or(0, |&length| length as i64);
        tally
    }
}

fn count_ngrams(tokens: &[String]) -> HashMap<&[String], i64> {
    let mut counts = HashMap::default();
    (1..=ORDERS)
        .flat_map(|order| tokens.windows(order))
        .for_each(|ngram| *counts.entry(ngram).or_insert(0) += 1);
    counts
}

/// The score and the precisions go from 0 to 100.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bleu {
    pub bleu: f64,
    pub precisions: [f64; ORDERS],
    pub brevity_penalty: f64,
    pub hypothesis_length: i64,
    pub reference_length: i64,
}

impl Bleu {
    pub fn of(Tally(counts): &Tally) -> Self {
        let (hypothesis_length, reference_length) = (counts[ORDERS], counts[2 * ORDERS]);
        let brevity_penalty =
            (1.0 - reference_length as f64 / hypothesis_length as f64).exp().min(1.0);
        // An order without a match counts as half a match, the next such as a quarter.
        let mut stand_in = 1.0;
        let precisions =
            std::array::from_fn(|order| match (counts[order], counts[ORDERS + order] as f64) {
                _ if counts[0] == 0 => 0.0,
                (_, 0.0) => 0.0,
                (0, ngrams) => {
                    stand_in /= 2.0;
                    100.0 * stand_in / ngrams
                }
                (matches, ngrams) => 100.0 * matches as f64 / ngrams,
            });
        let bleu = brevity_penalty * precisions.iter().product::<f64>().sqrt().sqrt();
        Self { bleu, precisions, brevity_penalty, hypothesis_length, reference_length }
    }
}
