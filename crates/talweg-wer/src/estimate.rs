//! `wer estimate`: a collection's error rate, with an interval, from a checked sample of it.

mod collection;
mod inference;
mod report;

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;
use talweg_session::{BadOption, ModelRef, Session, within};
use talweg_text::Input;

use self::collection::{Collection, Sample};
use self::inference::{Fit, Inference, LEAST_CHECKED};
use crate::{
    Counting, Ensemble, Group, InputOptions, Predictor, Result, Utterances, Warning, WerError,
};

/// With fewer, intervals hold less often than they should.
const FEW_CHECKED: usize = 50;
/// More of the sample than this is not among a model's training data by chance.
const MOST_SEEN_SHARE: f64 = 0.05;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct EstimateOptions {
    /// A random sample of the collection with its references, as `wer sample` chooses one
    #[arg(long, value_name = "MANIFEST")]
    pub checked: Input,
    /// A model of `wer train`, which narrows the interval. Several are averaged
    #[arg(short, long, value_name = "MODEL")]
    pub model: Vec<ModelRef<Predictor>>,
    /// Estimate for each value of these fields too
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub by: Vec<String>,
    /// Say how many more checks would make the interval so many points wide [default: half of its width]
    #[arg(long, value_name = "POINTS")]
    pub width: Option<f64>,
    /// The fields with the recogniser's confidence [default: avg_logprob or confidence]
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub confidence: Vec<String>,
    /// Use the rates in this field, such as predicted_wer, from a model that has not learnt from the sample
    #[arg(long, value_name = "FIELD")]
    pub predicted: Option<String>,
    /// Count errors without regard to case and punctuation [default: as the model does]
    #[arg(long)]
    pub normalize: bool,
    /// Count errors in characters instead of words [default: as the model does]
    #[arg(long)]
    pub characters: bool,
    /// Write an HTML report
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
}

/// Rates are fractions.
#[derive(Clone, Debug, Serialize)]
pub struct Estimation {
    /// Of the checked and the unchecked utterances together.
    #[serde(flatten)]
    pub all: CheckedEstimate,
    /// Of the checked utterances alone.
    pub sample_wer: f64,
    /// So many more checks would make the interval about `wanted_width` wide.
    pub more_checks: usize,
    pub wanted_width: f64,
    /// For each field, its groups, worst first.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub by: IndexMap<String, Vec<Group<CheckedEstimate>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip)]
    counting: Counting,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CheckedEstimate {
    pub estimated_wer: f64,
    /// At 95%. A group with too few checked utterances has none.
    pub interval: Option<[f64; 2]>,
    pub utterances: usize,
    pub checked: usize,
}

pub fn estimate(options: &EstimateOptions, session: &Session) -> Result<Estimation> {
    within("--width", options.width, 0.01..=1000.0)?;
    if options.checked.path().is_some_and(|path| path.as_os_str().is_empty()) {
        return Err(BadOption("give the checked sample, as --checked".into()).into());
    }
    let (inputs, report) = ((&options.input, Some(&options.checked)), options.report.as_deref());
    let (mut ensemble, mut unchecked) =
        Ensemble::open(session, (&options.model, None), inputs, report)?;
    let of_model = ensemble.models.first().map(|own| own.settings.counting).unwrap_or_default();
    let counting = Counting {
        characters: options.characters || of_model.characters,
        normalize: options.normalize || of_model.normalize,
    };

    let checked = Utterances::open(&options.input.for_other(&options.checked))?;
    let mut sample = Sample::read(checked, counting, &mut ensemble.faults)?;
    leave_out_flattered(&mut ensemble, (options, &sample), session);
    let collection =
        Collection::read((&mut ensemble, counting), (&mut unchecked, &mut sample), options)?;
    session.warn_of_skipped(&ensemble.faults);

    let (cases, name) = (&collection.cases, options.checked.to_string());
    let count_checked =
        |members: &[usize]| members.iter().filter(|&&at| cases[at].truth.is_some()).count();
    let everyone = Vec::from_iter(0..cases.len());
    if count_checked(&everyone) < LEAST_CHECKED {
        return Err(WerError::TooFew {
            name,
            found: count_checked(&everyone),
            least: LEAST_CHECKED,
        });
    }
    let fit = Fit::new(cases);
    let figures = |members: &[usize]| {
        let Inference { rate, interval } = fit.infer(members);
        CheckedEstimate {
            estimated_wer: rate,
            interval,
            utterances: members.len(),
            checked: count_checked(members),
        }
    };
    let all = figures(&everyone);
    let [low, high] = all.interval.ok_or(WerError::OneCluster(name))?;
    advise(&all, (&collection, &sample), session);

    let mut by = IndexMap::new();
    for (field, groups) in options.by.iter().zip(&collection.groups) {
        let group = |(value, members): (&Option<String>, &Vec<usize>)| Group {
            value: value.clone(),
            figures: figures(members),
        };
        let mut groups: Vec<_> = groups.iter().map(group).collect();
        groups.sort_by(|a, b| {
            b.figures.estimated_wer.total_cmp(&a.figures.estimated_wer).then(a.value.cmp(&b.value))
        });
        if groups.iter().all(|group| group.value.is_none()) {
            session.warn(Warning::NoSuchField(field.clone()));
        }
        by.insert(field.clone(), groups);
    }

    let wanted_width = options.width.map_or((high - low) / 2.0, |points| points / 100.0);
    let more_checks = more_checks(&all, wanted_width / (high - low));
    let (sample_wer, warnings) = (sample.counts.rate(), session.warnings());
    let estimation =
        Estimation { all, sample_wer, more_checks, wanted_width, by, warnings, counting };
    if let Some(path) = report {
        let inputs = vec![("data", unchecked.name), ("checked data", options.checked.to_string())];
        estimation.page(inputs).save(path, &estimation.warnings)?;
    }
    Ok(estimation)
}

/// A model misses less on what it has learnt from, so the sample could not correct it.
fn leave_out_flattered(
    ensemble: &mut Ensemble,
    (options, sample): (&EstimateOptions, &Sample),
    session: &Session,
) {
    let mut names = options.model.iter().map(ToString::to_string);
    ensemble.models.retain(|model| {
        let name = names.next().unwrap_or_default();
        let Some(seen) = &model.seen else {
            session.warn(Warning::ModelMayHaveSeen(name));
            return false;
        };
        let found =
            sample.fingerprints.iter().filter(|own| seen.binary_search(own).is_ok()).count();
        let is_fair = found as f64 <= MOST_SEEN_SHARE * sample.fingerprints.len() as f64;
        if !is_fair {
            session.warn(Warning::ModelHasSeen(name));
        }
        is_fair
    });
}

fn advise(all: &CheckedEstimate, (collection, sample): (&Collection, &Sample), session: &Session) {
    if all.checked < FEW_CHECKED.min(all.utterances) {
        session.warn(Warning::FewChecked(all.checked));
    }
    if let Some(drawn_from) = sample.drawn_from.filter(|&own| own != all.utterances) {
        session.warn(Warning::OtherCollection { drawn_from, found: all.utterances });
    }
    if collection.is_sample_skewed() {
        session.warn(Warning::SkewedSample);
    }
    Warning::about_style(sample.counts.rate(), sample.lenient_counts.rate())
        .inspect(|own| session.warn(own));
}

/// To shrink the interval to this `share` of its width, which goes with √(1 / checked - 1 / all).
fn more_checks(
    &CheckedEstimate { utterances, checked, .. }: &CheckedEstimate,
    share: f64,
) -> usize {
    let (all, now) = (utterances as f64, checked as f64);
    let needed = 1.0 / (1.0 / all + (1.0 / now - 1.0 / all) * share * share);
    (needed.ceil() as usize).min(utterances).saturating_sub(checked)
}
