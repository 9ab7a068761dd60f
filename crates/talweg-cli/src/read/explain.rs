use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use clap::builder::styling::{Ansi256Color, Style};
use serde::Serialize;
use talweg_read::{Explanation, Item, Reader, Sentence, Word};
use talweg_report::{Report, Span};

use super::answer::{results, verdict, view};
use super::flags::{Asking, ReadFlags};
use crate::console::Console;
use crate::error::CliError;
use crate::flags::{ColorFlag, warn_of_skipped};
use crate::format::{count, printable};

/// A browser is slow with more.
const MOST_IN_REPORT: usize = 200;
const TOP_WORDS: usize = 5;

/// Answer questions, and show the words that decided each answer
#[derive(Args)]
#[command(after_help = "Examples:
  talweg read explain -m read.talweg review.txt --question \"How is the room?\"
  talweg read explain -m read.talweg questions.jsonl --report why.html")]
pub struct Explain {
    #[command(flatten)]
    asking: Asking,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    color: ColorFlag,
    #[command(flatten)]
    common: ReadFlags,
}

/// One way to weigh words.
struct Map {
    name: &'static str,
    meaning: &'static str,
    value: fn(&Word) -> Option<f32>,
    /// The darkest shade needs at least this value, so that noise stays pale.
    least_top: f32,
    /// In a report.
    class: usize,
    /// In a terminal's 256 colours, from pale to dark.
    shades: [u8; 3],
}

const MAPS: [Map; 3] = [
    Map {
        name: "effect",
        meaning: "how far the answer's probability falls when that word is masked",
        value: |word| Some(word.effect),
        least_top: 0.02,
        class: 1,
        shades: [230, 223, 215],
    },
    Map {
        name: "expected reward",
        meaning: "the obfuscator's estimate of the chance that masking that word fools the reader",
        value: |word| word.expected_reward,
        least_top: 0.02,
        class: 2,
        shades: [194, 157, 77],
    },
    Map {
        name: "attention",
        meaning: "where the reader looked",
        value: |word| word.attention,
        least_top: 0.0,
        class: 0,
        shades: [195, 153, 75],
    },
];

#[derive(Serialize)]
struct WordRecord<'a> {
    word: &'a str,
    sentence: usize,
    effect: f32,
    expected_reward: Option<f32>,
    attention: Option<f32>,
}

impl Explain {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (notes, Self { asking, common, .. }) = (console.notes, &self);
        let input = asking.input(common, self.report.as_ref())?;
        let (engine, model) =
            (common.precision.engine(threads)?, console.models.open::<Reader>(&asking.model)?);
        let (mut faults, mut seen) = (common.input.on_error.faults(notes), 0);
        let mut report = Report::new("Reading: the words behind each answer");
        report.facts(&[("model", asking.model.display().to_string())]);
        let warnings = model.explain(&engine, (&input, &mut faults), |item, found| {
            seen += 1;
            if self.report.is_some() && seen <= MOST_IN_REPORT {
                add_to(&mut report, &item, &found, (asking.threshold, seen == 1));
            }
            if console.json {
                let results =
                    results(&found.answer, asking.threshold).with("words", &word_records(&found));
                return console.json_line(&asking.prefix.extended(
                    item.record,
                    &item.source,
                    &results,
                )?);
            }
            console.line(format_args!(
                "{}{}",
                if seen > 1 { "\n" } else { "" },
                view(&item, &found.answer, asking.threshold)
            ))?;
            for map in MAPS.iter().filter(|map| map.is_in(&found)) {
                console.line(format_args!("  {}: {}", map.name, map.top_words(&found)))?;
                if self.color.is_on() {
                    map.shaded(&found).try_for_each(|parts| console.line(map.line(parts)))?;
                }
            }
            Ok(())
        })?;
        warnings.iter().for_each(|warning| notes.warn(warning));
        warn_of_skipped(notes, &faults);
        if seen > MOST_IN_REPORT {
            report.text(format!(
                "These are the first {MOST_IN_REPORT} of {} questions.",
                count(seen)
            ));
        }
        Ok(self.report.map_or(Ok(()), |path| report.save(&path))?)
    }
}

fn words(found: &Explanation) -> impl Iterator<Item = (usize, &str, &Word)> {
    found.sentences.iter().enumerate().flat_map(|(index, Sentence { text, words })| {
        words.iter().map(move |word| (index, &text[word.span.clone()], word))
    })
}

fn word_records(found: &Explanation) -> Vec<WordRecord<'_>> {
    let all =
        words(found).map(|(sentence, word, &Word { effect, expected_reward, attention, .. })| {
            WordRecord { word, sentence, effect, expected_reward, attention }
        });
    all.collect()
}

fn add_to(
    report: &mut Report,
    item: &Item,
    found: &Explanation,
    (threshold, is_first): (f32, bool),
) {
    let maps = || MAPS.iter().filter(|map| map.is_in(found));
    if is_first {
        report.text("A darker word has a higher value, within its own map.");
        report.facts(&maps().map(|map| (map.name, map.meaning.into())).collect::<Vec<_>>());
    }
    let mut facts: Vec<_> = item.doc.iter().map(|doc| ("document", doc.clone())).collect();
    facts.push(("answer", verdict(&found.answer, threshold)));
    report.heading(&item.question).facts(&facts);
    for map in maps() {
        report.facts(&[(map.name, map.top_words(found))]);
        report.passage(map.shaded(found).map(|parts| Span::new(map.class, parts)).collect());
    }
}

impl Map {
    fn is_in(&self, found: &Explanation) -> bool {
        words(found).any(|own| (self.value)(own.2).is_some())
    }

    fn of(&self, word: &Word) -> f32 {
        (self.value)(word).unwrap_or(0.0)
    }

    fn top_words(&self, found: &Explanation) -> String {
        let all = words(found).map(|(_, text, word)| (text, self.of(word)));
        let mut all: Vec<_> = all.filter(|own| own.1 >= 0.005).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        let top = all
            .iter()
            .take(TOP_WORDS)
            .map(|(text, value)| format!("{} {value:.2}", printable(text)));
        Some(top.collect::<Vec<_>>().join(", "))
            .filter(|top| !top.is_empty())
            .unwrap_or("no word stands out".into())
    }

    /// Each sentence in parts, each with a weight from 0 to 1.
    fn shaded<'a>(&self, found: &'a Explanation) -> impl Iterator<Item = Vec<(&'a str, f32)>> {
        let top = words(found).fold(self.least_top, |top, own| top.max(self.of(own.2)));
        found.sentences.iter().map(move |Sentence { text, words }| {
            let mut end = 0;
            let parts = words.iter().flat_map(|word| {
                let gap = std::mem::replace(&mut end, word.span.end)..word.span.start;
                [(&text[gap], 0.0), (&text[word.span.clone()], self.of(word).max(0.0) / top)]
            });
            parts.collect()
        })
    }

    fn line(&self, parts: Vec<(&str, f32)>) -> String {
        let part = |(text, weight): (&str, f32)| {
            let shade = [0.15, 0.4, 0.7].iter().rposition(|&least| weight >= least);
            let style = shade.map_or(Style::new(), |shade| {
                Ansi256Color(16).on(Ansi256Color(self.shades[shade]))
            });
            format!("{style}{}{style:#}", printable(text))
        };
        "    ".to_owned() + &parts.into_iter().map(part).collect::<String>()
    }
}
