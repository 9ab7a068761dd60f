//! Fitting a hybrid's gates. They learn on the dev text, since the network and the counts both know
//! the training text too well.

use std::sync::atomic::AtomicBool;

use rayon::prelude::*;
use talweg_kernels::{AdamStep, Cpu};
use talweg_nn::random::{Shuffle, generator};
use talweg_text::Vocabulary;
use talweg_train::{Batch, DenseOptimizer, Learner, Limits, Optimizer, RunState};

use super::Purpose;
use crate::dev::DevText;
use crate::hybrid::{Counts, Evidence, Gate, Hybrid, NgramIndex, cached_counts, with_caches};
use crate::parameters::Parameters;
use crate::{LmError, Reach, Result};

/// More dev tokens than this teach a gate no more.
pub(super) const MOST_GATE_TOKENS: usize = 300_000;
/// What fitting both takes for each, on one core, beside running the network.
pub(super) const GATE_SECONDS_PER_TOKEN: f64 = 8e-6;
const BATCH: usize = 256;
const EPOCHS: usize = 3;
const LEAST_STEPS: usize = 100;
const STEP: AdamStep = AdamStep { rate: 0.015, weight_decay: 0.05 };
/// Every so many runs of words, one is kept to choose the best weights by.
const HELD_OUT: (usize, usize) = (8, 64);

/// The hybrid, and its natural-log probability of the word at each place of the `sample`. Runs on the
/// current pool.
pub(super) fn fit_gates(
    cpu: Cpu,
    (parameters, index): (&Parameters, NgramIndex),
    (dev, sample): (&DevText, &[usize]),
    seed: u64,
) -> Result<(Hybrid, Vec<f32>)> {
    // Counts never predict an unknown word. Without any, a gate would learn to leave them nothing.
    let (ids, positions) = (&dev.ids[..], &dev.with_oovs(sample)[..]);
    let how = (&parameters.packed(cpu), Reach::Document);
    let keep = |own: &[usize], outputs: &[f32], log_probs| {
        (outputs.to_vec(), (log_probs, index.counts(ids, own)))
    };
    let (outputs, (log_probs, counts)): (Vec<_>, (Vec<_>, Vec<_>)) =
        parameters.map_batches(how, ids, positions, keep).into_iter().unzip();
    let (outputs, log_probs, counts) = (outputs.concat(), log_probs.concat(), counts.concat());

    let experts = index.order - 1;
    let unseen = without_copies(&counts, experts, (ids, positions));
    let cached = cached_counts(ids, positions);
    let gates: Result<Vec<_>> = [&unseen, &with_caches(&unseen, experts, &cached)]
        .into_par_iter()
        .map(|counts| fit(cpu, Evidence { outputs: &outputs, counts, log_probs: &log_probs }, seed))
        .collect();
    let [line_gate, document_gate] = gates?.try_into().ok().expect("there are two");

    let (gate, counts) = match parameters.shape.reach() {
        Reach::Line => (&line_gate, counts),
        Reach::Document => (&document_gate, with_caches(&counts, experts, &cached)),
    };
    let evidence = Evidence { outputs: &outputs, counts: &counts, log_probs: &log_probs };
    let scores = gate.log_probabilities(evidence).into_iter().zip(positions);
    let scores =
        scores.filter(|own| dev.oovs.binary_search(own.1).is_err()).map(|own| own.0).collect();
    Ok((Hybrid { index, line_gate, document_gate }, scores))
}

/// A dev line that the training text has too would teach a gate to trust every long match. So one
/// occurrence of such a line is taken out of its counts.
fn without_copies(
    counts: &[Counts],
    experts: usize,
    (ids, positions): (&[u32], &[usize]),
) -> Vec<Counts> {
    let (mut counts, mut start) = (counts.to_vec(), 0);
    for line in positions.chunk_by(|&a, &b| b == a + 1 && ids[a] != Vocabulary::END) {
        let own = &mut counts[start * experts..][..line.len() * experts];
        start += line.len();
        if own.iter().all(|own| own.of_ngram > 0 || own.of_context == 0) {
            for own in own.iter_mut().filter(|own| own.of_ngram > 0) {
                own.followers -= u32::from(own.of_ngram == 1);
                own.of_ngram -= 1;
                own.of_context -= 1;
            }
        }
    }
    counts
}

fn fit(cpu: Cpu, evidence: Evidence, seed: u64) -> Result<Gate> {
    let words = evidence.log_probs.len();
    let (experts, width) = (evidence.counts.len() / words, evidence.outputs.len() / words);
    let gate = Gate::new(experts, width, &mut generator(seed, &[Purpose::Gates as u64]));
    let (held_out, trained): (Vec<_>, Vec<_>) =
        (0..words).partition(|word| word / HELD_OUT.1 % HELD_OUT.0 == HELD_OUT.0 - 1);
    if held_out.is_empty() {
        return Ok(gate);
    }

    let steps = (EPOCHS * trained.len() / BATCH).max(LEAST_STEPS);
    let limits = Limits::new(steps as u64, trained.len() as u64);
    let adam = |layer: &Vec<f32>| DenseOptimizer::new(Optimizer::Adam, layer.len());
    let mut learner = GateLearner {
        cpu,
        evidence,
        optimizers: gate.layers().each_ref().map(adam),
        best: gate.clone(),
        gate,
        held_out: Chosen::of(evidence, held_out),
        trained,
        seed,
    };
    let mut state = RunState::default();
    // The fit is short, and a run that was interrupted needs its gates too.
    talweg_train::train(&mut learner, &mut state, limits, &AtomicBool::new(false), |_| {})?;
    Ok(learner.best)
}

struct GateLearner<'a> {
    cpu: Cpu,
    evidence: Evidence<'a>,
    gate: Gate,
    best: Gate,
    optimizers: [DenseOptimizer; 2],
    trained: Vec<usize>,
    held_out: Chosen,
    seed: u64,
}

/// Some rows of the evidence.
#[derive(Default)]
struct Chosen {
    outputs: Vec<f32>,
    counts: Vec<Counts>,
    log_probs: Vec<f32>,
}

impl Chosen {
    fn of(all: Evidence, words: impl IntoIterator<Item = usize>) -> Self {
        let [width, experts] =
            [all.outputs.len(), all.counts.len()].map(|length| length / all.log_probs.len());
        let mut chosen = Self::default();
        for word in words {
            chosen.outputs.extend(&all.outputs[word * width..][..width]);
            chosen.counts.extend(&all.counts[word * experts..][..experts]);
            chosen.log_probs.push(all.log_probs[word]);
        }
        chosen
    }

    fn evidence(&self) -> Evidence<'_> {
        Evidence { outputs: &self.outputs, counts: &self.counts, log_probs: &self.log_probs }
    }
}

impl Learner for GateLearner<'_> {
    type Error = LmError;

    fn step(&mut self, state: &RunState, rate: f32) -> Result<Batch> {
        let words = self.trained.len() as u64;
        let order = Shuffle::new(words, &mut generator(self.seed, &[Purpose::Gates as u64, 1]));
        let numbers = state.examples..state.examples + BATCH as u64;
        let batch = numbers.map(|number| self.trained[order.at(number % words) as usize]);
        let (loss, gradients) =
            self.gate.backward(self.cpu, Chosen::of(self.evidence, batch).evidence());

        let step = AdamStep { rate: STEP.rate * rate, ..STEP };
        let layers = self.gate.layers_mut().iter_mut().zip(&gradients);
        for (optimizer, (weights, gradient)) in self.optimizers.iter_mut().zip(layers) {
            optimizer.update(self.cpu, step, weights, &[gradient]);
        }
        Ok(Batch { examples: BATCH as u64, mean_loss: loss / BATCH as f64 })
    }

    fn dev_loss(&mut self) -> Result<f64> {
        let scores = self.gate.log_probabilities(self.held_out.evidence());
        Ok(-super::learner::mean(scores.into_iter()))
    }

    fn keep_as_best(&mut self) -> Result<()> {
        self.best = self.gate.clone();
        Ok(())
    }

    fn save_checkpoint(&self, _: &RunState) -> Result<()> {
        Ok(())
    }
}
