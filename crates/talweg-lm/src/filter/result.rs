//! How much `lm filter` has read and kept.

use serde::{Deserialize, Serialize};
use talweg_report::format::{count, perplexity};
use talweg_report::{Summarize, Summary};

use super::judge::{Judge, Scored};

/// Tokens are the model's, with one for each end of a sentence. A classifier counts words and punctuation marks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Filtered {
    pub documents: u64,
    pub kept_documents: u64,
    pub tokens: u64,
    pub kept_tokens: u64,
    pub highest_kept_perplexity: Option<f32>,
    /// The perplexities at which the middle and the tail start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucket_limits: Option<[f32; 2]>,
    pub shards: u64,
    /// Those of them that an earlier run had finished.
    pub shards_done_before: u64,
}

impl Filtered {
    pub(super) fn of_shard(judge: &Judge) -> Self {
        Self { shards: 1, bucket_limits: judge.bucket_limits, ..Self::default() }
    }

    pub(super) fn count(&mut self, scored: &Scored, is_kept: bool, has_perplexity: bool) {
        self.documents += 1;
        self.tokens += u64::from(scored.tokens);
        if is_kept {
            self.kept_documents += 1;
            self.kept_tokens += u64::from(scored.tokens);
            self.raise_highest(has_perplexity.then_some(scored.perplexity));
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.documents += other.documents;
        self.kept_documents += other.kept_documents;
        self.tokens += other.tokens;
        self.kept_tokens += other.kept_tokens;
        self.raise_highest(other.highest_kept_perplexity);
        self.bucket_limits = other.bucket_limits;
        self.shards += other.shards;
        self.shards_done_before += other.shards_done_before;
    }

    fn raise_highest(&mut self, perplexity: Option<f32>) {
        self.highest_kept_perplexity =
            self.highest_kept_perplexity.into_iter().chain(perplexity).reduce(f32::max);
    }

    /// In one sentence.
    pub(super) fn note(&self) -> String {
        let mut note =
            format!("kept {} of {} documents", count(self.kept_documents), count(self.documents));
        if let Some(highest) = self.highest_kept_perplexity {
            note += &format!(", with perplexities up to {}", perplexity(highest.into(), 1));
        }
        note + &format!(", and {} of {} tokens", count(self.kept_tokens), count(self.tokens))
    }
}

impl Summarize for Filtered {
    fn summary(&self) -> Summary {
        let kept_of = |kept, all| format!("kept {} of {}", count(kept), count(all));
        let shown = |value: f32| perplexity(value.into(), 1).to_string();
        let mut rows = vec![
            ("documents", kept_of(self.kept_documents, self.documents)),
            ("tokens", kept_of(self.kept_tokens, self.tokens)),
        ];
        rows.extend(
            self.highest_kept_perplexity
                .map(|own| ("perplexities kept", format!("up to {}", shown(own)))),
        );
        let buckets = |[middle, tail]: [f32; 2]| {
            format!("middle from {}, tail from {}", shown(middle), shown(tail))
        };
        rows.extend(self.bucket_limits.map(|limits| ("buckets", buckets(limits))));
        rows.push((
            "shards",
            match self.shards_done_before {
                0 => count(self.shards),
                before => {
                    format!("{}, of which {} were done before", count(self.shards), count(before))
                }
            },
        ));
        rows.into()
    }
}
