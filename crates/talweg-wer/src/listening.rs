//! Getting a speech model ready for a set of utterances.

use indexmap::IndexMap;
use talweg_kernels::Cpu;
use talweg_pretrained::Listener;
use talweg_session::{Clock, Session};

use crate::audio::load_audio;
use crate::{Result, Utterance};

pub(crate) const UTTERANCES_FOR_LANGUAGE: usize = 24;

/// The model of this `name`. Without a `language`, it expects the likeliest one of the `utterances`.
pub(crate) fn listener(
    (session, clock): (&Session, &Clock),
    (name, language): (&str, Option<&str>),
    utterances: &[Utterance],
) -> Result<Listener> {
    let mut listener = Listener::import(name, clock, |file| session.note(file))?;
    let found =
        || session.engine.install(|| likeliest_language(session.engine.cpu, &listener, utterances));
    if let Some(code) = language.map(String::from).or_else(found) {
        listener.set_language(&code)?;
    }
    Ok(listener)
}

/// Runs on the current pool.
fn likeliest_language(cpu: Cpu, listener: &Listener, all: &[Utterance]) -> Option<String> {
    let some = all.iter().step_by(all.len().div_ceil(UTTERANCES_FOR_LANGUAGE).max(1));
    let shares = |_: &_, samples: Option<&[f32]>| {
        Ok(listener.language_shares(cpu, samples.unwrap_or_default()).unwrap_or_default())
    };
    // Faults in the audio are reported when all of it is read.
    let found = load_audio(&some.cloned().collect::<Vec<_>>(), true, || false, shares);
    let mut totals = IndexMap::<_, f32>::new();
    for (code, share) in found.into_iter().flatten().flatten().flatten() {
        *totals.entry(code).or_default() += share;
    }
    totals.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|best| best.0)
}
