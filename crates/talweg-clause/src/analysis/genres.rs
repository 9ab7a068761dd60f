//! Each genre's labels and runs of labels, and the divergence between genres (equation 12).

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::Labelled;
use crate::Corpus;
use crate::evaluation::by_genre;

/// Added to each count, so that what a genre lacks does not make a divergence infinite.
const SMOOTHING: f64 = 0.5;
/// The matrices hold the largest genres, up to this many.
const MOST_COMPARED: usize = 50;

#[derive(Clone, Debug, Serialize)]
pub struct Genres {
    pub all: Genre,
    pub genres: Vec<Genre>,
    pub divergence: Divergence,
}

#[derive(Clone, Debug, Serialize)]
pub struct Genre {
    pub genre: Option<String>,
    pub clauses: usize,
    /// The share of each.
    pub labels: IndexMap<String, f64>,
    /// The commonest first.
    pub bigrams: Vec<Ngram>,
    pub trigrams: Vec<Ngram>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Ngram {
    pub labels: Vec<String>,
    pub share: f64,
}

/// Symmetric Kullback-Leibler divergences, in nats.
#[derive(Clone, Debug, Serialize)]
pub struct Divergence {
    pub genres: Vec<String>,
    pub unigrams: Vec<Vec<f64>>,
    pub bigrams: Vec<Vec<f64>>,
}

type Counts = BTreeMap<Vec<usize>, usize>;

impl Genres {
    pub(super) fn new(corpus: &Corpus, (labels, classes): Labelled, top: usize) -> Self {
        let count = |indices: &[usize]| {
            [1, 2, 3].map(|order| {
                let goes_on = |pair: &[usize]| {
                    pair[0] + 1 == pair[1] && !corpus.entries[pair[1]].clause.starts_document
                };
                let runs = indices.windows(order).filter(|run| run.windows(2).all(goes_on));
                let mut counts = Counts::new();
                for run in runs.filter_map(|run| run.iter().map(|&index| classes[index]).collect())
                {
                    *counts.entry(run).or_default() += 1;
                }
                counts
            })
        };
        let commonest = |counts: &Counts| {
            let total = counts.values().sum::<usize>() as f64;
            let ngram = |(run, &count): (&Vec<usize>, _)| Ngram {
                labels: run.iter().map(|&class| labels[class].clone()).collect(),
                share: count as f64 / total,
            };
            let mut all: Vec<_> = counts.iter().map(ngram).collect();
            all.sort_by(|a, b| b.share.total_cmp(&a.share));
            all.into_iter().take(top).collect()
        };
        let describe = |genre: &Option<String>, [ones, twos, threes]: &[Counts; 3]| {
            let clauses = ones.values().sum::<usize>();
            let share =
                |class| ones.get(&vec![class]).map_or(0.0, |&count| count as f64 / clauses as f64);
            let labels = labels.iter().cloned().zip((0..).map(share)).collect();
            let (bigrams, trigrams) = (commonest(twos), commonest(threes));
            Genre { genre: genre.clone(), clauses, labels, bigrams, trigrams }
        };
        let each: Vec<_> =
            by_genre(corpus).into_iter().map(|(genre, indices)| (genre, count(&indices))).collect();
        let largest = corpus.genres().into_iter().take(MOST_COMPARED).collect::<Vec<_>>();
        let named = each.iter().filter_map(|(genre, counts)| Some((genre.clone()?, counts)));
        let (genres, compared): (_, Vec<_>) = named.filter(|own| largest.contains(&own.0)).unzip();
        let [unigrams, bigrams] = [0, 1]
            .map(|order| divergences(&compared.iter().map(|own| &own[order]).collect::<Vec<_>>()));
        Self {
            all: describe(&None, &count(&(0..classes.len()).collect::<Vec<_>>())),
            genres: each.iter().map(|(genre, counts)| describe(genre, counts)).collect(),
            divergence: Divergence { genres, unigrams, bigrams },
        }
    }
}

/// Over the outcomes that any of them has.
fn divergences(all: &[&Counts]) -> Vec<Vec<f64>> {
    let outcomes: BTreeSet<_> = all.iter().flat_map(|counts| counts.keys()).collect();
    let distribution = |counts: &&Counts| {
        let total = counts.values().sum::<usize>() as f64 + SMOOTHING * outcomes.len() as f64;
        let count = |own| counts.get(own).map_or(0.0, |&count| count as f64);
        outcomes.iter().map(|&own| (count(own) + SMOOTHING) / total).collect()
    };
    let all: Vec<Vec<f64>> = all.iter().map(distribution).collect();
    let between = |p: &[f64], q: &[f64]| {
        p.iter().zip(q).fold(0.0, |sum, (p, q)| sum + (p - q) * (p / q).ln())
    };
    all.iter().map(|p| all.iter().map(|q| between(p, q)).collect()).collect()
}
