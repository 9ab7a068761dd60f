//! The kinds of layer. Each has one file, with all that training and scoring need to know of it.
//!
//! To add a kind, implement [`Layer`] in a new file, name the file here, give it its place in
//! [`crate::Shape::network`], and add a network that has it to `network/tests.rs`.

mod dense;
mod lateral;
mod max_pooling;
mod predicted_rows;
mod recurrent;
mod rms_norm;

use std::any::Any;

use rand::RngExt;
use talweg_kernels::Cpu;
use talweg_nn::random::Generator;

pub(crate) use self::dense::Dense;
pub(crate) use self::lateral::Lateral;
pub(crate) use self::max_pooling::MaxPooling;
pub(crate) use self::predicted_rows::PredictedRows;
pub(crate) use self::recurrent::Recurrent;
pub(crate) use self::rms_norm::RmsNorm;
use crate::contexts::Contexts;

/// A matrix with fewer weights costs too little to be worth any rounding.
const LEAST_WEIGHTS_IN_INT8: usize = 1 << 14;

/// A map from `x [rows, inputs]` to `y [rows, outputs]`. It holds sizes, and is lent its weights, so
/// the same layer trains on owned buffers and scores on a mapped file.
///
/// The defaults are those of a layer with no weights and no state.
pub(crate) trait Layer: Any + Send + Sync {
    fn outputs(&self) -> usize;

    /// The layout of its one tensor. In training, dropout comes before each layer that has one.
    fn blocks(&self) -> Option<Blocks> {
        None
    }

    fn initial_weights(&self, _random: &mut Generator) -> Vec<f32> {
        Vec::new()
    }

    /// The cost of one prediction.
    fn multiply_adds(&self) -> usize {
        0
    }

    fn forward(&self, call: Call, x: &[f32], y: &mut Vec<f32>);

    /// Follows [`Layer::forward`] on the same `x`. It may use up the gradient of `y`.
    fn backward(&self, call: Call, x: &[f32], y: &[f32], gradients: LayerGradients);

    /// Whether [`Layer::backward`] reads `y`. Dropout's scale is then taken out of `y` first, and the
    /// values that it dropped stay zero.
    fn reads_its_output(&self) -> bool {
        false
    }

    /// Whether the scale of its output depends on its width, which widening has to make up for.
    fn normalizes(&self) -> bool {
        false
    }

    /// How many numbers it carries from one word to the next. They start as zeros. A layer that has
    /// any must be packed, with a [`PackedLayer::step`] of its own.
    fn state_size(&self) -> usize {
        0
    }

    /// Its form for scoring, if that is not [`Layer::forward`].
    fn pack(&self, _cpu: Cpu, _weights: &[f32]) -> Option<Box<dyn PackedLayer>> {
        None
    }

    /// Its definition in plain candle operations, which the tests hold the rest to.
    #[cfg(test)]
    fn twin(&self, contexts: &Contexts, x: &Tensor, weights: &Tensor) -> TwinResult;
}

#[cfg(test)]
use candle_core::Tensor;
#[cfg(test)]
type TwinResult = candle_core::Result<Tensor>;

/// A layer with its weights laid out once, for the instruction set that scores with them.
pub(crate) trait PackedLayer: Send + Sync {
    fn forward(&self, cpu: Cpu, contexts: &Contexts, x: &[f32], y: &mut Vec<f32>);

    /// Reads one more word of each sequence, and moves the last argument on: the states
    /// `[sequences, state size]`.
    fn step(&self, cpu: Cpu, contexts: &Contexts, x: &[f32], y: &mut Vec<f32>, _: &mut [f32]) {
        self.forward(cpu, contexts, x, y);
    }
}

/// What a layer is lent for one batch.
pub(crate) struct Call<'a> {
    pub cpu: Cpu,
    pub contexts: &'a Contexts,
    pub weights: &'a [f32],
    pub saved: &'a mut Saved,
}

/// The gradient of `y` is given. The layer sizes and writes the other two.
pub(crate) struct LayerGradients<'a> {
    pub y: &'a mut Vec<f32>,
    pub x: &'a mut Vec<f32>,
    pub weights: &'a mut Vec<f32>,
}

/// What a layer's forward pass leaves for its backward one, in a type of the layer's choice. It is
/// kept between batches, so its buffers are allocated once.
#[derive(Default)]
pub(crate) struct Saved(Option<Box<dyn Any + Send + Sync>>);

impl Saved {
    pub fn get<T: Any + Default + Send + Sync>(&mut self) -> &mut T {
        self.0.take_if(|value| !value.is::<T>());
        let value = self.0.get_or_insert_with(|| Box::new(T::default()));
        value.downcast_mut().expect("a value of another type was just replaced")
    }
}

/// A matrix, as blocks of rows and of columns. When a network is widened, each block grows at its end.
pub(crate) struct Blocks {
    /// The last is a bias, of one row.
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
}

impl Blocks {
    pub fn dims(&self) -> [usize; 2] {
        [self.rows.iter().sum(), self.columns.iter().sum()]
    }

    /// The rows of each matrix that it holds, with its bias. A recurrent layer has two.
    pub fn matrix_rows(&self) -> Vec<usize> {
        self.rows.split_inclusive(|&rows| rows == 1).map(|own| own.iter().sum()).collect()
    }

    /// Without the last bias.
    pub fn weights(&self) -> usize {
        let [rows, columns] = self.dims();
        (rows - 1) * columns
    }

    /// Uniform within `±1 / √inputs`, and zero for the last bias.
    fn scaled_by_fan_in(&self, random: &mut Generator) -> Vec<f32> {
        let [rows, columns] = self.dims();
        let bound = ((rows - 1) as f32).sqrt().recip();

        let mut weights = uniform(random, self.weights(), bound);
        weights.resize(rows * columns, 0.0);
        weights
    }
}

/// So many numbers between `-bound` and `bound`.
pub(crate) fn uniform(random: &mut Generator, count: usize, bound: f32) -> Vec<f32> {
    (0..count).map(|_| bound * (2.0 * random.random::<f32>() - 1.0)).collect()
}
