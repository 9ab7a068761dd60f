//! Standard error, where progress, notes and warnings go.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use talweg::{Notice, Progress};
use talweg_report::format::harmless;

const BAR_LENGTH: f64 = 1000.0;
/// Where there is no terminal, work of unknown length gets a line this soon, and then this often.
const FIRST_LINE: Duration = Duration::from_millis(500);
const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub struct Notices {
    quiet: bool,
    meter: Mutex<Meter>,
}

struct Meter {
    bar: Option<ProgressBar>,
    next_line: Instant,
}

impl Notices {
    pub fn new(quiet: bool) -> Self {
        Self { quiet, meter: Meter { bar: None, next_line: Instant::now() + FIRST_LINE }.into() }
    }

    pub fn show(&self, notice: Notice) {
        match notice {
            _ if self.quiet => {}
            Notice::Warning(text) => self.say(&format!("warning: {text}")),
            Notice::Note(text) => self.say(&text),
            Notice::Progress(progress) => self.advance(progress),
        }
    }

    pub fn clear(&self) {
        self.meter().bar.take().inspect(|bar| bar.finish_and_clear());
    }

    fn say(&self, text: &str) {
        self.clear();
        // A closed standard error is no reason to give up the work.
        _ = writeln!(io::stderr(), "{}", harmless(text));
    }

    /// A bar on a terminal, and otherwise a line now and then.
    fn advance(&self, Progress { fraction, text, is_milestone, .. }: Progress) {
        let (text, template) = match fraction {
            Some(fraction) => (format!("{:3.0}%  {text}", 100.0 * fraction), "{wide_bar} {msg}"),
            None => (text, "{msg}"),
        };
        if io::stderr().is_terminal() {
            let mut meter = self.meter();
            let bar = meter.bar.get_or_insert_with(|| ProgressBar::new(BAR_LENGTH as u64));
            ProgressStyle::with_template(template)
                .into_iter()
                .for_each(|style| bar.set_style(style));
            bar.set_position((fraction.unwrap_or(0.0) * BAR_LENGTH) as u64);
            bar.set_message(text);
        } else if is_milestone || fraction.is_none() && Instant::now() >= self.meter().next_line {
            self.meter().next_line = Instant::now() + BETWEEN_LINES;
            self.say(&text);
        }
    }

    fn meter(&self) -> MutexGuard<'_, Meter> {
        self.meter.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
