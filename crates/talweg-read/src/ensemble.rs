//! Running a model's networks over many queries, on all threads.

use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::graph::{Pass, Result};

use crate::Blend;
use crate::batch::{Batch, Query};
use crate::encoded::Encoded;
use crate::linear::{Linear, logs};
use crate::network::{Network, Role};

/// A batch ends at either of these. It may go on to twice as much within a document's
/// questions, so that the document is encoded once.
const MOST_QUERIES: usize = 64;
const MOST_WORDS: usize = 12_000;

#[derive(Clone, Copy)]
pub(crate) struct Ensemble<'a> {
    pub networks: &'a [Network],
    pub linear: Option<(&'a Linear, &'a Blend)>,
    pub temperature: f32,
}

/// The mean of what the networks find for one query.
#[derive(Clone, Default)]
pub(crate) struct Prediction {
    /// For each place in the question's list, or for success and failure.
    pub probabilities: Vec<f32>,
    pub attention: Vec<f32>,
}

impl Prediction {
    /// The first of the likeliest.
    pub fn best(&self) -> usize {
        let all = self.probabilities.iter().enumerate().rev();
        all.max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |best| best.0)
    }

    /// A choice that has no chance keeps none.
    pub fn temper(&mut self, temperature: f32) {
        let (highest, all) = (self.probabilities[self.best()], &mut self.probabilities);
        all.iter_mut().for_each(|own| *own = (*own / highest).powf(1.0 / temperature));
        let total: f32 = all.iter().sum();
        all.iter_mut().for_each(|own| *own /= total);
    }
}

impl<'a> Ensemble<'a> {
    pub fn of(network: &'a Network) -> Self {
        Self { networks: std::slice::from_ref(network), linear: None, temperature: 1.0 }
    }

    /// What `keep` makes of each prediction, in order. Runs on the current pool.
    pub fn predict<T: Send>(
        self,
        (cpu, data): (Cpu, &Encoded),
        queries: &[Query],
        keep: impl Fn(Query, Prediction) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (mut size, mut words) = (0, 0);
        let batches: Vec<_> = (queries.chunk_by(|query, next| {
            let [own, following] =
                [query, next].map(|own| data.corpus.questions[own.question].document);
            size += 1;
            words += data.corpus.length(own);
            let is_shared = own == following && next.mask.is_none();
            let room = if is_shared { 2 } else { 1 };
            let has_room = size < room * MOST_QUERIES && words < room * MOST_WORDS;
            if !has_room {
                (size, words) = (0, 0);
            }
            has_room
        }))
        .collect();
        let predicted = batches.into_par_iter().map(|queries| {
            let predictions = self.predictions(cpu, &Batch::new(data, queries))?;
            Ok(queries.iter().zip(predictions).map(|(&query, own)| keep(query, own)).collect())
        });
        Ok(predicted.collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten().collect())
    }

    pub fn predictions(self, cpu: Cpu, batch: &Batch) -> Result<Vec<Prediction>> {
        let (share, mut predictions) =
            (1.0 / self.networks.len() as f32, vec![Prediction::default(); batch.queries.len()]);
        let add = |total: &mut Vec<f32>, values: &[f32]| {
            total.resize(values.len(), 0.0);
            cpu.add_scaled(total, share, values);
        };
        let pass = &mut Pass::predicting(cpu);
        let is_idle =
            !batch.wants_attention && self.linear.is_some_and(|own| own.1.networks == 0.0);
        for network in self.networks.iter().filter(|_| !is_idle) {
            let output = network.forward(pass, batch)?;
            let scores = output.scores.to_vec2::<f32>()?.into_iter();
            for ((prediction, query), mut scores) in
                predictions.iter_mut().zip(batch.queries).zip(scores)
            {
                let mut allowed = None;
                if network.role == Role::Reader {
                    scores.truncate(batch.data.list(query.question).len());
                    allowed = batch.data.narrowed(query.question);
                }
                add(&mut prediction.probabilities, &softmax(cpu, scores, allowed));
            }
            for (own, shares) in predictions.iter_mut().zip(&output.attention) {
                add(&mut own.attention, shares);
            }
        }
        if let Some((linear, blend)) = self.linear {
            let of_linear = linear.log_probabilities(cpu, batch);
            for ((own, query), of_linear) in
                predictions.iter_mut().zip(batch.queries).zip(of_linear)
            {
                let scores = blend.scores(&logs(&own.probabilities), &of_linear);
                own.probabilities = softmax(cpu, scores, batch.data.narrowed(query.question));
            }
        }
        predictions.iter_mut().for_each(|own| own.temper(self.temperature));
        Ok(predictions)
    }
}

/// Over the `allowed` places alone, if they are given.
pub(crate) fn softmax(cpu: Cpu, mut scores: Vec<f32>, allowed: Option<Vec<usize>>) -> Vec<f32> {
    let Some(allowed) = allowed else {
        cpu.softmax(&mut scores, 0);
        return scores;
    };
    let (own, mut all) =
        (allowed.iter().map(|&place| scores[place]).collect(), vec![0.0; scores.len()]);
    allowed.iter().zip(softmax(cpu, own, None)).for_each(|(&place, share)| all[place] += share);
    all
}
