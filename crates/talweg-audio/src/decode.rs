//! Reading stretches of a recording in one pass, so that memory follows a stretch and not the file.

use std::path::Path;

use crate::codec::check_samples;
use crate::fault::Fault;
use crate::sound::Sound;
use crate::{AudioError, RATE, SLACK_SECONDS, resample};

/// The longest utterance.
pub const MOST_SECONDS: f64 = 3600.0;

pub struct Recording {
    /// `None` for samples in memory.
    sound: Option<Sound>,
    channel: Option<usize>,
    /// There is more than one only where joined files differ in rate.
    runs: Vec<Run>,
    /// Whether the end was reached, and the fault that came with it.
    ending: Option<Option<Fault>>,
}

/// A part of the recording that has one sample rate.
struct Run {
    /// In seconds from the start of the recording.
    start: f64,
    rate: u32,
    /// Mono samples, from the one at `first`.
    kept: Vec<f32>,
    first: u64,
}

impl Recording {
    /// Its channels are averaged.
    pub fn open(path: &Path) -> Result<Self, AudioError> {
        Self::open_channel(path, None)
    }

    /// Channels count from 0.
    pub fn open_channel(path: &Path, channel: Option<usize>) -> Result<Self, AudioError> {
        match path.metadata()? {
            facts if !facts.is_file() => return Err(AudioError::NotAFile),
            facts if facts.len() == 0 => return Err(AudioError::Empty),
            _ => {}
        }
        let mut recording =
            Self { sound: Some(Sound::open(path)?), channel, runs: Vec::new(), ending: None };
        while recording.runs.is_empty() {
            if !recording.decode_more() {
                return Err(recording.fault().unwrap_or(AudioError::Empty));
            }
        }
        Ok(recording)
    }

    /// Of mono `samples` in memory, with `rate` of them a second.
    pub fn of_samples(rate: u32, samples: Vec<f32>) -> Result<Self, AudioError> {
        if samples.is_empty() {
            return Err(AudioError::Empty);
        }
        check_samples(rate, &samples).map_err(|fault| fault.after(0.0))?;

        let runs = vec![Run { start: 0.0, rate, kept: samples, first: 0 }];
        Ok(Self { sound: None, channel: None, runs, ending: None })
    }

    /// From `start` for `duration` seconds, or to the end. No call may
    /// start before the one before it.
    pub fn read(&mut self, start: f64, duration: Option<f64>) -> Result<Vec<f32>, AudioError> {
        if duration.is_some_and(|seconds| seconds > MOST_SECONDS) {
            return Err(AudioError::TooLong);
        }
        let end = start + duration.unwrap_or(MOST_SECONDS);
        self.runs.iter_mut().for_each(|run| run.forget_until(start));
        while !self.reaches(end) && self.decode_more() {
            if let Some(run) = self.runs.last_mut() {
                run.forget_until(start);
            }
        }
        if !self.reaches(end) {
            let (length, end) = (self.length(), start + duration.unwrap_or(0.0));
            if let Some(fault) = self.fault() {
                return Err(fault);
            } else if end > length + SLACK_SECONDS {
                return Err(AudioError::TooShort { length, start, end });
            }
        } else if duration.is_none() {
            return Err(AudioError::TooLong);
        }
        let resampled =
            |run: &Run| resample(&run.kept[..run.kept_until(end)], run.rate as usize, RATE);
        let mut parts = self.runs.iter().map(resampled);
        let mut samples = parts.next().unwrap_or_default();
        samples.extend(parts.flatten());
        Ok(samples)
    }

    fn reaches(&self, seconds: f64) -> bool {
        self.runs.last().is_some_and(|run| run.decoded() >= run.sample_at(seconds))
    }

    /// The seconds that are decoded.
    fn length(&self) -> f64 {
        self.runs.last().map_or(0.0, |run| run.start + run.decoded() as f64 / f64::from(run.rate))
    }

    /// Why decoding ended early, if it did.
    fn fault(&self) -> Option<AudioError> {
        Some(self.ending.clone()??.after(self.length()))
    }

    /// Returns whether there was more.
    fn decode_more(&mut self) -> bool {
        let (Some(sound), None) = (&mut self.sound, &self.ending) else { return false };
        match (sound.next_block(self.channel), self.runs.last_mut()) {
            (Ok(Some(block)), _) if block.samples.is_empty() => {}
            (Ok(Some(block)), Some(run)) if run.rate == block.rate => {
                run.kept.extend(block.samples)
            }
            (Ok(Some(block)), _) => {
                let start = self.length();
                self.runs.push(Run { start, rate: block.rate, kept: block.samples, first: 0 });
            }
            (ending, _) => self.ending = Some(ending.err()),
        }
        self.ending.is_none()
    }
}

impl Run {
    fn sample_at(&self, seconds: f64) -> u64 {
        ((seconds - self.start) * f64::from(self.rate)).round() as u64
    }

    fn decoded(&self) -> u64 {
        self.first + self.kept.len() as u64
    }

    /// How many of the kept samples come before `seconds`.
    fn kept_until(&self, seconds: f64) -> usize {
        self.sample_at(seconds).saturating_sub(self.first).min(self.kept.len() as u64) as usize
    }

    fn forget_until(&mut self, seconds: f64) {
        let passed = self.kept_until(seconds);
        self.kept.drain(..passed);
        self.first += passed as u64;
    }
}
