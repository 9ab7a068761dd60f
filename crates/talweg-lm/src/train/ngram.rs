//! N-gram models of text files: for `lm train --arch ngram`, and behind a shortlist.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use talweg_report::format::{count, duration};
use talweg_session::{BadOption, Session};
use talweg_text::{FileKind, compression_of};
use talweg_train::{Run, RunOptions, Trained};

use super::corpus::Corpus;
use super::reading::{Reading, Text};
use super::result::conclude_ngram;
use super::{TrainFigures, TrainOptions};
use crate::ngram::{Backoff, MOST_TOKENS, estimate};
use crate::scorer::Scorer;
use crate::{LanguageModel, LmError, Result, is_arpa_name};

const DEFAULT_ORDER: usize = 5;
/// For estimating and saving, on two cores.
const SECONDS_PER_TOKEN_AND_ORDER: f64 = 1.5e-7;
const BACKOFF_ORDER: usize = 4;
pub(super) const BACKOFF_SECONDS_PER_TOKEN: f64 =
    2.0 * SECONDS_PER_TOKEN_AND_ORDER * BACKOFF_ORDER as f64;

/// Estimates a Kneser-Ney model and saves it, as ARPA text if the output is named so.
pub(super) fn train(options: &TrainOptions, session: &Session) -> Result<Trained<TrainFigures>> {
    let (order, output) = (options.model.order.unwrap_or(DEFAULT_ORDER), &options.run.output);
    let mut warn = |warning| session.warn(warning);
    options.check_for_ngram()?.map(warn);
    let prune = thresholds(&options.model.prune, order)?;

    let kind = if is_arpa_name(output) { FileKind::Arpa } else { crate::MODEL };
    let afresh = RunOptions { resume: false, ..options.run.clone() };
    let run = Run::start(session, &afresh, (kind, &[]), &options.inputs()?)?;
    session.engine.install(|| {
        let seconds_per_token = SECONDS_PER_TOKEN_AND_ORDER * order as f64 * slowdown(output);
        let mut reading =
            Reading { seconds_per_token, ..Reading::new(options, session, run.clock) };
        let Text { mut lexicon, ids: file, .. } = reading.text(None)?;
        let dev = options.dev.as_ref().map(|text| reading.dev(text, &lexicon)).transpose()?;
        check_memory(file.tokens)?;

        let words = lexicon.vocabulary.size();
        let time = duration(Duration::from_secs_f64(seconds_per_token * file.tokens as f64));
        let (tokens, size) = (count(file.tokens), count(words));
        session.note(format_args!("text: {tokens} tokens, a vocabulary of {size}"));
        session.note(format_args!("expected time: about {time}"));

        let mut ids = Vec::with_capacity(file.tokens as usize + 1);
        file.load(0..file.tokens, &mut ids)?;
        lexicon.count_unigrams(&ids);
        let ngram = estimate((ids, words), &prune, run.clock.stop, &mut warn)?;

        let dev_perplexity = dev.map(|dev| {
            let scores = ngram.log_probabilities(&dev.ids);
            let sum: f64 = dev.positions.iter().map(|&position| f64::from(scores[position])).sum();
            (-sum / dev.positions.len() as f64).exp()
        });
        let settings = ngram.settings.clone();
        let model = LanguageModel::new(lexicon, Scorer::Ngram(ngram));
        match is_arpa_name(output) {
            true => model.export(&session.engine, output)?.into_iter().for_each(warn),
            false => model.save(output)?,
        }
        conclude_ngram(&run, options, (&model, &settings), dev_perplexity)
    })
}

/// How many times as long the work takes for this `output` as for a model file.
fn slowdown(output: &Path) -> f64 {
    match compression_of(output) {
        _ if !is_arpa_name(output) => 1.0,
        None => 2.0,
        Some("zst") => 3.0,
        Some("gz") => 4.0,
        Some("bz2") => 16.0,
        Some(_) => 40.0,
    }
}

/// For a network that predicts the first `shortlist` ids. Runs on the current pool.
pub(super) fn backoff(corpus: &Corpus, shortlist: usize, stop: &AtomicBool) -> Result<Backoff> {
    check_memory(corpus.sources.iter().map(|source| source.tokens).sum())?;
    let text = (corpus.training_ids(|source| source.tokens)?, corpus.lexicon.vocabulary.size());
    Ok(Backoff::new(estimate(text, &[0; BACKOFF_ORDER], stop, &mut drop)?, shortlist))
}

/// Counting takes at least this much, and a failed allocation would abort the program.
fn check_memory(tokens: u64) -> Result<()> {
    let fits = Vec::<[u32; 8]>::new().try_reserve_exact(tokens as usize).is_ok();
    if fits && tokens <= MOST_TOKENS { Ok(()) } else { Err(LmError::TooManyNgrams(tokens)) }
}

/// One for each order. As in `lmplz`, the last that is given holds for the orders above.
fn thresholds(given: &[u32], order: usize) -> Result<Vec<u32>, BadOption> {
    let threshold = |index| *given.get(index).or(given.last()).unwrap_or(&0);
    let advice = match given {
        [first, ..] if *first > 0 => {
            "--prune must start with 0, for the unigrams. To drop rare words, use --min-count"
        }
        _ if given.len() > order => "--prune has more numbers than the model has orders",
        _ if !given.is_sorted() => "the numbers of --prune must not fall, as in 0,0,1",
        _ => return Ok((0..order).map(threshold).collect()),
    };
    Err(BadOption(advice.into()))
}
