//! The result of `wer score` for people: its rows, its tables and its HTML report.

use std::cmp::Reverse;

use talweg_report::format::{self, count, group_name, points, range};
use talweg_report::{Example, Report, Rows, Summarize, Summary, Table, Verdict};

use super::system::{System, Utterance};
use super::{CommonError, Convention, Difference, MetricsError, Rate, SystemScore, WerScore};
use crate::{Edit, ErrorCounts, Step, Unit};

const MOST_EXAMPLES: usize = 100;
/// A longer alignment is shown in parts of so many steps, whose lines can be read against each other.
const STEPS_IN_A_PART: usize = 60;
const MOST_PARTS: usize = 1000;

impl Summarize for WerScore {
    fn summary(&self) -> Summary {
        let tables = self.sections().into_iter().flat_map(|section| section.1).collect();
        Summary { rows: self.rows(), tables }
    }
}

impl WerScore {
    /// Of the rate, and of what is counted.
    fn names(&self) -> (&'static str, &'static str) {
        if self.unit == Unit::Word { ("WER", "words") } else { ("CER", "characters") }
    }

    fn rows(&self) -> Rows {
        let ((name, length), Rate { wer, counts, interval }) = (self.names(), self.first.rate);
        let mut rows = Rows::new();
        if self.systems.is_empty() {
            rows.extend([
                (name, format!("{}%", points(wer))),
                ("substitutions", count(counts.substitutions)),
                ("deletions", count(counts.deletions)),
                ("insertions", count(counts.insertions)),
            ]);
        }
        rows.push((length, count(counts.words)));
        rows.extend(
            interval.filter(|_| self.systems.is_empty()).map(|own| ("95% interval", range(own))),
        );
        if self.like == Convention::Sclite {
            rows.push(("counted", "as by sclite, which ignores letter case".into()));
        }
        rows
    }

    /// Each has a heading.
    fn sections(&self) -> Vec<(String, Vec<Table>)> {
        let mut sections = Vec::new();
        if !self.systems.is_empty() {
            let rates = self.systems.iter().map(|own| (own.system.clone(), own.rate));
            let columns = ["difference", "points", "95% interval", "p"];
            let differences = Table::new(&columns, self.comparisons.iter().map(difference_row));
            sections.push(("Systems".into(), vec![self.rate_table("system", rates), differences]));
        }
        for field in self.first.by.keys() {
            sections.push((format!("By {field}"), vec![self.group_table(field)]));
        }
        if self.systems.is_empty() {
            sections.push(("Commonest errors".into(), error_tables(&self.first)));
        }
        sections
    }

    fn rate_table(&self, heading: &str, rates: impl Iterator<Item = (String, Rate)>) -> Table {
        let row = |(name, Rate { wer, counts, interval }): (String, Rate)| {
            let mut row =
                vec![name, format!("{}%", points(wer)), interval.map_or("-".into(), range)];
            row.extend(
                [counts.substitutions, counts.deletions, counts.insertions, counts.words]
                    .map(count),
            );
            row
        };
        let (name, length) = self.names();
        Table::new(
            &[heading, name, "95% interval", "substituted", "deleted", "inserted", length],
            rates.map(row),
        )
    }

    fn group_table(&self, field: &str) -> Table {
        let names = self.first.by[field].iter().map(|group| group_name(group.value.as_deref()));
        if self.systems.is_empty() {
            return self
                .rate_table(field, names.zip(self.first.by[field].iter().map(|own| own.rate)));
        }
        let row = |(at, name): (usize, String)| {
            let rates =
                self.systems.iter().map(|own| format!("{}%", points(own.by[field][at].rate.wer)));
            [name].into_iter().chain(rates).collect()
        };
        let columns: Vec<_> =
            [field].into_iter().chain(self.systems.iter().map(|own| &*own.system)).collect();
        Table::new(&columns, names.enumerate().map(row))
    }

    fn answer(&self) -> (String, String) {
        let (name, length) = self.names();
        let mut ranked = Vec::from_iter(&self.systems);
        ranked.sort_by(|a, b| a.rate.wer.total_cmp(&b.rate.wer));
        let SystemScore { system, rate, .. } = ranked.first().copied().unwrap_or(&self.first);
        let (errors, words) = (count(rate.counts.errors()), count(rate.counts.words));
        let subject = if ranked.is_empty() { "The transcript" } else { system };
        let mut sentence =
            format!("{subject} has {errors} errors for {words} {length} of the references.");
        if let Some(next) = ranked.get(1) {
            let is_of_both = |own: &&Difference| {
                own.systems.contains(system) && own.systems.contains(&next.system)
            };
            let is_clear = self
                .comparisons
                .iter()
                .find(is_of_both)
                .and_then(|own| own.p_value)
                .is_some_and(|p| p < 0.05);
            let verdict =
                if is_clear { "more than chance would explain" } else { "which may be chance" };
            let lead = points(next.rate.wer - rate.wer);
            sentence += &format!(" It leads {} by {lead} points, {verdict}.", next.system);
        }
        (format!("{}% {name}", points(rate.wer)), sentence)
    }
}

fn difference_row(
    Difference { systems, difference, difference_interval, p_value }: &Difference,
) -> Vec<String> {
    vec![
        format!("{} less {}", systems[1], systems[0]),
        points(*difference),
        difference_interval.map_or("-".into(), |ends| ends.map(points).join(" to ")),
        p_value.map_or("-".into(), format::p_value),
    ]
}

fn error_tables(SystemScore { commonest, .. }: &SystemScore) -> Vec<Table> {
    let row = |error: &CommonError| {
        let sides =
            [&error.reference, &error.hypothesis].into_iter().filter(|side| !side.is_empty());
        vec![sides.map(|side| visible(side)).collect::<Vec<_>>().join(" → "), count(error.count)]
    };
    let kinds = [
        ("substituted", &commonest.substitutions),
        ("deleted", &commonest.deletions),
        ("inserted", &commonest.insertions),
    ];
    let found = kinds.into_iter().filter(|kind| !kind.1.is_empty());
    found.map(|(kind, errors)| Table::new(&[kind, "times"], errors.iter().map(row))).collect()
}

fn visible(token: &str) -> &str {
    if token == " " { "␣" } else { token }
}

/// `counted` has each system's errors in each utterance.
pub(super) fn page(
    score: &WerScore,
    systems: &[System],
    counted: &[Vec<(&Utterance, ErrorCounts)>],
) -> Result<Report, MetricsError> {
    let (mut report, (figure, sentence)) = (Report::new("Error rate"), score.answer());
    report.answer(figure, sentence).facts(&score.rows());
    for (heading, tables) in score.sections().iter().filter(|section| !section.1.is_empty()) {
        report.heading(heading);
        tables.iter().for_each(|table| table.add_to(&mut report));
    }
    for system in &score.systems {
        report.heading(format!("Commonest errors of {}", system.system));
        error_tables(system).iter().for_each(|table| table.add_to(&mut report));
    }

    let errors = |at: usize| counted.iter().map(|own| own[at].1.errors()).sum::<u64>();
    let mut worst: Vec<_> = (0..counted[0].len()).filter(|&at| errors(at) > 0).collect();
    worst.sort_by_key(|&at| Reverse(errors(at)));
    let (mut examples, mut shown) = (Vec::new(), 0);
    for &at in worst.iter().take(MOST_EXAMPLES) {
        for (system, own) in systems.iter().zip(counted) {
            let (utterance, counts) = (&system.utterances[at], own[at].1);
            let name = if systems.len() > 1 { format!(", {}", system.name) } else { String::new() };
            let title =
                format!("{}{name}: {} wrong of {}", utterance.id, counts.errors(), counts.words);
            examples.extend(parts(title, &system.align(utterance)?, system.unit).take(MOST_PARTS));
        }
        shown += 1;
        if examples.len() >= MOST_PARTS {
            break;
        }
    }
    if shown > 0 {
        let text = format!(
            "These are {shown} of the {} utterances with errors, the worst first.",
            count(worst.len())
        );
        report
            .heading("Alignments")
            .text(text + " Errors are marked, and * stands for what a side lacks.")
            .examples(examples);
    }
    Ok(report)
}

fn parts<'a>(mut title: String, steps: &'a [Step], unit: Unit) -> impl Iterator<Item = Example> {
    steps.chunks(STEPS_IN_A_PART).map(move |steps| {
        let side = |token: fn(&Step<'a>) -> &'a str| {
            let shown = |step| {
                if token(step).is_empty() {
                    "*"
                } else if unit == Unit::Word {
                    token(step)
                } else {
                    visible(token(step))
                }
            };
            steps.iter().map(|step| (shown(step).into(), step.edit != Edit::Match)).collect()
        };
        let versions = vec![
            ("reference", side(|step| step.reference)),
            ("transcript", side(|step| step.hypothesis)),
        ];
        Example { title: std::mem::take(&mut title), verdict: Verdict::Neither, versions }
    })
}
