//! Predictions for a whole collection, as JSON, as tables and as an HTML report.

use indexmap::IndexMap;
use serde::Serialize;
use talweg_audio::{RATE, wav_of};
use talweg_report::format::{count, group_name, percent};
use talweg_report::{Report, Rows, Summarize, Summary, Table, Transcript};
use talweg_text::Record;

use super::PredictOptions;
use crate::audio::load_audio;
use crate::charts::histogram;
use crate::summary::Totals;
use crate::{Counting, Estimate, Group, Prediction, Utterance};

/// In characters, on a terminal.
const SHOWN_OF_A_TRANSCRIPT: usize = 50;
/// A report has the sound of so many utterances, and so much of each. A minute takes 2.6 MB.
const MOST_CLIPS: usize = 50;
const MOST_CLIP_SECONDS: usize = 60;

#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    /// `None` without a model.
    #[serde(flatten)]
    pub all: Option<Estimate>,
    /// It never is, since no checked sample of the collection has a part in it.
    pub calibrated: bool,
    /// For `file` and each field of `by`, its groups, worst first.
    pub by: IndexMap<String, Vec<Group<Estimate>>>,
    /// As [`super::predict`] gives them, worst first.
    pub worst: Vec<Record>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(super) summary: Summary,
}

impl Summarize for Overview {
    fn summary(&self) -> Summary {
        self.summary.clone()
    }
}

pub(super) struct View<'a> {
    pub options: &'a PredictOptions,
    pub totals: &'a Totals,
    pub by: &'a IndexMap<String, Vec<Group<Estimate>>>,
    /// That of the models. With none, the rates are only risks.
    pub counting: Option<Counting>,
    pub interval: u8,
    /// The longest list.
    pub most: usize,
}

impl View<'_> {
    pub fn summary(&self) -> Summary {
        let tables = self.group_tables().map(|own| own.1).chain([self.worst_table()]);
        Summary { rows: self.rows(), tables: tables.collect() }
    }

    fn rows(&self) -> Rows {
        let Estimate { estimated_wer, utterances, expected_words } = self.totals.all;
        match self.counting {
            Some(_) => vec![
                (
                    "estimated WER",
                    format!("{}, not calibrated for this collection", percent(estimated_wer)),
                ),
                ("utterances", count(utterances)),
                ("words", format!("about {}", count(expected_words as u64))),
            ],
            None => vec![
                ("utterances", count(utterances)),
                ("risk", "from 0 to 1, only for ranking".into()),
            ],
        }
    }

    fn group_tables(&self) -> impl Iterator<Item = (&String, Table)> {
        // With an utterance in each file, the list of files would repeat that of utterances.
        let shown = self.by.iter().filter(|(field, groups)| {
            self.options.by.contains(field) || (groups.len() as u64) < self.totals.all.utterances
        });
        shown.map(|(field, groups)| (field, group_table(field, groups, self.most)))
    }

    /// The names of an utterance's figures.
    fn columns(&self) -> Vec<String> {
        match self.counting {
            Some(_) => vec!["predicted WER".into(), format!("{}% interval", self.interval)],
            None => vec!["risk".into()],
        }
    }

    fn figures(&self, prediction: &Prediction) -> Vec<String> {
        let [low, high] = prediction.interval.map(|rate| 100.0 * rate);
        match self.counting {
            Some(_) => vec![percent(prediction.rate.into()), format!("{low:.0} to {high:.0}%")],
            None => vec![format!("{:.2}", prediction.rate)],
        }
    }

    fn worst_table(&self) -> Table {
        let row = |(utterance, prediction): &(Utterance, Prediction)| {
            let mut text: String =
                utterance.transcript.chars().take(SHOWN_OF_A_TRANSCRIPT).collect();
            text.extend((text.len() < utterance.transcript.len()).then_some('…'));
            text.extend(prediction.note.map(|note| format!(" ({note})")));
            [vec![utterance.name()], self.figures(prediction), vec![text]].concat()
        };
        let columns =
            [vec!["utterance".into()], self.columns(), vec!["transcript".into()]].concat();
        let columns: Vec<_> = columns.iter().map(String::as_str).collect();
        Table::new(&columns, self.totals.worst.iter().map(row)).ending_in_text()
    }

    /// `data` names the input. Runs on the current pool.
    pub fn page(&self, data: String) -> Report {
        let (all, mut page) = (self.totals.all, Report::new("Predicted error rates"));
        let (rate, utterances) = (percent(all.estimated_wer), count(all.utterances));
        match self.counting {
            Some(_) => page.answer(
                format!("About {rate} WER"),
                format!("The model expects this error rate of the {utterances} utterances."),
            ),
            None => page.answer(
                format!("{} to check first", count(self.totals.worst.len())),
                format!("These are the most suspect of the {utterances} transcripts."),
            ),
        };
        page.facts(&[vec![("data", data)], self.rows()].concat());
        if self.counting.is_some() {
            page.heading("Utterances").chart(histogram(&[("predicted", self.totals.histogram)]));
        }
        for (field, table) in self.group_tables() {
            table.add_to(page.heading(format!("By {field}, worst first")));
        }
        page.heading("To look at first");
        if self.totals.worst.iter().any(|own| own.1.word_errors.is_some()) {
            page.scale(
                Transcript::CLASS,
                if self.counting.is_some() { "surely right" } else { "not judged" },
                "surely wrong",
            );
        }
        page.transcripts(self.transcripts());
        page
    }

    fn transcripts(&self) -> Vec<Transcript> {
        let heard: Vec<_> =
            self.totals.worst.iter().take(MOST_CLIPS).map(|own| own.0.clone()).collect();
        let clip = |_: &_, samples: Option<&[f32]>| {
            Ok(samples.map(|own| wav_of(&own[..own.len().min(MOST_CLIP_SECONDS * RATE)])))
        };
        // A model of text alone needs no sound, so what is missing is left out.
        let mut clips =
            load_audio(&heard, true, || false, clip).into_iter().map(|own| own?.ok()?);

        let transcript = |(utterance, prediction): &(Utterance, Prediction)| {
            let figures = self.columns().into_iter().zip(self.figures(prediction));
            let remarks = figures
                .map(|(name, figure)| format!("{name} {figure}"))
                .chain(prediction.note.map(String::from));
            let (mut rest, mut parts) = (utterance.transcript.as_str(), Vec::new());
            for (token, chance) in prediction.of_tokens(self.counting.unwrap_or_default(), rest) {
                let (gap, after) = rest.split_once(token).unwrap_or_default();
                parts.extend([(gap, 0.0), (token, chance)]);
                rest = after;
            }
            let heading = (utterance.name(), remarks.collect::<Vec<_>>().join(", "));
            Transcript::new(heading, parts, clips.next().flatten().as_deref())
        };
        self.totals.worst.iter().map(transcript).collect()
    }
}

fn group_table(field: &str, groups: &[Group<Estimate>], most: usize) -> Table {
    let mut rows = Vec::new();
    for Group { value, figures } in groups.iter().take(most) {
        let (name, words) = (group_name(value.as_deref()), count(figures.expected_words as u64));
        rows.push(vec![name, percent(figures.estimated_wer), count(figures.utterances), words]);
    }
    if groups.len() > most {
        let rest = format!("and {} more", count(groups.len() - most));
        rows.push(vec![rest, String::new(), String::new(), String::new()]);
    }
    Table::new(&[field, "estimated WER", "utterances", "words"], rows)
}
