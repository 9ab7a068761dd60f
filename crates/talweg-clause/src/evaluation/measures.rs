//! Measuring a model against labelled clauses, and two models against each other.

use serde::Serialize;
use talweg_metrics::{Confusion, Detection, mcnemar};
use talweg_nn::Engine;
use talweg_session::BadOption;
use talweg_text::{Faults, names};

use super::boundaries::{self, Documents};
use crate::{Corpus, Prediction, Result, Tagger};

/// The usual name of the label for clauses of no type.
const OTHER: &str = "OTHER";

#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    pub clauses: usize,
    pub accuracy: f64,
    pub macro_f1: f64,
    pub classes: Vec<OfClass>,
}

#[derive(Clone, Debug, Serialize)]
pub struct OfClass {
    pub label: String,
    #[serde(flatten)]
    pub figures: Detection,
}

#[derive(Clone, Debug, Serialize)]
pub struct OfGenre {
    pub genre: Option<String>,
    pub clauses: usize,
    pub accuracy: f64,
    pub macro_f1: f64,
    pub accuracy_without_other: Option<f64>,
}

/// One model's figures.
#[derive(Clone, Debug, Serialize)]
pub struct Measures {
    #[serde(flatten)]
    pub all: Figures,
    /// On the clauses that are not `other_label`, by the best of the remaining labels.
    pub without_other: Option<Figures>,
    pub other_label: Option<String>,
    pub by_genre: Vec<OfGenre>,
    pub confusion: Confusion,
    pub boundaries: Option<Detection>,
    /// For each clause, its true class if it has one, and the predicted one.
    #[serde(skip)]
    classes: Vec<(Option<usize>, usize)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// The second model's accuracy less the first's.
    pub gain: f64,
    /// How many clauses each gets right that the other does not.
    pub only_right: [usize; 2],
    pub p_value: f64,
    pub by_genre: Vec<Gain>,
    pub clauses: Vec<Disagreement>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Gain {
    pub genre: Option<String>,
    pub clauses: usize,
    pub gain: f64,
    pub p_value: f64,
}

/// A clause that only one of two models gets right.
#[derive(Clone, Debug, Serialize)]
pub struct Disagreement {
    pub doc: Option<String>,
    pub line: u64,
    pub text: String,
    pub label: String,
    pub predicted_labels: [String; 2],
    /// The model that is right: 0 or 1.
    pub right: usize,
}

impl Figures {
    fn of(confusion: &Confusion) -> Self {
        let classes =
            confusion.detections().map(|(label, figures)| OfClass { label: label.into(), figures });
        Self {
            clauses: confusion.total(),
            accuracy: confusion.accuracy(),
            macro_f1: confusion.macro_f1(),
            classes: classes.collect(),
        }
    }
}

/// The indices of each genre's clauses, by name. There are none if no clause has a genre.
pub(crate) fn by_genre(corpus: &Corpus) -> Vec<(Option<String>, Vec<usize>)> {
    let mut genres = corpus.genres();
    genres.sort_by_key(|genre| names::key(genre));
    let mut members = vec![Vec::new(); genres.len() + 1];
    for (index, entry) in corpus.entries.iter().enumerate().filter(|_| !genres.is_empty()) {
        let own = entry.clause.genre.as_ref().and_then(|genre| names::position(&genres, genre));
        members[own.unwrap_or(genres.len())].push(index);
    }
    let names = genres.into_iter().map(Some).chain([None]);
    names.zip(members).filter(|own| !own.1.is_empty()).collect()
}

impl Measures {
    pub(super) fn new(
        (engine, tagger): (&Engine, &Tagger),
        corpus: &Corpus,
        documents: Option<&Documents>,
        other_label: Option<&str>,
        faults: &mut Faults,
    ) -> Result<Self> {
        let labels = &tagger.settings.labels;
        let other = names::position(labels, other_label.unwrap_or(OTHER));
        if let Some(name) = other_label.filter(|_| other.is_none()) {
            let known = names::list(labels);
            let fault = format!("--other-label names {name:?}, and the model's labels are {known}");
            return Err(BadOption(fault).into());
        }
        let truths = corpus.classes(&tagger.settings, faults)?;
        if truths.iter().all(Option::is_none) {
            return Err(corpus.too_few(0, 1));
        }
        let predictions = tagger.predict(engine, corpus)?;
        let confusion = |indices: &[usize], barred: Option<usize>| {
            let pair = |&index: &usize| {
                let truth = truths[index].filter(|&truth| Some(truth) != barred)?;
                Some((truth, predictions[index].class_without(barred)))
            };
            Confusion::new(labels.clone(), indices.iter().filter_map(pair))
        };
        // With two labels, the one that remains would always be right.
        let other = other.filter(|_| labels.len() > 2);
        let without_other = |indices: &[usize]| {
            other.map(|_| confusion(indices, other)).filter(|own| own.total() > 0)
        };
        let of_genre = |(genre, indices): (_, Vec<_>)| {
            let Figures { clauses, accuracy, macro_f1, .. } =
                Figures::of(&confusion(&indices, None));
            let accuracy_without_other = without_other(&indices).map(|own| own.accuracy());
            let figures = OfGenre { genre, clauses, accuracy, macro_f1, accuracy_without_other };
            (clauses > 0).then_some(figures)
        };
        let everything: Vec<_> = (0..truths.len()).collect();
        let all = confusion(&everything, None);
        let classes = truths.iter().copied().zip(predictions.iter().map(Prediction::class));
        Ok(Self {
            all: Figures::of(&all),
            without_other: without_other(&everything).as_ref().map(Figures::of),
            other_label: other.map(|other| labels[other].clone()),
            by_genre: by_genre(corpus).into_iter().filter_map(of_genre).collect(),
            confusion: all,
            boundaries: boundaries::measure(engine, tagger, corpus, documents)?,
            classes: classes.collect(),
        })
    }

    /// On the clauses whose labels both know.
    pub(super) fn compare(&self, second: &Self, corpus: &Corpus) -> Comparison {
        let are_right = |index: usize| {
            let [first, second] = [self, second].map(|own| own.classes[index]);
            Some([first.0? == first.1, second.0? == second.1])
        };
        let tally = |indices: &[usize]| {
            let scored: Vec<_> = indices.iter().filter_map(|&index| are_right(index)).collect();
            let only = [[true, false], [false, true]]
                .map(|case| scored.iter().filter(|&&own| own == case).count());
            let gain = (only[1] as f64 - only[0] as f64) / scored.len().max(1) as f64;
            (scored.len(), only, gain, mcnemar(only[0], only[1]))
        };
        let of_genre = |(genre, indices): (_, Vec<_>)| {
            let (clauses, _, gain, p_value) = tally(&indices);
            Gain { genre, clauses, gain, p_value }
        };
        let disagreement = |index: usize| {
            let (rights, entry) =
                (are_right(index).filter(|own| own[0] != own[1])?, &corpus.entries[index]);
            Some(Disagreement {
                doc: entry.clause.document.clone(),
                line: entry.clause.record.line,
                text: entry.clause.text.clone(),
                label: entry.label.clone()?,
                predicted_labels: [self, second]
                    .map(|own| own.confusion.classes[own.classes[index].1].clone()),
                right: usize::from(rights[1]),
            })
        };
        let everything: Vec<_> = (0..self.classes.len()).collect();
        let (_, only_right, gain, p_value) = tally(&everything);
        let by_genre = by_genre(corpus).into_iter().map(of_genre).collect();
        let clauses = everything.into_iter().filter_map(disagreement).collect();
        Comparison { gain, only_right, p_value, by_genre, clauses }
    }
}
