//! What each part of a model learns from, and for how long.

use talweg_kernels::Cpu;
use talweg_nn::graph::{self, Weights};
use talweg_session::Clock;
use talweg_text::words::{Token, tokens};
use talweg_train::{Ending, Optimizer, Schedule, Stage, Task, TrainError, TrainingPlan};

use super::data::Data;
use super::tasks::{Cutting, Examples, Labelling, Marked, accuracy, boundary_f1};
use crate::ensemble::Ensemble;
use crate::language::WordCounts;
use crate::network::{Batch, Encoded};
use crate::settings::{Family, Training};
use crate::windows::Run;
use crate::{Corpus, Recipe, Tagger};

/// A small data set gets more epochs, so that a network takes this many steps.
const LEAST_STEPS: f64 = 300.0;
/// A large one gets fewer, but at least 2, so that a network sees at most this many clauses.
const MOST_CLAUSES: f64 = 1e6;
/// Training windows are shorter than those of tagging, so that a batch mixes more documents.
const LONGEST_PASSAGE: usize = 32;
/// An encoder learns better from a batch of more documents still.
const LONGEST_FINE_TUNING_PASSAGE: usize = 16;
const FINE_TUNING_EPOCHS: f64 = 4.0;
const LONGEST_CORRECTED_PASSAGE: usize = 8;
const CORRECTION_EPOCHS: f64 = 6.0;
/// How firmly a blank row of a corrected table holds the model to its former answer.
const UNCHECKED_WEIGHT: f32 = 0.5;
/// In tokens.
const SEGMENTER_WINDOW: usize = 64;
const SEGMENTER_BATCH: usize = 1536;
const SEGMENTER_EPOCHS: f64 = 8.0;
const SEGMENTER: &str = "segmenter";

/// How far a model's training came. A time limit may leave some of its parts no turn.
pub(super) struct Reached {
    pub networks: usize,
    pub has_segmenter: bool,
    /// Of the first network.
    pub epochs: f64,
    pub ending: Ending,
}

/// The training data and then the dev data, as the networks read them.
pub(super) struct Dataset<'a> {
    pub run: &'a talweg_train::Run<'a>,
    cpu: Cpu,
    clauses: [Marked<Encoded>; 2],
    soft_targets: &'a [Option<Vec<f32>>],
    pace: f32,
    /// A word's class is whether a clause starts at it.
    words: [Marked<Token>; 2],
    /// As much of the dev data as a time limit leaves room to check.
    dev_clauses: Marked<Encoded>,
    dev_words: Marked<Token>,
}

impl<'a> Dataset<'a> {
    pub fn new(
        run: &'a talweg_train::Run<'a>,
        model: &Tagger,
        data: &'a Data,
    ) -> graph::Result<Self> {
        let cpu = run.session.engine.cpu;
        let corpora = [&data.train, &data.dev];
        let [train, dev] = corpora.map(|corpus| model.run_of(corpus));
        let [of_train, of_dev] = data.classes.clone();
        let clauses =
            [Marked { run: train, classes: of_train }, Marked { run: dev, classes: of_dev }];
        let words = corpora.map(|corpus| marked_words(model, corpus));
        let first = Ensemble::alone(&model.networks[0]);
        let check =
            |stride| accuracy(cpu, first, &clauses[1].sample(LONGEST_PASSAGE, stride)).map(drop);
        let stride = match model.settings.training.is_corrected {
            true => 1,
            false => run.clock.dev_stride(clauses[1].classes.len() / LONGEST_PASSAGE, check)?,
        };
        let dev_clauses = clauses[1].sample(LONGEST_PASSAGE, stride);
        let dev_words = words[1].sample(4 * SEGMENTER_WINDOW, stride);
        Ok(Self {
            run,
            cpu,
            clauses,
            soft_targets: &data.soft_targets,
            pace: data.pace,
            words,
            dev_clauses,
            dev_words,
        })
    }

    /// A `trial` of a search has a clock of its own. Runs on the current pool.
    pub fn train(&self, model: &Tagger, trial: Option<Clock>) -> Result<Reached, TrainError> {
        let alone = |network| self.labelling(model, Ensemble::alone(network));
        let networks: Vec<_> = model.networks.iter().map(alone).collect();
        let chained = model.chain.as_ref().map(|_| self.labelling(model, model.ensemble()));
        let Marked { run, classes } = &self.words[0];
        let examples = Examples::new(run, SEGMENTER_WINDOW, |at| classes[at].is_some());
        // A corrected table was cut by the segmenter itself.
        let is_corrected = model.settings.training.is_corrected;
        let segmenter =
            model.segmenter.as_ref().filter(|_| !examples.ranges.is_empty() && !is_corrected);
        let data = [&self.words[0], &self.dev_words];
        let cutting = segmenter.map(|segmenter| Cutting { segmenter, data, examples });
        self.run_frozen(model, &networks[0].examples, trial.unwrap_or(self.run.clock))?;

        let plan = TrainingPlan {
            run: self.run,
            stages: self.stages(model, &networks, chained.as_ref(), cutting.as_ref()),
            fixed: model.encoder.as_ref().map(|own| &own.weights),
            fingerprint: self.fingerprint(model),
            records_used: &[],
        };
        let (epochs, ending) = trial.map_or_else(|| plan.train(), |own| plan.train_trial(own))?;

        let done = &plan.stages[..epochs.len()];
        Ok(Reached {
            networks: 1 + done.iter().filter(|stage| stage.is_optional).count(),
            has_segmenter: is_corrected || done.iter().any(|stage| stage.name == SEGMENTER),
            epochs: epochs[0],
            ending,
        })
    }

    fn labelling<'b>(&'b self, model: &Tagger, ensemble: Ensemble<'b>) -> Labelling<'b> {
        let settings = &model.settings;
        let longest =
            if settings.is_fine_tuning() { LONGEST_FINE_TUNING_PASSAGE } else { LONGEST_PASSAGE };
        let (Marked { run, classes }, size) =
            (&self.clauses[0], ensemble.reach().size.min(longest));
        let (examples, weight) = match settings.training.is_corrected {
            true => (
                Examples::of_corrections(&self.clauses[0], size.min(LONGEST_CORRECTED_PASSAGE)),
                UNCHECKED_WEIGHT,
            ),
            false => (
                Examples::new(run, size, |at| {
                    classes[at].is_some() || self.soft_targets[at].is_some()
                }),
                1.0,
            ),
        };
        let examples = Examples {
            // Frozen layers run once on each window.
            is_fixed: settings.encoder.as_ref().is_some_and(|own| own.frozen_layers > 0),
            ..examples
        };
        let data = [&self.clauses[0], &self.dev_clauses];
        Labelling {
            ensemble,
            data,
            soft_targets: (self.soft_targets, weight),
            labels: settings.labels.len(),
            examples,
        }
    }

    /// Has an encoder keep its frozen layers' output for the dev data and the training `examples`.
    fn run_frozen(&self, model: &Tagger, examples: &Examples, clock: Clock) -> graph::Result<()> {
        let Some(encoder) = &model.encoder else { return Ok(()) };
        let (network, dev) = (&model.networks[0], &self.dev_clauses.run);
        let checked = dev.windows(network.reach()).into_iter().map(|window| window.read);
        let batches = [
            Batch { run: dev, passages: checked.collect() },
            Batch { run: &self.clauses[0].run, passages: examples.ranges.clone() },
        ];
        let stretches = batches.iter().flat_map(|batch| network.stretches(batch));
        let texts = stretches.map(|own| own.iter().map(|clause| &clause.pieces));
        encoder.remember((self.cpu, &clock), texts, |done| self.run.preparing("encoding", done))
    }

    /// The first network, the CRF, the segmenter, and then the further networks.
    fn stages<'b>(
        &self,
        model: &'b Tagger,
        networks: &'b [Labelling],
        chained: Option<&'b Labelling>,
        cutting: Option<&'b Cutting>,
    ) -> Vec<Stage<'b>> {
        let recipe = model.settings.recipe;
        let usual_epochs = match model.settings.arch.family {
            _ if model.settings.is_fine_tuning() => FINE_TUNING_EPOCHS,
            Family::Bigru => 12.0,
            Family::Bow => 6.0,
            _ => 5.0,
        };
        let mut stages = Vec::new();
        for (index, (task, network)) in networks.iter().zip(&model.networks).enumerate() {
            let name = format!("network {}", index + 1);
            let mut stage =
                self.stage(&name, (task, &task.examples, &network.weights), recipe, usual_epochs);
            if model.settings.training.is_corrected {
                stage.steps = self.run.options.steps_for(
                    task.examples(),
                    stage.schedule.batch_size,
                    CORRECTION_EPOCHS,
                );
            }
            stage.schedule.seed = stage.schedule.seed.wrapping_add(index as u64);
            stages.push(Stage { is_optional: index > 0, ..stage });
        }

        let plain = Recipe { optimizer: Optimizer::Adam, learning_rate: 4e-3, l2: 0.0, ..recipe };
        if let Some(task) = cutting {
            let batch_size = SEGMENTER_BATCH.min(task.examples.items.div_ceil(16));
            let (recipe, weights) = (Recipe { batch_size, ..plain }, &task.segmenter.weights);
            let stage =
                self.stage(SEGMENTER, (task, &task.examples, weights), recipe, SEGMENTER_EPOCHS);
            stages.insert(1, Stage { measure: "100 - dev F1", ..stage });
        }
        if let Some((task, chain)) = chained.zip(model.chain.as_ref()) {
            let recipe = Recipe { learning_rate: 0.02, ..plain };
            stages
                .insert(1, self.stage("CRF", (task, &task.examples, &chain.weights), recipe, 3.0));
        }
        stages
    }

    fn stage<'b>(
        &self,
        name: &str,
        (task, examples, weights): (&'b dyn Task, &Examples, &'b Weights),
        recipe: Recipe,
        usual_epochs: f64,
    ) -> Stage<'b> {
        let count = examples.ranges.len();
        let (clauses, dev_clauses) =
            (self.clauses[0].classes.len(), self.dev_clauses.classes.len());
        let batch_size =
            ((recipe.batch_size as f64 / examples.mean_size()).round() as usize).max(1);
        let epochs = usual_epochs
            .min((MOST_CLAUSES / clauses as f64).max(2.0))
            .max(LEAST_STEPS * batch_size as f64 / count as f64);
        let (Recipe { optimizer, learning_rate, l2, .. }, seed) = (recipe, self.run.options.seed());
        let weight_decay = 0.05;
        Stage {
            name: name.into(),
            measure: "dev error",
            task,
            weights,
            schedule: Schedule {
                optimizer,
                learning_rate,
                pace: self.pace,
                weight_decay,
                l2,
                batch_size,
                seed,
            },
            steps: self.run.options.steps_for(count, batch_size, epochs),
            dev_examples: count * dev_clauses / clauses,
            is_optional: false,
        }
    }

    fn fingerprint(&self, model: &Tagger) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        let settings = (&model.settings, self.run.options.seed());
        hasher.update(&serde_json::to_vec(&settings).unwrap_or_default());
        for Marked { run, classes } in &self.clauses {
            hasher.update(&serde_json::to_vec(&(classes, &run.places)).unwrap_or_default());
            let tokens = run.items.iter().flat_map(|clause| &clause.tokens);
            tokens.for_each(|token| hasher.update(&token.hash.to_le_bytes()));
        }
        hasher.finalize()
    }

    /// All but the epochs and the ending. Runs on the current pool.
    pub fn measure(&self, model: &Tagger) -> graph::Result<Training> {
        let [clauses, dev_clauses] =
            [&self.clauses[0], &self.dev_clauses].map(|own| own.classes.iter().flatten().count());
        let boundaries =
            model.segmenter.as_ref().map(|own| boundary_f1(self.cpu, own, &self.dev_words));
        let mut words = WordCounts::default();
        self.clauses[1].run.items.iter().for_each(|clause| words.add(&clause.tokens));
        let measured = Training {
            clauses,
            dev_clauses,
            dev_accuracy: accuracy(self.cpu, model.ensemble(), &self.dev_clauses)?.0,
            dev_boundary_f1: boundaries.transpose()?.map(|found| found.0),
            seed: self.run.options.seed(),
            unknown_share: model.encoder.is_none().then_some(words.unknown_share()),
            ..Training::default()
        };
        let Training { is_corrected, dev_boundary_f1, unknown_share, .. } = model.settings.training;
        let dev_boundary_f1 = dev_boundary_f1.filter(|_| model.segmenter.is_some());
        Ok(if is_corrected {
            Training { is_corrected, dev_boundary_f1, unknown_share, ..measured }
        } else {
            measured
        })
    }
}

fn marked_words(model: &Tagger, corpus: &Corpus) -> Marked<Token> {
    let mut marked = Marked { run: Run::default(), classes: Vec::new() };
    for entries in corpus.documents() {
        let (start, mut has_word) = (marked.classes.len(), false);
        for entry in entries {
            let own = tokens(&model.vocabulary, &entry.clause.text);
            let first_word = own.iter().position(Token::is_word);
            for (index, mut token) in own.into_iter().enumerate() {
                token.is_glued |= index == 0 && entry.is_glued;
                marked.run.push(token, marked.classes.len() == start);
                let class = usize::from(Some(index) == first_word);
                marked.classes.push((token.is_word() && has_word).then_some(class));
                has_word |= token.is_word();
            }
        }
    }
    marked
}
