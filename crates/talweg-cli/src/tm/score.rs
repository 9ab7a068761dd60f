//! `tm eval` and `tm score`, which differ in what they print.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_lm::{Warning, perplexity};
use talweg_text::source_name;
use talweg_tm::{Pair, PairReader, PairScore, TranslationModel, Units};

use super::PairFlags;
use crate::console::{Console, Notes};
use crate::error::CliError;
use crate::flags::{PrecisionFlag, check_one_stdin, warn_of_skipped};
use crate::format::{count, percent};
use crate::models::Models;

const PAIRS_PER_THREAD: usize = 512;

#[derive(Args)]
pub struct Scoring {
    /// The translation model
    #[arg(short, long)]
    model: PathBuf,
    #[command(flatten)]
    pairs: PairFlags,
    #[command(flatten)]
    precision: PrecisionFlag,
}

#[derive(Serialize)]
struct Row {
    /// Given when pairs may be skipped, since a row's place no longer tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    fit: f64,
    log10_prob: f64,
    target_log10_prob: f64,
    spelling_log10_prob: f64,
    tokens: u64,
    oovs: u64,
    alignment: Option<String>,
}

#[derive(Serialize)]
struct Figures {
    pairs: u64,
    tokens: u64,
    oovs: u64,
    perplexity: f64,
    perplexity_without_oovs: f64,
    target_perplexity: f64,
    fit: f64,
}

impl Scoring {
    pub fn score(
        self,
        threads: Option<NonZeroUsize>,
        console: &mut Console,
    ) -> Result<(), CliError> {
        let (notes, skips) = (console.notes, self.pairs.on_error.skips());
        if !console.json && io::stdout().is_terminal() {
            console.line(format_args!(
                "{}fit\tlog10 p\ttokens\tOOVs",
                if skips { "line\t" } else { "" }
            ))?;
        }
        let models = console.models.clone();
        let print_block = |lines: &[u64], pairs: &[Pair], scores: &[PairScore]| {
            for ((&line, pair), score) in lines.iter().zip(pairs).zip(scores) {
                let (fit, log10_prob, tokens, oovs) =
                    (score.fit(), score.log10_prob(), score.all_tokens(), score.oovs);
                if console.json {
                    let (line, alignment) =
                        (skips.then_some(line), pair.links.as_ref().map(ToString::to_string));
                    let target_log10_prob = score.target_log10_prob();
                    console.json_line(&Row {
                        line,
                        fit,
                        log10_prob,
                        target_log10_prob,
                        spelling_log10_prob: score.spelling_log10_prob(),
                        tokens,
                        oovs,
                        alignment,
                    })?;
                } else {
                    let line = if skips { format!("{line}\t") } else { String::new() };
                    console
                        .line(format_args!("{line}{fit:.3}\t{log10_prob:.3}\t{tokens}\t{oovs}"))?;
                }
            }
            console.flush()
        };
        self.run(threads, (notes, &models), print_block).map(drop)
    }

    pub fn evaluate(
        self,
        threads: Option<NonZeroUsize>,
        console: &mut Console,
    ) -> Result<(), CliError> {
        let (pairs, total) =
            self.run(threads, (console.notes, &console.models), |_, _, _| console.go_on())?;
        if total.words[1] == 0 {
            return Err(CliError::NothingToScore(source_name(&self.pairs.target)));
        }
        let figures = Figures {
            pairs,
            tokens: total.all_tokens(),
            oovs: total.oovs,
            perplexity: total.perplexity(),
            perplexity_without_oovs: total.perplexity_without_oovs(),
            target_perplexity: perplexity(total.target_log10_prob(), total.tokens[1]),
            fit: total.fit(),
        };
        let rows = [
            ("pairs", count(pairs)),
            ("tokens", count(figures.tokens)),
            (
                "OOVs",
                format!(
                    "{} ({})",
                    count(total.oovs),
                    percent(total.oovs as f64 / figures.tokens as f64)
                ),
            ),
            ("perplexity", format!("{:.2}", figures.perplexity)),
            ("perplexity without OOVs", format!("{:.2}", figures.perplexity_without_oovs)),
            ("perplexity of the target", format!("{:.2}", figures.target_perplexity)),
            ("fit", format!("{:.3}", figures.fit)),
        ];
        console.record(&figures, &rows)
    }

    /// Hands on each block's line numbers, pairs and scores. Returns how many pairs there were, and
    /// their total.
    fn run(
        &self,
        threads: Option<NonZeroUsize>,
        (notes, models): (Notes, &Models),
        mut each_block: impl FnMut(&[u64], &[Pair], &[PairScore]) -> Result<(), CliError>,
    ) -> Result<(u64, PairScore), CliError> {
        let (files, mut faults) = (self.pairs.files(), self.pairs.on_error.faults(notes));
        check_one_stdin(&files.paths())?;
        let (model, engine) =
            (models.open::<TranslationModel>(&self.model)?, self.precision.engine(threads)?);
        let mut reader =
            PairReader::open(&files, self.pairs.encoding.encoding, model.settings.tokenizer)?;
        let (mut count, mut total, mut has_more) = (0, PairScore::default(), Ok(true));
        while has_more? {
            let (mut lines, mut pairs) = (Vec::new(), Vec::new());
            has_more = loop {
                match reader.next_pair(&mut faults) {
                    Ok(Some(pair)) => pairs.push(pair),
                    end => break end.map(|_| false),
                }
                lines.push(reader.line_number());
                if pairs.len() >= PAIRS_PER_THREAD * engine.threads() || reader.is_drained() {
                    break Ok(true);
                }
            };
            // The pairs before a fault are still answered.
            let scores = model.score(&engine, &mut pairs);
            scores.iter().for_each(|score| total.add(score));
            count += pairs.len() as u64;
            each_block(&lines, &pairs, &scores)?;
        }
        warn_of_skipped(notes, &faults);
        let name = format!("{} and {}", source_name(&files.source), source_name(&files.target));
        // Many phrases and tuples are new in any text.
        let warning = Warning::about_unknown_words(&name, total.oovs, total.all_tokens());
        warning
            .filter(|_| model.settings.units == Units::Word)
            .into_iter()
            .for_each(|own| notes.warn(own));
        Ok((count, total))
    }
}
