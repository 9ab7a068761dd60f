//! What training returns, and its report.

use serde::Serialize;
use talweg_report::format::count;
use talweg_report::{Chart, Marks, Report, Rows, Series, Summarize};
use talweg_train::{Ending, Run, Step, Trained};

use super::TrainOptions;
use crate::model::fast_error_row;
use crate::{Container, Description, LmError, NgramSettings, Result, TrainingSummary};

pub(crate) const TITLE: &str = "Language model training";

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TrainFigures {
    /// Without OOVs. An n-gram model has one only if a dev text was given.
    pub dev_perplexity: Option<f64>,
    /// The tokens of one epoch.
    pub train_tokens: u64,
    /// For an n-gram model: how many it has of each order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ngrams: Option<Vec<u64>>,
    #[serde(flatten)]
    pub network: Option<NetworkFigures>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct NetworkFigures {
    /// The mean absolute difference between fast and exact log10 scores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fast_error: Option<f64>,
    pub steps: u64,
    pub epochs: f64,
    pub words_per_second: f64,
    pub gflops: f64,
    pub instruction_set: &'static str,
}

/// A network's run, once its model is saved.
#[derive(Default)]
pub(super) struct NetworkOutcome {
    pub summary: TrainingSummary,
    pub words_per_second: f64,
    pub multiply_adds_per_word: usize,
    /// The steps that came with a new dev figure.
    pub checks: Vec<Step>,
    /// A run that diverged still gets its report.
    pub divergence: Option<LmError>,
}

impl NetworkOutcome {
    pub fn conclude(
        self,
        container: &dyn Container,
        run: &Run,
        inputs: Rows,
    ) -> Result<Trained<TrainFigures>> {
        let Self { summary, words_per_second, .. } = self;
        let network = NetworkFigures {
            fast_error: summary.fast_error,
            steps: summary.steps,
            epochs: summary.words_seen as f64 / summary.train_tokens as f64,
            words_per_second,
            // Three matmuls a layer, and two operations in a multiply-add.
            gflops: 6.0 * self.multiply_adds_per_word as f64 * words_per_second / 1e9,
            instruction_set: run.session.engine.instruction_set(),
        };
        let ending = summary.ending.unwrap_or(Ending::Finished);
        let mut rows = vec![
            ("training", format!("{:.1} epochs, {ending}", network.epochs)),
            ("speed", format!("{} words/s", count(words_per_second as u64))),
            dev_row(summary.dev_perplexity),
        ];
        rows.extend(summary.fast_error.map(fast_error_row));
        rows.extend(self.divergence.iter().map(|error| ("error", error.to_string())));

        let (dev_perplexity, train_tokens) = (Some(summary.dev_perplexity), summary.train_tokens);
        let figures =
            TrainFigures { dev_perplexity, train_tokens, ngrams: None, network: Some(network) };
        let trained = run.trained(ending, figures, rows.into());
        if let Some(path) = &run.options.report {
            let (title, model) = container.describe(&run.options.output)?;
            let mut report = run.report(title, (inputs, &trained.summary()), "");
            add_answer(&mut report, summary.dev_perplexity);
            add_learning_curve(&mut report, &self.checks);
            report.heading("Model").facts(&model).save(path, &run.session.warnings())?;
        }
        self.divergence.map_or(Ok(trained), Err)
    }
}

pub(super) fn conclude_ngram(
    run: &Run,
    options: &TrainOptions,
    (model, settings): (&Description, &NgramSettings),
    dev_perplexity: Option<f64>,
) -> Result<Trained<TrainFigures>> {
    let train_tokens = settings.estimation.as_ref().map_or(0, |own| own.train_tokens);
    let mut rows = vec![("tokens", count(train_tokens)), ("n-grams", settings.describe_counts())];
    rows.extend(dev_perplexity.map(dev_row));

    let ngrams = Some(settings.ngrams.clone());
    let figures = TrainFigures { dev_perplexity, train_tokens, ngrams, network: None };
    let trained = run.trained(Ending::Finished, figures, rows.into());
    if let Some(path) = &run.options.report {
        let mut report = run.report(TITLE, (inputs(options), &trained.summary()), "");
        match dev_perplexity {
            Some(perplexity) => add_answer(&mut report, perplexity),
            None => {
                let sentence =
                    format!("The model has counted these in {} tokens.", count(train_tokens));
                report.answer(
                    format!("{} n-grams", count(settings.ngrams.iter().sum::<u64>())),
                    sentence,
                );
            }
        }
        add_orders(&mut report, settings);
        report.heading("Model").facts(&model.rows()).save(path, &run.session.warnings())?;
    }
    Ok(trained)
}

pub(super) fn inputs(options: &TrainOptions) -> Rows {
    let mut rows: Rows = options.texts.iter().map(|text| ("text", text.to_string())).collect();
    rows.extend(options.dev.iter().map(|text| ("dev text", text.to_string())));
    let init = options.run.init.iter();
    rows.extend(init.map(|path| ("fine-tuned from", path.display().to_string())));
    rows
}

fn dev_row(perplexity: f64) -> (&'static str, String) {
    ("dev perplexity", format!("{perplexity:.2} without OOVs"))
}

fn add_answer(report: &mut Report, dev_perplexity: f64) {
    report.answer(
        format!("Perplexity {dev_perplexity:.1}"),
        "On text that it has not learnt from, the model is as unsure of each known word as if it chose among so many. Lower is better.",
    );
}

fn add_learning_curve(report: &mut Report, checks: &[Step]) {
    if checks.is_empty() {
        return;
    }
    let series = vec![
        Series::new("dev", checks.iter().map(|check| (check.epochs, check.dev_loss.exp()))),
        Series::new("training", checks.iter().map(|check| (check.epochs, check.train_loss.exp()))),
    ];
    let row = |check: &Step| {
        let [train, dev] =
            [check.train_loss, check.dev_loss].map(|loss| format!("{:.1}", loss.exp()));
        vec![format!("{:.2}", check.epochs), train, dev, count(check.examples_per_second as u64)]
    };
    report
        .heading("Learning curve")
        .text(
            "Lower is better. If the dev curve is still falling at the end, more time will help; if it rises \
             while the training curve falls, more text will. Training figures have dropout and hidden words, \
             and leave out the class tree until it is learnt. Dev figures here are on a sample, and a \
             hybrid's are of its network alone.",
        )
        .learning_curves("perplexity", series)
        .table(&["epoch", "training perplexity", "dev perplexity", "words/s"], checks.iter().map(row));
}

fn add_orders(report: &mut Report, settings: &NgramSettings) {
    let estimation = settings.estimation.clone().unwrap_or_default();
    let (mut rows, mut points) = (Vec::new(), Vec::new());
    for (index, (&ngrams, pruned)) in settings.ngrams.iter().zip(&estimation.prune).enumerate() {
        let discounts = estimation.discounts[index].map(|discount| format!("{discount:.3}"));
        let counts = [(index + 1).to_string(), count(ngrams), pruned.to_string()];
        rows.push([counts, discounts].concat());
        points.push((index as f64 + 1.0, ngrams as f64 / 1e3));
    }
    let series = vec![Series::new("n-grams", points)];
    report
        .heading("Orders")
        .text("A discount is what an n-gram seen once, twice or more often gives up to the order below.")
        .table(&["order", "n-grams", "pruned up to count", "discount of 1", "of 2", "of 3 or more"], rows)
        .chart(Chart { marks: Marks::Lines, x_label: "order".into(), y_label: "thousands of n-grams".into(), series });
}
