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
use talweg_kernels::{Cpu, Matrix, PrecomputedNetwork};
use talweg_nn::QuantizedTable;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_nn::graph::spans;
use talweg_text::Vocabulary;

use crate::Shape;
use crate::parameters::{Floats, Parameters};

const WORDS_BUILT_AT_ONCE: usize = 64;
const TOKENS_IN_A_TASK: usize = 2048;

pub(crate) struct Precomputed {
    /// `[words · places, all hidden units]`
    contexts: QuantizedTable,
    /// `[words, units of one hidden layer]`
    outputs: QuantizedTable,
    biases: Vec<f32>,
}

impl Precomputed {
    pub fn size_in_bytes(shape: &Shape, words: usize) -> usize {
        shapes(shape, words).iter().map(|[rows, width]| rows * width).sum()
    }

    /// Runs on the current pool.
    pub fn new(cpu: Cpu, network: &Parameters<impl Floats>) -> Self {
        let ([contexts, outputs], (layers, _)) =
            (shapes(&network.shape, network.words()), network.dense_layers());
        let (vectors, mut biases) = (network.prediction_vectors(), network.prediction_biases());
        let state_dim = network.shape.state_dim();
        let projection = layers.get(1).map(|own| own.weights.split_at(outputs[1] * state_dim));
        if let Some((_, offset)) = projection {
            let mut through_offset = vec![0.0; biases.len()];
            cpu.class_logits(&vectors, &biases, offset, &mut through_offset);
            biases = through_offset;
        }
        let fold = |words: Range<usize>, rows: &mut [f32]| {
            let own = &vectors[words.start * state_dim..words.end * state_dim];
            let Some((matrix, _)) = projection else { return rows.copy_from_slice(own) };
            let matrix = Matrix::new(matrix, state_dim).transpose();
            cpu.matmul(rows, Matrix::new(own, state_dim), matrix);
        };
        let outputs = QuantizedTable::build(cpu, outputs, WORDS_BUILT_AT_ONCE, fold);
        Self { contexts: context_table(cpu, network, contexts), outputs, biases }
    }

    /// The natural-log score of each of `ids`, never above 0. Runs on the current pool.
    pub fn scores(&self, cpu: Cpu, network: &Parameters<impl Floats>, ids: &[u32]) -> Vec<f32> {
        let first = network.dense_layers().0[0];
        let tables = PrecomputedNetwork {
            contexts: self.contexts.view(),
            outputs: self.outputs.view(),
            bias: &first.weights[first.inputs() * first.outputs..],
            activation: first.activation,
            mark: Vocabulary::END,
        };
        let mut scores = vec![0.0; ids.len()];
        scores.par_chunks_mut(TOKENS_IN_A_TASK).enumerate().for_each(|(task, scores)| {
            let start = task * TOKENS_IN_A_TASK;
            cpu.precomputed_logits(tables, &ids[..start + scores.len()], scores);
            for (score, &word) in scores.iter_mut().zip(&ids[start..]) {
                *score = (*score + self.biases[word as usize]).min(0.0);
            }
        });
        scores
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
        (shape, words): (&Shape, usize),
    ) -> Result<Option<Self>, FileError> {
        let name = |tensor| format!("{prefix}fast.{tensor}");
        if !shape.self_normalized || !file.contains(&name("biases")) {
            return Ok(None);
        }
        let [contexts, outputs] = shapes(shape, words);
        Ok(Some(Self {
            contexts: file.quantized(&name("contexts"), contexts)?,
            outputs: file.quantized(&name("outputs"), outputs)?,
            biases: file.floats(&name("biases"), &[words])?.to_vec(),
        }))
    }
}

/// Of the two tables.
fn shapes(shape: &Shape, words: usize) -> [[usize; 2]; 2] {
    [[words * shape.context_dims.len(), shape.hidden.iter().sum()], [words, shape.hidden[0]]]
}

fn context_table(cpu: Cpu, network: &Parameters<impl Floats>, shape: [usize; 2]) -> QuantizedTable {
    let (places, units) = (spans(&network.shape.context_dims), shape[1]);
    let (embeddings, width) = (&*network.embeddings, network.shape.embedding_dim());
    let fill = |rows: Range<usize>, values: &mut [f32]| {
        let words = &embeddings[rows.start / places.len() * width..rows.end / places.len() * width];
        let mut part = vec![0.0; values.len() / places.len()];
        for (place, inputs) in places.iter().enumerate() {
            let weights = &network.layers[0][inputs.start * units..inputs.end * units];
            let read = Matrix::new(words, width).columns(0..inputs.len());
            cpu.matmul(&mut part, read, Matrix::new(weights, units));
            let own = values.chunks_mut(units).skip(place).step_by(places.len());
            own.zip(part.chunks(units)).for_each(|(row, part)| row.copy_from_slice(part));
        }
    };
    QuantizedTable::build(cpu, shape, WORDS_BUILT_AT_ONCE * places.len(), fill)
}
