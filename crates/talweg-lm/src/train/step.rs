//! One training step. Each thread takes a shard of the batch through the network and the first
//! softmax, then some of the classes, and then its shard back again. All of them update the weights.

use rand::Rng;
use rayon::prelude::*;
use talweg_kernels::{AdamStep, Cpu, Dropout, RowStep};
use talweg_nn::random::generator;
use talweg_nn::tree::{ClassRows, TreeSoftmax};
use talweg_train::{Soap, SoapStep, update_sparse_rows};

use super::Purpose;
use super::batch::Examples;
use crate::Recipe;
use crate::layers::Blocks;
use crate::network::{Activations, Gradients, Mode, Pass};
use crate::parameters::Parameters;

/// A smaller shard would spend more on packing weights and adding gradients than on its examples.
const LEAST_SHARD: usize = 32;

/// What the optimisers remember.
pub(super) struct OptimizerState {
    pub layers: Vec<Soap>,
    pub embedding_sums: Vec<f32>,
    /// `[2, class rows]`: for the weights, then for the biases.
    pub class_sums: Vec<f32>,
}

impl OptimizerState {
    pub fn new(parameters: &Parameters) -> Self {
        let blocks = parameters.network.blocks(parameters.tree.root_edges());
        let soap = |blocks: &Blocks| Soap::new(&blocks.matrix_rows(), blocks.dims()[1]);
        Self {
            layers: blocks.iter().map(soap).collect(),
            embedding_sums: vec![0.0; parameters.words()],
            class_sums: vec![0.0; 2 * parameters.tree.class_rows()],
        }
    }
}

/// The optimisers' settings for one step.
pub(super) struct Rates {
    dense: SoapStep,
    embeddings: RowStep,
    classes: RowStep,
    dropout: Dropout,
    embedding_dropout: f32,
    normalizer_weight: f32,
}

impl Rates {
    /// `factor` is the schedule's.
    pub fn new(recipe: &Recipe, factor: f32, step: u64) -> Self {
        let rate = recipe.learning_rate * factor;
        let shrink = rate * recipe.weight_decay;
        let seed = generator(recipe.seed, &[Purpose::Dropout as u64, step]).next_u32();
        let adam = AdamStep { rate, weight_decay: recipe.weight_decay };
        // Embeddings that dropout thins out so much learn better with larger steps.
        let boost = 1.0 + 4.0 * recipe.embedding_dropout.unwrap_or(0.0);
        Self {
            dense: SoapStep { adam, number: step + 1, batch_size: recipe.batch_size },
            // RMSProp's sum is a hundred times the mean square, so this is 4 times Adam's step.
            embeddings: RowStep { rate: 40.0 * boost * rate, memory: 0.99, damping: 1e-3, shrink },
            // AdaGrad. Strong damping keeps the many rows that were merely not the target still.
            classes: RowStep { rate: 30.0 * rate, memory: 1.0, damping: 30.0, shrink },
            dropout: Dropout { rate: recipe.dropout, seed },
            embedding_dropout: recipe.embedding_dropout.unwrap_or(recipe.dropout),
            normalizer_weight: recipe.normalizer_weight,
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

impl Worker {
    /// Through the network and the first softmax, which leaves a gradient at the states.
    fn forward(&mut self, pass: &Pass<Vec<f32>>, parameters: &Parameters, rates: &Rates) {
        let states = pass.forward(&self.examples.contexts, &mut self.activations);

        let Self { examples, softmax, gradients, root_gradient, loss, .. } = self;
        let (root, seen) = ((&parameters.tree, parameters.root()), (states, &examples.targets[..]));
        softmax.normalizer_weight = rates.normalizer_weight;
        *loss = softmax.root_backward(pass.cpu, root, seen, root_gradient, &mut gradients.flowing);
    }
}

/// One thread's buffers for the softmaxes below the root.
#[derive(Default)]
struct ClassWorker {
    /// The worker that has each of its examples, and the example's place there.
    owners: Vec<(usize, usize)>,
    states: Vec<f32>,
    state_gradients: Vec<f32>,
    softmax: TreeSoftmax,
    loss: f64,
}

pub(super) struct Stepper {
    cpu: Cpu,
    workers: Vec<Worker>,
    class_workers: Vec<ClassWorker>,
    /// Each word's top class, or 0. All are 0 in pre-training, which trains the root alone.
    top_classes: Vec<u32>,
}

impl Stepper {
    /// Uses the threads of the current pool. A new tree needs a new stepper.
    pub fn new(cpu: Cpu, parameters: &Parameters, trains_classes: bool) -> Self {
        let tree = &parameters.tree;
        let class = |word| tree.top_class(word).filter(|_| trains_classes).unwrap_or(0) as u32;
        let top_classes = (0..tree.words() as u32).map(class).collect();
        Self { cpu, workers: Vec::new(), class_workers: Vec::new(), top_classes }
    }

    /// Returns the summed loss. Gradients are sums over the batch too, not means.
    pub fn step(
        &mut self,
        parameters: &mut Parameters,
        optimizer: &mut OptimizerState,
        batch: &Examples,
        rates: &Rates,
    ) -> f64 {
        self.cut_into_shards(batch);
        self.on_each_shard(parameters, rates, |pass, _, worker| {
            worker.forward(pass, parameters, rates)
        });
        let class_workers = self.step_classes(parameters, optimizer, rates);
        let width = parameters.network.output_dim();
        self.on_each_shard(parameters, rates, |pass, index, worker| {
            for ClassWorker { owners, state_gradients, .. } in &class_workers {
                let found = owners.iter().zip(state_gradients.chunks(width));
                for ((_, place), gradient) in found.filter(|(owner, _)| owner.0 == index) {
                    pass.cpu.add(&mut worker.gradients.flowing[place * width..][..width], gradient);
                }
            }
            pass.backward(&worker.examples.contexts, &mut worker.activations, &mut worker.gradients)
        });
        self.class_workers = class_workers;
        self.update(parameters, optimizer, rates);
        if parameters.network.ties_embeddings {
            parameters.rejoin_spaces(batch);
        }
        let below_root = self.class_workers.iter().map(|worker| worker.loss);
        self.workers.iter().map(|worker| worker.loss).chain(below_root).sum()
    }

    /// Gives the workers whole sequences, with about as many words each. None is left idle.
    fn cut_into_shards(&mut self, batch: &Examples) {
        let count = (batch.targets.len() / LEAST_SHARD).clamp(1, rayon::current_num_threads());
        let (ends, words) = (&batch.contexts.ends, batch.contexts.words.len());
        let cut = |shard: usize| ends.partition_point(|&end| end * count <= words * shard);
        self.workers.resize_with(count, Worker::default);
        for (shard, Worker { examples, .. }) in self.workers.iter_mut().enumerate() {
            examples.contexts.clear();
            examples.targets.clear();
            examples.append(batch, cut(shard)..cut(shard + 1));
        }
        self.workers.retain(|worker| !worker.examples.targets.is_empty());
    }

    fn on_each_shard(
        &mut self,
        parameters: &Parameters,
        rates: &Rates,
        job: impl Fn(&Pass<Vec<f32>>, usize, &mut Worker) + Sync,
    ) {
        let cpu = self.cpu;
        self.workers.par_iter_mut().enumerate().with_max_len(1).for_each(|(index, worker)| {
            let seed = generator(rates.dropout.seed.into(), &[index as u64]).next_u32();
            let dropout = Dropout { seed, ..rates.dropout };
            let mode = Mode::Training { dropout, first_rate: rates.embedding_dropout };
            job(&parameters.pass(cpu, mode), index, worker);
        })
    }

    /// No two threads have targets in one top class, so each steps its rows at once, without locks.
    fn step_classes(
        &mut self,
        parameters: &mut Parameters,
        optimizer: &mut OptimizerState,
        rates: &Rates,
    ) -> Vec<ClassWorker> {
        let Parameters { network, tree, class_weights, class_biases, .. } = parameters;
        let (cpu, width, workers) = (self.cpu, network.output_dim(), &self.workers);
        let mut classed = Vec::new();
        for (owner, worker) in workers.iter().enumerate() {
            let classes = worker.examples.targets.iter().map(|&own| self.top_classes[own as usize]);
            let found = classes.enumerate().filter(|&(_, class)| class > 0);
            classed.extend(found.map(|(place, class)| (class, (owner, place))));
        }
        classed.sort_unstable();
        let mut all_rows = ClassRows {
            cpu,
            step: rates.classes,
            first_row: 0,
            width,
            weights: class_weights,
            biases: class_biases,
            sums: optimizer.class_sums.split_at_mut(tree.class_rows()).into(),
        };
        let (mut rest, mut shards) = (&classed[..], Vec::new());
        while !rest.is_empty() {
            let last_class = rest[rest.len().div_ceil(workers.len() - shards.len()) - 1].0;
            let own;
            (own, rest) = rest.split_at(rest.partition_point(|own| own.0 <= last_class));
            let end =
                rest.first().map_or(tree.class_rows(), |next| tree.rows(next.0 as usize).start);
            shards.push((all_rows.split_off_before(end), own));
        }
        let mut class_workers = std::mem::take(&mut self.class_workers);
        class_workers.resize_with(shards.len(), ClassWorker::default);
        let jobs = class_workers.par_iter_mut().zip(shards).with_max_len(1);
        jobs.for_each(|(worker, (mut rows, own))| {
            let ClassWorker { owners, states, state_gradients, softmax, loss } = worker;
            *owners = own.iter().map(|own| own.1).collect();
            let mut targets = Vec::new();
            states.clear();
            for &(owner, place) in &*owners {
                states.extend(&workers[owner].activations.outputs()[place * width..][..width]);
                targets.push(workers[owner].examples.targets[place]);
            }
            state_gradients.clear();
            state_gradients.resize(states.len(), 0.0);
            softmax.normalizer_weight = rates.normalizer_weight;
            let examples = (&states[..], &targets[..]);
            *loss = softmax.classes_backward(cpu, (tree, &mut rows), examples, state_gradients);
        });
        class_workers
    }

    fn update(&self, parameters: &mut Parameters, optimizer: &mut OptimizerState, rates: &Rates) {
        let Self { cpu, workers, .. } = self;
        let update_layer = |(index, (weights, soap)): (usize, (&mut Vec<_>, &mut Soap))| {
            let parts = workers
                .iter()
                .map(|own| own.gradients.tensors.get(index).unwrap_or(&own.root_gradient));
            let parts: Vec<_> = parts.map(Vec::as_slice).collect();
            soap.update(*cpu, rates.dense, weights, &parts);
        };
        let layers = parameters.layers.par_iter_mut().zip(&mut optimizer.layers).enumerate();
        let table = (&mut parameters.embeddings[..], &mut optimizer.embedding_sums[..]);
        let rows: Vec<_> = workers.iter().map(|worker| &worker.gradients.embeddings).collect();
        rayon::join(
            || update_sparse_rows(*cpu, rates.embeddings, table, &rows),
            || layers.for_each(update_layer),
        );
    }
}
