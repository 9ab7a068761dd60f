//! Decoding audio, and its features. Internal to talweg: any release may change this API.
//!
//! A [`Recording`] gives stretches of a file as mono samples at [`RATE`]. A [`Spectrum`] turns those
//! into log-mel frames and [`mfcc`]s, and [`pitch`] follows the voice.

mod decode;
mod pitch;
mod resample;
mod spectrum;
mod wave;

use std::io;

pub use decode::{MOST_SECONDS, Recording};
pub use pitch::{Voice, pitch};
pub use resample::resample;
pub use spectrum::{CEPSTRA, HOP, Spectrum, mfcc};

/// Samples a second, in all that this crate gives and takes.
pub const RATE: usize = 16_000;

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
    #[error("is not WAV, FLAC, MP3, Ogg Vorbis or M4A audio, or its header is cut off. {CONVERT}")]
    UnknownFormat,
    #[error("uses the codec {0}, which talweg cannot decode. {CONVERT}")]
    Codec(String),
    #[error("has a sample rate of {0} Hz, and talweg reads 1,000 to 768,000")]
    Rate(u32),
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
