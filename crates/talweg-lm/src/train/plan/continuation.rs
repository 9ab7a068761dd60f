//! The plan for training a finished network further.

use std::time::Duration;

use super::{
    Budget, Corpus, SIZES, TrainOptions, batch_size, cost, plan, recipe, regularization, shape,
};
use crate::settings::Settings;
use crate::{Recipe, Shape, TreeKind};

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
    let has_fitted_batch = options.steps.is_none()
        && options.batch_size.is_none()
        && old.batch_size == batch_size(old.planned_words as f64, tokens, budget.threads);
    let options = &TrainOptions {
        arch: Some(old_shape.arch),
        cell: old_shape.cell,
        order: old_shape.order(),
        across_lines: old_shape.across_lines,
        self_normalize: old_shape.self_normalized,
        output_layer: Some(*output_layer),
        batch_size: (!has_fitted_batch).then_some(old.batch_size),
        dropout: options.dropout.or(chosen(old.dropout, dropout)),
        weight_decay: options.weight_decay.or(chosen(old.weight_decay, weight_decay)),
        steps: None,
        epochs: Some((training.words_seen as f64 + words_to_come) / tokens),
        ..options.clone()
    };
    let fitted_size = SIZES.iter().find(|size| shape(options, size) == *old_shape);
    let fitted_size = fitted_size.filter(|_| options.init.is_none() && !old_shape.shared_space);
    let is_wider = |(shape, _): &(Shape, _)| {
        fitted_size.is_some() && shape.network().weights(0) > old_shape.network().weights(0)
    };
    let old_tree = (old.shortlist, old.classes);
    let (shape, fresh) =
        Some(plan(options, corpus, budget)).filter(is_wider).unwrap_or_else(|| {
            (
                old_shape.clone(),
                recipe(options, corpus, budget, (old_shape, old_tree.0, old_tree.1)),
            )
        });
    let has_fitted_tree = old.tree == TreeKind::Learnt
        && fitted_size.is_some_and(|size| (size.shortlist, size.classes) == old_tree);
    let (shortlist, classes) =
        if has_fitted_tree { (fresh.shortlist, fresh.classes) } else { old_tree };
    let Recipe { batch_size, planned_words, dropout, weight_decay, .. } = fresh;
    let steps = training.steps.saturating_add((words_to_come / batch_size as f64).ceil() as u64);
    (
        shape,
        Recipe {
            shortlist,
            classes,
            batch_size,
            steps,
            planned_words,
            dropout,
            weight_decay,
            ..old.clone()
        },
    )
}
