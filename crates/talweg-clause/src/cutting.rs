//! Cutting running text into clauses, in bounded memory.
//!
//! The segmenter picks the words at which clauses start. It knows nothing of lines, which labelled
//! clauses do not show, so layout is handled here, as is the punctuation between two clauses.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use talweg_nn::Engine;
use talweg_text::Vocabulary;

use crate::Result;
use crate::input::MOST_CLAUSE_TOKENS;
use crate::network::Segmenter;
use crate::windows::Queue;
use talweg_text::words::{Token, words};

const TOKENS_FOR_A_THREAD: usize = 8192;
/// Longer white space counts as a blank line.
const MOST_GAP_BYTES: usize = 1024;
/// A line of so many characters was probably broken to fit a page, so its end says nothing.
const WRAPPED_LINE: Range<usize> = 55..100;
/// What the end of any other line adds to the log-odds of a boundary.
const LINE_END_ODDS: f32 = 3.0;

static OPENING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[\p{Ps}\p{Pi}¿¡]$").expect("a valid pattern"));

/// A clause. `D` is what the caller knows of a document.
pub(crate) struct Cut<D> {
    /// With the first clause of a document.
    pub opens: Option<D>,
    pub text: String,
    /// In characters.
    pub begin: usize,
    /// How many line breaks come before it, up to 2.
    pub breaks: usize,
}

type Emit<'a, D> = &'a mut dyn FnMut(Cut<D>) -> Result<()>;

/// A token, and what lies before it.
struct Piece<D> {
    opens: Option<D>,
    gap: String,
    breaks: usize,
    /// The characters on the line that the gap ends.
    line_before: usize,
    text: String,
    begin: usize,
    is_word: bool,
}

/// Where the reading of a document stands.
struct Place<D> {
    /// Until its first token.
    opens: Option<D>,
    offset: usize,
    gap: String,
    line_start: usize,
}

pub(crate) struct Cutter<'a, D> {
    engine: &'a Engine,
    vocabulary: &'a Vocabulary,
    segmenter: &'a Segmenter,
    place: Place<D>,
    queue: Queue<Token, Piece<D>>,
    clause: Vec<Piece<D>>,
}

impl<'a, D: Send> Cutter<'a, D> {
    pub fn new(engine: &'a Engine, vocabulary: &'a Vocabulary, segmenter: &'a Segmenter) -> Self {
        let place = Place { opens: None, offset: 0, gap: String::new(), line_start: 0 };
        Self { engine, vocabulary, segmenter, place, queue: Queue::default(), clause: Vec::new() }
    }

    pub fn start(&mut self, document: D) {
        self.place = Place { opens: Some(document), offset: 0, gap: String::new(), line_start: 0 };
    }

    /// `text` goes on from the last, and ends between two words.
    pub fn feed(&mut self, text: &str, emit: Emit<D>) -> Result<()> {
        let mut end = 0;
        for span in words(text) {
            self.skip(&text[std::mem::replace(&mut end, span.end)..span.start]);
            self.push(&text[span]);
            if self.queue.waiting() >= TOKENS_FOR_A_THREAD * self.engine.threads() {
                self.decide(false, emit)?;
            }
        }
        self.skip(&text[end..]);
        Ok(())
    }

    pub fn finish(&mut self, emit: Emit<D>) -> Result<()> {
        self.decide(true, emit)?;
        self.cut(self.clause.len()).map_or(Ok(()), emit)
    }

    fn skip(&mut self, space: &str) {
        self.place.offset += space.chars().count();
        if self.place.gap.len() <= MOST_GAP_BYTES {
            self.place.gap.push_str(space);
        }
    }

    fn push(&mut self, word: &str) {
        let Place { opens, offset, gap, line_start } = &mut self.place;
        let (gap, opens) = (std::mem::take(gap), opens.take());
        let breaks = if gap.len() > MOST_GAP_BYTES { 2 } else { line_breaks(&gap).min(2) };
        let line_before = *offset - *line_start - gap.chars().count();
        if breaks > 0 {
            *line_start = *offset;
        }
        let starts_document = opens.is_some();
        let token = Token::new(self.vocabulary, word, gap.is_empty() && !starts_document);
        let (text, begin, is_word) = (word.into(), *offset, token.is_word());
        let piece = Piece { opens, gap, breaks, line_before, text, begin, is_word };
        *offset += word.chars().count();
        self.queue.push(token, starts_document, piece);
    }

    fn decide(&mut self, is_end: bool, emit: Emit<D>) -> Result<()> {
        let (engine, segmenter) = (self.engine, self.segmenter);
        let decided = self.queue.take((Segmenter::REACH, 0), is_end, |run, windows| {
            engine.install(|| segmenter.odds(engine.cpu, run, windows))
        })?;
        for (odds, piece) in decided {
            self.clause.push(piece);
            if let Some(cut) = boundary(&self.clause, odds).and_then(|count| self.cut(count)) {
                emit(cut)?;
            }
        }
        Ok(())
    }

    fn cut(&mut self, count: usize) -> Option<Cut<D>> {
        let mut pieces = self.clause.drain(..count);
        let Piece { opens, mut text, begin, breaks, .. } = pieces.next()?;
        pieces.for_each(|piece| text.extend([piece.gap, piece.text]));
        Some(Cut { opens, text, begin, breaks })
    }
}

fn line_breaks(gap: &str) -> usize {
    let ends = gap.matches(['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}']).count();
    ends - gap.matches("\r\n").count() + 2 * gap.matches('\u{2029}').count()
}

/// How many of the `pieces` make a whole clause, given the `odds` that the last starts the next.
fn boundary<D>(pieces: &[Piece<D>], odds: f32) -> Option<usize> {
    let (piece, earlier) = pieces.split_last()?;
    if piece.opens.is_some() || piece.breaks > 1 || earlier.len() >= MOST_CLAUSE_TOKENS {
        return Some(earlier.len());
    }
    // The cut may come anywhere between the last word and this one.
    let places =
        earlier.iter().rposition(|own| own.is_word).filter(|_| piece.is_word)? + 1..pieces.len();
    let at_line_start = places.clone().rfind(|&at| pieces[at].breaks > 0);
    let ends_line = at_line_start.is_some_and(|at| !WRAPPED_LINE.contains(&pieces[at].line_before));
    let from_layout = if ends_line { LINE_END_ODDS } else { 0.0 };
    if odds + from_layout <= 0.0 {
        return None;
    }
    let at_space = places.clone().rfind(|&at| !pieces[at].gap.is_empty());
    let mut cut = at_line_start.or(at_space).unwrap_or(earlier.len());
    // A mark that is glued to the text before it closes that text, unless the script has no spaces.
    let opens = |at: usize| {
        OPENING.is_match(&pieces[at].text) && (at_space.is_none() || !pieces[at].gap.is_empty())
    };
    while at_line_start.is_none() && cut > places.start && opens(cut - 1) {
        cut -= 1;
    }
    Some(cut)
}
