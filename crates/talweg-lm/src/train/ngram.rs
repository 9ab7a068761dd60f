//! N-gram models of text files: for `lm train --arch ngram`, and behind a shortlist.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use talweg_nn::train::{Clock, claim};

use talweg_text::{FileKind, compression_of};

use super::corpus::Corpus;
use super::reading::{Reading, Text};
use super::{Event, TrainOptions};
use crate::ngram::{Backoff, MOST_TOKENS, estimate};
use crate::scorer::Scorer;
use crate::{Engine, LanguageModel, LmError, is_arpa_name};

const DEFAULT_ORDER: usize = 5;
/// For estimating and saving, on two cores.
const SECONDS_PER_TOKEN_AND_ORDER: f64 = 1.5e-7;
const BACKOFF_ORDER: usize = 4;
pub(super) const BACKOFF_SECONDS_PER_TOKEN: f64 =
    2.0 * SECONDS_PER_TOKEN_AND_ORDER * BACKOFF_ORDER as f64;

pub struct TrainedNgram {
    pub model: LanguageModel,
    /// Without OOVs, if there was dev text.
    pub dev_perplexity: Option<f64>,
}

/// Estimates a Kneser-Ney model and saves it, as ARPA text if `options.output` is named so.
pub fn train_ngram(
    engine: &Engine,
    options: &TrainOptions,
    stop: &AtomicBool,
    mut observe: impl FnMut(Event) + Send,
) -> Result<TrainedNgram, LmError> {
    let order = options.order.unwrap_or(DEFAULT_ORDER);
    options.check_for_ngram()?.map(Event::Warning).map(&mut observe);
    let prune = thresholds(&options.prune, order)?;
    let kind = if is_arpa_name(&options.output) { FileKind::Arpa } else { crate::MODEL };
    let _claim = claim((&options.output, kind), false, &[], &options.inputs()?)?;
    engine.install(|| {
        let seconds_per_token =
            SECONDS_PER_TOKEN_AND_ORDER * order as f64 * slowdown(&options.output);
        let clock = Clock { started: Instant::now(), limit: options.time_limit, stop };
        let mut reading =
            Reading { seconds_per_token, ..Reading::new(options, clock, &mut observe) };
        let Text { mut lexicon, ids: file, .. } = reading.text(None)?;
        let dev = options.dev.as_ref().map(|path| reading.dev(path, &lexicon)).transpose()?;
        check_memory(file.tokens)?;
        let expected_time = Duration::from_secs_f64(seconds_per_token * file.tokens as f64);
        observe(Event::Estimating {
            train_tokens: file.tokens,
            vocabulary_size: lexicon.vocabulary.size(),
            expected_time,
        });
        let mut warn = |warning| observe(Event::Warning(warning));
        let mut ids = Vec::with_capacity(file.tokens as usize + 1);
        file.load(0..file.tokens, &mut ids)?;
        let mut frequencies = vec![0.0; lexicon.vocabulary.size()];
        ids.iter().for_each(|&id| frequencies[id as usize] += 1.0);
        lexicon.set_unigrams(&frequencies);
        let ngram = estimate((ids, lexicon.vocabulary.size()), &prune, stop, &mut warn)?;

        let dev_perplexity = dev.map(|dev| {
            let scores = ngram.log_probabilities(&dev.ids);
            let sum: f64 = dev.positions.iter().map(|&position| f64::from(scores[position])).sum();
            (-sum / dev.positions.len() as f64).exp()
        });
        let model = LanguageModel::new(lexicon, Scorer::Ngram(ngram));
        match is_arpa_name(&options.output) {
            true => model.export(engine, &options.output)?.into_iter().for_each(&mut warn),
            false => model.save(&options.output)?,
        }
        Ok(TrainedNgram { model, dev_perplexity })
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
pub(super) fn backoff(
    corpus: &Corpus,
    shortlist: usize,
    stop: &AtomicBool,
) -> Result<Backoff, LmError> {
    check_memory(corpus.sources.iter().map(|source| source.tokens).sum())?;
    let text = (corpus.training_ids()?, corpus.lexicon.vocabulary.size());
    Ok(Backoff::new(estimate(text, &[0; BACKOFF_ORDER], stop, &mut drop)?, shortlist))
}

/// Counting takes at least this much, and a failed allocation would abort the program.
fn check_memory(tokens: u64) -> Result<(), LmError> {
    let fits = Vec::<[u32; 8]>::new().try_reserve_exact(tokens as usize).is_ok();
    if fits && tokens <= MOST_TOKENS { Ok(()) } else { Err(LmError::TooManyNgrams(tokens)) }
}

/// One for each order. As in `lmplz`, the last that is given holds for the orders above.
fn thresholds(given: &[u32], order: usize) -> Result<Vec<u32>, LmError> {
    let advice = match given {
        [first, ..] if *first > 0 => {
            "--prune must start with 0, for the unigrams. To drop rare words, use --min-count"
        }
        _ if given.len() > order => "--prune has more numbers than the model has orders",
        _ if !given.is_sorted() => "the numbers of --prune must not fall, as in 0,0,1",
        _ => {
            return Ok((0..order)
                .map(|index| *given.get(index).or(given.last()).unwrap_or(&0))
                .collect());
        }
    };
    Err(LmError::BadOption(advice.into()))
}
