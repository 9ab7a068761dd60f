//! `wer score`.

use std::path::PathBuf;

use serde::Serialize;
use talweg_report::Report;
use talweg_session::{BadOption, Session, not_both};
use talweg_text::{Input, Pairing};

use super::analysis::{self, Counted, ErrorTable};
use super::system::System;
use super::{Difference, MetricsError, SystemScore, wer_report};
use crate::{Edit, ErrorCounts, Step, Unit};

const USUAL_TOP: usize = 5;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct WerOptions {
    /// The references, or one file of records with both references and hypotheses
    #[arg(value_name = "REF")]
    pub reference: Input,
    /// The recogniser's transcripts. Several systems are compared
    #[arg(value_name = "HYP")]
    pub hypotheses: Vec<Input>,
    /// Count characters instead of words
    #[arg(long)]
    pub characters: bool,
    /// Count what lies between spaces, even in a script such as Chinese, which has none between words
    #[arg(long)]
    pub words: bool,
    /// Ignore case and punctuation. A hyphen counts as a space
    #[arg(long)]
    pub normalize: bool,
    /// Ignore those, and fillers and how numbers and contractions are written, as Whisper's evaluation does
    #[arg(long)]
    pub english: bool,
    /// Whose counts to give [default: sclite for the words of trn files, or else jiwer]
    #[arg(long, value_name = "TOOL")]
    pub like: Option<Convention>,
    /// Measure for each value of these fields too
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub by: Vec<String>,
    /// List this many of the commonest errors of each kind [default: 5]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Show each utterance with its errors
    #[arg(long)]
    pub show_errors: bool,
    /// Write an HTML report, with the alignments of the worst utterances
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub pairing: Pairing,
}

/// How errors are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Convention {
    /// The fewest errors. Letter case counts
    Jiwer,
    /// A substitution costs 4, and a deletion or an insertion 3. The case of ASCII letters is ignored
    Sclite,
}

#[derive(Clone, Debug, Serialize)]
pub struct WerScore {
    /// Of the first system.
    #[serde(flatten)]
    pub first: SystemScore,
    pub unit: Unit,
    pub like: Convention,
    /// Those of the first system, and only with `show_errors`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub utterances: Option<Vec<UtteranceScore>>,
    /// These two are empty for a single system.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub systems: Vec<SystemScore>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub comparisons: Vec<Difference>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UtteranceScore {
    /// Its id, or else its place from 1.
    pub id: String,
    pub wer: f64,
    #[serde(flatten)]
    pub counts: ErrorCounts,
    pub alignment: Vec<AlignedPair>,
}

/// The side that an edit lacks is empty.
#[derive(Clone, Debug, Serialize)]
pub struct AlignedPair {
    pub edit: Edit,
    pub reference: String,
    pub hypothesis: String,
}

pub fn score_wer(options: &WerOptions, session: &Session) -> Result<WerScore, MetricsError> {
    let systems = read_systems(options, session)?;
    let first = &systems[0];

    let (mut scores, mut counted) = (Vec::new(), Vec::new());
    let mut utterances = options.show_errors.then(Vec::new);
    for system in &systems {
        let (mut errors, mut own) = (ErrorTable::default(), Vec::new());
        // The first system's labels serve for all, so that their groups are the same.
        for (utterance, labelled) in system.utterances.iter().zip(&first.utterances) {
            session.check_not_stopped().map_err(talweg_text::TextError::from)?;
            let steps = system.align(utterance)?;
            let counts = ErrorCounts::of(&steps);
            errors.add(&steps);
            own.push((labelled, counts));
            if let Some(utterances) = &mut utterances {
                let (id, alignment) =
                    (utterance.id.clone(), steps.into_iter().map(owned).collect());
                utterances.push(UtteranceScore { id, wer: counts.rate(), counts, alignment });
            }
        }
        scores.push(score(options, system, &own, errors));
        counted.push(own);
    }
    for (field, groups) in &scores[0].by {
        if groups.iter().all(|group| group.value.is_none()) {
            session.warn(format_args!("no record has the field {field:?}"));
        }
    }

    let pairs = (0..systems.len()).flat_map(|a| (a + 1..systems.len()).map(move |b| [a, b]));
    let compare = |pair: [usize; 2]| {
        analysis::difference(pair.map(|at| &scores[at]), pair.map(|at| &counted[at][..]))
    };
    let result = WerScore {
        first: SystemScore { system: String::new(), ..scores[0].clone() },
        unit: first.unit,
        like: first.convention,
        utterances,
        comparisons: pairs.map(compare).collect(),
        systems: if scores.len() > 1 { scores } else { Vec::new() },
        warnings: session.warnings(),
    };
    if let Some(path) = &options.report {
        wer_report::page(&result, &systems, &counted)?.save(path, &result.warnings)?;
    }
    Ok(result)
}

/// At least one, and all with their utterances in one order.
fn read_systems(options: &WerOptions, session: &Session) -> Result<Vec<System>, MetricsError> {
    let are_several = ("several systems", options.hypotheses.len() > 1);
    not_both(("--words", options.words), ("--characters", options.characters))?;
    not_both(("--show-errors", options.show_errors), are_several)?;
    if are_several.1
        && options
            .reference
            .path()
            .is_some_and(|path| path.exists() && !path.is_file() || options.reference.is_stdin())
    {
        return Err(BadOption(
            "the references are read for each system, so save them as a file".into(),
        )
        .into());
    }
    let files = options.hypotheses.iter().chain([&options.reference]).filter_map(Input::path);
    Report::check_path(options.report.as_deref(), &files.collect::<Vec<_>>())?;

    let mut systems = vec![System::read(options, options.hypotheses.first(), session)?];
    for file in options.hypotheses.iter().skip(1) {
        let mut system = System::read(options, Some(file), session)?;
        system.follow(&systems[0])?;
        systems.push(system);
    }
    Ok(systems)
}

fn score(
    options: &WerOptions,
    system: &System,
    counted: &Counted,
    errors: ErrorTable,
) -> SystemScore {
    let groups = |(at, field): (usize, &String)| (field.clone(), analysis::groups(counted, at));
    SystemScore {
        system: system.name.clone(),
        rate: analysis::rate(counted),
        by: options.by.iter().enumerate().map(groups).collect(),
        commonest: errors.commonest(options.top.unwrap_or(USUAL_TOP)),
    }
}

fn owned(Step { edit, reference, hypothesis }: Step) -> AlignedPair {
    AlignedPair { edit, reference: reference.into(), hypothesis: hypothesis.into() }
}
