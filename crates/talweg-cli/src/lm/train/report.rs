//! The HTML report of `lm train`.

use talweg_lm::{Description, NgramSettings, TrainOptions};
use talweg_nn::train::Progress;
use talweg_report::{Chart, Marks, Report, Series};
use talweg_text::source_name;

use crate::format::count;
use crate::lm::model::{Rows, model_rows};

pub const TITLE: &str = "Language model training";

/// `checks` are the reports that came with a dev figure.
pub fn of_network(
    title: &str,
    opening: &[(&str, String)],
    model: &Rows,
    checks: &[Progress],
) -> Report {
    let mut report = Report::new(title);
    report.facts(opening);
    if !checks.is_empty() {
        let series = |name, loss: fn(&Progress) -> f64| {
            Series::new(name, checks.iter().map(|check| (check.epochs, loss(check).exp())))
        };
        let series = vec![
            series("dev", |check| check.dev_loss),
            series("training", |check| check.train_loss),
        ];
        let row = |check: &Progress| {
            let [train, dev] =
                [check.train_loss, check.dev_loss].map(|loss| format!("{:.1}", loss.exp()));
            vec![
                format!("{:.2}", check.epochs),
                train,
                dev,
                count(check.examples_per_second as u64),
            ]
        };
        report
            .heading("Learning curve")
            .text(
                "Lower is better. If the dev curve is still falling at the end, more time will help; if it rises \
                 while the training curve falls, more text will. Training figures have dropout and hidden words, \
                 and leave out the class tree until it is learnt. Dev figures here are on a sample.",
            )
            .chart(Chart { marks: Marks::Lines, x_label: "epochs".into(), y_label: "perplexity".into(), series })
            .table(&["epoch", "training perplexity", "dev perplexity", "words/s"], checks.iter().map(row));
    }
    report.heading("Model").facts(model);
    report
}

pub fn of_ngram(
    options: &TrainOptions,
    result: &[(&str, String)],
    model: &Description,
    settings: &NgramSettings,
) -> Report {
    let estimation = settings.estimation.clone().unwrap_or_default();
    let orders = (1u32..).zip(&settings.ngrams);
    let series = Series::new(
        "n-grams",
        orders.clone().map(|(order, &ngrams)| (order.into(), ngrams as f64 / 1e3)),
    );
    let rows = orders.zip(estimation.prune.iter().zip(estimation.discounts)).map(
        |((order, &ngrams), (pruned, discounts))| {
            let discounts = discounts.map(|discount| format!("{discount:.3}"));
            [[order.to_string(), count(ngrams), pruned.to_string()], discounts].concat()
        },
    );
    let mut report = Report::new(TITLE);
    report
        .facts(&[&inputs(options), result].concat())
        .heading("Orders")
        .text("A discount is what an n-gram seen once, twice or more often gives up to the order below.")
        .table(&["order", "n-grams", "pruned up to count", "discount of 1", "of 2", "of 3 or more"], rows)
        .chart(Chart { marks: Marks::Lines, x_label: "order".into(), y_label: "thousands of n-grams".into(), series: vec![series] })
        .heading("Model")
        .facts(&model_rows(model));
    report
}

pub fn inputs(options: &TrainOptions) -> Rows {
    let mut rows: Vec<_> = options.texts.iter().map(|path| ("text", source_name(path))).collect();
    rows.extend(options.dev.iter().map(|path| ("dev text", source_name(path))));
    rows.extend(options.init.iter().map(|path| ("adapted from", source_name(path))));
    rows
}
