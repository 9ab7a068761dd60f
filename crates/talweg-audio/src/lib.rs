//! Decoding audio, and its features. Internal to talweg: any release may change this API.
//!
//! A [`Recording`] gives stretches of a file as mono samples at [`RATE`]. A [`Spectrum`] turns those
//! into log-mel frames and [`mfcc`]s, and [`pitch`] follows the voice.

mod bytes;
mod codec;
mod container;
mod decode;
mod edits;
mod fault;
mod frames;
mod matroska;
mod mp4;
mod ogg;
mod opus;
mod pitch;
mod resample;
mod sound;
mod spectrum;
mod tags;
mod wave;
mod write;

use std::io;

pub use decode::{MOST_SECONDS, Recording};
pub use pitch::{Voice, pitch};
pub use resample::resample;
pub use spectrum::{CEPSTRA, HOP, Spectrum, mfcc};
pub use write::wav_of;

/// Samples a second, in all that this crate gives and takes.
pub const RATE: usize = 16_000;

/// How far an utterance may run past the end, since times are rounded and codecs pad.
const SLACK_SECONDS: f64 = 0.5;

const CONVERT: &str = "Convert it, as with: ffmpeg -i INPUT -ar 16000 -ac 1 OUTPUT.flac";

/// What is wrong with a recording. A message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum AudioError {
    #[error("cannot be opened: {0}. Check the path")]
    Open(#[from] io::Error),
    #[error("is a folder, a pipe or a device. Name an audio file")]
    NotAFile,
    #[error("is empty: it has no samples")]
    Empty,
    #[error(
        "is not WAV, AIFF, FLAC, MP3, AAC, Ogg, Opus, M4A, MP4, MOV, WebM or MKV audio, or its header is cut off. {CONVERT}"
    )]
    UnknownFormat,
    #[error(
        "has a header that is cut off, damaged or of a kind that talweg cannot read ({0}). {CONVERT}"
    )]
    Header(String),
    #[error("has no audio track, or none in a codec that talweg knows. {CONVERT}")]
    NoAudio,
    #[error(
        "has an edit list that repeats or reorders its sound, or changes its speed, which talweg cannot follow. {CONVERT}"
    )]
    Edits,
    #[error("uses the codec {0}, which talweg cannot decode. {CONVERT}")]
    Codec(String),
    #[error("has a sample rate of {0} Hz, and talweg reads 1,000 to 768,000")]
    Rate(u32),
    #[error("has no channel {0}. Channels count from 0")]
    Channel(usize),
    #[error("is cut off or damaged after {seconds:.2} s ({cause}). Copy it again")]
    Damaged { seconds: f64, cause: String },
    #[error(
        "ends at {length:.2} s, and the utterance runs from {start:.2} s to {end:.2} s. The file may be cut off, or the times may not be seconds"
    )]
    TooShort { length: f64, start: f64, end: f64 },
    #[error(
        "gives an utterance of over {MOST_SECONDS} s. Cut it into segments, with an offset and a duration for each"
    )]
    TooLong,
}
