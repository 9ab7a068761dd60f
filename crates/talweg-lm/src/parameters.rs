//! A model's weights and tree, owned for training or mapped for scoring, and their stored form.

use std::ops::Deref;
use std::sync::Arc;

use talweg_kernels::Activation;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_nn::tree::{ClassTable, ClassTree};
use talweg_nn::{Dense, Rows, Stored};

use crate::Shape;
use crate::network::Network;
use crate::settings::Settings;

/// The names of the two tensors that have a row for each word.
pub(crate) const TABLES: [&str; 2] = ["embeddings", "class_weights"];

/// Where weights can live.
pub(crate) trait Floats: Deref<Target = [f32]> + Sync {
    /// Unlike the slice, this never expands a quantised table.
    fn rows(&self) -> Rows<'_>;
}

impl Floats for Vec<f32> {
    fn rows(&self) -> Rows<'_> {
        Rows::Floats(self)
    }
}

impl Floats for Stored {
    fn rows(&self) -> Rows<'_> {
        Stored::rows(self)
    }
}

#[derive(Clone)]
pub(crate) struct Parameters<T = Vec<f32>> {
    /// The stored form of `network`.
    pub shape: Shape,
    pub network: Arc<Network>,
    /// Over the whole vocabulary, or the shortlist of a model that predicts no other words.
    pub tree: ClassTree,
    /// See [`crate::contexts::Windows::sides`].
    pub sides: Vec<u8>,
    /// `[words, embedding dim]`. The end-of-sentence token is never in a context, so its row stands
    /// for the start of a sentence.
    pub embeddings: T,
    /// A tensor for each layer that has weights, then the root's `[output dim + 1, root edges]`.
    pub layers: Vec<T>,
    /// `[class rows, output dim]`
    pub class_weights: T,
    /// `[class rows]`
    pub class_biases: T,
}

impl<T: Floats> Parameters<T> {
    /// The first softmax of the tree.
    pub fn root(&self) -> Dense<'_> {
        let weights = self.layers.last().expect("every network has a root layer");
        Dense { weights, outputs: self.tree.root_edges(), activation: Activation::Identity }
    }

    pub fn classes(&self) -> ClassTable<'_> {
        ClassTable { weights: self.class_weights.rows(), biases: &self.class_biases }
    }

    /// `[words of the tree, output dim]`: the sum of the output layer's rows on each word's path.
    pub fn prediction_vectors(&self) -> Vec<f32> {
        let (tree, root, width) = (&self.tree, self.root(), self.network.output_dim());
        let mut vectors = vec![0.0; tree.words() * width];
        for (vector, word) in vectors.chunks_mut(width).zip(0..) {
            for (_, edge) in tree.path(word) {
                let (weights, step) = match edge.checked_sub(root.outputs) {
                    Some(row) => (&self.class_weights[row * width..], 1),
                    None => (&root.weights[edge..], root.outputs),
                };
                let weights = weights.iter().step_by(step);
                vector.iter_mut().zip(weights).for_each(|(sum, own)| *sum += own);
            }
        }
        vectors
    }

    /// `[words of the tree]`: the sum of the biases on each word's path.
    pub fn prediction_biases(&self) -> Vec<f32> {
        let root = self.root();
        let biases = [&root.weights[root.inputs() * root.outputs..], &self.class_biases].concat();
        let sum = |word| self.tree.path(word).map(|(_, edge)| biases[edge]).sum();
        (0..self.tree.words() as u32).map(sum).collect()
    }

    /// The size of the vocabulary.
    pub fn words(&self) -> usize {
        self.embeddings.rows().numbers() / self.network.embedding_dim()
    }

    pub fn count(&self) -> usize {
        self.tensors().map(|tensor| tensor.rows().numbers()).sum()
    }

    fn tensors(&self) -> impl Iterator<Item = &T> {
        [&self.embeddings, &self.class_weights, &self.class_biases].into_iter().chain(&self.layers)
    }

    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) {
        let layout = layout(&self.network, &self.tree, self.words());
        for ((name, shape), values) in layout.zip(self.tensors()) {
            match values.rows() {
                Rows::Floats(values) => writer.floats(&format!("{prefix}{name}"), &shape, values),
                Rows::Int8(rows) => writer.quantized(&format!("{prefix}{name}"), rows),
            }
        }
        let (starts, ends) = self.tree.parts();
        writer.integers(&format!("{prefix}tree.starts"), starts);
        writer.integers(&format!("{prefix}tree.ends"), ends);
        if self.network.context.is_two_sided() {
            writer.bytes(&format!("{prefix}sides"), &self.sides);
        }
    }

    pub fn read(
        file: &ModelFile,
        prefix: &str,
        (Settings { shape, backoff, .. }, words): (&Settings, usize),
        hold: impl Fn(Stored) -> T,
    ) -> Result<Self, FileError> {
        let starts = file.integers(&format!("{prefix}tree.starts"))?;
        let ends = file.integers(&format!("{prefix}tree.ends"))?;
        let predicted = if backoff.is_some() { ends.len().min(words) } else { words };
        let tree = ClassTree::from_parts(starts, ends, predicted)
            .ok_or_else(|| file.damaged("its class tree does not fit its vocabulary"))?;
        let network = Arc::new(shape.network());
        let two_sided = network.context.is_two_sided();
        let sides = if two_sided { file.bytes(&format!("{prefix}sides"))? } else { &[] };
        if two_sided && (sides.len() != words || words < 3 || sides.iter().any(|&own| own > 1)) {
            return Err(file.damaged("its two sides do not fit its vocabulary"));
        }
        let mut tensors = layout(&network, &tree, words)
            .map(|(name, shape)| file.stored(&format!("{prefix}{name}"), &shape).map(&hold))
            .collect::<Result<Vec<_>, _>>()?;
        let [embeddings, class_weights, class_biases] = [(); 3].map(|()| tensors.remove(0));
        let (shape, sides, layers) = (shape.clone(), sides.into(), tensors);
        Ok(Self { shape, network, tree, sides, embeddings, layers, class_weights, class_biases })
    }
}

/// The name and shape of each tensor, in the order of [`Parameters::tensors`].
fn layout(
    network: &Network,
    tree: &ClassTree,
    words: usize,
) -> impl Iterator<Item = (String, Vec<usize>)> {
    let tables = [
        (TABLES[0].into(), vec![words, network.embedding_dim()]),
        (TABLES[1].into(), vec![tree.class_rows(), network.output_dim()]),
        ("class_biases".into(), vec![tree.class_rows()]),
    ];
    let layers = network.blocks(tree.root_edges()).into_iter().enumerate();
    let layers = layers.map(|(index, blocks)| (format!("layers.{index}"), blocks.dims().into()));
    tables.into_iter().chain(layers)
}
