//! All the numbers that change in training, and their place in a checkpoint.
//!
//! A checkpoint is a model file of the best weights, with more tensors: the current weights under
//! `current.`, and the optimisers' state under `optimizer.`.

use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_train::Soap;

use super::step::OptimizerState;
use crate::parameters::Parameters;
use crate::settings::Settings;

pub(super) struct Snapshot {
    pub current: Parameters,
    pub optimizer: OptimizerState,
    pub tree_learnt: bool,
    /// How often it has been re-initialised.
    pub restarts: u64,
    best: Option<Parameters>,
    pub best_tree_learnt: bool,
}

impl Snapshot {
    pub fn new(current: Parameters, tree_learnt: bool) -> Self {
        let (optimizer, best_tree_learnt) = (OptimizerState::new(&current), tree_learnt);
        Self { current, optimizer, tree_learnt, restarts: 0, best: None, best_tree_learnt }
    }

    /// Training a finished model further must not start it again.
    pub fn of_finished(current: Parameters, tree_learnt: bool) -> Self {
        Self { restarts: u64::MAX, ..Self::new(current, tree_learnt) }
    }

    pub fn best(&self) -> &Parameters {
        self.best.as_ref().unwrap_or(&self.current)
    }

    pub fn keep_as_best(&mut self) {
        // Dropping the old copy first keeps the peak at two.
        self.best = None;
        self.best = Some(self.current.clone());
        self.best_tree_learnt = self.tree_learnt;
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        self.best().write("", writer);
        self.current.write("current.", writer);
        let OptimizerState { layers, embedding_sums, class_sums } = &self.optimizer;
        writer.floats("optimizer.embeddings", &[embedding_sums.len()], embedding_sums);
        writer.floats("optimizer.classes", &[class_sums.len()], class_sums);
        Soap::write_all(layers, "optimizer.", writer);
    }

    /// From a checkpoint, or from a model, whose optimisers then start afresh.
    pub fn read(file: &ModelFile, settings: &Settings, words: usize) -> Result<Self, FileError> {
        let read = |prefix| Parameters::read(file, prefix, (settings, words), |map| map.to_vec());
        let best_tree_learnt = settings.training.tree_learnt;
        let Some(checkpoint) = &settings.checkpoint else {
            return Ok(Self::of_finished(read("")?, best_tree_learnt));
        };
        let mut snapshot = Self::new(read("current.")?, checkpoint.learner.tree_learnt);
        snapshot.restarts = checkpoint.learner.restarts;
        (snapshot.best, snapshot.best_tree_learnt) = (Some(read("")?), best_tree_learnt);
        let fill = |name: &str, values: &mut [f32]| {
            let stored = file.floats(&format!("optimizer.{name}"), &[values.len()]);
            stored.map(|stored| values.copy_from_slice(&stored))
        };
        fill("embeddings", &mut snapshot.optimizer.embedding_sums)?;
        fill("classes", &mut snapshot.optimizer.class_sums)?;
        Soap::read_all(&mut snapshot.optimizer.layers, "optimizer.", file)?;
        Ok(snapshot)
    }
}
