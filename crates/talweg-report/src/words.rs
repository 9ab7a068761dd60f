//! Views of a vocabulary: a map of words, and a tree of their classes.

use serde::Serialize;

/// As in the template.
const MAP_SIZE: [f64; 2] = [860.0, 700.0];
const LINE_HEIGHT: f64 = 11.0;
const LETTER_WIDTH: f64 = 6.2;

/// A group that opens to show its words and its own groups.
#[derive(Serialize)]
pub struct Branch {
    pub title: String,
    pub summary: String,
    pub text: String,
    pub branches: Vec<Branch>,
}

#[derive(Serialize)]
pub(crate) struct Label {
    text: String,
    x: f64,
    y: f64,
}

impl Label {
    fn covers(&self, other: &Self) -> bool {
        let letters = self.text.chars().count() + other.text.chars().count() + 1;
        (self.y - other.y).abs() < LINE_HEIGHT
            && (self.x - other.x).abs() < LETTER_WIDTH * letters as f64 / 2.0
    }
}

/// Fits the points to the map. A word that would cover an earlier one moves to a free spot nearby.
pub(crate) fn place(words: Vec<(String, [f64; 2])>) -> Vec<Label> {
    let scales = [0, 1].map(|axis| {
        let values = || words.iter().map(|word| word.1[axis]);
        let (least, most) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
        (least, 0.84 * MAP_SIZE[axis] / (most - least).max(1e-9))
    });
    let mut labels: Vec<Label> = Vec::new();
    for (text, point) in words {
        let [x, y] = [0, 1]
            .map(|axis| 0.08 * MAP_SIZE[axis] + (point[axis] - scales[axis].0) * scales[axis].1);
        let mut label = Label { text, x, y };
        for turn in (0..2000).map(f64::from) {
            let (radius, (sine, cosine)) = (2.5 * turn.sqrt(), (2.4 * turn).sin_cos());
            (label.x, label.y) = ((x + radius * cosine).round(), (y + radius * sine).round());
            if !labels.iter().any(|other| label.covers(other)) {
                break;
            }
        }
        labels.push(label);
    }
    labels
}
