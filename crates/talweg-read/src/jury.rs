//! Running a model's networks over many queries, on all threads.

use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::graph::{Pass, Result};

use crate::batch::{Batch, Query};
use crate::encoded::Encoded;
use crate::network::{Network, Role};

/// A batch ends at either of these. It may go on to twice as much within a document's
/// questions, so that the document is encoded once.
const MOST_QUERIES: usize = 64;
const MOST_WORDS: usize = 12_000;

#[derive(Clone, Copy)]
pub(crate) struct Jury<'a> {
    pub networks: &'a [Network],
    pub temperature: f32,
}

/// The mean of what the networks find for one query.
#[derive(Clone, Default)]
pub(crate) struct Verdict {
    /// For each place in the question's list, or for success and failure.
    pub probabilities: Vec<f32>,
    pub attention: Vec<f32>,
}

impl Verdict {
    /// The first of the likeliest.
    pub fn best(&self) -> usize {
        let all = self.probabilities.iter().enumerate().rev();
        all.max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |best| best.0)
    }

    /// A choice that has no chance keeps none.
    pub fn temper(&mut self, temperature: f32) {
        let highest = self.probabilities[self.best()];
        self.probabilities
            .iter_mut()
            .for_each(|own| *own = (*own / highest).powf(1.0 / temperature));
        let total: f32 = self.probabilities.iter().sum();
        self.probabilities.iter_mut().for_each(|own| *own /= total);
    }
}

impl<'a> Jury<'a> {
    pub fn of(network: &'a Network) -> Self {
        Self { networks: std::slice::from_ref(network), temperature: 1.0 }
    }

    /// What `keep` makes of each verdict, in order. Runs on the current pool.
    pub fn judge<T: Send>(
        self,
        (cpu, data): (Cpu, &Encoded),
        queries: &[Query],
        keep: impl Fn(Query, Verdict) -> T + Sync,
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
        let judged = batches.into_par_iter().map(|queries| {
            let verdicts = self.verdicts(cpu, &Batch::new(data, queries))?;
            Ok(queries.iter().zip(verdicts).map(|(&query, own)| keep(query, own)).collect())
        });
        Ok(judged.collect::<Result<Vec<Vec<_>>>>()?.into_iter().flatten().collect())
    }

    pub fn verdicts(self, cpu: Cpu, batch: &Batch) -> Result<Vec<Verdict>> {
        let (share, mut verdicts) =
            (1.0 / self.networks.len() as f32, vec![Verdict::default(); batch.queries.len()]);
        let add = |total: &mut Vec<f32>, values: &[f32]| {
            total.resize(values.len(), 0.0);
            cpu.add_scaled(total, share, values);
        };
        let pass = &mut Pass::predicting(cpu);
        for network in self.networks {
            let output = network.forward(pass, batch)?;
            let scores = output.scores.to_vec2::<f32>()?.into_iter();
            for ((verdict, query), mut scores) in verdicts.iter_mut().zip(batch.queries).zip(scores)
            {
                let mut allowed = None;
                if network.role == Role::Reader {
                    scores.truncate(batch.data.list(query.question).len());
                    allowed = batch.data.narrowed(query.question);
                }
                add(&mut verdict.probabilities, &softmax(cpu, scores, allowed));
            }
            verdicts
                .iter_mut()
                .zip(&output.attention)
                .for_each(|(own, shares)| add(&mut own.attention, shares));
        }
        verdicts.iter_mut().for_each(|own| own.temper(self.temperature));
        Ok(verdicts)
    }
}

/// Over the `allowed` places alone, if they are given.
fn softmax(cpu: Cpu, mut scores: Vec<f32>, allowed: Option<Vec<usize>>) -> Vec<f32> {
    let Some(allowed) = allowed else {
        cpu.softmax(&mut scores, 0);
        return scores;
    };
    let (own, mut all) =
        (allowed.iter().map(|&place| scores[place]).collect(), vec![0.0; scores.len()]);
    allowed.iter().zip(softmax(cpu, own, None)).for_each(|(&place, share)| all[place] += share);
    all
}
