//! Going on from a checkpoint, or from a finished model.

use std::path::PathBuf;

use talweg_nn::file::ModelFile;
use talweg_nn::train::{Cuts, Ending, RunState};
use talweg_text::Tokenizer;

use super::TrainOptions;
use super::options::{MOST_BATCH, MOST_TREE_DEPTH};
use super::plan::{asked_steps, continuation};
use super::run::Run;
use super::snapshot::Snapshot;
use super::unknown::UnknownWords;
use crate::lexicon::Cutter;
use crate::scorer::Scorer;
use crate::settings::Settings;
use crate::{Host, LanguageModel, LmError, OutputLayer, Shape};

pub(super) struct EarlierRun {
    path: PathBuf,
    file: ModelFile,
    settings: Settings,
    cutter: Cutter,
}

impl EarlierRun {
    /// Opens it, if there is one to resume, and checks that the options do not contradict it.
    pub fn find(host: &dyn Host, options: &TrainOptions) -> Result<Option<Self>, LmError> {
        let Some(path) = options.to_resume() else {
            return Ok(None);
        };
        let model = host.open(&path)?;
        let LanguageModel { lexicon, scorer: Scorer::Neural(network), file: Some(file), .. } =
            model
        else {
            return Err(LmError::BadOption(format!(
                "{} is not a network, so --resume cannot go on with it",
                path.display()
            )));
        };
        let (settings, cutter) = (network.settings, lexicon.cutter);
        let recipe = &settings.recipe;
        let is_usable = (1..=MOST_BATCH).contains(&recipe.batch_size)
            && (2..=MOST_TREE_DEPTH).contains(&recipe.tree_depth)
            && (recipe.classes > 0 || settings.output_layer != OutputLayer::Soul);
        if !is_usable {
            return Err(file.damaged("its training settings are out of range").into());
        }
        if let Some(flag) = contradicted_flag(options, &settings) {
            return Err(LmError::BadOption(format!(
                "{flag} cannot change on --resume, and {} was trained with another value. Leave \
                 one of the two out",
                path.display()
            )));
        }
        Ok(Some(Self { path, file, settings, cutter }))
    }

    pub fn cuts(&self) -> Cuts {
        self.settings.cuts.to_repeat()
    }

    pub fn tokenizer(&self) -> Tokenizer {
        self.cutter.tokenizer
    }

    pub fn shape(&self) -> &Shape {
        &self.settings.shape
    }

    /// The run as it stood, under the limits and rates of the new `run`.
    pub fn restore(self, run: &Run) -> Result<(Settings, Snapshot, RunState), LmError> {
        let Run { options, corpus, .. } = *run;
        let Self { path, file, mut settings, cutter } = self;
        let summary = settings.training.clone();
        if summary.corpus_checksum != corpus.checksum || cutter != corpus.lexicon.cutter {
            return Err(LmError::OtherCorpus(path));
        }
        let mut snapshot = Snapshot::read(&file, &settings, corpus.lexicon.vocabulary.size())?;

        let recipe = &mut settings.recipe;
        recipe.learning_rate = options.learning_rate.unwrap_or(recipe.learning_rate);
        recipe.dropout = options.dropout.unwrap_or(recipe.dropout);
        recipe.weight_decay = options.weight_decay.unwrap_or(recipe.weight_decay);
        recipe.normalizer_weight = options.normalizer_weight.unwrap_or(recipe.normalizer_weight);
        let has_ended = matches!(summary.ending, Some(Ending::Finished | Ending::EarlyStop));
        let checkpoint = settings.checkpoint.take();
        let unasked_steps = match (&checkpoint, options.time_limit) {
            (Some(checkpoint), None) if checkpoint.had_time_limit => {
                let at_the_same_pace = summary.steps as f64 / checkpoint.state.fraction;
                let planned = recipe.planned_words as f64 / recipe.batch_size as f64;
                recipe.steps.min(if summary.steps > 0 { at_the_same_pace } else { planned } as u64)
            }
            (None, Some(_)) => summary.steps.saturating_add(recipe.steps),
            (None, None) if has_ended => summary.steps,
            _ => recipe.steps,
        };
        recipe.steps =
            asked_steps(options, corpus.train_tokens as f64, recipe.batch_size, &summary)
                .unwrap_or(unasked_steps);
        if checkpoint.is_none() && recipe.steps > summary.steps {
            let (shape, recipe) = continuation(options, corpus, &run.budget(), &settings);
            if shape != settings.shape {
                let masses = UnknownWords::new(corpus).expected_counts(corpus);
                let wider = snapshot.current.widened(shape.clone(), &masses, &recipe)?;
                snapshot = Snapshot::of_finished(wider, snapshot.tree_learnt);
                settings.shape = shape;
            }
            settings.recipe = recipe;
        }
        let state = checkpoint.map_or_else(
            || RunState::after(summary.steps, summary.words_seen),
            |checkpoint| checkpoint.state,
        );
        Ok((settings, snapshot, state))
    }
}

fn differs<T: PartialEq>(asked: Option<T>, stored: T) -> bool {
    asked.is_some_and(|asked| asked != stored)
}

fn contradicted_flag(options: &TrainOptions, settings: &Settings) -> Option<&'static str> {
    contradicted_network_flag(options, settings)
        .or(differs(options.batch_size, settings.recipe.batch_size).then_some("--batch-size"))
        .or(differs(options.seed, settings.recipe.seed).then_some("--seed"))
        .or(differs(options.initialization, settings.recipe.initialization)
            .then_some("--initialization"))
}

pub(super) fn contradicted_network_flag(
    options: &TrainOptions,
    settings: &Settings,
) -> Option<&'static str> {
    let Settings { shape, recipe, .. } = settings;
    let is_tapered = shape.context_dims.iter().any(|&dim| dim < shape.embedding_dim());
    let flags = [
        ("--arch", differs(options.arch, shape.arch)),
        ("--output-layer", differs(options.output_layer, settings.output_layer)),
        ("--cell", differs(options.cell.map(Some), shape.cell)),
        ("--across-lines", options.across_lines && !shape.across_lines),
        ("--self-normalize", options.self_normalize && !shape.self_normalized),
        ("--pooling", differs(options.max_pooling, shape.max_pooling)),
        ("--spaces", differs(options.shared_space, shape.shared_space)),
        ("--tree", differs(options.tree, recipe.tree)),
        ("--order", differs(options.order.map(Some), shape.order())),
        ("--embedding-dim", differs(options.embedding_dim, shape.embedding_dim())),
        ("--no-taper", options.no_taper && is_tapered),
        ("--hidden", differs(options.hidden.as_ref(), &shape.hidden)),
        ("--activation", differs(options.activation, shape.activation)),
        ("--output-dim", differs(options.output_dim, shape.output_dim.unwrap_or(0))),
        ("--shortlist", differs(options.shortlist, recipe.shortlist)),
        ("--classes", differs(options.classes, recipe.classes)),
        ("--tree-depth", differs(options.tree_depth, recipe.tree_depth)),
    ];
    flags.into_iter().find(|flag| flag.1).map(|flag| flag.0)
}
