//! The figures of `clause eval`, for people.

use talweg_report::format::{count, group_name, p_value, points, printable};
use talweg_report::{Report, Rows, Summarize, Summary, Table};

use super::{Comparison, Evaluation, Figures, Measures, OfClass};

/// How many clauses of those that only one model gets right are listed, for each model.
const LISTED_ON_CONSOLE: usize = 5;
const LISTED_IN_REPORT: usize = 200;

impl Summarize for Evaluation {
    fn summary(&self) -> Summary {
        let Self { first, names, .. } = self;
        let Some(comparison) = &self.comparison else {
            let tables = [Some(classes(first)), genres(first), Some(confusion(first))];
            return Summary { rows: rows(first), tables: tables.into_iter().flatten().collect() };
        };

        let mut tables = vec![models(self)];
        tables.extend(gains(comparison));
        tables.extend((0..2).filter_map(|own| only_right(self, own, LISTED_ON_CONSOLE)));
        Summary { rows: comparison_rows(comparison, names), tables }
    }
}

impl Evaluation {
    fn each_model(&self) -> impl Iterator<Item = (&Measures, &String)> {
        [&self.first].into_iter().chain(&self.second).zip(&self.names)
    }

    pub(super) fn page(&self, data: String) -> Report {
        let mut report = Report::new("Clause types: evaluation");
        let best = self.each_model().min_by(|a, b| b.0.all.accuracy.total_cmp(&a.0.all.accuracy));
        if let Some((Measures { all, .. }, name)) = best {
            let sentence = format!(
                "{name} gives this share of the {} clauses their true label.",
                count(all.clauses)
            );
            report.answer(format!("{}% right", points(all.accuracy)), sentence);
        }
        report.facts(&[("data", data)]);
        if let Some(comparison) = &self.comparison {
            report.heading("Comparison").facts(&comparison_rows(comparison, &self.names));
            report.text(
                "A p below 0.05 says that the models differ by more than chance would explain.",
            );
            models(self).add_to(&mut report);
            gains(comparison).inspect(|table| table.add_to(&mut report));
        }

        for (own, name) in self.each_model() {
            classes(own).add_to(report.heading(name).facts(&rows(own)));
            genres(own).inspect(|table| table.add_to(&mut report));
            report.matrix("true ↓ predicted →", &own.confusion.classes, &own.confusion.counts);
        }

        for (model, name) in self.names.iter().enumerate() {
            if let Some(table) = only_right(self, model, LISTED_IN_REPORT) {
                table.add_to(report.heading(format!("Clauses that only {name} gets right")));
            }
        }
        crate::glossary::add_glossary(&mut report, &self.first.confusion.classes);
        report
    }
}

fn figure(fraction: Option<f64>) -> String {
    fraction.map_or("-".into(), points)
}

fn rows(Measures { all, without_other, other_label, boundaries, .. }: &Measures) -> Rows {
    let both = |own: &Figures| {
        let [accuracy, macro_f1] = [own.accuracy, own.macro_f1].map(points);
        format!("accuracy {accuracy}, macro-F1 {macro_f1}, on {} clauses", count(own.clauses))
    };
    let mut rows = vec![("all labels", both(all))];
    if let (Some(figures), Some(label)) = (without_other, other_label) {
        rows.push(("typed only", format!("{}, without {}", both(figures), printable(label))));
    }
    if let Some(own) = boundaries {
        let [f1, precision, recall] = [own.f1, own.precision, own.recall].map(points);
        let text = format!("F1 {f1}, precision {precision}, recall {recall}");
        rows.push(("boundaries", format!("{text}, on {}", count(own.support))));
    }
    rows
}

fn classes(Measures { all, without_other, .. }: &Measures) -> Table {
    let mut columns = vec!["label", "clauses", "precision", "recall", "F1"];
    columns.extend(without_other.as_ref().map(|_| "F1, typed only"));
    let rows = all.classes.iter().map(|OfClass { label, figures }| {
        let mut row = vec![label.clone(), count(figures.support)];
        row.extend([figures.precision, figures.recall, figures.f1].map(points));
        if let Some(typed) = without_other {
            let same = typed.classes.iter().find(|other| other.label == *label);
            row.push(figure(same.map(|same| same.figures.f1)));
        }
        row
    });
    Table::new(&columns, rows)
}

fn genres(Measures { by_genre, without_other, .. }: &Measures) -> Option<Table> {
    let mut columns = vec!["genre", "clauses", "accuracy", "macro-F1"];
    columns.extend(without_other.as_ref().map(|_| "accuracy, typed only"));
    let rows = by_genre.iter().map(|own| {
        let mut row = vec![group_name(own.genre.as_deref()), count(own.clauses)];
        row.extend([own.accuracy, own.macro_f1].map(points));
        row.extend(without_other.as_ref().map(|_| figure(own.accuracy_without_other)));
        row
    });
    (!by_genre.is_empty()).then(|| Table::new(&columns, rows))
}

/// Columns are numbered, so that they fit a terminal.
fn confusion(Measures { confusion, .. }: &Measures) -> Table {
    let numbers: Vec<_> = (1..=confusion.classes.len()).map(|number| number.to_string()).collect();
    let mut columns = vec!["true ↓ predicted →"];
    columns.extend(numbers.iter().map(String::as_str));
    let rows = confusion.counts.iter().enumerate().map(|(class, counts)| {
        let name = format!("{} {}", class + 1, confusion.classes[class]);
        [name].into_iter().chain(counts.iter().map(|&own| count(own))).collect()
    });
    Table::new(&columns, rows)
}

fn comparison_rows(comparison: &Comparison, names: &[String]) -> Rows {
    let (gain, first, second) = (100.0 * comparison.gain, &names[0], &names[1]);
    let only = comparison.only_right.map(count);
    vec![
        ("gain", format!("{gain:+.2} points of accuracy, for {second} over {first}")),
        ("only right", format!("{first}, on {} clauses", only[0])),
        ("only right", format!("{second}, on {} clauses", only[1])),
        ("McNemar's p", p_value(comparison.p_value)),
    ]
}

fn models(evaluation: &Evaluation) -> Table {
    let rows =
        evaluation.each_model().map(|(Measures { all, without_other, boundaries, .. }, name)| {
            let typed = without_other.as_ref();
            let mut row = vec![name.clone(), points(all.accuracy), points(all.macro_f1)];
            row.extend([typed.map(|own| own.accuracy), typed.map(|own| own.macro_f1)].map(figure));
            row.push(figure(boundaries.map(|own| own.f1)));
            row
        });
    let columns =
        ["model", "accuracy", "macro-F1", "typed accuracy", "typed macro-F1", "boundary F1"];
    Table::new(&columns, rows)
}

fn gains(Comparison { by_genre, .. }: &Comparison) -> Option<Table> {
    let rows = by_genre.iter().map(|own| {
        let gain = format!("{:+.2}", 100.0 * own.gain);
        vec![group_name(own.genre.as_deref()), count(own.clauses), gain, p_value(own.p_value)]
    });
    (!by_genre.is_empty()).then(|| Table::new(&["genre", "clauses", "gain", "McNemar's p"], rows))
}

/// The clauses that only this `model` gets right: at most `most`, spread over the data.
fn only_right(evaluation: &Evaluation, model: usize, most: usize) -> Option<Table> {
    let (comparison, names) = (evaluation.comparison.as_ref()?, &evaluation.names);
    let all = Some(comparison.only_right[model]).filter(|&all| all > 0)?;
    let right = comparison.clauses.iter().filter(|clause| clause.right == model);
    let mut rows = Vec::new();
    for clause in right.step_by(all.div_ceil(most)) {
        let text = clause.text.split_whitespace().collect::<Vec<_>>().join(" ");
        rows.push(vec![clause.label.clone(), clause.predicted_labels[1 - model].clone(), text]);
    }

    let columns = [
        format!("{} is right", names[model]),
        format!("{} says", names[1 - model]),
        format!("clause ({} of {})", rows.len(), count(all)),
    ];
    Some(Table::new(&columns.each_ref().map(String::as_str), rows).ending_in_text())
}
