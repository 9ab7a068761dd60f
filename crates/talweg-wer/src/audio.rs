//! Audio loading: decoding many utterances on all threads, each recording once.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use talweg_audio::{AudioError, Recording};
use talweg_nn::Engine;
use talweg_text::{Faults, LineFault};

use crate::input::Stretch;
use crate::{Result, Utterance, Utterances};

/// `work` runs on all threads, with an utterance's samples if audio `is_needed`. `each` gets its
/// results in order.
pub(crate) fn stream<R: Send>(
    (engine, faults): (&Engine, &mut Faults),
    (utterances, is_needed): (&mut Utterances, bool),
    work: impl Fn(&Utterance, Option<&[f32]>) -> Result<R, LineFault> + Sync,
    mut each: impl FnMut(Utterance, R) -> Result<()>,
) -> Result<()> {
    loop {
        let (block, has_more) = utterances.next_block(faults);
        let results = engine.install(|| load_audio(&block, is_needed, || false, &work));
        for (mut utterance, result) in block.into_iter().zip(results.into_iter().flatten()) {
            utterance.samples = None;
            match result {
                Ok(result) => each(utterance, result)?,
                Err(fault) => faults.skip(utterance.fault(fault))?,
            }
        }
        if !has_more? {
            return Ok(());
        }
    }
}

/// Hands each utterance to `each`, with its samples if audio `is_needed`, and returns the results
/// in order. Once `is_over`, the rest give `None`. Runs on the current pool.
pub(crate) fn load_audio<R: Send>(
    utterances: &[Utterance],
    is_needed: bool,
    is_over: impl Fn() -> bool + Sync,
    each: impl Fn(&Utterance, Option<&[f32]>) -> Result<R, LineFault> + Sync,
) -> Vec<Option<Result<R, LineFault>>> {
    if !is_needed {
        let one = |utterance: &Utterance| (!is_over()).then(|| each(utterance, None));
        return utterances.par_iter().map(one).collect();
    }
    let mut results: Vec<_> = utterances.iter().map(|_| None).collect();
    let mut recordings: IndexMap<_, Vec<(usize, Stretch)>> = IndexMap::new();
    for (index, utterance) in utterances.iter().enumerate() {
        match utterance.stretch() {
            Ok(stretch) => {
                let in_memory = stretch.samples.as_ref().map(|own| Arc::as_ptr(own).addr());
                let key = (stretch.path.clone(), stretch.channel, in_memory);
                recordings.entry(key).or_default().push((index, stretch));
            }
            Err(fault) => results[index] = Some(Err(fault)),
        }
    }
    // In no particular order, so that what is loaded before time runs out is a fair sample.
    recordings
        .sort_by_cached_key(|(path, ..), _| crc32fast::hash(path.as_os_str().as_encoded_bytes()));

    let load = |((path, ..), mut stretches): ((PathBuf, _, _), Vec<(usize, Stretch)>)| {
        stretches.sort_by(|a, b| a.1.start.total_cmp(&b.1.start));
        let fault = |error: &AudioError| {
            LineFault::Malformed(format!("the audio {} {error}", path.display()))
        };
        let mut recording = None;
        let decoded = stretches.iter().take_while(|_| !is_over()).map(|(index, stretch)| {
            let samples = match recording.get_or_insert_with(|| open(stretch)) {
                Ok(recording) => read(recording, stretch).map_err(|error| fault(&error)),
                Err(error) => Err(fault(error)),
            };
            (*index, samples)
        });
        // While one thread decodes a long recording, the others work on its utterances.
        let work = |(index, samples): (usize, Result<Vec<f32>, _>)| {
            (index, samples.and_then(|samples| each(&utterances[index], Some(&samples))))
        };
        if stretches.len() == 1 {
            decoded.map(work).collect()
        } else {
            decoded.par_bridge().map(work).collect::<Vec<_>>()
        }
    };
    let recordings: Vec<_> = recordings.into_iter().collect();
    for (index, result) in recordings.into_par_iter().flat_map_iter(load).collect::<Vec<_>>() {
        results[index] = Some(result);
    }
    results
}

fn open(stretch: &Stretch) -> Result<Recording, AudioError> {
    match &stretch.samples {
        Some(samples) => Recording::of_samples(samples.rate, samples.values.clone()),
        None => Recording::open_channel(&stretch.path, stretch.channel),
    }
}

fn read(recording: &mut Recording, stretch: &Stretch) -> Result<Vec<f32>, AudioError> {
    // Whisper pads its last window of this length with silence.
    const WHISPER_WINDOW: f64 = 30.0;
    match recording.read(stretch.start, stretch.duration) {
        Err(AudioError::TooShort { length, end, .. })
            if stretch.may_overrun && end < length + WHISPER_WINDOW =>
        {
            recording.read(stretch.start.min(length), None)
        }
        samples => samples,
    }
}
