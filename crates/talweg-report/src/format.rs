//! Values as people like to read them.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use indicatif::HumanCount;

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

/// Two fractions, as in "12.0 to 15.5%".
pub fn range([low, high]: [f64; 2]) -> String {
    format!("{:.1} to {}", 100.0 * low, percent(high))
}

/// That of gibberish may have hundreds of digits, so a large one is written as 1.2e34.
pub fn perplexity(value: f64, decimals: usize) -> impl fmt::Display {
    struct Perplexity(f64, usize);
    impl fmt::Display for Perplexity {
        fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
            let Self(value, decimals) = *self;
            if value < 1e9 {
                write!(out, "{value:.decimals$}")
            } else {
                write!(out, "{value:.decimals$e}")
            }
        }
    }
    Perplexity(value.min(1e308), decimals)
}

/// To the nearest second, as `--time-limit` takes it.
pub fn duration(time: Duration) -> String {
    let seconds = time.as_secs_f64().round() as u64;
    humantime::format_duration(Duration::from_secs(seconds)).to_string()
}

/// A word with its control characters escaped, so that it cannot steer a terminal.
pub fn printable(word: &str) -> Cow<'_, str> {
    escaped(word, char::is_control)
}

/// Like [`printable`] for whole lines, which keep their tabs and line ends. JSON stays JSON.
pub fn harmless(text: &str) -> Cow<'_, str> {
    escaped(text, |own| own.is_control() && !matches!(own, '\t' | '\n'))
}

fn escaped(text: &str, is_unsafe: fn(char) -> bool) -> Cow<'_, str> {
    let shown = |own| match own {
        _ if !is_unsafe(own) => own.to_string(),
        '\t' | '\n' => own.escape_debug().to_string(),
        _ => format!("\\u{:04x}", u32::from(own)),
    };
    if text.contains(is_unsafe) { text.chars().map(shown).collect() } else { text.into() }
}

pub fn group_name(name: Option<&str>) -> String {
    name.unwrap_or("(none)").into()
}

pub fn p_value(value: f64) -> String {
    if value < 0.001 { "< 0.001".into() } else { format!("{value:.3}") }
}
