//! The gate that weighs a network against counts (after Neubig and Dyer 2016).
//!
//! ```text
//! x [3 · experts + output dim] = what each expert has seen after its context, and the network's output
//! g [experts]                  = exp(relu(x · W₁ + b₁) · W₂ + b₂),  or 0 for an unseen context
//! P(w | h)                     = (P_network(w | h) + Σₖ gₖ · shareₖ(w | h)) / (1 + Σₖ gₖ)
//! ```
//!
//! The gate never sees `w`, so the probabilities sum to 1.

use talweg_kernels::{Activation, Cpu, Precision};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_nn::random::Generator;
use talweg_nn::{Dense, PackedDense};

use super::Counts;
use crate::derived::Derived;
use crate::layers::uniform;

const UNITS: usize = 32;
/// For each expert.
const FEATURES: usize = 3;
/// The network's outputs are many and the counts few, so they start out quieter.
const OUTPUT_SCALE: f32 = 0.4;
/// The log weight that each expert has before the gate has learnt anything.
const FIRST_LOGIT: f32 = -3.5;
/// It leaves the network a share of every word, however sure the counts are.
const MOST_LOGIT: f32 = 6.0;

#[derive(Clone)]
pub(crate) struct Gate {
    pub experts: usize,
    /// `[inputs + 1, UNITS]` and `[UNITS + 1, experts]`
    layers: [Vec<f32>; 2],
    /// For scoring, in f32. Unlike a plain matmul, a packed one gives a word the same in any batch.
    packed: Derived<(Cpu, [PackedDense; 2])>,
}

/// What is known of some words, with a row for each.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    /// `[words, output dim]`
    pub outputs: &'a [f32],
    /// `[words, experts]`
    pub counts: &'a [Counts],
    /// The network's.
    pub log_probs: &'a [f32],
}

impl Gate {
    pub fn new(experts: usize, output_dim: usize, random: &mut Generator) -> Self {
        let mut hidden = uniform(random, FEATURES * experts * UNITS, 0.5);
        // A small dev text teaches little about the network's output, which so starts unheard.
        hidden.resize(Self::dims(experts, output_dim)[0].iter().product(), 0.0);
        let output = [vec![0.0; UNITS * experts], vec![FIRST_LOGIT; experts]].concat();
        Self { experts, layers: [hidden, output], packed: Derived::default() }
    }

    pub fn layers(&self) -> &[Vec<f32>; 2] {
        &self.layers
    }

    pub fn layers_mut(&mut self) -> &mut [Vec<f32>; 2] {
        self.packed = Derived::default();
        &mut self.layers
    }

    /// Those that read the network's output.
    pub fn scale_output_weights(&mut self, factor: f32) {
        let rows = FEATURES * self.experts..FEATURES * self.experts + self.output_dim();
        let weights = &mut self.layers_mut()[0][rows.start * UNITS..rows.end * UNITS];
        weights.iter_mut().for_each(|weight| *weight *= factor);
    }

    fn dims(experts: usize, output_dim: usize) -> [[usize; 2]; 2] {
        [[FEATURES * experts + output_dim + 1, UNITS], [UNITS + 1, experts]]
    }

    fn dense(&self) -> [Dense<'_>; 2] {
        let [hidden, output] = &self.layers;
        [
            Dense { weights: hidden, outputs: UNITS, activation: Activation::Relu },
            Dense { weights: output, outputs: self.experts, activation: Activation::Identity },
        ]
    }

    pub fn output_dim(&self) -> usize {
        self.dense()[0].inputs() - FEATURES * self.experts
    }

    /// `g [words, experts]`. It reads only what the `counts` say of contexts.
    pub fn weights(&self, outputs: &[f32], counts: &[Counts]) -> Vec<f32> {
        let (cpu, [first, second]) = self.packed.get(|| {
            let cpu = Cpu::best(Precision::F32);
            (cpu, self.dense().map(|layer| layer.pack(cpu, false)))
        });
        let (mut hidden, mut logits) = (Vec::new(), Vec::new());
        first.forward(*cpu, &self.inputs(outputs, counts), &mut hidden);
        second.forward(*cpu, &hidden, &mut logits);
        into_weights(logits, counts)
    }

    fn inputs(&self, outputs: &[f32], counts: &[Counts]) -> Vec<f32> {
        let mut inputs = Vec::with_capacity(FEATURES * counts.len() + outputs.len());
        for (counts, output) in counts.chunks(self.experts).zip(outputs.chunks(self.output_dim())) {
            for own in counts {
                let [count, followers] =
                    [own.of_context, own.followers].map(|own| 1.0 + own as f32);
                inputs.extend([0.25 * count.ln(), 2.0 / count - 1.0, (count / followers).ln()]);
            }
            inputs.extend(output.iter().map(|own| OUTPUT_SCALE * own));
        }
        inputs
    }

    /// The natural-log probability of each word.
    pub fn log_probabilities(&self, evidence: Evidence) -> Vec<f32> {
        let weights = self.weights(evidence.outputs, evidence.counts);
        let rows = weights.chunks(self.experts).zip(evidence.counts.chunks(self.experts));
        let log = |((weights, counts), &own): (_, &f32)| {
            mixed(f64::from(own).exp(), weights, counts).ln() as f32
        };
        rows.zip(evidence.log_probs).map(log).collect()
    }

    /// The summed negative log-likelihood, and its gradient for each layer.
    pub fn backward(&self, cpu: Cpu, evidence: Evidence) -> (f64, [Vec<f32>; 2]) {
        let ([first, second], inputs) =
            (self.dense(), self.inputs(evidence.outputs, evidence.counts));
        let (mut hidden, mut logits) = (Vec::new(), Vec::new());
        first.forward(cpu, &inputs, &mut hidden);
        second.forward(cpu, &hidden, &mut logits);

        let mut slopes = into_weights(logits, evidence.counts);
        let rows = slopes.chunks_mut(self.experts).zip(evidence.counts.chunks(self.experts));
        let mut loss = 0.0;
        for ((weights, counts), &own) in rows.zip(evidence.log_probs) {
            let probability = mixed(f64::from(own).exp(), weights, counts);
            let total = 1.0 + weights.iter().sum::<f32>();
            loss -= probability.ln();
            for (weight, counts) in weights.iter_mut().zip(counts) {
                *weight *= (1.0 - f64::from(counts.share()) / probability) as f32 / total;
            }
        }

        let [mut of_first, mut of_second, mut at_hidden, mut unused] = Default::default();
        second.backward(cpu, (&hidden, &[]), &mut slopes, &mut of_second, &mut at_hidden);
        first.backward(cpu, (&inputs, &hidden), &mut at_hidden, &mut of_first, &mut unused);
        (loss, [of_first, of_second])
    }

    pub fn write<'a>(&'a self, name: &str, writer: &mut ModelWriter<'a>) {
        for (index, (weights, layer)) in self.layers.iter().zip(self.dense()).enumerate() {
            writer.floats(
                &format!("{name}.{index}"),
                &[layer.inputs() + 1, layer.outputs],
                weights,
            );
        }
    }

    pub fn read(
        file: &ModelFile,
        name: &str,
        experts: usize,
        output_dim: usize,
    ) -> Result<Self, FileError> {
        let dims = Self::dims(experts, output_dim);
        let read = |index: usize| file.floats(&format!("{name}.{index}"), &dims[index]);
        let layers = [read(0)?.to_vec(), read(1)?.to_vec()];
        Ok(Self { experts, layers, packed: Derived::default() })
    }
}

fn into_weights(mut logits: Vec<f32>, counts: &[Counts]) -> Vec<f32> {
    for (own, counts) in logits.iter_mut().zip(counts) {
        *own = if counts.of_context == 0 { 0.0 } else { own.min(MOST_LOGIT).exp() };
    }
    logits
}

/// One word's probability, from the network's. It is never zero.
pub(super) fn mixed(of_network: f64, weights: &[f32], counts: &[Counts]) -> f64 {
    let counted: f32 = weights.iter().zip(counts).map(|(weight, own)| weight * own.share()).sum();
    let total = 1.0 + weights.iter().sum::<f32>();
    (of_network + f64::from(counted) + f64::MIN_POSITIVE) / f64::from(total)
}
