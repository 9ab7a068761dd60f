//! Undoing hard wrapping: line ends that a page's width put into the middle of sentences.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;

use crate::is_sentence_mark;
use crate::sentences::ends_in_mark;

/// In characters. Narrower lines are a list, and wider ones are paragraphs.
const PAGE_WIDTHS: std::ops::RangeInclusive<usize> = 20..=200;

/// The paragraphs of one document, each as a line. Blank lines part them.
///
/// A paragraph without a sentence mark keeps its lines unless they fill a width, since only they
/// show where the sentences of a transcript end.
pub fn paragraphs(document: &str) -> Vec<Cow<'_, str>> {
    let lines: Vec<_> = document.lines().map(str::trim).collect();
    let mut paragraphs = Vec::new();
    for lines in lines.split(|line| line.is_empty()) {
        let is_prose = || lines.iter().any(|line| line.contains(is_sentence_mark));
        let fills_a_width = || {
            let longest = lines.iter().map(|line| width(line)).max().unwrap_or(0);
            PAGE_WIDTHS.contains(&longest) && lines.windows(2).all(|pair| is_full(pair, longest))
        };
        let is_one = lines.len() > 1 && (is_prose() || fills_a_width());
        paragraphs.extend(joined(lines, |_| is_one));
    }
    paragraphs
}

/// The same `lines`, with those of each paragraph joined if the text as a whole is hard-wrapped.
/// A text with a sentence, a title or a paragraph on each line stays as it is.
pub fn unwrapped<'a>(lines: &[&'a str]) -> Vec<Cow<'a, str>> {
    let mut widths: Vec<_> = lines.iter().map(|line| width(line)).filter(|&own| own > 0).collect();
    widths.sort_unstable();
    // Addresses and tables overrun the page, and proportional type leaves its lines uneven.
    let page = widths.get(widths.len() * 9 / 10).copied().unwrap_or(0);
    let goes_on = |pair: &[&str]| is_full(pair, page * 4 / 5);
    let breaks_a_sentence = |pair: &&[&str]| {
        goes_on(pair)
            && !ends_in_mark(pair[0])
            && !pair[1].trim_start().starts_with(char::is_uppercase)
    };
    let with_marks = || lines.iter().filter(|line| line.contains(is_sentence_mark)).count();
    let is_wrapped = PAGE_WIDTHS.contains(&page)
        && 4 * lines.windows(2).filter(breaks_a_sentence).count() > widths.len()
        && 8 * with_marks() > widths.len();
    joined(lines, |pair| is_wrapped && goes_on(pair))
}

fn width(line: &str) -> usize {
    line.trim_end().chars().count()
}

/// Whether the first line of a `pair` had no room for the first word of the second.
fn is_full(pair: &[&str], page: usize) -> bool {
    let Some(next) = pair[1].split_whitespace().next() else { return false };
    // In a script without spaces, a line can break after any character.
    let letters =
        || next.split_word_bounds().take(4).filter(|own| own.starts_with(char::is_alphabetic));
    let needed = if !next.is_ascii() && letters().count() > 2 { 1 } else { width(next) };
    let own = width(pair[0]);
    own > 0 && own + 1 + needed > page
}

/// Joins each line to the one before it if that pair `goes_on`.
fn joined<'a>(lines: &[&'a str], goes_on: impl Fn(&[&str]) -> bool) -> Vec<Cow<'a, str>> {
    let join = |lines: &[&'a str]| {
        let mut text = Cow::from(lines[0]);
        for line in &lines[1..] {
            let text = text.to_mut();
            text.truncate(text.trim_end().len());
            let breaks_a_word =
                text.strip_suffix('-').is_some_and(|own| own.ends_with(char::is_alphabetic));
            text.extend([if breaks_a_word { "" } else { " " }, line.trim_start()]);
        }
        text
    };
    lines.chunk_by(|&a, &b| goes_on(&[a, b])).map(join).collect()
}
