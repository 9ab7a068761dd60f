//! Running text, coloured by class and shaded word by word.

use serde::Serialize;

use crate::chart::colour;
use crate::shade;

/// A stretch of text in one colour.
#[derive(Serialize)]
pub struct Span {
    colour: String,
    /// Printed small before the text, for those who cannot tell the colours apart.
    tag: String,
    /// Shown under the pointer.
    note: String,
    line_breaks: usize,
    /// Each with its shade, in percent.
    parts: Vec<(String, u8)>,
}

impl Span {
    /// Each part of the text comes with a weight from 0 to 1.
    pub fn new<'a>(class: usize, parts: impl IntoIterator<Item = (&'a str, f32)>) -> Self {
        let parts = parts.into_iter().map(|(text, weight)| (text.into(), shade(weight.into())));
        let (colour, parts) = (colour(class), parts.collect());
        Self { colour, tag: String::new(), note: String::new(), line_breaks: 0, parts }
    }

    pub fn labelled(self, tag: String, note: String) -> Self {
        Self { tag, note, ..self }
    }

    pub fn after_line_breaks(self, line_breaks: usize) -> Self {
        Self { line_breaks, ..self }
    }
}
