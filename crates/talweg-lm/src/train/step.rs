//! One training step. Each thread takes a share of the batch through the network and back; then
//! all of them update the weights.

use rand::Rng;
use rayon::prelude::*;
use talweg_kernels::{AdamStep, Cpu, Dropout, RowStep};
use talweg_nn::random::generator;
use talweg_nn::tree::{ClassRows, TreeSoftmax};
use talweg_nn::{Adam, update_sparse_rows};

use super::Purpose;
use super::batch::{Examples, share_out};
use crate::Recipe;
use crate::feedforward::{Activations, FeedForward, Gradients};
use crate::parameters::{Parameters, dense_layers};

/// A smaller share would spend more on packing weights and adding gradients than on its examples.
const LEAST_SHARE: usize = 32;

/// What the optimisers remember.
pub(super) struct OptimizerState {
    pub layers: Vec<Adam>,
    pub embedding_sums: Vec<f32>,
    /// `[2, class rows]`: for the weights, then for the biases.
    pub class_sums: Vec<f32>,
}

impl OptimizerState {
    pub fn new(parameters: &Parameters) -> Self {
        Self {
            layers: parameters.layers.iter().map(|layer| Adam::new(layer.len())).collect(),
            embedding_sums: vec![0.0; parameters.tree.words()],
            class_sums: vec![0.0; 2 * parameters.tree.class_rows()],
        }
    }
}

/// The optimisers' settings for one step.
pub(super) struct Rates {
    dense: AdamStep,
    embeddings: RowStep,
    classes: RowStep,
    dropout: Dropout,
}

impl Rates {
    /// `factor` is the schedule's.
    pub fn new(recipe: &Recipe, factor: f32, step: u64) -> Self {
        let rate = recipe.learning_rate * factor;
        let shrink = rate * recipe.weight_decay;
        Self {
            dense: AdamStep { rate, weight_decay: recipe.weight_decay },
            // RMSProp's sum is a hundred times the mean square, so this is 4 times Adam's step.
            embeddings: RowStep { rate: 40.0 * rate, memory: 0.99, damping: 1e-3, shrink },
            // AdaGrad. Strong damping keeps the many rows that were merely not the target still.
            classes: RowStep { rate: 30.0 * rate, memory: 1.0, damping: 30.0, shrink },
            dropout: Dropout {
                rate: recipe.dropout,
                seed: generator(recipe.seed, &[Purpose::Dropout as u64, step]).next_u32(),
            },
        }
    }
}

/// One thread's buffers.
#[derive(Default)]
struct Worker {
    examples: Examples,
    activations: Activations,
    softmax: TreeSoftmax,
    gradients: Gradients,
    root_gradient: Vec<f32>,
    loss: f64,
}

pub(super) struct Stepper {
    cpu: Cpu,
    workers: Vec<Worker>,
    /// Each word's top class, or 0. All are 0 in pre-training, which trains the root alone.
    top_classes: Vec<u32>,
    trains_classes: bool,
}

impl Stepper {
    /// Uses the threads of the current pool. A new tree needs a new stepper.
    pub fn new(cpu: Cpu, parameters: &Parameters, trains_classes: bool) -> Self {
        let tree = &parameters.tree;
        let class = |word| tree.top_class(word).filter(|_| trains_classes).unwrap_or(0) as u32;
        Self {
            cpu,
            workers: (0..rayon::current_num_threads()).map(|_| Worker::default()).collect(),
            top_classes: (0..tree.words() as u32).map(class).collect(),
            trains_classes,
        }
    }

    /// Returns the summed loss. Gradients are sums over the batch too, not means.
    pub fn step(
        &mut self,
        (parameters, optimizer): (&mut Parameters, &mut OptimizerState),
        batch: &Examples,
        rates: &Rates,
    ) -> f64 {
        let used = self.find_gradients((parameters, optimizer), batch, rates);
        let (cpu, workers) = (self.cpu, &self.workers[..used]);
        let update_layer = |(index, (weights, adam)): (usize, (&mut Vec<f32>, &mut Adam))| {
            let parts: Vec<_> = (workers.iter())
                .map(|worker| {
                    &worker.gradients.layers.get(index).unwrap_or(&worker.root_gradient)[..]
                })
                .collect();
            adam.update(cpu, rates.dense, weights, &parts);
        };
        let layers = parameters.layers.par_iter_mut().zip(&mut optimizer.layers).enumerate();
        let table = (&mut parameters.embeddings[..], &mut optimizer.embedding_sums[..]);
        let rows: Vec<_> = workers.iter().map(|worker| &worker.gradients.embeddings).collect();
        rayon::join(
            || update_sparse_rows(cpu, rates.embeddings, table, &rows),
            || layers.for_each(update_layer),
        );
        workers.iter().map(|worker| worker.loss).sum()
    }

    /// Also steps the class rows, of which each worker has its own. Returns the workers used.
    fn find_gradients(
        &mut self,
        (parameters, optimizer): (&mut Parameters, &mut OptimizerState),
        batch: &Examples,
        rates: &Rates,
    ) -> usize {
        let Parameters { shape, tree, embeddings, layers, class_weights, class_biases } =
            parameters;
        let (cpu, trains_classes) = (self.cpu, self.trains_classes);
        let (layers, root) = dense_layers(shape, tree, layers);
        let mut all_rows = ClassRows {
            cpu,
            step: rates.classes,
            first_row: 0,
            width: shape.state_dim(),
            weights: class_weights,
            biases: class_biases,
            sums: optimizer.class_sums.split_at_mut(tree.class_rows()).into(),
        };
        let count = (batch.targets.len() / LEAST_SHARE).clamp(1, self.workers.len());
        let shares: Vec<_> = (share_out((tree, &self.top_classes), &batch.targets, count)
            .into_iter())
        .map(|share| (all_rows.split_off_before(share.end_row), share.examples))
        .collect();
        let used = shares.len();

        let jobs = self.workers.par_iter_mut().zip(shares).enumerate().with_max_len(1);
        jobs.for_each(|(index, (worker, (mut rows, examples)))| {
            let seed = generator(rates.dropout.seed.into(), &[index as u64]).next_u32();
            let dropout = Dropout { seed, ..rates.dropout };
            let network = FeedForward { cpu, shape, embeddings, layers: &layers, dropout };
            let Worker { examples: own, activations, softmax, gradients, root_gradient, loss } =
                worker;
            own.copy_from(batch, &examples);

            let seen = (network.forward(&own.windows, activations), &own.targets[..]);
            let flowing = &mut gradients.flowing;
            *loss = softmax.root_backward(cpu, (tree, root), seen, root_gradient, flowing);
            if trains_classes {
                *loss += softmax.classes_backward(cpu, (tree, &mut rows), seen, flowing);
            }
            network.backward(&own.windows, activations, gradients);
        });
        used
    }
}
