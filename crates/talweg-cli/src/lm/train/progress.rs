//! What `lm train` says as it runs.

use talweg_lm::{Event, Outlook};
use talweg_nn::train::Progress;

use crate::console::Notes;
use crate::format::{self, count, duration};
use crate::training::Meter;

pub struct ProgressView {
    notes: Notes,
    meter: Meter,
    /// The reports that came with a new dev figure.
    pub history: Vec<Progress>,
}

impl ProgressView {
    pub fn new(notes: Notes) -> Self {
        Self { notes, meter: Meter::new(notes), history: Vec::new() }
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Warning(warning) => {
                self.clear();
                self.notes.warn(warning);
            }
            Event::Estimating { train_tokens, vocabulary_size, expected_time } => {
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

    fn start(&mut self, outlook: &Outlook) {
        let (tokens, words) = (count(outlook.train_tokens), count(outlook.vocabulary_size));
        self.notes.say(format_args!("text: {tokens} tokens an epoch, a vocabulary of {words}"));
        self.notes.say(format_args!("network: {}", format::network(outlook.shape)));
        if outlook.first_step > 0 {
            self.notes.say(format_args!("resuming after step {}", count(outlook.first_step)));
        }
        let (epochs, time) = (outlook.expected_epochs, duration(outlook.expected_time));
        self.notes.say(format_args!("expected time: about {time}, for {epochs:.1} epochs"));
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
