//! `wer sample`: choosing the utterances to check.

use rand::RngExt;
use rand::seq::SliceRandom;
use talweg_nn::random::generator;
use talweg_report::format::count;
use talweg_session::{Session, Sink, within};
use talweg_text::{Record, TextError};

use crate::{InputOptions, Result, Utterances};

/// The field that tells `wer estimate` how many utterances the sample was drawn from.
pub(crate) const SAMPLED_FROM: &str = "sampled_from";
const USUAL_COUNT: usize = 100;
/// So many times the sample are drawn first, so that memory does not grow with the input.
const CANDIDATES: usize = 20;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct SampleOptions {
    /// How many utterances to choose [default: 100]
    #[arg(short = 'n', long, value_name = "COUNT")]
    pub count: Option<u64>,
    /// The seed of the draw [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub input: InputOptions,
}

/// Each utterance has the same chance. They are taken at even steps from a list by speaker, so
/// that each speaker gets a fair share, and come in random order, so that the first are a sample too.
pub fn sample(options: &SampleOptions, session: &Session, sink: Sink<Record>) -> Result<()> {
    within("--count", options.count, 1..=1_000_000)?;
    options.input.check(None)?;
    let wanted = options.count.map_or(USUAL_COUNT, |count| count as usize);
    let (mut utterances, mut faults) =
        (Utterances::open(&options.input)?, session.faults(options.input.on_error));
    let random = &mut generator(options.seed.unwrap_or(0), &[]);

    let (mut candidates, mut all) = (Vec::new(), 0);
    loop {
        let (block, has_more) = utterances.next_block(&mut faults);
        for mut utterance in block {
            (utterance.samples, all) = (None, all + 1);
            if candidates.len() < CANDIDATES * wanted {
                candidates.push(utterance);
            } else if let Some(replaced) = candidates.get_mut(random.random_range(0..all)) {
                *replaced = utterance;
            }
        }
        if !has_more? {
            break;
        }
    }
    session.warn_of_skipped(&faults);
    if all == 0 {
        return Err(TextError::NothingToScore(utterances.name).into());
    }

    candidates.shuffle(random);
    candidates.sort_by_cached_key(|utterance| utterance.group());
    let (size, start) = (wanted.min(all), random.random_range(0..candidates.len()));
    let mut chosen: Vec<_> =
        (0..size).map(|step| &candidates[(start + step * candidates.len()) / size]).collect();
    chosen.shuffle(random);
    for utterance in chosen {
        let mut record = utterance.with_room_for_reference();
        record.set(SAMPLED_FROM, &all);
        sink(record)?;
    }
    session.note(format_args!(
        "chose {} of {} utterances. Write what was said in each one's reference, and then run `wer estimate` with them",
        count(size),
        count(all)
    ));
    Ok(())
}
