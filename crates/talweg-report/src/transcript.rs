//! A transcript whose words are shaded, with its sound to play.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use crate::shade;

#[derive(Serialize)]
pub struct Transcript {
    title: String,
    remark: String,
    /// Each with its shade, in percent.
    parts: Vec<(String, u8)>,
    /// A WAV file in Base64, which needs no escaping.
    audio: Option<String>,
}

impl Transcript {
    /// The class in whose colour it is shaded.
    pub const CLASS: usize = 1;

    /// Each part of the text comes with a weight from 0 to 1.
    pub fn new<'a>(
        (title, remark): (String, String),
        parts: impl IntoIterator<Item = (&'a str, f32)>,
        wav: Option<&[u8]>,
    ) -> Self {
        let parts = parts.into_iter().map(|(text, weight)| (text.into(), shade(weight.into())));
        let audio = wav.map(|bytes| BASE64_STANDARD.encode(bytes));
        Self { title, remark, parts: parts.collect(), audio }
    }
}
