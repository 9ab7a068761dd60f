//! The figures of `clause eval`, for people.

use talweg_clause::{Comparison, Evaluation, Figures};

use crate::format::{count, group_name, p_value, points, printable};
use crate::table::Table;

const NONE: &str = "-";

pub fn rows(evaluation: &Evaluation) -> Vec<(&'static str, String)> {
    let both = |Figures { accuracy, macro_f1, clauses, .. }: &Figures| {
        format!(
            "accuracy {}, macro-F1 {}, on {} clauses",
            points(*accuracy),
            points(*macro_f1),
            count(*clauses)
        )
    };
    let mut rows = vec![("all labels", both(&evaluation.all))];
    if let Some((figures, label)) =
        evaluation.without_other.as_ref().zip(evaluation.other_label.as_ref())
    {
        rows.push(("typed only", format!("{}, without {}", both(figures), printable(label))));
    }
    rows.extend(evaluation.boundaries.map(|own| {
        let [f1, precision, recall] = [own.f1, own.precision, own.recall].map(points);
        (
            "boundaries",
            format!("F1 {f1}, precision {precision}, recall {recall}, on {}", count(own.support)),
        )
    }));
    rows
}

pub fn classes(Evaluation { all, without_other, .. }: &Evaluation) -> Table {
    let columns = &["label", "clauses", "precision", "recall", "F1", "F1, typed only"]
        [..5 + usize::from(without_other.is_some())];
    let rows = all.classes.iter().map(|class| {
        let own = class.figures;
        let mut row = vec![
            class.label.clone(),
            count(own.support),
            points(own.precision),
            points(own.recall),
            points(own.f1),
        ];
        row.extend(without_other.iter().map(|typed| {
            let same = typed.classes.iter().find(|other| other.label == class.label);
            same.map_or(NONE.into(), |same| points(same.figures.f1))
        }));
        row
    });
    Table::new(columns, rows)
}

pub fn genres(Evaluation { by_genre, without_other, .. }: &Evaluation) -> Option<Table> {
    let columns = &["genre", "clauses", "accuracy", "macro-F1", "accuracy, typed only"]
        [..4 + usize::from(without_other.is_some())];
    let rows = by_genre.iter().map(|own| {
        let typed = own.accuracy_without_other.map_or(NONE.into(), points);
        [
            group_name(own.genre.as_deref()),
            count(own.clauses),
            points(own.accuracy),
            points(own.macro_f1),
            typed,
        ][..columns.len()]
            .to_vec()
    });
    (!by_genre.is_empty()).then(|| Table::new(columns, rows))
}

/// Columns are numbered, so that they fit a terminal.
pub fn confusion(Evaluation { confusion, .. }: &Evaluation) -> Table {
    let numbers: Vec<_> = (1..=confusion.classes.len()).map(|number| number.to_string()).collect();
    let columns: Vec<_> =
        ["true ↓ predicted →"].into_iter().chain(numbers.iter().map(String::as_str)).collect();
    let rows = confusion.classes.iter().zip(&confusion.counts).zip(&numbers).map(
        |((label, counts), number)| {
            [format!("{number} {label}")]
                .into_iter()
                .chain(counts.iter().map(|&own| count(own)))
                .collect()
        },
    );
    Table::new(&columns, rows)
}

pub fn comparison_rows(comparison: &Comparison, names: &[String]) -> Vec<(&'static str, String)> {
    let only = |model: usize| {
        (
            "only right",
            format!("{}, on {} clauses", names[model], count(comparison.only_right[model])),
        )
    };
    vec![
        (
            "gain",
            format!(
                "{:+.2} points of accuracy, for {} over {}",
                100.0 * comparison.gain,
                names[1],
                names[0]
            ),
        ),
        only(0),
        only(1),
        ("McNemar's p", p_value(comparison.p_value)),
    ]
}

pub fn models(evaluations: &[Evaluation], names: &[String]) -> Table {
    let rows = evaluations.iter().zip(names).map(|(own, name)| {
        let typed = own.without_other.as_ref();
        let figures = [
            Some(own.all.accuracy),
            Some(own.all.macro_f1),
            typed.map(|own| own.accuracy),
            typed.map(|own| own.macro_f1),
            own.boundaries.map(|own| own.f1),
        ];
        [name.clone()]
            .into_iter()
            .chain(figures.map(|figure| figure.map_or(NONE.into(), points)))
            .collect()
    });
    Table::new(
        &["model", "accuracy", "macro-F1", "typed accuracy", "typed macro-F1", "boundary F1"],
        rows,
    )
}

pub fn gains(Comparison { by_genre, .. }: &Comparison) -> Option<Table> {
    let rows = by_genre.iter().map(|own| {
        vec![
            group_name(own.genre.as_deref()),
            count(own.clauses),
            format!("{:+.2}", 100.0 * own.gain),
            p_value(own.p_value),
        ]
    });
    (!by_genre.is_empty()).then(|| Table::new(&["genre", "clauses", "gain", "McNemar's p"], rows))
}

/// At most `most`, spread over the data.
pub fn only_right(
    comparison: &Comparison,
    names: &[String],
    model: usize,
    most: usize,
) -> Option<Table> {
    let all = Some(comparison.only_right[model]).filter(|&all| all > 0)?;
    let own = comparison
        .clauses
        .iter()
        .filter(|clause| clause.right == model)
        .step_by(all.div_ceil(most));
    let rows: Vec<_> = own
        .map(|clause| {
            let text = clause.text.split_whitespace().collect::<Vec<_>>().join(" ");
            vec![clause.label.into(), clause.predicted_labels[1 - model].into(), text]
        })
        .collect();
    let columns = [
        format!("{} is right", names[model]),
        format!("{} says", names[1 - model]),
        format!("clause ({} of {})", rows.len(), count(all)),
    ];
    Some(Table::new(&columns.each_ref().map(String::as_str), rows).ending_in_text())
}
