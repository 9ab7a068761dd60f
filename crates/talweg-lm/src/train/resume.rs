//! Going on from a checkpoint, or from a finished model.

use std::path::PathBuf;

use talweg_nn::file::ModelFile;
use talweg_session::BadOption;

use talweg_train::{Ending, Run, RunState};

use super::TrainOptions;
use super::options::{MOST_BATCH, MOST_TREE_DEPTH};
use super::plan::{asked_steps, continuation};
use super::run::NetworkRun;
use super::snapshot::Snapshot;
use super::unknown::UnknownWords;
use crate::lexicon::Cutter;
use crate::scorer::Scorer;
use crate::settings::Settings;
use crate::{Container, LanguageModel, LmError, OutputLayer, Result};

pub(super) struct EarlierRun {
    path: PathBuf,
    file: ModelFile,
    pub settings: Settings,
    pub cutter: Cutter,
}

impl EarlierRun {
    /// Opens it, if there is one to resume, and checks that the options do not contradict it.
    pub fn find(
        container: &dyn Container,
        run: &Run,
        options: &TrainOptions,
    ) -> Result<Option<Self>> {
        let Some(path) = run.checkpoint_or_model() else { return Ok(None) };
        let model = container.open(&path)?;
        let LanguageModel { lexicon, scorer: Scorer::Neural(network), file: Some(file), .. } =
            model
        else {
            let advice =
                format!("{} is not a network, so --resume cannot go on with it", path.display());
            return Err(BadOption(advice).into());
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
            let advice = format!(
                "{flag} cannot change on --resume, and {} was trained with another value. Leave \
                 one of the two out",
                path.display()
            );
            return Err(BadOption(advice).into());
        }
        Ok(Some(Self { path, file, settings, cutter }))
    }

    /// The run as it stood, under the limits and rates of the new `run`.
    pub fn restore(self, run: &NetworkRun) -> Result<(Settings, Snapshot, RunState)> {
        let NetworkRun { options, corpus, .. } = *run;
        let Self { path, file, mut settings, cutter } = self;
        let summary = settings.training.clone();
        if summary.corpus_checksum != corpus.checksum || cutter != corpus.lexicon.cutter {
            return Err(LmError::OtherCorpus(path));
        }
        let mut snapshot = Snapshot::read(&file, &settings, corpus.lexicon.vocabulary.size())?;

        let recipe = &mut settings.recipe;
        recipe.learning_rate = options.network.learning_rate.unwrap_or(recipe.learning_rate);
        recipe.dropout = options.network.dropout.unwrap_or(recipe.dropout);
        recipe.embedding_dropout.take_if(|_| options.network.dropout.is_some());
        recipe.weight_decay = options.network.weight_decay.unwrap_or(recipe.weight_decay);
        recipe.normalizer_weight =
            options.model.normalizer_weight.unwrap_or(recipe.normalizer_weight);
        let has_ended = matches!(summary.ending, Some(Ending::Finished | Ending::EarlyStop));
        let checkpoint = settings.checkpoint.take();
        let unasked_steps = match (&checkpoint, options.run.time_limit) {
            (Some(checkpoint), None) if checkpoint.learner.had_time_limit => {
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
        let finished = || RunState::after(summary.steps, summary.words_seen);
        let state = checkpoint.map_or_else(finished, |checkpoint| checkpoint.state);
        Ok((settings, snapshot, state))
    }
}

fn differs<T: PartialEq>(asked: Option<T>, stored: T) -> bool {
    asked.is_some_and(|asked| asked != stored)
}

fn contradicted_flag(options: &TrainOptions, settings: &Settings) -> Option<&'static str> {
    let (TrainOptions { run, model, network, .. }, recipe) = (options, &settings.recipe);
    contradicted_network_flag(options, settings)
        .or(differs(network.batch_size, recipe.batch_size).then_some("--batch-size"))
        .or(differs(run.seed, recipe.seed).then_some("--seed"))
        .or(differs(model.initialization, recipe.initialization).then_some("--initialization"))
}

pub(super) fn contradicted_network_flag(
    options: &TrainOptions,
    settings: &Settings,
) -> Option<&'static str> {
    let Settings { shape, recipe, .. } = settings;
    let is_tapered = shape.context_dims.iter().any(|&dim| dim < shape.embedding_dim());
    let flags = [
        ("--arch", differs(options.model.architecture(), shape.arch)),
        ("--output-layer", differs(options.model.output_layer, settings.output_layer)),
        ("--cell", differs(options.model.cell.map(Some), shape.cell)),
        ("--across-lines", options.model.across_lines && !shape.across_lines),
        ("--self-normalize", options.model.self_normalize && !shape.self_normalized),
        ("--pooling", differs(options.model.max_pooling(), shape.max_pooling)),
        ("--spaces", differs(options.model.shared_space(), shape.shared_space)),
        ("--tree", differs(options.network.tree, recipe.tree)),
        ("--order", differs(options.model.order.map(Some), shape.order().or(shape.ngram_order))),
        ("--embedding-dim", differs(options.network.embedding_dim, shape.embedding_dim())),
        ("--no-taper", options.network.no_taper && is_tapered),
        ("--hidden", differs(options.network.hidden.as_ref(), &shape.hidden)),
        ("--activation", differs(options.network.activation, shape.activation)),
        ("--output-dim", differs(options.network.output_dim, shape.output_dim.unwrap_or(0))),
        ("--shortlist", differs(options.network.shortlist, recipe.shortlist)),
        ("--classes", differs(options.network.classes, recipe.classes)),
        ("--tree-depth", differs(options.network.tree_depth, recipe.tree_depth)),
    ];
    flags.into_iter().find(|flag| flag.1).map(|flag| flag.0)
}
