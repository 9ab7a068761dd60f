//! Following the training of a model's networks, on the console and for a report.

use std::fmt::Display;
use std::time::Instant;

use talweg_nn::graph::CourseEvent;
use talweg_report::{Chart, Marks, Report, Series};

use crate::console::Notes;
use crate::format::{duration, points};
use crate::training::Meter;

/// What a lesson trains, and what its dev loss is.
pub struct Curve {
    pub name: String,
    pub measure: &'static str,
}

/// Each lesson's dev loss in hundredths, by epoch.
pub struct Curves(Vec<Series>);

pub struct Watch {
    notes: Notes,
    started: Instant,
    meter: Meter,
    curves: Vec<Series>,
    checks: usize,
    /// Of the preparation that is done.
    fifths: u32,
}

impl Watch {
    pub fn new(notes: Notes, started: Instant) -> Self {
        Self { notes, started, meter: Meter::new(notes), curves: Vec::new(), checks: 0, fifths: 0 }
    }

    pub fn warn(&mut self, text: impl Display) {
        self.meter.clear();
        self.notes.warn(text);
    }

    pub fn say(&mut self, text: impl Display) {
        self.meter.clear();
        self.notes.say(text);
    }

    /// A long step before the training, such as "listening".
    pub fn prepare(&mut self, doing: &str, share: f64) {
        let is_next = 5.0 * share >= f64::from(self.fifths + 1);
        self.fifths += u32::from(is_next);
        let left = || self.started.elapsed().mul_f64((1.0 - share) / share.max(0.01));
        self.meter.show(share, is_next, || format!("{doing}, {} left", duration(left())));
    }

    pub fn see(&mut self, event: CourseEvent, curve: impl Fn(usize) -> Curve) {
        match event {
            CourseEvent::Warning(warning) => self.warn(warning),
            CourseEvent::Encoding(share) => self.prepare("encoding", share),
            CourseEvent::Expecting(time) => {
                let time = duration(self.started.elapsed() + time);
                self.say(format_args!("expected time: about {time}"));
            }
            CourseEvent::Progress { lesson, lessons, progress } => {
                let (Curve { name, measure }, loss) = (curve(lesson), progress.dev_loss);
                if progress.just_checked {
                    let point = Series::new(&name, [(progress.epochs, 100.0 * loss)]);
                    match self.curves.last_mut().filter(|last| last.name == name) {
                        Some(last) => last.points.extend(point.points),
                        None => self.curves.push(point),
                    }
                    self.checks += 1;
                }
                self.meter.show(
                    (lesson as f64 + progress.fraction) / lessons as f64,
                    progress.just_checked && self.checks.is_multiple_of(lessons),
                    || format!("{name}  epoch {:.1}  {measure} {}", progress.epochs, points(loss)),
                );
            }
        }
    }

    pub fn finish(mut self) -> Curves {
        self.meter.clear();
        Curves(self.curves)
    }
}

impl Curves {
    pub fn add_to(self, report: &mut Report, y_label: &str) {
        if !self.0.is_empty() {
            report
                .heading("Learning curves")
                .text("Lower is better, and each network keeps its best weights. If the curves are still falling at the end, more epochs will help.")
                .chart(Chart { marks: Marks::Lines, x_label: "epochs".into(), y_label: y_label.into(), series: self.0 });
        }
    }
}
