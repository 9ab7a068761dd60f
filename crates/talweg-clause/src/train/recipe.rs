//! The settings of each kind of network: by default, as asked for, or drawn for a search.

use rand::RngExt;
use talweg_nn::random::generator;
use talweg_train::Optimizer;

use super::TrainOptions;
use crate::settings::Family;
use crate::{Recipe, Settings};

/// With fewer clauses, batches shrink so that an epoch keeps this many.
const LEAST_BATCHES: usize = 16;
const AMPLE_CORRECTIONS: f32 = 500.0;
const FULL_CORRECTION_PACE: f32 = 0.2;

fn learning_rate(family: Family, optimizer: Optimizer) -> f32 {
    match optimizer {
        Optimizer::Adam if family == Family::Bigru => 3e-3,
        Optimizer::Adam => 2e-3,
        Optimizer::Adagrad => 0.05,
        Optimizer::Adadelta => 1.0,
    }
}

/// `base` is a model to fine-tune.
pub(super) fn chosen(
    options: &TrainOptions,
    family: Family,
    base: Option<&Settings>,
    clauses: usize,
) -> Recipe {
    let optimizer = options.model.optimizer.unwrap_or(Optimizer::Adam);
    let has_encoder = options.encoder.is_given() || base.is_some_and(|base| base.encoder.is_some());
    let ([units, layers, batch_size], dropout) = match family {
        Family::Bigru if has_encoder => ([96, 1, 128], 0.15),
        Family::Bigru => ([96, 1, 256], 0.3),
        Family::Bow => ([96, 1, 100], 0.0),
        _ => ([350, 2, 100], 0.15),
    };
    let usual = Recipe {
        units: base.map_or(units, |base| base.recipe.units),
        layers: base.map_or(layers, |base| base.recipe.layers),
        optimizer,
        learning_rate: learning_rate(family, optimizer),
        l2: 0.0,
        dropout,
        batch_size: batch_size.min(clauses.div_ceil(LEAST_BATCHES)),
    };
    as_asked(options, usual)
}

pub(super) fn for_corrections(options: &TrainOptions, base: &Settings) -> Recipe {
    as_asked(options, Recipe { learning_rate: 3e-3, batch_size: 128, dropout: 0.2, ..base.recipe })
}

/// Small steps keep the model near what it was. They shrink where there are few `corrections`, and
/// where there is little `agreement` between the table and the model to hold it in place.
pub(super) fn pace_of_corrections(corrections: usize, agreement: f32) -> f32 {
    let evidence = (corrections as f32 / AMPLE_CORRECTIONS).min(1.0).sqrt();
    FULL_CORRECTION_PACE * evidence * agreement.max(0.1).powi(2)
}

/// Near `usual`, in all that `options` leave open.
pub(super) fn drawn(options: &TrainOptions, usual: Recipe, trial: usize) -> Recipe {
    let random = &mut generator(options.run.seed(), &[3, trial as u64]);
    let mut scaled = |value: f32, most: f32| value * most.powf(random.random_range(-1.0..1.0));
    let two_digits = |value: f32| format!("{value:.1e}").parse().unwrap_or(value);
    let recipe = Recipe {
        units: (scaled(usual.units as f32, 2.0) as usize).next_multiple_of(16).max(16),
        batch_size: scaled(usual.batch_size as f32, 2.0).ceil() as usize,
        learning_rate: two_digits(scaled(usual.learning_rate, 3.0)),
        l2: two_digits(scaled(1e-5, 30.0)),
        dropout: two_digits(scaled(0.28, 2.0)),
        layers: random.random_range(1..=2),
        optimizer: usual.optimizer,
    };
    as_asked(options, recipe)
}

fn as_asked(options: &TrainOptions, recipe: Recipe) -> Recipe {
    Recipe {
        units: options.model.hidden.unwrap_or(recipe.units),
        layers: options.model.layers.unwrap_or(recipe.layers),
        optimizer: recipe.optimizer,
        learning_rate: options.model.learning_rate.unwrap_or(recipe.learning_rate),
        l2: options.model.l2.unwrap_or(recipe.l2),
        dropout: options.model.dropout.unwrap_or(recipe.dropout),
        batch_size: options.model.batch_size.unwrap_or(recipe.batch_size),
    }
}
