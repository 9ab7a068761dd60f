//! A network's dense layers, packed once for scoring.

use talweg_kernels::Cpu;
use talweg_nn::{Dense, PackedDense};

use crate::Nonlinearity;
use crate::parameters::{Floats, Parameters};

/// A layer with fewer weights costs too little to be worth any rounding.
const LEAST_WEIGHTS_IN_BYTES: usize = 1 << 15;

pub(crate) struct Packed {
    pub cpu: Cpu,
    /// `None` for a layer that is recurrent or takes a maximum.
    pub layers: Vec<Option<PackedDense>>,
    pub root: PackedDense,
}

impl<T: Floats> Parameters<T> {
    /// Embeddings and a projection are multiplied in bytes. Hidden units have a few large values
    /// among many small ones, so only those into a projection are, if no bit goes to their sign.
    pub fn packed(&self, cpu: Cpu) -> Packed {
        let (shape, (layers, root)) = (&self.shape, self.dense_layers());
        let pack = |layer: &Dense, has_even_inputs: bool| {
            layer.pack(cpu, has_even_inputs && layer.weights.len() >= LEAST_WEIGHTS_IN_BYTES)
        };
        let is_plain = |index: usize| match shape.cell {
            Some(_) => index >= shape.hidden.len(),
            None => index > 0 || !shape.max_pooling,
        };
        let is_rectified = shape.cell.is_none()
            && !shape.self_normalized
            && matches!(shape.activation, Nonlinearity::Relu | Nonlinearity::SquaredRelu);
        let in_int8 = |index| index == 0 || is_rectified && index == shape.hidden.len();
        let layer = |(index, layer)| is_plain(index).then(|| pack(layer, in_int8(index)));
        let layers = layers.iter().enumerate().map(layer).collect();
        Packed { cpu, layers, root: pack(&root, shape.output_dim.is_some()) }
    }
}
