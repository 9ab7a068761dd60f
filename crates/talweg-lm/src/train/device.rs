//! A share of a step on a GPU: the network and the first softmax, by their twins. The large tables
//! stay on the CPU, and so do the class softmaxes and the optimisers.

use candle_core::{Device, Error, Result, Tensor, Var};
use talweg_nn::tree::ClassTree;
use talweg_nn::{Dense, gather_windows, twin};

use super::batch::Examples;
use crate::network::{Gradients, Network};

/// What the forward pass leaves for the backward one.
pub(super) struct Graph {
    x: Var,
    /// Of each layer, the root last.
    weights: Vec<Var>,
    states: Tensor,
    objective: Tensor,
}

impl Graph {
    /// Also gives the states and the root's share of the negative log-likelihood.
    pub fn forward(
        device: &Device,
        network: Network,
        (tree, root, normalizer_weight): (&ClassTree, Dense, f32),
        Examples { contexts, targets }: &Examples,
    ) -> Result<(Self, Vec<f32>, f64)> {
        let (widths, mut x) = (network.shape.input_dims(), Vec::new());
        gather_windows(network.embeddings, widths, &contexts.words, &mut x);
        let x =
            Var::from_vec(x, (contexts.words.len() / widths.len(), widths.iter().sum()), device)?;
        let upload = |layer: &Dense| {
            Var::from_slice(layer.weights, (layer.inputs() + 1, layer.outputs), device)
        };
        let weights =
            network.layers.iter().chain([&root]).map(upload).collect::<Result<Vec<_>>>()?;
        let tensors: Vec<_> = weights.iter().map(Var::as_tensor).collect();
        let states = network.twin(contexts, &x, &tensors)?;
        let logits = twin::dense(&states, tensors[network.layers.len()], root.activation)?;
        let edges: Vec<_> = targets.iter().map(|&target| tree.root_edge(target) as u32).collect();
        let [loss, squares] = twin::softmax_losses(&logits, &edges)?;
        let objective = (&loss + (squares * f64::from(normalizer_weight))?)?;
        let (values, loss) = (download(&states)?, loss.to_scalar::<f32>()?);
        Ok((Self { x, weights, states, objective }, values, loss.into()))
    }

    /// `gradients.flowing` has the classes' part of the gradient at the states. Returns the root's.
    pub fn backward(
        self,
        network: Network,
        examples: &Examples,
        gradients: &mut Gradients,
    ) -> Result<Vec<f32>> {
        let Self { x, weights, states, objective } = self;
        let of_classes = Tensor::from_slice(&gradients.flowing, states.dims(), states.device())?;
        let found = (objective + (states * of_classes)?.sum_all()?)?.backward()?;
        let of = |own: &Var| download(found.get(own).ok_or_else(|| Error::msg("no gradient"))?);
        let (widths, words) = (network.shape.input_dims(), &examples.contexts.words);
        gradients.embeddings.collect(network.cpu, widths, words, &of(&x)?);
        gradients.layers = weights.iter().map(of).collect::<Result<_>>()?;
        Ok(gradients.layers.pop().unwrap_or_default())
    }
}

fn download(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.flatten_all()?.to_vec1()
}
