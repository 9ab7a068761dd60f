//! Which documents pass, by their own figures and by their rank among all.

use bytemuck::{Pod, Zeroable};
use talweg_text::Document;

use super::documents::DocumentScore;
use super::{Bucket, FilterOptions};

/// The shares of all documents at which CCNet's head and middle end.
const BUCKET_SHARES: [f64; 2] = [0.3, 0.6];

/// All that ranking keeps of a document.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Scored {
    pub perplexity: f32,
    /// Without a second model it is 0.
    pub difference: f32,
    /// Of a classifier's label. The two above are then 0.
    pub probability: f32,
    pub tokens: u32,
    oovs: u32,
    checksum: u32,
}

impl Scored {
    pub fn new(document: &Document, score: &DocumentScore, difference: f64) -> Self {
        let (totals, checksum) = (score.totals(), crc32fast::hash(document.text.as_bytes()));
        let (perplexity, difference) =
            ((score.perplexity() as f32).min(f32::MAX), difference as f32);
        Self {
            perplexity,
            difference,
            probability: 0.0,
            tokens: totals.tokens as u32,
            oovs: totals.oovs as u32,
            checksum,
        }
    }

    pub fn by_classifier(document: &Document, (probability, tokens): (f32, u32)) -> Self {
        let checksum = crc32fast::hash(document.text.as_bytes());
        Self { probability, tokens, checksum, ..Self::zeroed() }
    }

    pub fn is_of(&self, document: &Document) -> bool {
        self.checksum == crc32fast::hash(document.text.as_bytes())
    }
}

pub(super) struct Judge<'a> {
    options: &'a FilterOptions,
    /// The rank at which `--keep` ends, and how many more documents may have just that.
    cut: Option<(f32, usize)>,
    pub bucket_limits: Option<[f32; 2]>,
}

impl<'a> Judge<'a> {
    /// It needs `all` the documents if the options [rank](FilterOptions::ranks) them.
    pub fn new<'b>(
        options: &'a FilterOptions,
        all: impl Iterator<Item = &'b Scored> + Clone,
    ) -> Self {
        let given = options.bucket_limits.first_chunk().copied();
        let mut judge = Self { options, cut: None, bucket_limits: given };
        let number = |share: f64| (share * all.clone().count() as f64).round() as usize;

        if let Some(wanted) = options.keep.map(|percent| number(percent.0 / 100.0)) {
            let within = all.clone().filter(|own| judge.is_within_bounds(own));
            let mut ranks: Vec<_> = within.map(|own| judge.rank(own)).collect();
            if wanted < ranks.len() {
                let (better, &mut cut, _) = ranks.select_nth_unstable_by(wanted, f32::total_cmp);
                judge.cut = Some((cut, better.iter().filter(|&&rank| rank == cut).count()));
            }
        }
        if options.buckets && given.is_none() {
            let mut perplexities: Vec<_> =
                all.clone().map(|own| own.perplexity).chain([f32::MAX]).collect();
            let limit =
                |share| *perplexities.select_nth_unstable_by(number(share), f32::total_cmp).1;
            judge.bucket_limits = Some(BUCKET_SHARES.map(limit));
        }
        judge
    }

    /// Of documents that tie at the cut, the first pass.
    pub fn passes(&mut self, scored: &Scored) -> bool {
        let (rank, is_within_bounds) = (self.rank(scored), self.is_within_bounds(scored));
        match &mut self.cut {
            Some((cut, ties @ 1..)) if is_within_bounds && rank == *cut => {
                *ties -= 1;
                true
            }
            cut => is_within_bounds && cut.is_none_or(|(cut, _)| rank < cut),
        }
    }

    pub fn bucket(&self, scored: &Scored) -> Option<Bucket> {
        let passed =
            self.bucket_limits?.iter().filter(|&&limit| scored.perplexity >= limit).count();
        Some([Bucket::Head, Bucket::Middle, Bucket::Tail][passed])
    }

    fn rank(&self, scored: &Scored) -> f32 {
        match self.options {
            FilterOptions { label: Some(_), .. } => -scored.probability,
            FilterOptions { against: Some(_), .. } => scored.difference,
            _ => scored.perplexity,
        }
    }

    fn is_within_bounds(
        &self,
        &Scored { perplexity, difference, probability, tokens, oovs, .. }: &Scored,
    ) -> bool {
        let bounds = self.options;
        bounds.min_perplexity.is_none_or(|least| perplexity >= least)
            && bounds.max_perplexity.is_none_or(|most| perplexity <= most)
            && bounds.min_probability.is_none_or(|least| probability >= least)
            && bounds.max_difference.is_none_or(|most| difference <= most)
            && bounds
                .max_oovs
                .is_none_or(|most| f64::from(oovs) <= most.0 / 100.0 * f64::from(tokens))
    }
}
