//! What each part of a model learns from, and for how long.

use talweg_kernels::Cpu;
use talweg_nn::graph::{Course, CourseEvent, Lesson, Optimizer, Result, Schedule, Task, Weights};
use talweg_nn::train::{Clock, Ending};

use super::data::Data;
use super::tasks::{Cutting, Examples, Marked, Pupil, accuracy, boundary_f1};
use super::{Event, TrainOptions};
use crate::labelling::Jury;
use crate::network::{Batch, Encoded};
use crate::settings::{Family, Training};
use crate::windows::Run;
use crate::{Corpus, Recipe, Tagger};
use talweg_text::words::{Token, tokens};

/// A small data set gets more epochs, so that a network takes this many steps.
const LEAST_STEPS: f64 = 300.0;
/// A large one gets fewer, but at least 2, so that a network sees at most this many clauses.
const MOST_CLAUSES: f64 = 1e6;
/// Training windows are shorter than those of tagging, so that a batch mixes more documents.
const LONGEST_PASSAGE: usize = 32;
/// An encoder learns better from a batch of more documents still.
const LONGEST_TUNING_PASSAGE: usize = 16;
const TUNING_EPOCHS: f64 = 4.0;
/// In tokens.
const SEGMENTER_WINDOW: usize = 64;
const SEGMENTER_BATCH: usize = 1536;
const SEGMENTER_EPOCHS: f64 = 8.0;

/// What a lesson trains.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Network(usize),
    Chain,
    Segmenter,
}

/// The training data and then the dev data, as the networks read them.
pub(super) struct Material<'a> {
    pub options: &'a TrainOptions,
    clauses: [Marked<Encoded>; 2],
    /// A word's class is whether a clause starts at it.
    words: [Marked<Token>; 2],
    /// As much of the dev data as a time limit leaves room to check.
    dev_clauses: Marked<Encoded>,
    dev_words: Marked<Token>,
}

impl<'a> Material<'a> {
    pub fn new(
        (cpu, clock): (Cpu, Clock),
        model: &Tagger,
        data: &Data,
        options: &'a TrainOptions,
    ) -> Result<Self> {
        let corpora = [&data.train, &data.dev];
        let clauses = [0, 1].map(|part| Marked {
            run: model.run_of(corpora[part]),
            classes: data.classes[part].clone(),
        });
        let words = corpora.map(|corpus| marked_words(model, corpus));
        let first = Jury { networks: &model.networks[..1], chain: None };
        let check =
            |stride| accuracy(cpu, first, &clauses[1].sample(LONGEST_PASSAGE, stride)).map(drop);
        let stride = clock.dev_stride(clauses[1].classes.len() / LONGEST_PASSAGE, check)?;
        let dev_clauses = clauses[1].sample(LONGEST_PASSAGE, stride);
        let dev_words = words[1].sample(4 * SEGMENTER_WINDOW, stride);
        Ok(Self { options, clauses, words, dev_clauses, dev_words })
    }

    /// Returns the parts that had their turn, the first network's epochs, and why the last part ended.
    /// Runs on the current pool.
    pub fn teach(
        &self,
        (cpu, clock): (Cpu, Clock),
        model: &Tagger,
        observe: &mut dyn FnMut(Event),
    ) -> Result<(Vec<Part>, f64, Ending)> {
        let (settings, labels) = (&model.settings, model.settings.labels.len());
        let is_tuned = settings.encoder.as_ref().is_some_and(|own| own.is_tuned());
        let longest = if is_tuned { LONGEST_TUNING_PASSAGE } else { LONGEST_PASSAGE };
        let usual_epochs = match settings.arch.family {
            _ if is_tuned => TUNING_EPOCHS,
            Family::Bigru => 12.0,
            Family::Bow => 6.0,
            _ => 5.0,
        };
        let pupil = |jury| Pupil {
            jury,
            data: [&self.clauses[0], &self.dev_clauses],
            labels,
            examples: Examples {
                // Frozen layers run once on each window.
                is_fixed: settings.encoder.as_ref().is_some_and(|own| own.frozen_layers > 0),
                ..Examples::new(&self.clauses[0], Jury::reach(&jury).size.min(longest))
            },
        };
        let alone = model.networks.chunks(1).map(|networks| pupil(Jury { networks, chain: None }));
        let (alone, chained): (Vec<_>, _) =
            (alone.collect(), model.chain.as_ref().map(|_| pupil(model.jury())));
        if let Some(encoder) = &model.encoder {
            let ([train, dev], network) =
                ([&self.clauses[0], &self.dev_clauses], &model.networks[0]);
            let checked = dev.run.windows(network.reach()).into_iter().map(|window| window.read);
            let batches = [
                Batch { run: &dev.run, passages: checked.collect() },
                Batch { run: &train.run, passages: alone[0].examples.ranges.clone() },
            ];
            let stretches = batches.iter().flat_map(|batch| network.stretches(batch));
            let texts = stretches.map(|own| own.iter().map(|clause| &clause.pieces));
            let progress = |share| observe(Event::Course(CourseEvent::Encoding(share), &[]));
            encoder.remember((cpu, &clock), texts, progress)?;
        }
        let examples = Examples::new(&self.words[0], SEGMENTER_WINDOW);
        let cutting = model.segmenter.as_ref().filter(|_| !examples.ranges.is_empty());
        let cutting = cutting.map(|segmenter| Cutting {
            segmenter,
            data: [&self.words[0], &self.dev_words],
            examples,
        });

        let mut lessons = Vec::new();
        for (index, (pupil, network)) in alone.iter().zip(&model.networks).enumerate() {
            let lesson = self.lesson(
                (pupil, &pupil.examples, &network.weights),
                settings.recipe,
                usual_epochs,
                index,
            );
            lessons.push((Part::Network(index), lesson));
        }
        let plain =
            Recipe { optimizer: Optimizer::Adam, learning_rate: 4e-3, l2: 0.0, ..settings.recipe };
        if let Some(task) = &cutting {
            let recipe = Recipe {
                batch_size: SEGMENTER_BATCH.min(task.examples.items.div_ceil(16)),
                ..plain
            };
            let lesson = self.lesson(
                (task, &task.examples, &task.segmenter.weights),
                recipe,
                SEGMENTER_EPOCHS,
                0,
            );
            lessons.insert(1, (Part::Segmenter, lesson));
        }
        if let Some((task, chain)) = chained.as_ref().zip(model.chain.as_ref()) {
            let lesson = self.lesson(
                (task, &task.examples, &chain.weights),
                Recipe { learning_rate: 0.02, ..plain },
                3.0,
                0,
            );
            lessons.insert(1, (Part::Chain, lesson));
        }
        let (mut parts, lessons): (Vec<_>, _) = lessons.into_iter().unzip();
        let (fingerprint, fixed) =
            (self.fingerprint(model), model.encoder.as_ref().map(|own| &own.weights));
        let course = Course {
            cpu,
            lessons,
            clock,
            run: &self.options.run,
            fixed,
            fingerprint,
            records_used: &[],
        };
        let (epochs, ending) = course.run(&mut |event| observe(Event::Course(event, &parts)))?;
        parts.truncate(epochs.len());
        Ok((parts, epochs[0], ending))
    }

    /// `index` is above 0 for the further networks of an ensemble.
    fn lesson<'b>(
        &self,
        (task, examples, weights): (&'b dyn Task, &Examples, &'b Weights),
        recipe: Recipe,
        usual_epochs: f64,
        index: usize,
    ) -> Lesson<'b> {
        let (count, [clauses, dev_clauses]) = (
            examples.ranges.len(),
            [&self.clauses[0], &self.dev_clauses].map(|own| own.classes.len()),
        );
        let batch_size =
            ((recipe.batch_size as f64 / examples.mean_size()).round() as usize).max(1);
        let epochs = usual_epochs
            .min((MOST_CLAUSES / clauses as f64).max(2.0))
            .max(LEAST_STEPS * batch_size as f64 / count as f64);
        Lesson {
            task,
            weights,
            schedule: Schedule {
                optimizer: recipe.optimizer,
                learning_rate: recipe.learning_rate,
                weight_decay: 0.05,
                l2: recipe.l2,
                batch_size,
                seed: self.options.run.seed.wrapping_add(index as u64),
            },
            steps: self.options.run.budget.steps_for(count, batch_size, epochs),
            dev_examples: count * dev_clauses / clauses,
            is_optional: index > 0,
        }
    }

    fn fingerprint(&self, model: &Tagger) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(
            &serde_json::to_vec(&(&model.settings, self.options.run.seed)).unwrap_or_default(),
        );
        for Marked { run, classes } in &self.clauses {
            hasher.update(&serde_json::to_vec(&(classes, &run.places)).unwrap_or_default());
            run.items
                .iter()
                .flat_map(|clause| &clause.tokens)
                .for_each(|token| hasher.update(&token.hash.to_le_bytes()));
        }
        hasher.finalize()
    }

    /// All but the epochs and the ending. Runs on the current pool.
    pub fn measure(&self, cpu: Cpu, model: &Tagger) -> Result<Training> {
        let [clauses, dev_clauses] =
            [&self.clauses[0], &self.dev_clauses].map(|own| own.classes.iter().flatten().count());
        let boundaries =
            model.segmenter.as_ref().map(|segmenter| boundary_f1(cpu, segmenter, &self.dev_words));
        Ok(Training {
            clauses,
            dev_clauses,
            dev_accuracy: accuracy(cpu, model.jury(), &self.dev_clauses)?.0,
            dev_boundary_f1: boundaries.transpose()?.map(|found| found.0),
            seed: self.options.run.seed,
            ..Training::default()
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
                marked.classes.push(
                    (token.is_word() && has_word).then_some(usize::from(Some(index) == first_word)),
                );
                has_word |= token.is_word();
            }
        }
    }
    marked
}
