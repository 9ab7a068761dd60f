//! `wer predict`: a rate for each utterance, or estimates for the whole collection. With no model,
//! only a ranking.

mod overview;

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;
use talweg_report::format::{count, percent};
use talweg_session::{BadOption, ModelRef, Session, Sink, needs, not_both};
use talweg_text::{Record, TextError};

pub use self::overview::Overview;
use self::overview::View;
use crate::audio::stream;
use crate::listening::{UTTERANCES_FOR_LANGUAGE, listener};
use crate::risk::Risk;
use crate::summary::Totals;
use crate::{
    Counting, Ensemble, InputOptions, Prediction, Predictor, Result, Utterance, Utterances,
    Warning, WerError,
};

const USUAL_WORST: usize = 20;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct PredictOptions {
    /// The model. Several are averaged. With none, transcripts are only ranked
    #[arg(short, long, value_name = "MODEL")]
    pub model: Vec<ModelRef<Predictor>>,
    /// Add the chance that each word is wrong
    #[arg(long)]
    pub words: bool,
    /// Print the estimate for the collection and for each file, and the worst utterances
    #[arg(long)]
    pub summary: bool,
    /// Estimate for each value of these fields too
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub by: Vec<String>,
    /// List this many of the worst; 0 lists all [default: 20]
    #[arg(long, value_name = "N")]
    pub worst: Option<usize>,
    /// Leave [`Overview::worst`] empty, for a caller that shows only the tables. No field of a
    /// record can then clash with an added one.
    #[arg(skip)]
    pub tables_only: bool,
    /// Put this before the names of the fields that are added to a record, such as new_
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub prefix: String,
    /// The percentage of true rates that intervals should cover [default: 80]
    #[arg(long, value_name = "PERCENT")]
    pub interval: Option<u8>,
    /// With no model: the fields with the recogniser's confidence [default: avg_logprob or confidence]
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub confidence: Vec<String>,
    /// With no model: get a second opinion from a Whisper model, such as openai/whisper-tiny
    #[arg(long, value_name = "NAME_OR_FOLDER")]
    pub encoder: Option<String>,
    /// The language that it is to expect, such as en or de [default: what it detects in the data]
    #[arg(long, value_name = "CODE")]
    pub language: Option<String>,
    /// Write an HTML report, with the worst transcripts and their sound
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputOptions,
}

impl PredictOptions {
    /// Whether they call for [`summarize`] in place of [`predict`].
    pub fn wants_summary(&self) -> bool {
        self.summary || self.worst.is_some() || !self.by.is_empty()
    }

    fn check(&self) -> Result<(), BadOption> {
        let (model, encoder) =
            (("--model", !self.model.is_empty()), ("--encoder", self.encoder.is_some()));
        needs(("--words", self.words), model)?;
        needs(("--by", !self.by.is_empty()), model)?;
        needs(("--interval", self.interval.is_some()), model)?;
        needs(("--language", self.language.is_some()), encoder)?;
        not_both(("--confidence", !self.confidence.is_empty()), model)?;
        not_both(encoder, model)
    }
}

#[derive(Serialize)]
struct Word<'a> {
    word: &'a str,
    error_probability: f64,
}

/// Hands `sink` each record with its prediction. `by` and `worst` shape only the report.
pub fn predict(options: &PredictOptions, session: &Session, sink: Sink<Record>) -> Result<()> {
    match run(options, session, Some(sink))?.all {
        Some(all) if all.utterances > 0 => session.note(format_args!(
            "estimated WER {} over {} utterances, which is not calibrated for this collection as that of `wer estimate` is. For a worst-first list, add --summary",
            percent(all.estimated_wer),
            count(all.utterances)
        )),
        Some(_) => {}
        None => session.note("with no model, `risk` ranks the transcripts and is no error rate. For a worst-first list, add --summary"),
    }
    Ok(())
}

pub fn summarize(options: &PredictOptions, session: &Session) -> Result<Overview> {
    run(options, session, None)
}

fn run(
    options: &PredictOptions,
    session: &Session,
    mut sink: Option<Sink<Record>>,
) -> Result<Overview> {
    options.check()?;
    let (models, report) = ((&options.model[..], options.interval), options.report.as_deref());
    let (mut ensemble, mut utterances) =
        Ensemble::open(session, models, (&options.input, None), report)?;
    let wordless = ensemble.models.iter().position(|model| model.word_errors.is_none());
    if let Some(at) = wordless.filter(|_| options.words) {
        return Err(WerError::NoWordErrors(options.model[at].to_string()));
    }
    let counting = ensemble.models.first().map(|model| model.settings.counting);

    // Each file's estimate takes memory, so they are kept only to be shown.
    let is_shown = sink.is_none() || report.is_some();
    let mut fields = options.by.clone();
    fields.extend((is_shown && counting.is_some()).then(|| "file".into()));
    let most = match options.worst {
        Some(0) => usize::MAX,
        most => most.unwrap_or(USUAL_WORST),
    };

    let mut totals = Totals::new(&fields, most);
    let extended = |utterance: &Utterance, prediction: &Prediction| {
        utterance
            .extended(&options.prefix, &results((utterance, prediction), counting, options.words))
    };
    let each = |utterance: Utterance, prediction: Prediction| {
        if let Some(sink) = &mut sink {
            sink(extended(&utterance, &prediction)?)?;
        }
        totals.add(utterance, prediction);
        Ok(())
    };
    let mut warnings = match counting {
        Some(_) => {
            ensemble.run(&mut utterances, |_, outputs| Ok(Prediction::average(&outputs)), each)?
        }
        None => rank(options, (session, &mut ensemble), &mut utterances, each)?,
    };
    totals.drop_better();
    if totals.all.utterances == 0 && is_shown {
        return Err(TextError::NothingToScore(utterances.name).into());
    }

    let mut by = totals.groups();
    by.retain(|_, groups| groups.iter().any(|group| group.value.is_some()));
    warnings.extend(
        options
            .by
            .iter()
            .filter(|field| !by.contains_key(*field))
            .cloned()
            .map(Warning::NoSuchField),
    );
    warnings.extend((is_shown && counting.is_some()).then_some(Warning::NotCalibrated));
    session.warn_of_skipped(&ensemble.faults);
    warnings.iter().for_each(|warning| session.warn(warning));

    let view =
        View { options, totals: &totals, by: &by, counting, interval: ensemble.interval, most };
    if let Some(path) = report {
        session.engine.install(|| view.page(utterances.name)).save(path, &session.warnings())?;
    }
    let listed = totals.worst.iter().filter(|_| sink.is_none() && !options.tables_only);
    let worst = listed.map(|own| extended(&own.0, &own.1)).collect::<Result<_, _>>()?;
    let (all, summary) = (counting.map(|_| totals.all), view.summary());
    Ok(Overview { all, calibrated: false, by, worst, warnings: session.warnings(), summary })
}

/// Hands `each` the utterances with their risks in the place of rates.
fn rank(
    options: &PredictOptions,
    (session, ensemble): (&Session, &mut Ensemble),
    utterances: &mut Utterances,
    mut each: impl FnMut(Utterance, Prediction) -> Result<()>,
) -> Result<Vec<Warning>> {
    let mut open = |name: &str| {
        let first = utterances.peek(UTTERANCES_FOR_LANGUAGE)?;
        listener((session, &session.clock(None)), (name, options.language.as_deref()), &first)
    };
    let listener = options.encoder.as_deref().map(&mut open).transpose()?;
    let judge = |utterance: &Utterance, samples: Option<&[f32]>| {
        let listening =
            listener.as_ref().zip(samples).map(|(own, samples)| (session.engine.cpu, own, samples));
        Risk::of(utterance, (Counting::default(), &options.confidence), listening)
    };

    let mut is_informed = None;
    let source = (utterances, listener.is_some());
    stream((&session.engine, &mut ensemble.faults), source, judge, |utterance, risk| {
        is_informed = is_informed.max(Some(risk.is_informed));
        let (rate, note, word_errors) = (risk.score, risk.note, Some(risk.excess.words));
        each(utterance, Prediction { rate, note, word_errors, ..Prediction::default() })
    })?;
    Ok(Vec::from_iter((is_informed == Some(false)).then_some(Warning::NoConfidence)))
}

/// `counting` is that of the models, if there are any.
fn results(
    (utterance, prediction): (&Utterance, &Prediction),
    counting: Option<Counting>,
    with_words: bool,
) -> Record {
    let rounded = |rate: f32| (f64::from(rate) * 1e6).round() / 1e6;
    let mut record = match counting {
        Some(_) => Record::default()
            .with("predicted_wer", &rounded(prediction.rate))
            .with("wer_interval", &prediction.interval.map(rounded))
            .with("expected_wer", &rounded(prediction.expected_rate))
            .with("expected_words", &rounded(prediction.expected_words)),
        None => Record::default().with("risk", &rounded(prediction.rate)),
    };
    if prediction.note.is_some() {
        record.set("wer_note", &prediction.note);
    }
    if prediction.is_unfamiliar {
        record.set("unfamiliar", &true);
    }
    if !prediction.labels.is_empty() {
        let labels: IndexMap<_, _> = prediction.labels.iter().cloned().collect();
        record.set("predicted_labels", &labels);
    }
    if let Some(counting) = counting.filter(|_| with_words) {
        let word = |(word, chance)| Word { word, error_probability: rounded(chance) };
        let words = prediction.of_tokens(counting, &utterance.transcript);
        record.set("words", &words.into_iter().map(word).collect::<Vec<_>>());
    }
    record
}
