//! An estimate for people: its rows, its tables and its HTML report.

use talweg_report::format::{count, group_name, percent, range};
use talweg_report::{Report, Rows, Summarize, Summary, Table};

use super::{CheckedEstimate, Estimation};
use crate::Group;

impl Summarize for Estimation {
    fn summary(&self) -> Summary {
        let tables = self.by.iter().map(|(field, groups)| group_table(field, groups));
        Summary { rows: self.rows(), tables: tables.collect() }
    }
}

impl Estimation {
    fn rows(&self) -> Rows {
        let CheckedEstimate { estimated_wer, interval, utterances, checked } = self.all;
        let mut rows = vec![
            (
                if self.counting.characters { "estimated CER" } else { "estimated WER" },
                percent(estimated_wer),
            ),
            ("95% interval", interval.map_or("-".into(), range)),
            ("utterances", count(utterances)),
            (
                "checked",
                format!("{}, whose own rate is {}", count(checked), percent(self.sample_wer)),
            ),
        ];
        if checked < utterances {
            let more = if self.more_checks == 0 {
                "none".into()
            } else {
                format!("about {}", count(self.more_checks))
            };
            rows.push((
                "more checks",
                format!("{more}, for an interval {:.1} points wide", 100.0 * self.wanted_width),
            ));
        }
        rows
    }

    pub(super) fn page(&self, inputs: Rows) -> Report {
        let CheckedEstimate { estimated_wer, interval, utterances, checked } = self.all;
        let (unit, range) = (
            if self.counting.characters { "CER" } else { "WER" },
            interval.map(range).unwrap_or_default(),
        );
        let sentence = format!(
            "The error rate of all {} utterances is {range}, with 95% confidence. That rests on the {} that were checked.",
            count(utterances),
            count(checked)
        );
        let mut report = Report::new("Estimated error rate");
        report
            .answer(format!("{} {unit}", percent(estimated_wer)), sentence)
            .facts(&[inputs, self.rows()].concat());
        for (field, groups) in &self.by {
            report.heading(format!("By {field}, worst first"));
            if groups.iter().any(|group| group.figures.interval.is_none()) {
                report.text(
                    "Where too few are checked, the figure is a guess from the other groups.",
                );
            }
            group_table(field, groups).add_to(&mut report);
        }
        report
    }
}

fn group_table(field: &str, groups: &[Group<CheckedEstimate>]) -> Table {
    let row = |Group { value, figures }: &Group<CheckedEstimate>| {
        let (name, interval) = (
            group_name(value.as_deref()),
            figures.interval.map_or("too few checked".into(), range),
        );
        vec![
            name,
            percent(figures.estimated_wer),
            interval,
            count(figures.utterances),
            count(figures.checked),
        ]
    };
    Table::new(
        &[field, "estimate", "95% interval", "utterances", "checked"],
        groups.iter().map(row),
    )
}
