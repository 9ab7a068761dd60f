//! `tm score` and `tm eval`, and the features that rescoring takes.

use std::f64::consts::LN_10;
use std::path::Path;

use clap::Args;
use serde::Serialize;
use talweg_lm::{
    Candidate, CandidateError, Engine, Features, PairModel, SPELLING_FEATURE, Warning, perplexity,
};
use talweg_report::format::{count, percent};
use talweg_report::{Summarize, Summary};
use talweg_session::{ModelRef, Session, Sink};
use talweg_text::{FileKind, Input, OnError, Splitting, Stopped, TextError};

use crate::{
    KIND, Links, Pair, PairOptions, PairReader, PairScore, TmError, TranslationModel, Units,
};

const PAIRS_PER_THREAD: usize = 512;
const CANDIDATES_AT_ONCE: usize = 20_000;

pub const FOR_RESCORING: PairModel = PairModel {
    kind: FileKind::Model(KIND),
    features: &[
        ("", "log probability of the target"),
        ("Oovs", "OOVs"),
        ("Source", "log probability of the reordered source"),
        ("Unlinked", "source words without a link"),
        SPELLING_FEATURE,
    ],
    score: features,
};

#[derive(Args, Clone, Debug, Default)]
pub struct ScoreOptions {
    /// The translation model
    #[arg(short, long)]
    pub model: ModelRef<TranslationModel>,
    #[command(flatten)]
    pub pairs: PairOptions,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ScoredPair {
    /// Given when pairs may be skipped, since a row's place no longer tells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The higher it is, the more the target looks like a translation of the source.
    pub fit: f64,
    pub log10_prob: f64,
    pub target_log10_prob: f64,
    pub spelling_log10_prob: f64,
    pub tokens: u64,
    pub oovs: u64,
    pub alignment: Option<String>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    pub pairs: u64,
    pub tokens: u64,
    pub oovs: u64,
    pub perplexity: f64,
    pub perplexity_without_oovs: f64,
    pub target_perplexity: f64,
    pub fit: f64,
}

pub fn score(
    options: &ScoreOptions,
    session: &Session,
    sink: Sink<ScoredPair>,
) -> Result<(), TmError> {
    score_each(options, session, |line, pair, score| {
        sink(ScoredPair {
            line: (options.pairs.on_error == OnError::Skip).then_some(line),
            fit: score.fit(),
            log10_prob: score.log10_prob(),
            target_log10_prob: score.target_log10_prob(),
            spelling_log10_prob: score.spelling_log10_prob(),
            tokens: score.all_tokens(),
            oovs: score.oovs,
            alignment: pair.links.as_ref().map(ToString::to_string),
        })
    })?;
    Ok(())
}

pub fn evaluate(options: &ScoreOptions, session: &Session) -> Result<Evaluation, TmError> {
    let mut pairs = 0;
    let total = score_each(options, session, |_, _, _| {
        pairs += 1;
        session.check_not_stopped()
    })?;
    if total.words[1] == 0 {
        return Err(TextError::NothingToScore(options.pairs.target.to_string()).into());
    }
    Ok(Evaluation {
        pairs,
        tokens: total.all_tokens(),
        oovs: total.oovs,
        perplexity: total.perplexity(),
        perplexity_without_oovs: total.perplexity_without_oovs(),
        target_perplexity: perplexity(total.target_log10_prob(), total.tokens[1]),
        fit: total.fit(),
    })
}

/// Hands on each pair with its line's number and its score, and returns the total.
fn score_each(
    ScoreOptions { model, pairs: files }: &ScoreOptions,
    session: &Session,
    mut each: impl FnMut(u64, &Pair, &PairScore) -> Result<(), Stopped>,
) -> Result<PairScore, TmError> {
    Input::check_one_stdin(files.inputs())?;
    let (model, engine) = (model.open_with(TranslationModel::open)?, &session.engine);
    let mut reader = PairReader::open(files, model.settings.tokenizer)?;
    let (mut faults, mut total, mut has_more) =
        (session.faults(files.on_error), PairScore::default(), Ok(true));

    while has_more? {
        let (mut lines, mut pairs) = (Vec::new(), Vec::new());
        has_more = loop {
            match reader.next_pair(&mut faults) {
                Ok(Some(pair)) => pairs.push(pair),
                end => break end.map(|_| false),
            }
            lines.push(reader.line_number());
            if pairs.len() >= PAIRS_PER_THREAD * engine.threads() || reader.is_drained() {
                break Ok(true);
            }
        };
        // The pairs before a fault are still answered.
        for (index, score) in model.score(engine, &mut pairs).iter().enumerate() {
            total.add(score);
            each(lines[index], &pairs[index], score).map_err(talweg_lm::LmError::from)?;
        }
    }

    session.warn_of_skipped(&faults);
    let name = format!("{} and {}", files.source, files.target);
    let warning = Warning::about_unknown_words(&name, total.oovs, total.all_tokens());
    // Many phrases and tuples are new in any text.
    if let Some(warning) = warning.filter(|_| model.settings.units == Units::Word) {
        session.warn(warning);
    }
    Ok(total)
}

fn features(
    engine: &Engine,
    path: &Path,
    candidates: &[Candidate],
) -> Result<Features, CandidateError> {
    let model = TranslationModel::open(path).map_err(CandidateError::Model)?;
    let tokenizer = model.settings.tokenizer;
    let pair_of = |candidate: &Candidate| {
        let mut pair =
            Pair::new(tokenizer, [candidate.source, candidate.text]).map_err(|fault| fault.1)?;
        // The list's links count the words between spaces.
        let given =
            candidate.alignment.as_ref().filter(|_| tokenizer.splitting != Splitting::Unicode);
        pair.links = given.map(|text| Links::parse(text, pair.lengths(), false)).transpose()?;
        Ok(pair)
    };
    let mut pairs = Vec::new();
    for (index, candidate) in candidates.iter().enumerate() {
        pairs.push(pair_of(candidate).map_err(|fault| CandidateError::Unusable(index, fault))?);
    }

    let scores: Vec<_> =
        pairs.chunks_mut(CANDIDATES_AT_ONCE).flat_map(|some| model.score(engine, some)).collect();
    let values: [fn(&PairScore) -> f64; FOR_RESCORING.features.len()] = [
        |score| score.token_log10_probs[1] * LN_10,
        |score| score.oovs as f64,
        |score| score.token_log10_probs[0] * LN_10,
        |score| score.unlinked as f64,
        |score| score.spelling_log10_prob() * LN_10,
    ];
    let mut all = PairScore::default();
    if model.settings.units == Units::Word {
        scores.iter().for_each(|score| all.add(score));
    }
    let columns = values.map(|value| scores.iter().map(value).collect()).into();
    Ok(Features { columns, oovs: all.oovs, tokens: all.all_tokens() })
}

impl Summarize for Evaluation {
    fn summary(&self) -> Summary {
        let oov_share = percent(self.oovs as f64 / self.tokens as f64);
        Summary::from(vec![
            ("pairs", count(self.pairs)),
            ("tokens", count(self.tokens)),
            ("OOVs", format!("{} ({oov_share})", count(self.oovs))),
            ("perplexity", format!("{:.2}", self.perplexity)),
            ("perplexity without OOVs", format!("{:.2}", self.perplexity_without_oovs)),
            ("perplexity of the target", format!("{:.2}", self.target_perplexity)),
            ("fit", format!("{:.3}", self.fit)),
        ])
    }
}
