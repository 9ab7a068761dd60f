use std::fmt::Display;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use talweg_kernels::Precision;
use talweg_nn::{Engine, EngineError};
use talweg_report::format::count;
use talweg_text::{Faults, Interruption, OnError, Stopped};

use crate::Clock;

const BETWEEN_REPORTS: Duration = Duration::from_millis(100);
const FAULTS_SHOWN: u64 = 5;
const WARNINGS_KEPT: usize = 50;

/// The threads that commands run on, the flag that stops them, and whoever hears what they say.
pub struct Session {
    #[doc(hidden)]
    pub engine: Engine,
    interruption: Interruption,
    observer: Arc<dyn Fn(Notice) + Send + Sync>,
    between_reports: Duration,
    next_report: Mutex<Instant>,
    warnings: Arc<Mutex<Vec<String>>>,
}

/// What a command says beside its results.
#[derive(Clone, Debug)]
pub enum Notice {
    /// A reason to doubt a result.
    Warning(String),
    /// What was chosen or done.
    Note(String),
    Progress(Progress),
}

/// How far a long command has come.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Progress {
    /// From 0 to 1, if the length of the work is known.
    pub fraction: Option<f64>,
    pub text: String,
    /// Whether it deserves a line in a log, as a new dev figure does.
    pub is_milestone: bool,
    /// These three are known in training.
    pub epochs: Option<f64>,
    pub train_loss: Option<f64>,
    pub dev_loss: Option<f64>,
}

impl Session {
    /// With no number of threads, there is one for each core. It says nothing.
    pub fn new(threads: Option<NonZeroUsize>, precision: Precision) -> Result<Self, EngineError> {
        Ok(Self {
            engine: Engine::new(threads, precision)?,
            interruption: Interruption::default(),
            observer: Arc::new(drop),
            between_reports: BETWEEN_REPORTS,
            next_report: Mutex::new(Instant::now()),
            warnings: Arc::default(),
        })
    }

    /// `observer` may be called from any thread.
    pub fn observed_by(self, observer: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }

    /// The least time between two reports of progress. It is a tenth of a second unless set.
    pub fn reporting_every(self, between_reports: Duration) -> Self {
        Self { between_reports, ..self }
    }

    /// Setting `stop` ends training with its best model saved, and any other command when it next reads.
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { interruption: Interruption { stop, deadline: None }, ..self }
    }
}

#[doc(hidden)]
impl Session {
    /// The same session for one command, which keeps its warnings for its result and its report.
    pub fn for_command(&self) -> Self {
        let (observer, warnings) = (self.observer.clone(), Arc::<Mutex<Vec<_>>>::default());
        let kept = warnings.clone();
        let keep_and_pass_on = move |notice| {
            if let Notice::Warning(text) = &notice {
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                if kept.len() < WARNINGS_KEPT {
                    kept.push(text.clone());
                }
            }
            observer(notice);
        };
        Self {
            engine: self.engine.clone(),
            interruption: self.interruption.clone(),
            observer: Arc::new(keep_and_pass_on),
            between_reports: self.between_reports,
            next_report: Mutex::new(Instant::now()),
            warnings,
        }
    }

    /// Those of the command so far.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn interruption(&self) -> &Interruption {
        &self.interruption
    }

    pub fn check_not_stopped(&self) -> Result<(), Stopped> {
        self.interruption.check()
    }

    /// It starts now.
    pub fn clock(&self, limit: Option<Duration>) -> Clock<'_> {
        Clock { started: Instant::now(), limit, stop: &self.interruption.stop }
    }

    pub fn warn(&self, text: impl Display) {
        (self.observer)(Notice::Warning(text.to_string()));
    }

    pub fn note(&self, text: impl Display) {
        (self.observer)(Notice::Note(text.to_string()));
    }

    /// It may be called at every step: `describe` runs only a few times a second, and for milestones.
    pub fn progress(&self, is_milestone: bool, describe: impl FnOnce() -> Progress) {
        let now = Instant::now();
        let mut next_report = self.next_report.lock().unwrap_or_else(PoisonError::into_inner);
        if is_milestone || now >= *next_report {
            *next_report = now + self.between_reports;
            (self.observer)(Notice::Progress(Progress { is_milestone, ..describe() }));
        }
    }

    /// The first few records that are skipped are named in warnings.
    pub fn faults(&self, on_error: OnError) -> Faults {
        let observer = self.observer.clone();
        Faults::new(on_error, move |skipped, fault| {
            if skipped <= FAULTS_SHOWN {
                observer(Notice::Warning(fault.to_string()));
            }
        })
    }

    pub fn warn_of_skipped(&self, faults: &Faults) {
        if faults.skipped > 0 {
            let records = if faults.skipped == 1 { "record" } else { "records" };
            self.warn(format_args!(
                "skipped {} {records} that could not be used",
                count(faults.skipped)
            ));
        }
    }
}
