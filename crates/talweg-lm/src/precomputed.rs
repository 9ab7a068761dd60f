//! Fast scoring with a self-normalised network (Devlin et al. 2014; Devlin, Quirk and Menezes 2015).
//!
//! ```text
//! h     = rms_norm(join(f(b + Σₚ contexts[w₋ₚ, p])))      contexts[w, p] = E[w][..dₚ] · Wₚ
//! score = h · outputs[w] + biases[w]                      outputs[w]     = P · Σ rows on w's path
//! ```
//!
//! With no normalisers, the logits on a word's path only add up, and the projection `P` is linear. So
//! both fold into one row for each word.

use std::ops::Range;

use rayon::prelude::*;
use talweg_kernels::{Activation, Cpu, Matrix, PrecomputedNetwork};
use talweg_nn::QuantizedTable;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_nn::graph::spans;
use talweg_text::Vocabulary;

use crate::layers::{Dense, Lateral, Layer, RmsNorm};
use crate::network::Network;
use crate::parameters::{Floats, Parameters};

const WORDS_BUILT_AT_ONCE: usize = 64;
const TOKENS_IN_A_TASK: usize = 2048;

pub(crate) struct Precomputed {
    /// `[words · places, all hidden units]`
    contexts: QuantizedTable,
    /// `[words, units of one hidden layer]`
    outputs: QuantizedTable,
    biases: Vec<f32>,
    /// Of the hidden units.
    activation: Activation,
}

/// The layers that the tables stand for. A projection may follow them.
struct Foldable<'a> {
    hidden: &'a Dense,
    lateral: &'a Lateral,
}

impl<'a> Foldable<'a> {
    fn of(network: &'a Network) -> Option<Self> {
        network.layer::<RmsNorm>(2)?;
        Some(Self { hidden: network.layer(0)?, lateral: network.layer(1)? })
    }

    /// Of the two tables.
    fn dims(&self, words: usize) -> [[usize; 2]; 2] {
        [[words * self.hidden.inputs.len(), self.hidden.outputs()], [words, self.lateral.units]]
    }
}

impl Precomputed {
    /// Whether the network is self-normalised, and so can have such tables.
    pub fn suits(network: &Network) -> bool {
        Foldable::of(network).is_some()
    }

    /// 0 for a network that it does not suit.
    pub fn size_in_bytes(network: &Network, words: usize) -> usize {
        let Some(layers) = Foldable::of(network) else { return 0 };
        layers.dims(words).iter().map(|[rows, width]| rows * width).sum()
    }

    /// `None` for a network that it does not suit. Runs on the current pool.
    pub fn new(cpu: Cpu, parameters: &Parameters<impl Floats>) -> Option<Self> {
        let layers = Foldable::of(&parameters.network)?;
        let [contexts, outputs] = layers.dims(parameters.words());
        let output_dim = parameters.network.output_dim();
        let projection = match &parameters.layers[..] {
            [_hidden, projection, _root] => Some(projection.split_at(outputs[1] * output_dim)),
            _ => None,
        };

        let vectors = parameters.prediction_vectors();
        let mut biases = parameters.prediction_biases();
        if let Some((_, offset)) = projection {
            let mut through_offset = vec![0.0; biases.len()];
            cpu.class_logits(&vectors, &biases, offset, &mut through_offset);
            biases = through_offset;
        }
        let fold = |words: Range<usize>, rows: &mut [f32]| {
            let own = &vectors[words.start * output_dim..words.end * output_dim];
            let Some((matrix, _)) = projection else { return rows.copy_from_slice(own) };
            let matrix = Matrix::new(matrix, output_dim).transpose();
            cpu.matmul(rows, Matrix::new(own, output_dim), matrix);
        };
        let outputs = QuantizedTable::build(cpu, outputs, WORDS_BUILT_AT_ONCE, fold);

        let contexts = context_table(cpu, parameters, contexts);
        Some(Self { contexts, outputs, biases, activation: layers.hidden.activation })
    }

    /// The natural-log score of each of `ids`, never above 0. Runs on the current pool.
    pub fn scores(&self, cpu: Cpu, parameters: &Parameters<impl Floats>, ids: &[u32]) -> Vec<f32> {
        let mut scores = vec![0.0; ids.len()];
        scores.par_chunks_mut(TOKENS_IN_A_TASK).enumerate().for_each(|(task, scores)| {
            let end = task * TOKENS_IN_A_TASK + scores.len();
            self.score_last(cpu, parameters, &ids[..end], scores);
        });
        scores
    }

    /// The `scores` of the last of `ids`. The others are only context.
    pub fn score_last(
        &self,
        cpu: Cpu,
        parameters: &Parameters<impl Floats>,
        ids: &[u32],
        scores: &mut [f32],
    ) {
        let contexts = self.contexts.view();
        let hidden = &parameters.layers[0];
        let tables = PrecomputedNetwork {
            contexts,
            outputs: self.outputs.view(),
            bias: &hidden[hidden.len() - contexts.width..],
            activation: self.activation,
            mark: Vocabulary::END,
        };
        cpu.precomputed_logits(tables, ids, scores);

        let words = &ids[ids.len() - scores.len()..];
        for (score, &word) in scores.iter_mut().zip(words) {
            *score = (*score + self.biases[word as usize]).min(0.0);
        }
    }

    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) {
        writer.quantized(&format!("{prefix}fast.contexts"), self.contexts.view());
        writer.quantized(&format!("{prefix}fast.outputs"), self.outputs.view());
        writer.floats(&format!("{prefix}fast.biases"), &[self.biases.len()], &self.biases);
    }

    /// `None` if the file has no such tables, as a checkpoint and a quantised model do not.
    pub fn read(
        file: &ModelFile,
        prefix: &str,
        (network, words): (&Network, usize),
    ) -> Result<Option<Self>, FileError> {
        let name = |tensor| format!("{prefix}fast.{tensor}");
        let Some(layers) = Foldable::of(network).filter(|_| file.contains(&name("biases"))) else {
            return Ok(None);
        };
        let [contexts, outputs] = layers.dims(words);
        Ok(Some(Self {
            contexts: file.quantized(&name("contexts"), contexts)?,
            outputs: file.quantized(&name("outputs"), outputs)?,
            biases: file.floats(&name("biases"), &[words])?.to_vec(),
            activation: layers.hidden.activation,
        }))
    }
}

fn context_table(
    cpu: Cpu,
    parameters: &Parameters<impl Floats>,
    dims: [usize; 2],
) -> QuantizedTable {
    let (places, units) = (spans(&parameters.network.input_dims), dims[1]);
    let (embeddings, width) = (&*parameters.embeddings, parameters.network.embedding_dim());
    let fill = |rows: Range<usize>, values: &mut [f32]| {
        let words = &embeddings[rows.start / places.len() * width..rows.end / places.len() * width];
        let mut part = vec![0.0; values.len() / places.len()];
        for (place, inputs) in places.iter().enumerate() {
            let weights = &parameters.layers[0][inputs.start * units..inputs.end * units];
            let read = Matrix::new(words, width).columns(0..inputs.len());
            cpu.matmul(&mut part, read, Matrix::new(weights, units));
            let own = values.chunks_mut(units).skip(place).step_by(places.len());
            own.zip(part.chunks(units)).for_each(|(row, part)| row.copy_from_slice(part));
        }
    };
    QuantizedTable::build(cpu, dims, WORDS_BUILT_AT_ONCE * places.len(), fill)
}
