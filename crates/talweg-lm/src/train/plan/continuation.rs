//! The plan for training a finished network further.

use std::time::Duration;

use super::{
    Budget, Corpus, SIZES, TrainOptions, batch_size, cost, plan, recipe, regularization, shape,
};
use crate::settings::Settings;
use crate::{ModelKind, Recipe, Shape, TreeKind};

/// For training a finished network up to its recipe's steps: what a fresh run of that length would
/// have, in all that was fitted to the shorter run. What the user chose stays.
pub(in crate::train) fn continuation(
    options: &TrainOptions,
    corpus: &Corpus,
    budget: &Budget,
    Settings { shape: old_shape, recipe: old, output_layer, training, .. }: &Settings,
) -> (Shape, Recipe) {
    let [dropout, weight_decay] = regularization(old_shape, old, corpus);
    let chosen = |stored: f32, fitted: f32| ((stored - fitted).abs() > 1e-4).then_some(stored);
    let tokens = corpus.train_tokens as f64;
    let speed = budget.speed.words_per_second(cost(old_shape, old, corpus));
    let spent = Duration::try_from_secs_f64(training.words_seen as f64 / speed).unwrap_or_default();
    let budget = &Budget { time: budget.time.map(|time| time.saturating_add(spent)), ..*budget };
    let words_to_come = (old.steps - training.steps) as f64 * old.batch_size as f64;
    // A number of steps is a length only with the batch that it had.
    let has_fitted_batch = options.run.steps.is_none()
        && options.network.batch_size.is_none()
        && old.batch_size == batch_size(old.planned_words as f64, tokens, budget.threads);

    let mut options = options.clone();
    let TrainOptions { run, model, network, .. } = &mut options;
    (model.arch, model.cell) = (ModelKind::of(old_shape.arch), old_shape.cell);
    (model.order, model.output_layer) =
        (old_shape.order().or(old_shape.ngram_order), Some(*output_layer));
    (model.across_lines, model.self_normalize) =
        (old_shape.across_lines, old_shape.self_normalized);
    network.batch_size = (!has_fitted_batch).then_some(old.batch_size);
    network.dropout = network.dropout.or(chosen(old.dropout, dropout));
    network.weight_decay = network.weight_decay.or(chosen(old.weight_decay, weight_decay));
    (run.steps, run.epochs) = (None, Some((training.words_seen as f64 + words_to_come) / tokens));
    let options = &options;

    let fitted_size = SIZES.iter().find(|size| shape(options, size) == *old_shape);
    let fitted_size = fitted_size.filter(|_| options.run.init.is_none() && !old_shape.shared_space);
    let is_wider = |(shape, _): &(Shape, _)| {
        fitted_size.is_some() && shape.network().weights(0) > old_shape.network().weights(0)
    };
    let old_tree = (old.shortlist, old.classes);
    let (shape, fresh) =
        Some(plan(options, corpus, budget)).filter(is_wider).unwrap_or_else(|| {
            let as_it_is = (old_shape, old.shortlist, old.classes);
            (old_shape.clone(), recipe(options, corpus, budget, as_it_is))
        });
    let has_fitted_tree = old.tree == TreeKind::Learnt
        && fitted_size.is_some_and(|size| size.tree(old_shape) == old_tree);
    let (shortlist, classes) =
        if has_fitted_tree { (fresh.shortlist, fresh.classes) } else { old_tree };
    let Recipe { batch_size, planned_words, dropout, embedding_dropout, weight_decay, .. } = fresh;
    let steps = training.steps.saturating_add((words_to_come / batch_size as f64).ceil() as u64);
    let refitted = Recipe {
        batch_size,
        planned_words,
        dropout,
        embedding_dropout,
        weight_decay,
        ..old.clone()
    };
    (shape, Recipe { shortlist, classes, steps, ..refitted })
}
