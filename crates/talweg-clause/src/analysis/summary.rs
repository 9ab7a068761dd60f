//! The findings of `clause analyze`, for people.

use indexmap::{IndexMap, IndexSet};
use talweg_report::format::{count, group_name, percent};
use talweg_report::{Chart, HeatMap, Marks, Report, Series, Summarize, Summary, Table};

use super::attention::PARTS;
use super::{Analysis, Attention, Counts, Genre, Weighted};
use crate::glossary::add_glossary;

const RANK_NAMES: [&str; 3] = ["most attended", "second", "third"];
/// The n-grams of a genre that the console shows.
const NGRAMS_ON_CONSOLE: usize = 1;
const MOST_DOCUMENTS: usize = 100;

impl Summarize for Analysis {
    fn summary(&self) -> Summary {
        let mut tables = vec![Table::of(&shares(self)), ngrams(self, NGRAMS_ON_CONSOLE)];
        tables.extend(divergences(self).iter().map(Table::of));
        if let Some(attention) = &self.attention {
            tables.push(top_words(&attention.by_word));
            tables.push(Table::of(&positions(attention)));
            tables.extend(tags(attention).as_ref().map(Table::of));
        }
        Summary { rows: self.rows.clone(), tables }
    }
}

pub(super) fn page(analysis: &Analysis) -> Report {
    let mut report = Report::new("Clause types: analysis");
    let (top, clauses) = (&analysis.labels[0], count(analysis.clauses));
    let figure = format!("{} {top}", percent(analysis.genres.all.labels[top]));
    let sentence = format!(
        "That is the commonest type among the {clauses} clauses, of which {} have gold labels.",
        count(analysis.gold)
    );
    report
        .answer(figure, sentence)
        .facts(&analysis.rows)
        .heading("Labels by genre")
        .heat_map(shares(analysis));
    if analysis.documents.len() > 1 {
        report.heading("Labels by document").heat_map(shares_by_document(analysis));
    }
    add_glossary(&mut report, &analysis.labels);
    if !divergences(analysis).is_empty() {
        report.heading("Divergence between genres").text(
            "Symmetric Kullback-Leibler divergence, in nats. Genres that are alike are near 0.",
        );
        divergences(analysis).into_iter().for_each(|map| _ = report.heat_map(map));
    }
    if let Some(attention) = &analysis.attention {
        report
            .heading("Attention by word")
            .text("A weight of 1 is an even share of a clause's attention.");
        top_words(&attention.by_word).add_to(&mut report);
        tags(attention).map(|map| report.heading("Attention by part of speech").heat_map(map));
        let width = 100.0 / PARTS as f64;
        let bars = |(name, shares): (&str, [f64; PARTS])| {
            let point = |part: usize| (width * (part as f64 + 0.5), 100.0 * shares[part]);
            Series::new(name, (0..PARTS).map(point))
        };
        report.heading("Attention by position").chart(Chart {
            marks: Marks::Bars(0.8 * width),
            x_label: "position in the clause, %".into(),
            y_label: "clauses, %".into(),
            series: RANK_NAMES.into_iter().zip(attention.by_position).map(bars).collect(),
        });
    }
    ngrams(analysis, usize::MAX).add_to(report.heading("Commonest runs of labels"));
    report
}

fn genres(analysis: &Analysis) -> impl Iterator<Item = (String, &Genre)> {
    let each = analysis.genres.genres.iter().map(|own| (group_name(own.genre.as_deref()), own));
    each.chain([("(all)".into(), &analysis.genres.all)])
}

type Row = (String, Vec<Option<f64>>);

fn heat_map(corner: &str, columns: Vec<String>, rows: Vec<Row>, decimals: usize) -> HeatMap {
    HeatMap { corner: corner.into(), columns, rows, decimals }
}

fn percentages<'a>(fractions: impl IntoIterator<Item = &'a f64>) -> Vec<Option<f64>> {
    fractions.into_iter().map(|fraction| Some(100.0 * fraction)).collect()
}

fn shares(analysis: &Analysis) -> HeatMap {
    let rows = genres(analysis).map(|(name, own)| (name, percentages(own.labels.values())));
    heat_map("% of clauses", analysis.labels.clone(), rows.collect(), 1)
}

fn shares_by_document(analysis: &Analysis) -> HeatMap {
    let row = |own: &Counts| {
        let shares = own
            .counts
            .values()
            .map(|&count| Some(100.0 * count as f64 / own.clauses.max(1) as f64));
        (group_name(own.doc.as_deref()), shares.collect())
    };
    let corner = match analysis.documents.len() {
        ..=MOST_DOCUMENTS => "% of clauses".into(),
        _ => format!("% of clauses, in the first {MOST_DOCUMENTS}"),
    };
    heat_map(
        &corner,
        analysis.labels.clone(),
        analysis.documents.iter().take(MOST_DOCUMENTS).map(row).collect(),
        1,
    )
}

fn ngrams(analysis: &Analysis, most: usize) -> Table {
    let rows = genres(analysis).flat_map(|(name, own)| {
        let runs =
            [&own.bigrams, &own.trigrams].into_iter().flat_map(move |runs| runs.iter().take(most));
        runs.map(move |run| vec![name.clone(), percent(run.share), run.labels.join(" → ")])
    });
    Table::new(&["genre", "share", "commonest runs"], rows).ending_in_text()
}

fn divergences(analysis: &Analysis) -> Vec<HeatMap> {
    let own = &analysis.genres.divergence;
    let map = |(corner, values): (&str, &Vec<Vec<f64>>)| {
        let cells = values.iter().map(|row| row.iter().copied().map(Some).collect());
        heat_map(corner, own.genres.clone(), own.genres.iter().cloned().zip(cells).collect(), 2)
    };
    let both = [("KL of labels", &own.unigrams), ("KL of pairs", &own.bigrams)];
    both.into_iter().filter(|_| own.genres.len() > 1).map(map).collect()
}

fn top_words(lists: &IndexMap<String, Vec<Weighted>>) -> Table {
    let row = |(label, words): (&String, &Vec<Weighted>)| {
        let words: Vec<_> =
            words.iter().map(|word| format!("{} ({:.1})", word.name, word.weight)).collect();
        vec![label.clone(), words.join("  ")]
    };
    Table::new(&["label", "most attended words"], lists.iter().map(row)).ending_in_text()
}

fn positions(attention: &Attention) -> HeatMap {
    let column = |part| format!("{}-{}%", 100 * part / PARTS, 100 * (part + 1) / PARTS);
    let ranks = RANK_NAMES.iter().zip(&attention.by_position);
    let rows = ranks.map(|(name, parts)| (name.to_string(), percentages(parts)));
    heat_map("% of words, by position", (0..PARTS).map(column).collect(), rows.collect(), 1)
}

fn tags(Attention { by_tag, .. }: &Attention) -> Option<HeatMap> {
    let mut names: IndexSet<_> = by_tag.values().flatten().map(|tag| &tag.name).collect();
    names.sort();
    let row = |name: &String| {
        let weight = |tags: &Vec<Weighted>| Some(tags.iter().find(|tag| tag.name == *name)?.weight);
        (name.clone(), by_tag.values().map(weight).collect())
    };
    let (columns, rows) = (by_tag.keys().cloned().collect(), names.into_iter().map(row).collect());
    (!by_tag.is_empty()).then(|| heat_map("mean weight", columns, rows, 2))
}
