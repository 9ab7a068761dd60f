//! `--search`: a random search over recipes, with one network for each trial.

use std::time::Instant;

use serde::Serialize;
use talweg_report::Table;
use talweg_report::format::percent;
use talweg_session::Clock;

use super::dataset::Dataset;
use super::{Start, TrainOptions, recipe};
use crate::{Recipe, Result, Settings};

/// One try of a search.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Trial {
    #[serde(flatten)]
    pub recipe: Recipe,
    pub dev_accuracy: f64,
}

/// The first recipe is that of `settings`. Runs on the current pool.
pub(super) fn search(
    options: &TrainOptions,
    start: &Start,
    settings: &Settings,
    dataset: &Dataset,
) -> Result<Vec<Trial>> {
    let (session, clock) = (dataset.run.session, dataset.run.clock);
    let (count, mut trials) = (options.model.search.unwrap_or(0), Vec::new());
    for index in 0..count {
        let recipe = match index {
            0 => settings.recipe,
            _ => recipe::drawn(options, settings.recipe, index),
        };
        let single = Settings { recipe, networks: 1, has_segmenter: false, ..settings.clone() };
        let model = start.model(single)?;

        // The model itself is trained afterwards, and needs time for each of its parts.
        let turns = count - index + settings.networks + usize::from(settings.has_segmenter);
        let limit =
            clock.limit.map(|limit| limit.saturating_sub(clock.started.elapsed()) / turns as u32);
        dataset.train(&model, Some(Clock { started: Instant::now(), limit, ..clock }))?;
        clock.check_not_stopped()?;

        let dev_accuracy = dataset.measure(&model)?.dev_accuracy;
        session.note(format_args!("tried {}: {}", flags(recipe), percent(dev_accuracy)));
        trials.push(Trial { recipe, dev_accuracy });
    }
    Ok(trials)
}

fn flags(Recipe { units, layers, learning_rate, l2, dropout, batch_size, .. }: Recipe) -> String {
    format!(
        "--hidden {units} --layers {layers} --learning-rate {learning_rate} --l2 {l2} \
         --dropout {dropout} --batch-size {batch_size}"
    )
}

/// The best first. `None` if there was no search.
pub(super) fn table(trials: &[Trial]) -> Option<Table> {
    let mut trials = trials.to_vec();
    trials.sort_by(|a, b| b.dev_accuracy.total_cmp(&a.dev_accuracy));
    let rows = trials.iter().map(|trial| vec![percent(trial.dev_accuracy), flags(trial.recipe)]);
    (!trials.is_empty()).then(|| Table::new(&["dev accuracy", "settings"], rows).ending_in_text())
}
