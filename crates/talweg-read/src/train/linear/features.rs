//! Choosing and weighing the linear model's features.

use foldhash::HashMap;
use indexmap::IndexMap;
use rayon::prelude::*;

use super::LinearTraining;
use crate::linear::{Key, Linear, Vector, document_keys, question_keys};

const MOST_WEIGHTS: usize = 1 << 23;
/// A feature counts as if it had been seen so many more times, with the answers in their usual shares.
const PRIOR_COUNT: f32 = 10.0;
const LEAST_IMPORTANCE: f32 = 0.05;

/// The questions on one document, each with its true answer.
pub(super) struct Bundle {
    pub document: Vector,
    pub questions: Vec<(Vector, usize)>,
}

/// How far a feature sets the answers' odds off from their `priors`, given its `counts` with each.
/// With little data this does far better than the inverse document frequency.
fn importance(counts: &[f32], priors: &[f32]) -> f32 {
    let total = counts.iter().sum::<f32>() + PRIOR_COUNT;
    let term =
        |(count, prior): (&f32, &f32)| prior * ((count / prior + PRIOR_COUNT) / total).ln().powi(2);
    counts.iter().zip(priors).map(term).sum::<f32>().sqrt() + LEAST_IMPORTANCE
}

impl LinearTraining<'_> {
    /// The model before training, with the features that two documents or questions have, and the data as it sees that.
    pub(super) fn problem(&self, questions: &[usize]) -> (Linear, Vec<Bundle>) {
        let (data, corpus, answers) =
            (self.data, self.data.corpus, self.data.settings.answers.len());
        let mut documents = IndexMap::<u32, Vec<usize>>::new();
        questions
            .iter()
            .for_each(|&at| documents.entry(corpus.questions[at].document).or_default().push(at));
        let documents = Vec::from_iter(documents);
        let keys_of = |(document, questions): &(u32, Vec<usize>)| {
            let own = document_keys(
                data,
                corpus.sentences(*document).iter().map(|&text| corpus.words(text)),
            );
            let asked =
                |&at: &usize| question_keys(data, corpus.words(corpus.questions[at].text), &own[0]);
            (questions.iter().map(asked).collect::<Vec<_>>(), own)
        };

        let distinct_keys = |own| {
            let (of_questions, of_document) = keys_of(own);
            let mut keys: Vec<Key> =
                of_questions.iter().chain([&of_document]).flatten().flatten().copied().collect();
            keys.sort_unstable();
            keys.dedup();
            keys
        };
        let mut counts = HashMap::<Key, u32>::default();
        for part in documents.chunks(4096) {
            let keys: Vec<_> = part.par_iter().map(distinct_keys).collect();
            keys.into_iter().flatten().for_each(|key| *counts.entry(key).or_default() += 1);
        }
        let mut counts: Vec<_> =
            counts.into_iter().filter(|own| own.1 as usize >= documents.len().min(2)).collect();
        counts.par_sort_unstable_by_key(|&(key, count)| (!count, key));

        let mut model = Linear::default();
        if let Some((base, known)) = self.base {
            base.keys
                .iter()
                .zip(&base.importances)
                .for_each(|(&key, &importance)| model.add_feature(key, importance, answers));
            model
                .weights
                .chunks_mut(answers)
                .zip(base.weights.chunks(known))
                .for_each(|(new, old)| new[..known].copy_from_slice(old));
        }
        let known = model.keys.len();
        counts
            .into_iter()
            .take(MOST_WEIGHTS / answers)
            .for_each(|own| model.add_feature(own.0, 1.0, answers));

        // A document counts once, however many questions it has.
        let answers_by_row = |own: &(u32, Vec<usize>)| {
            let (of_questions, of_document) = keys_of(own);
            let rows = |keys: &[Vec<Key>; 2]| {
                let mut rows: Vec<_> =
                    keys.iter().flatten().filter_map(|&key| model.row(key)).collect();
                rows.sort_unstable();
                rows.dedup();
                rows
            };
            (rows(&of_document), of_questions.iter().map(rows).collect::<Vec<_>>())
        };
        let (mut tallies, mut priors) = (vec![0.0; model.weights.len()], vec![0.5; answers]);
        for part in documents.chunks(4096) {
            let rows: Vec<_> = part.par_iter().map(answers_by_row).collect();
            for ((_, questions), (of_document, of_questions)) in part.iter().zip(rows) {
                for (&question, of_question) in questions.iter().zip(of_questions) {
                    let Some(truth) = data.truth(question) else { continue };
                    priors[truth] += 1.0;
                    of_document.iter().for_each(|row| {
                        tallies[row * answers + truth] += 1.0 / questions.len() as f32
                    });
                    of_question.iter().for_each(|row| tallies[row * answers + truth] += 1.0);
                }
            }
        }
        let total: f32 = priors.iter().sum();
        priors.iter_mut().for_each(|prior| *prior /= total);
        let new = model.importances.par_iter_mut().zip(tallies.par_chunks(answers)).skip(known);
        new.for_each(|(own, counts)| *own = importance(counts, &priors));

        let bundle = |own: &(u32, Vec<usize>)| {
            let (of_questions, of_document) = keys_of(own);
            let answered = |(keys, &at)| Some((model.question_vector(keys), data.truth(at)?));
            Bundle {
                document: model.document_vector(&of_document),
                questions: of_questions.iter().zip(&own.1).filter_map(answered).collect(),
            }
        };
        let bundles = documents.par_iter().map(bundle).collect();
        (model, bundles)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten sightings with one of two answers make its odds 15 to 5.
    #[test]
    fn a_feature_matters_as_far_as_it_tells_the_answers_apart() {
        assert_eq!(importance(&[30.0, 10.0], &[0.75, 0.25]), LEAST_IMPORTANCE);
        let expected = ((1.5f32.ln().powi(2) + 0.5f32.ln().powi(2)) / 2.0).sqrt();
        assert!((importance(&[10.0, 0.0], &[0.5, 0.5]) - LEAST_IMPORTANCE - expected).abs() < 1e-6);
    }
}
