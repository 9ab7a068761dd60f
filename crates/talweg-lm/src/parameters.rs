//! A model's weights and tree, owned for training or mapped for scoring, and their stored form.

use std::ops::Deref;

use talweg_nn::Dense;
use talweg_nn::file::{FileError, Mapped, ModelFile, ModelWriter};
use talweg_nn::tree::{ClassTable, ClassTree};

use crate::Shape;

/// Where weights can live.
pub(crate) trait Floats: Deref<Target = [f32]> + Sync {}

impl<T: Deref<Target = [f32]> + Sync> Floats for T {}

#[derive(Clone)]
pub(crate) struct Parameters<T = Vec<f32>> {
    pub shape: Shape,
    pub tree: ClassTree,
    /// `[words, embedding dim]`. The end mark is never in a context, so its row is the start mark's.
    pub embeddings: T,
    /// One `[inputs + 1, outputs]` tensor for each of [`Shape::layers`].
    pub layers: Vec<T>,
    /// `[class rows, state dim]`
    pub class_weights: T,
    /// `[class rows]`
    pub class_biases: T,
}

impl<T: Floats> Parameters<T> {
    /// The dense layers under the output, and the root of the tree.
    pub fn dense_layers(&self) -> (Vec<Dense<'_>>, Dense<'_>) {
        dense_layers(&self.shape, &self.tree, &self.layers)
    }

    pub fn class_table(&self) -> ClassTable<'_> {
        ClassTable { weights: &self.class_weights, biases: &self.class_biases }
    }

    pub fn count(&self) -> usize {
        self.tensors().map(|tensor| tensor.len()).sum()
    }

    fn tensors(&self) -> impl Iterator<Item = &T> {
        [&self.embeddings, &self.class_weights, &self.class_biases].into_iter().chain(&self.layers)
    }

    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) {
        for ((name, shape), values) in layout(&self.shape, &self.tree).zip(self.tensors()) {
            writer.floats(&format!("{prefix}{name}"), &shape, values);
        }
        let (starts, ends) = self.tree.parts();
        writer.integers(&format!("{prefix}tree.starts"), starts);
        writer.integers(&format!("{prefix}tree.ends"), ends);
    }

    pub fn read(
        file: &ModelFile,
        prefix: &str,
        (shape, words): (&Shape, usize),
        hold: impl Fn(Mapped<f32>) -> T,
    ) -> Result<Self, FileError> {
        let starts = file.integers(&format!("{prefix}tree.starts"))?;
        let ends = file.integers(&format!("{prefix}tree.ends"))?;
        let tree = ClassTree::from_parts(starts, ends, words)
            .ok_or_else(|| file.damaged("its class tree does not fit its vocabulary"))?;
        let mut tensors = layout(shape, &tree)
            .map(|(name, shape)| file.floats(&format!("{prefix}{name}"), &shape).map(&hold))
            .collect::<Result<Vec<_>, _>>()?;
        let [embeddings, class_weights, class_biases] = [(); 3].map(|()| tensors.remove(0));
        let (shape, layers) = (shape.clone(), tensors);
        Ok(Self { shape, tree, embeddings, layers, class_weights, class_biases })
    }
}

/// [`Parameters::dense_layers`], for callers that have lent out the other fields.
pub(crate) fn dense_layers<'a>(
    shape: &Shape,
    tree: &ClassTree,
    layers: &'a [impl Floats],
) -> (Vec<Dense<'a>>, Dense<'a>) {
    let mut layers: Vec<_> = (shape.layers(tree.root_edges()).into_iter().zip(layers))
        .map(|((_, outputs, activation), weights)| Dense { weights, outputs, activation })
        .collect();
    let root = layers.pop().expect("every shape has a root layer");
    (layers, root)
}

/// The name and shape of each tensor, in the order of [`Parameters::tensors`].
fn layout(shape: &Shape, tree: &ClassTree) -> impl Iterator<Item = (String, Vec<usize>)> {
    let tables = [
        ("embeddings".into(), vec![tree.words(), shape.embedding_dim()]),
        ("class_weights".into(), vec![tree.class_rows(), shape.state_dim()]),
        ("class_biases".into(), vec![tree.class_rows()]),
    ];
    let layers = shape.layers(tree.root_edges()).into_iter().enumerate();
    let layer =
        |(index, (inputs, outputs, _))| (format!("layers.{index}"), vec![inputs + 1, outputs]);
    tables.into_iter().chain(layers.map(layer))
}
