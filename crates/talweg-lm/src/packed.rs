//! A network's dense layers, packed once for scoring.

use talweg_kernels::Cpu;
use talweg_nn::{Dense, PackedDense};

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
    /// Only embeddings and a projection are multiplied in bytes. Hidden units have a few
    /// large values among many small ones, which 7 bits would lose.
    pub fn packed(&self, cpu: Cpu) -> Packed {
        let (shape, (layers, root)) = (&self.shape, self.dense_layers());
        let pack = |layer: &Dense, has_even_inputs: bool| {
            layer.pack(cpu, has_even_inputs && layer.weights.len() >= LEAST_WEIGHTS_IN_BYTES)
        };
        let is_plain = |index: usize| match shape.cell {
            Some(_) => index >= shape.hidden.len(),
            None => index > 0 || !shape.max_pooling,
        };
        let layer = |(index, layer)| is_plain(index).then(|| pack(layer, index == 0));
        let layers = layers.iter().enumerate().map(layer).collect();
        Packed { cpu, layers, root: pack(&root, shape.output_dim.is_some()) }
    }
}
