//! Reading stretches of a recording in one pass, so that memory follows a stretch and not the file.

use std::fs::File;
use std::path::Path;

use symphonia::core::codecs::audio::well_known::{
    CODEC_ID_AC3, CODEC_ID_EAC3, CODEC_ID_MP3, CODEC_ID_OPUS, CODEC_ID_SPEEX,
};
use symphonia::core::codecs::audio::{AudioCodecId, AudioDecoder};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::MediaSourceStream;

use crate::wave::with_true_lengths;
use crate::{AudioError, RATE, resample};

/// The longest utterance.
pub const MOST_SECONDS: f64 = 3600.0;
/// How far an utterance may run past the end, since times are rounded and codecs pad.
const SLACK_SECONDS: f64 = 0.5;

pub struct Recording {
    format: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    /// The samples that the header promises, where it is exact.
    promised: Option<u64>,
    /// Known once a packet is decoded.
    rate: u32,
    /// Mono samples, from the one at `first`.
    kept: Vec<f32>,
    first: u64,
    /// Whether the end was reached, and the fault that came with it.
    ending: Option<Option<String>>,
}

impl Recording {
    pub fn open(path: &Path) -> Result<Self, AudioError> {
        match path.metadata()? {
            facts if !facts.is_file() => return Err(AudioError::NotAFile),
            facts if facts.len() == 0 => return Err(AudioError::Empty),
            _ => {}
        }
        let stream =
            MediaSourceStream::new(with_true_lengths(File::open(path)?)?, Default::default());
        let format = symphonia::default::get_probe().probe(
            &Default::default(),
            stream,
            Default::default(),
            Default::default(),
        );
        let format = format.map_err(|_| AudioError::UnknownFormat)?;
        let track = format.default_track(TrackType::Audio).ok_or(AudioError::UnknownFormat)?;
        let codec = track
            .codec_params
            .as_ref()
            .and_then(|codec| codec.audio())
            .ok_or(AudioError::UnknownFormat)?;
        let decoder =
            symphonia::default::get_codecs().make_audio_decoder(codec, &Default::default());
        let decoder =
            decoder.map_err(|error| AudioError::Codec(codec_name(codec.codec, &error)))?;
        // An MP3's length may be a guess, and a WAV written to a pipe claims the most that fits.
        let promised =
            track.num_frames.filter(|&frames| codec.codec != CODEC_ID_MP3 && frames < 1 << 28);
        let track = track.id;
        let mut recording = Self {
            format,
            decoder,
            track,
            promised,
            rate: 0,
            kept: Vec::new(),
            first: 0,
            ending: None,
        };
        while recording.kept.is_empty() && recording.decode_more() {}
        match recording.rate {
            _ if recording.kept.is_empty() => Err(recording.damage().unwrap_or(AudioError::Empty)),
            1_000..=768_000 => Ok(recording),
            rate => Err(AudioError::Rate(rate)),
        }
    }

    /// From `start` for `duration` seconds, or to the end. Channels are averaged. No call may
    /// start before the one before it.
    pub fn read(&mut self, start: f64, duration: Option<f64>) -> Result<Vec<f32>, AudioError> {
        if duration.is_some_and(|seconds| seconds > MOST_SECONDS) {
            return Err(AudioError::TooLong);
        }
        let (from, end) = (self.sample_at(start), start + duration.unwrap_or(MOST_SECONDS));
        let to = self.sample_at(end);
        loop {
            let passed = from.saturating_sub(self.first).min(self.kept.len() as u64);
            self.kept.drain(..passed as usize);
            self.first += passed;
            if self.decoded() >= to || !self.decode_more() {
                break;
            }
        }
        let length = self.decoded() as f64 / f64::from(self.rate);
        if self.decoded() < to {
            let end = start + duration.unwrap_or(0.0);
            if let Some(damage) = self.damage() {
                return Err(damage);
            } else if end > length + SLACK_SECONDS {
                return Err(AudioError::TooShort { length, start, end });
            }
        } else if duration.is_none() {
            return Err(AudioError::TooLong);
        }
        let samples =
            &self.kept[..to.saturating_sub(self.first).min(self.kept.len() as u64) as usize];
        Ok(resample(samples, self.rate as usize, RATE))
    }

    fn sample_at(&self, seconds: f64) -> u64 {
        (seconds * f64::from(self.rate)).round() as u64
    }

    fn decoded(&self) -> u64 {
        self.first + self.kept.len() as u64
    }

    /// Why decoding ended early, if it did.
    fn damage(&self) -> Option<AudioError> {
        let is_short = self
            .promised
            .is_some_and(|promised| promised > self.decoded() + self.sample_at(SLACK_SECONDS));
        let cause =
            self.ending.clone().flatten().or(is_short.then(|| "its header promises more".into()))?;
        Some(AudioError::Damaged {
            seconds: self.decoded() as f64 / f64::from(self.rate.max(1)),
            cause,
        })
    }

    /// Returns whether there was more.
    fn decode_more(&mut self) -> bool {
        if self.ending.is_none() {
            self.ending = match self.decode_packet() {
                Ok(has_more) => (!has_more).then_some(None),
                Err(Error::IoError(error))
                    if self.promised.is_none()
                        && self.is_endless()
                        && error.kind() == std::io::ErrorKind::UnexpectedEof =>
                {
                    Some(None)
                }
                Err(error) => Some(Some(error.to_string())),
            };
        }
        self.ending.is_none()
    }

    /// Whether the file may end anywhere.
    fn is_endless(&self) -> bool {
        self.format.format_info().short_name == "wave"
    }

    fn decode_packet(&mut self) -> Result<bool, Error> {
        let Some(packet) = self.format.next_packet()? else { return Ok(false) };
        if packet.track_id != self.track {
            return Ok(true);
        }
        let (audio, mut samples) = (self.decoder.decode(&packet)?, Vec::<f32>::new());
        if self.rate != 0 && self.rate != audio.spec().rate() {
            return Err(Error::DecodeError("the sample rate changes"));
        }
        self.rate = audio.spec().rate();
        audio.copy_to_vec_interleaved(&mut samples);
        // A comparison with NaN fails too.
        if !samples.iter().all(|sample| sample.abs() < 1e10) {
            return Err(Error::DecodeError("a sample is not a number"));
        }
        let channels = audio.spec().channels().count().max(1);
        self.kept.extend(
            samples.chunks(channels).map(|frame| frame.iter().sum::<f32>() / channels as f32),
        );
        Ok(true)
    }
}

fn codec_name(codec: AudioCodecId, error: &Error) -> String {
    match codec {
        CODEC_ID_OPUS => "Opus".into(),
        CODEC_ID_SPEEX => "Speex".into(),
        CODEC_ID_AC3 | CODEC_ID_EAC3 => "AC-3".into(),
        other => format!("{other} ({error})"),
    }
}
