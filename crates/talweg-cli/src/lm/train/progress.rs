//! What `lm train` says as it runs.

use std::time::{Duration, Instant};

use talweg_lm::{Event, Outlook};
use talweg_nn::train::Progress;
use talweg_text::{Splitting, TextKind};

use crate::console::Notes;
use crate::format::{self, count, duration};
use crate::training::Meter;

/// Where there is no terminal, a line tells of progress this soon, and then this often while
/// the text is read.
const FIRST_LINE: Duration = Duration::from_millis(500);
const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub struct ProgressView {
    notes: Notes,
    meter: Meter,
    next_line: Instant,
    /// The reports that came with a new dev figure.
    pub history: Vec<Progress>,
}

impl ProgressView {
    pub fn new(notes: Notes) -> Self {
        Self {
            notes,
            meter: Meter::new(notes),
            next_line: Instant::now() + FIRST_LINE,
            history: Vec::new(),
        }
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Warning(warning) => {
                self.clear();
                self.notes.warn(warning);
            }
            Event::Chose(kind, splitting) => self.notes.say(tokenizer_choice(kind, splitting)),
            Event::Reading(tokens) => {
                let is_due = self.is_line_due();
                self.meter.show_endless(is_due, || format!("reading: {} tokens", count(tokens)));
            }
            Event::Estimating { train_tokens, vocabulary_size, expected_time } => {
                self.clear();
                let (tokens, words) = (count(train_tokens), count(vocabulary_size));
                self.notes.say(format_args!("text: {tokens} tokens, a vocabulary of {words}"));
                self.notes.say(format_args!("expected time: about {}", duration(expected_time)));
            }
            Event::Starting(outlook) => self.start(&outlook),
            Event::Progress(progress) => {
                self.history.extend(progress.just_checked.then_some(progress));
                self.advance(&progress);
            }
        }
    }

    pub fn clear(&mut self) {
        self.meter.clear();
    }

    fn is_line_due(&mut self) -> bool {
        let now = Instant::now();
        let is_due = now >= self.next_line;
        if is_due {
            self.next_line = now + BETWEEN_LINES;
        }
        is_due
    }

    fn start(&mut self, outlook: &Outlook) {
        self.clear();
        let (tokens, words) = (count(outlook.train_tokens), count(outlook.vocabulary_size));
        self.notes.say(format_args!("text: {tokens} tokens an epoch, a vocabulary of {words}"));
        self.notes.say(format_args!("network: {}", format::network(outlook.shape)));
        if outlook.first_step > 0 {
            self.notes.say(format_args!("resuming after step {}", count(outlook.first_step)));
        }
        let (epochs, time) = (outlook.expected_epochs, duration(outlook.expected_time));
        self.notes.say(format_args!("expected time: about {time}, for {epochs:.1} epochs"));
        if outlook.has_default_length {
            self.notes.say(
                "that is the default length. For a longer run, add --time-limit 1h or --epochs N",
            );
        }
    }

    fn advance(&mut self, progress: &Progress) {
        self.meter.show(progress.fraction, progress.just_checked, || {
            format!(
                "epoch {:.1}  {} words/s  dev perplexity {:.1}  {} left",
                progress.epochs,
                count(progress.examples_per_second as u64),
                progress.dev_loss.exp(),
                duration(progress.time_left),
            )
        });
    }
}

fn tokenizer_choice(kind: TextKind, splitting: Splitting) -> String {
    let choice = match (kind, splitting) {
        (TextKind::Tokenized, _) => "whitespace, since the text is tokenised already",
        (TextKind::Prose, Splitting::Unicode) => {
            "unicode words and sentences, since the text is raw prose"
        }
        (TextKind::Prose, _) => "whitespace, since an ARPA file can record no other",
        (TextKind::Unspaced, Splitting::Unicode) => {
            "unicode characters, since the script has no spaces"
        }
        (TextKind::Unspaced, _) => "whitespace and then sub-words, since the script has no spaces",
    };
    format!("tokenizer: {choice} (--tokenizer sets it)")
}
