//! The linear models on binary features: the bag of words (section 6.1), and the conditional random
//! field on attended words (section 6.3).

use candle_core::Tensor;
use talweg_nn::graph::{Builder, Crf, Embedding, Pass, Result, Table, Weights, spans};

use super::{Batch, Encoded, Network, Output};
use crate::Settings;
use crate::windows::Reach;

/// For each of the model's buckets, a linear model has this many.
const FURTHER_BUCKETS: usize = 16;
const ATTENDED_WORDS: usize = 3;

/// Of one clause. A feature is a pair of numbers.
type Features = Vec<[u32; 2]>;

/// A score for each label and hashed feature.
pub(super) struct Bag {
    table: Embedding,
    buckets: u32,
}

impl Bag {
    pub fn new(builder: &mut Builder, settings: &Settings) -> Result<Self> {
        let (buckets, table) =
            (FURTHER_BUCKETS * settings.buckets, Table { spread: 0.0, rate: 0.05 });
        let table = builder.table("features", [buckets, settings.labels.len()], table)?;
        Ok(Self { table, buckets: buckets as u32 })
    }

    /// Each clause also gets one for its genre, which is the bias.
    fn logits(&self, pass: &mut Pass, batch: &Batch, features: Vec<Features>) -> Result<Tensor> {
        let lengths: Vec<_> = features.iter().map(|own| own.len() + 1).collect();
        let id = |pair: [u32; 2]| {
            crc32fast::hash(pair.map(u32::to_le_bytes).as_flattened()) % self.buckets
        };
        let all = features.into_iter().zip(batch.clauses());
        let ids =
            all.flat_map(|(own, clause)| own.into_iter().chain([[u32::MAX, clause.genre]])).map(id);
        let rows = self.table.forward(pass, ids.collect())?;
        pass.sum(&rows, &lengths)
    }

    /// On words and pairs of words.
    pub fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        let features = |Encoded { tokens, .. }: &Encoded| {
            let pairs = tokens.windows(2).map(|pair| [pair[0].hash, pair[1].hash.swap_bytes()]);
            tokens.iter().map(|token| [0, token.hash]).chain(pairs).collect()
        };
        let logits = self.logits(pass, batch, batch.clauses().map(features).collect())?;
        Ok(Output { logits, attention: Vec::new() })
    }
}

/// It knows each clause by the words that a trained network attends to most.
pub(crate) struct Chain {
    pub weights: Weights,
    bag: Bag,
    pub crf: Crf,
}

impl Chain {
    pub const REACH: Reach = Reach { size: 32, margin: 4 };

    pub fn new(mut builder: Builder, settings: &Settings) -> Result<Self> {
        let (bag, crf) =
            (Bag::new(&mut builder, settings)?, builder.crf("transitions", settings.labels.len())?);
        Ok(Self { weights: builder.finish(), bag, crf })
    }

    /// The scores for [`Chain::crf`].
    pub fn forward(&self, pass: &mut Pass, network: &Network, batch: &Batch) -> Result<Output> {
        let attention = network.forward(&mut Pass::predicting(pass.cpu), batch)?.attention;
        let features = batch.clauses().zip(spans(&batch.lengths())).map(|(clause, span)| {
            let mut ranked: Vec<_> = attention[span].iter().zip(&clause.tokens).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(a.0));
            let top = ranked.into_iter().zip(1..).take(ATTENDED_WORDS);
            top.flat_map(|((_, token), rank)| [[0, token.hash], [rank, token.hash]]).collect()
        });
        Ok(Output { logits: self.bag.logits(pass, batch, features.collect())?, attention })
    }
}
