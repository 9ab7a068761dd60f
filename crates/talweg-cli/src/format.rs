//! Values as people like to read them.

use std::borrow::Cow;
use std::time::Duration;

use indicatif::HumanCount;
use talweg_lm::{NgramSettings, Nonlinearity, Shape};
use talweg_nn::train::Ending;

pub fn count(number: impl TryInto<u64>) -> String {
    HumanCount(number.try_into().unwrap_or(u64::MAX)).to_string()
}

/// A fraction, in hundredths.
pub fn points(fraction: f64) -> String {
    format!("{:.2}", 100.0 * fraction)
}

pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// To the nearest second, as `--time-limit` takes it.
pub fn duration(time: Duration) -> String {
    let seconds = time.as_secs_f64().round() as u64;
    humantime::format_duration(Duration::from_secs(seconds)).to_string()
}

/// A word with its control characters escaped, so that it cannot steer a terminal.
pub fn printable(word: &str) -> Cow<'_, str> {
    if word.contains(char::is_control) { word.escape_debug().collect() } else { word.into() }
}

pub fn network(shape: &Shape) -> String {
    let hidden: Vec<_> = shape.hidden.iter().map(usize::to_string).collect();
    let activation = match shape.activation {
        Nonlinearity::SquaredRelu => "squared-relu",
        Nonlinearity::Relu => "relu",
        Nonlinearity::Tanh => "tanh",
    };
    format!(
        "feed-forward {}-gram, embedding {}, hidden {} ({activation}){}",
        shape.order(),
        shape.context_dims[0],
        hidden.join(","),
        shape.output_dim.map(|dim| format!(", output {dim}")).unwrap_or_default(),
    )
}

/// The number of each order.
pub fn ngrams(settings: &NgramSettings) -> String {
    settings.ngrams.iter().map(|&ngrams| count(ngrams)).collect::<Vec<_>>().join(" + ")
}

pub fn ending(ending: Option<Ending>) -> &'static str {
    match ending {
        Some(Ending::Finished) => "finished",
        Some(Ending::EarlyStop) => "stopped early, as the dev figure no longer improved",
        Some(Ending::Interrupted) => "interrupted",
        Some(Ending::Diverged) => "diverged",
        None => "unfinished (a checkpoint)",
    }
}

pub fn group_name(name: Option<&str>) -> String {
    name.unwrap_or("(none)").into()
}

pub fn p_value(value: f64) -> String {
    if value < 0.001 { "< 0.001".into() } else { format!("{value:.3}") }
}
