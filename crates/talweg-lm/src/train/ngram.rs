//! `lm train --arch ngram`, from text files to a model file.

use std::sync::atomic::AtomicBool;

use super::TrainOptions;
use super::reading::{Reading, Text};
use crate::ngram::{MOST_TOKENS, estimate};
use crate::scorer::Scorer;
use crate::{Engine, LanguageModel, LmError, Warning, is_arpa_name};

const DEFAULT_ORDER: usize = 5;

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
    mut warn: impl FnMut(Warning) + Send,
) -> Result<TrainedNgram, LmError> {
    let order = options.order.unwrap_or(DEFAULT_ORDER);
    options.check_for_ngram()?.map(&mut warn);
    let prune = thresholds(&options.prune, order)?;
    engine.pool.install(|| {
        // Each order takes about as long as reading, and three times that as ARPA text.
        let parts = 3 * order as u32 * if is_arpa_name(&options.output) { 3 } else { 1 };
        let time = options.time_limit.map(|limit| limit / parts);
        let mut reading = Reading { options, time, stop, warn: &mut warn };
        let Text { lexicon, ids: file, .. } = reading.text(None)?;
        let dev = options.dev.as_ref().map(|path| reading.dev(path, &lexicon)).transpose()?;
        // Counting takes at least this much, and a failed allocation would abort the program.
        let fits = Vec::<[u32; 8]>::new().try_reserve_exact(file.tokens as usize).is_ok();
        if !fits || file.tokens > MOST_TOKENS {
            return Err(LmError::TooManyNgrams(file.tokens));
        }
        let mut ids = Vec::with_capacity(file.tokens as usize + 1);
        file.load(0..file.tokens, &mut ids)?;
        let ngram = estimate((ids, lexicon.vocabulary.size()), &prune, stop, &mut warn)?;

        let dev_perplexity = dev.map(|dev| {
            let scores = ngram.log_probabilities(&dev.ids);
            let sum: f64 = dev.positions.iter().map(|&position| f64::from(scores[position])).sum();
            (-sum / dev.positions.len() as f64).exp()
        });
        let model = LanguageModel { lexicon, scorer: Scorer::Ngram(ngram), file: None };
        match is_arpa_name(&options.output) {
            true => model.export(engine, &options.output)?.into_iter().for_each(&mut warn),
            false => model.save(&options.output)?,
        }
        Ok(TrainedNgram { model, dev_perplexity })
    })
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
