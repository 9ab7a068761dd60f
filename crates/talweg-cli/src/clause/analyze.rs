use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use indexmap::{IndexMap, IndexSet};
use talweg_clause::analysis::{Analysis, AnalysisOptions, Attention, Genre, PARTS, Weighted};
use talweg_clause::{Corpus, Tagger};
use talweg_report::{Chart, HeatMap, Marks, Report, Series};

use super::flags::ClauseFlags;
use crate::console::Console;
use crate::error::CliError;
use crate::flags::parse_top;
use crate::flags::warn_of_skipped;
use crate::format::{count, group_name, percent};
use crate::table::Table;

const RANK_NAMES: [&str; 3] = ["most attended", "second", "third"];
/// The n-grams of a genre that the console shows.
const NGRAMS_ON_CONSOLE: usize = 1;

/// Show how genres differ in their clause types, and what a model attends to
///
/// Clauses go by their label, or else by their predicted_label, or else by the model's.
#[derive(Args)]
#[command(after_help = "Examples:
  talweg clause analyze clauses.csv --report genres.html
  talweg clause analyze -m clause.talweg clauses.jsonl --report attention.html")]
pub struct Analyze {
    /// Clauses: JSON Lines, CSV, TSV or XML; - for standard input
    #[arg(required = true, value_name = "DATA")]
    data: Vec<PathBuf>,
    /// The model whose attention is analysed
    #[arg(short, long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// The field with a part of speech for each word [default: tags or pos]
    #[arg(long, value_name = "FIELD", requires = "model")]
    tags: Option<String>,
    /// The length of each list of words or label n-grams; 0 lists them all
    #[arg(long, value_name = "K", default_value_t = 8, value_parser = parse_top)]
    top: usize,
    #[command(flatten)]
    common: ClauseFlags,
}

impl Analyze {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (notes, common) = (console.notes, &self.common);
        let input = common.options(self.data.iter().chain(&self.model))?;
        let (engine, mut faults) =
            (common.precision.engine(threads)?, common.input.on_error.faults(notes));
        let model = self.model.as_deref().map(Tagger::open).transpose()?;
        let corpus = Corpus::of_any_labels(&self.data, &input, &mut faults)?;
        let options = AnalysisOptions { tags_field: self.tags.as_deref(), top: self.top };
        let analysis = Analysis::new(&engine, model.as_ref(), &corpus, &options)?;
        warn_of_skipped(notes, &faults);
        analysis.warnings.iter().for_each(|warning| notes.warn(warning));

        let mut rows = vec![("data", corpus.name), ("clauses", count(analysis.clauses))];
        rows.extend(self.model.map(|path| ("model", path.display().to_string())));
        rows.extend(
            (analysis.predicted > 0).then(|| ("labelled by it", count(analysis.predicted))),
        );
        if let Some(path) = &common.report {
            page(&analysis, &rows).save(path)?;
        }
        console.record(&analysis, &rows)?;
        if console.json {
            return Ok(());
        }
        let mut tables = vec![Table::of(&shares(&analysis)), ngrams(&analysis, NGRAMS_ON_CONSOLE)];
        tables.extend(divergences(&analysis).iter().map(Table::of));
        if let Some(attention) = &analysis.attention {
            tables.extend([
                listing(&attention.by_word, "most attended words"),
                Table::of(&positions(attention)),
            ]);
            tables.extend(tags(attention).as_ref().map(Table::of));
        }
        tables.iter().try_for_each(|table| table.print(console))
    }
}

fn page(analysis: &Analysis, rows: &[(&str, String)]) -> Report {
    let mut report = Report::new("Clause types: analysis");
    report.facts(rows).heading("Labels by genre").heat_map(shares(analysis));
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
        listing(&attention.by_word, "most attended words").add_to(&mut report);
        tags(attention).map(|map| report.heading("Attention by part of speech").heat_map(map));
        let width = 100.0 / PARTS as f64;
        let bars = |(name, shares): (&str, [f64; PARTS])| {
            Series::new(
                name,
                shares
                    .into_iter()
                    .zip(0..)
                    .map(|(share, part)| (width * (f64::from(part) + 0.5), 100.0 * share)),
            )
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

fn shares(analysis: &Analysis) -> HeatMap {
    let rows = genres(analysis)
        .map(|(name, own)| (name, own.labels.values().map(|share| Some(100.0 * share)).collect()));
    HeatMap {
        corner: "% of clauses".into(),
        columns: analysis.labels.clone(),
        rows: rows.collect(),
        decimals: 1,
    }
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
    let map = |(corner, values): (&str, &Vec<Vec<f64>>)| HeatMap {
        corner: corner.into(),
        columns: own.genres.clone(),
        rows: own
            .genres
            .iter()
            .cloned()
            .zip(values.iter().map(|row| row.iter().copied().map(Some).collect()))
            .collect(),
        decimals: 2,
    };
    let both = [("KL of labels", &own.unigrams), ("KL of pairs", &own.bigrams)];
    both.into_iter().filter(|_| own.genres.len() > 1).map(map).collect()
}

fn listing(lists: &IndexMap<String, Vec<Weighted>>, heading: &str) -> Table {
    let row = |(label, words): (&String, &Vec<Weighted>)| {
        let words: Vec<_> =
            words.iter().map(|word| format!("{} ({:.1})", word.name, word.weight)).collect();
        vec![label.clone(), words.join("  ")]
    };
    Table::new(&["label", heading], lists.iter().map(row)).ending_in_text()
}

fn positions(attention: &Attention) -> HeatMap {
    let columns =
        (0..PARTS).map(|part| format!("{}-{}%", 100 * part / PARTS, 100 * (part + 1) / PARTS));
    let rows = RANK_NAMES
        .iter()
        .zip(attention.by_position)
        .map(|(name, shares)| (name.to_string(), shares.map(|share| Some(100.0 * share)).into()));
    HeatMap {
        corner: "% of words, by position".into(),
        columns: columns.collect(),
        rows: rows.collect(),
        decimals: 1,
    }
}

fn tags(Attention { by_tag, .. }: &Attention) -> Option<HeatMap> {
    let mut names: IndexSet<_> = by_tag.values().flatten().map(|tag| &tag.name).collect();
    names.sort();
    let row = |name: &String| {
        (
            name.clone(),
            by_tag
                .values()
                .map(|tags| tags.iter().find(|tag| tag.name == *name).map(|tag| tag.weight))
                .collect(),
        )
    };
    let (columns, rows) = (by_tag.keys().cloned().collect(), names.into_iter().map(row).collect());
    (!by_tag.is_empty()).then(|| HeatMap {
        corner: "mean weight".into(),
        columns,
        rows,
        decimals: 2,
    })
}
