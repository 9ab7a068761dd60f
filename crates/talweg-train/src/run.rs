//! A `train` command from its start to its end, whatever it trains.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use talweg_report::format::duration;
use talweg_report::{Report, Rows, Series, Summarize, Summary};
use talweg_session::{Clock, Progress, Session};
use talweg_text::{Claim, FileKind, Input, Interruption, InterruptionGuard, Output, WriteError};

use crate::files::{claim, keep_previous, path_to_resume, previous_path};
use crate::{Ending, RunOptions, TrainError, Warning, checkpoint_path};

/// A report takes this from the time limit.
const REPORT_TIME: Duration = Duration::from_millis(200);

pub struct Run<'a> {
    pub session: &'a Session,
    pub options: &'a RunOptions,
    pub clock: Clock<'a>,
    /// The dev figures of each network, by epoch.
    curves: Mutex<Vec<Series>>,
    /// Of the preparation that is done.
    fifths: AtomicU32,
    claim: Claim,
    _interruption: InterruptionGuard,
}

/// The result of training. It serialises as its figures, with `ending` and `seconds`.
#[derive(Debug, Serialize)]
pub struct Trained<F> {
    /// Where the model is saved.
    #[serde(skip)]
    pub output: PathBuf,
    #[serde(flatten)]
    pub figures: F,
    pub ending: Ending,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip)]
    summary: Summary,
}

impl<'a> Run<'a> {
    /// Fails now if the run could not write its model of this `kind` and the `further` files, or would
    /// destroy one of `inputs` or an unfinished run, or if another run is making the same model.
    ///
    /// While it lasts, reading on this thread ends with the time limit.
    pub fn start(
        session: &'a Session,
        options: &'a RunOptions,
        (kind, further): (FileKind, &[Output]),
        inputs: &[impl AsRef<Path>],
    ) -> Result<Self, TrainError> {
        options.check()?;
        let report = options.report.as_deref().map(|path| (path, FileKind::Report));
        let further = [further, report.as_slice()].concat();
        let claim = claim((&options.output, kind), options.resume, &further, inputs)?;

        let shortened = |limit: Duration| match report.is_some() && limit.as_secs() > 0 {
            true => limit - REPORT_TIME,
            false => limit,
        };
        let clock = session.clock(options.time_limit.map(shortened));
        // A little early, so that the message too comes within the limit.
        let deadline = options.time_limit.map(|limit| clock.started + limit - limit / 20);
        let interruption = Interruption { deadline, ..session.interruption().clone() };
        Ok(Self {
            session,
            options,
            clock,
            curves: Mutex::default(),
            fifths: AtomicU32::new(0),
            claim,
            _interruption: interruption.enter(),
        })
    }

    /// The checkpoint that `--resume` goes on from.
    pub fn checkpoint(&self) -> Option<PathBuf> {
        Some(checkpoint_path(&self.options.output))
            .filter(|path| self.options.resume && path.exists())
    }

    /// [`Run::checkpoint`], or else the finished model, for a task that can train that further.
    pub fn checkpoint_or_model(&self) -> Option<PathBuf> {
        path_to_resume(&self.options.output, &self.claim).filter(|_| self.options.resume)
    }

    /// For a run that has found nothing to go on from.
    pub fn warn_if_resuming(&self) {
        if self.options.resume {
            self.session.warn(Warning::NothingToResume(checkpoint_path(&self.options.output)));
        }
    }

    /// Tells of a long step before the training, such as "encoding".
    pub fn preparing(&self, doing: &str, fraction: f64) {
        let fifths = (5.0 * fraction) as u32;
        let is_milestone = self.fifths.fetch_max(fifths, Ordering::Relaxed) < fifths;
        self.session.progress(is_milestone, || {
            let ahead = (1.0 - fraction).max(0.0) / fraction.max(0.01);
            let left = self.clock.started.elapsed().mul_f64(ahead);
            let text = format!("{doing}, {} left", duration(left));
            Progress { fraction: Some(fraction), text, ..Progress::default() }
        });
    }

    /// Adds a point to the learning curve of this `name`.
    pub fn record(&self, name: &str, epochs: f64, value: f64) {
        let (point, mut curves) = (Series::new(name, [(epochs, value)]), self.curves());
        match curves.iter_mut().find(|curve| curve.name == name) {
            Some(curve) => curve.points.extend(point.points),
            None => curves.push(point),
        }
    }

    /// Has `save` write the model. One that was cut short does not cost the user an earlier one.
    pub fn save<E: From<TrainError>>(
        &self,
        ending: Ending,
        save: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<(), E> {
        let model = &self.options.output;
        keep_previous(ending, model).map_err(TrainError::from)?;
        save(model)?;
        match ending {
            Ending::Diverged => return Err(TrainError::Diverged(model.clone()).into()),
            Ending::Interrupted if previous_path(model).exists() => {
                let kept = previous_path(model);
                self.session.note(format_args!("the earlier model is kept as {}", kept.display()));
            }
            Ending::Interrupted => {}
            // Most runs never wrote one, and one that cannot be removed does no harm.
            Ending::Finished | Ending::EarlyStop | Ending::TimeLimit => {
                _ = std::fs::remove_file(checkpoint_path(model))
            }
        }
        Ok(())
    }

    /// The result. For people, the `summary` follows the model's name and the time.
    pub fn trained<F>(&self, ending: Ending, figures: F, mut summary: Summary) -> Trained<F> {
        let (output, time) = (self.options.output.clone(), self.clock.started.elapsed());
        let first = [("model", output.display().to_string()), ("time", duration(time))];
        summary.rows.splice(..0, first);
        Trained {
            output,
            figures,
            ending,
            seconds: time.as_secs_f64(),
            warnings: self.session.warnings(),
            summary,
        }
    }

    /// The start of a report: the `inputs`, the result, and the learning curves of this `measure`.
    pub fn report(&self, title: &str, (inputs, result): (Rows, &Summary), measure: &str) -> Report {
        let (mut report, series) = (Report::new(title), std::mem::take(&mut *self.curves()));
        report.facts(&[inputs, result.rows.clone()].concat());
        if !series.is_empty() {
            report
                .heading("Learning curves")
                .text("Lower is better, and each network keeps its best weights. If the dev figure is still falling at the end, more time will help. If it rises, more data will.")
                .learning_curves(measure, series);
        }
        report
    }

    /// If one was asked for: [`Run::report`], the trials of any search, and the rows of the `model`.
    pub fn save_report<'b>(
        &self,
        (title, measure): (&str, &str),
        (figure, sentence): (String, String),
        (data, dev): (impl IntoIterator<Item = &'b Input>, &Option<Input>),
        (result, model): (&Summary, &Rows),
    ) -> Result<(), WriteError> {
        let Some(path) = &self.options.report else { return Ok(()) };
        let mut files: Rows = data.into_iter().map(|own| ("data", own.to_string())).collect();
        files.extend(dev.iter().map(|own| ("dev data", own.to_string())));
        let mut report = self.report(title, (files, result), measure);
        report.answer(figure, sentence);
        result.tables.iter().for_each(|table| table.add_to(report.heading("Search")));
        report.heading("Model").facts(model).save(path, &self.session.warnings())
    }

    fn curves(&self) -> MutexGuard<'_, Vec<Series>> {
        self.curves.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<F> Trained<F> {
    /// Fails if the run was stopped early. Its best model is saved all the same.
    pub fn check_not_interrupted(&self) -> Result<(), TrainError> {
        match self.ending {
            Ending::Interrupted => Err(TrainError::Interrupted(self.output.clone())),
            _ => Ok(()),
        }
    }
}

impl<F> Summarize for Trained<F> {
    fn summary(&self) -> Summary {
        self.summary.clone()
    }
}
