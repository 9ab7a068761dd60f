//! A model's networks together: from clauses to the probabilities of their labels.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::graph::{Pass, Result, spans};

use crate::memory::Memory;
use crate::network::{Batch, Chain, Encoded, Network};
use crate::settings::MOST_WINDOW;
use crate::windows::{Reach, Run, Window};
use talweg_text::words::words;

/// For one pass through a network.
const CLAUSES_AT_ONCE: usize = 192;

/// What a model makes of one clause.
#[derive(Clone, Debug, Default)]
pub struct Prediction {
    /// Of each of the model's labels.
    pub probabilities: Vec<f32>,
    /// On each token, or empty.
    attention: Vec<f32>,
}

impl Prediction {
    /// The place of the likeliest label.
    pub fn class(&self) -> usize {
        self.class_without(None)
    }

    /// The probability of that label.
    pub fn confidence(&self) -> f32 {
        self.probabilities[self.class()]
    }

    pub(crate) fn class_without(&self, barred: Option<usize>) -> usize {
        let all = &self.probabilities;
        let allowed = (0..all.len()).filter(|&class| Some(class) != barred);
        allowed.min_by(|&a, &b| all[b].total_cmp(&all[a])).unwrap_or(0)
    }

    /// The bytes of each word of the clause's `text`, with its share of the attention. There are none
    /// if the model has no attention.
    pub fn attention(&self, text: &str) -> Vec<(Range<usize>, f32)> {
        words(text).zip(self.attention.iter().copied()).collect()
    }
}

/// Networks whose probabilities are averaged, or one network and the chain above it.
#[derive(Clone, Copy)]
pub(crate) struct Ensemble<'a> {
    pub networks: &'a [Network],
    pub chain: Option<&'a Chain>,
    pub memory: Option<&'a Memory>,
}

fn add_share(cpu: Cpu, total: &mut Vec<f32>, share: f32, values: &[f32]) {
    total.resize(values.len(), 0.0);
    cpu.add_scaled(total, share, values);
}

/// One network's logits for a clause, and its attention.
type NetworkOutput = (Vec<f32>, Vec<f32>);

/// The probabilities of the last few clauses, which carry over between calls.
pub(crate) type History = VecDeque<Vec<f32>>;

impl<'a> Ensemble<'a> {
    pub fn alone(network: &'a Network) -> Self {
        Self { networks: std::slice::from_ref(network), chain: None, memory: None }
    }

    pub fn reach(&self) -> Reach {
        self.chain.map_or(self.networks[0].reach(), |_| Chain::REACH)
    }

    /// Runs on the current pool.
    pub fn predict_all(&self, cpu: Cpu, run: &Run<Encoded>) -> Result<Vec<Prediction>> {
        self.predict(cpu, run, &run.windows(self.reach()), &mut History::new())
    }

    /// For each kept clause. Runs on the current pool.
    pub fn predict(
        &self,
        cpu: Cpu,
        run: &Run<Encoded>,
        windows: &[Window],
        history: &mut History,
    ) -> Result<Vec<Prediction>> {
        let mut groups: Vec<&[Window]> = Vec::new();
        let mut rest = windows;
        while let Some(first) = rest.first() {
            let count = rest
                .partition_point(|window| window.kept.start < first.kept.start + CLAUSES_AT_ONCE);
            groups.extend(rest.split_off(..count));
        }
        let of_group = |group: &&[Window]| {
            let pass = &mut Pass::predicting(cpu);
            self.networks.iter().map(|network| self.outputs(pass, network, run, group)).collect()
        };
        let mut outputs = vec![VecDeque::new(); self.networks.len()];
        for group in groups.par_iter().map(of_group).collect::<Result<Vec<Vec<_>>>>()? {
            outputs.iter_mut().zip(group).for_each(|(all, own)| all.extend(own));
        }

        let prediction = |index: usize| {
            let (mut sum, share) = (Prediction::default(), 1.0 / self.networks.len() as f32);
            let batch = Batch { run, passages: std::iter::once(index..index + 1).collect() };
            let earlier = |other: usize| history[history.len() + other - index].clone();
            let own = outputs.iter_mut().flat_map(VecDeque::pop_front);
            for (network, (mut logits, attention)) in self.networks.iter().zip(own) {
                let pass = &mut Pass::predicting(cpu);
                if let Some(more) = network.of_earlier_labels(pass, &batch, earlier)? {
                    cpu.add(&mut logits, &more.flatten_all()?.to_vec1()?);
                }
                cpu.softmax(&mut logits, 0);
                add_share(cpu, &mut sum.probabilities, share, &logits);
                add_share(cpu, &mut sum.attention, share, &attention);
            }
            if let Some(class) = self.memory.and_then(|memory| memory.class(run, index)) {
                sum.probabilities
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(own, at)| *own = f32::from(at == class));
            }
            history.push_back(sum.probabilities.clone());
            history.drain(..history.len().saturating_sub(MOST_WINDOW));
            Ok(sum)
        };
        windows.iter().flat_map(|window| window.kept.clone()).map(prediction).collect()
    }

    fn outputs(
        &self,
        pass: &mut Pass,
        network: &Network,
        run: &Run<Encoded>,
        windows: &[Window],
    ) -> Result<Vec<NetworkOutput>> {
        let batch =
            &Batch { run, passages: windows.iter().map(|window| window.read.clone()).collect() };
        let (logits, attention) = match self.chain {
            Some(chain) => {
                let output = chain.forward(pass, network, batch)?;
                (chain.crf.marginals(&output.logits, &batch.sizes())?.log()?, output.attention)
            }
            None => network.forward(pass, batch).map(|output| (output.logits, output.attention))?,
        };
        let own = spans(&batch.lengths())
            .into_iter()
            .map(|span| attention.get(span).unwrap_or_default().to_vec());
        let all = &mut logits.to_vec2()?.into_iter().zip(own);
        Ok(windows.iter().flat_map(|window| window.keep(all)).collect())
    }
}
