//! Building the class tree: by frequency for pre-training, then from what the network has learnt.

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::random::generator;
use talweg_nn::tree::{Branch, ClassTree};
use talweg_text::Vocabulary;

use super::Purpose;
use super::cluster::Points;
use super::sample::Sample;
use crate::Recipe;
use crate::parameters::Parameters;

/// A larger class is split again, if the depth allows.
const LARGEST_FLAT_CLASS: usize = 256;
const PRINCIPAL_COMPONENTS: usize = 32;

/// The number of ids that stand in the root: the two marks and the most frequent words. That is
/// all of them, if classes would make the root no smaller.
pub(super) fn shortlist_size(recipe: &Recipe, words: usize) -> usize {
    let asked = recipe.shortlist.max(Vocabulary::FIRST_WORD as usize);
    if words <= asked + recipe.classes { words } else { asked }
}

fn tree_of(shortlist: usize, classes: Vec<Branch>, words: usize) -> ClassTree {
    let root: Vec<_> = (0..shortlist as u32).map(Branch::Word).chain(classes).collect();
    ClassTree::new(&root, words)
}

pub(super) fn frequency_tree(recipe: &Recipe, masses: &[f64]) -> ClassTree {
    let shortlist = shortlist_size(recipe, masses.len());
    // With no classes, the tree has the shortlist alone.
    let masses = if recipe.classes == 0 { &masses[..shortlist] } else { masses };
    tree_of(shortlist, frequency_classes(masses, shortlist, recipe.classes), masses.len())
}

/// At most `count` classes of the words from `first` on. Each has neighbours in frequency, and an
/// equal sum of the square roots of their `masses`: the cut that makes a word cheapest on average.
pub(super) fn frequency_classes(masses: &[f64], first: usize, count: usize) -> Vec<Branch> {
    let total: f64 = masses[first..].iter().map(|mass| mass.sqrt()).sum();
    let mut classes = vec![Vec::new(); count];
    let mut before = 0.0;
    for (word, mass) in masses.iter().enumerate().skip(first) {
        let class = (before / total * count as f64) as usize;
        classes[class.min(count - 1)].push(Branch::Word(word as u32));
        before += mass.sqrt();
    }
    classes.into_iter().filter(|words| !words.is_empty()).map(Branch::Class).collect()
}

/// Clusters the words outside the shortlist by PCA and k-means. That takes many seconds for a
/// large vocabulary, so it gives way to `stop`.
pub(super) fn learnt_tree(
    cpu: Cpu,
    recipe: &Recipe,
    sample: &Sample,
    parameters: &Parameters,
    stop: &AtomicBool,
) -> Option<ClassTree> {
    let words = parameters.tree.words();
    let shortlist = shortlist_size(recipe, words);
    if shortlist == words {
        return Some(tree_of(words, Vec::new(), words));
    }
    let points = profiles(cpu, recipe, sample, parameters, shortlist, stop)?;
    let points = points.principal_components(cpu, PRINCIPAL_COMPONENTS);
    // A short run cannot afford many rounds over a large vocabulary.
    let rounds = (recipe.planned_words / words as u64).clamp(2, 12) as usize;
    let splitter = Splitter { cpu, rounds, seed: recipe.seed, levels: recipe.tree_depth - 1, stop };
    let ids: Vec<_> = (shortlist as u32..words as u32).collect();
    let classes = splitter.split(&points, &ids, recipe.classes, splitter.levels);
    (!stop.load(Ordering::Relaxed)).then(|| tree_of(shortlist, classes, words))
}

struct Splitter<'a> {
    cpu: Cpu,
    rounds: usize,
    seed: u64,
    /// The levels under the root.
    levels: usize,
    stop: &'a AtomicBool,
}

impl Splitter<'_> {
    /// `count` classes of the words `ids`, each with at most `levels` softmaxes. Empty ones are left
    /// out, and below the top, oversized ones are cut up by frequency.
    fn split(&self, points: &Points, ids: &[u32], count: usize, levels: usize) -> Vec<Branch> {
        let path = [Purpose::Clustering as u64, levels as u64, ids[0].into()];
        let random = &mut generator(self.seed, &path);
        let clusters = points.k_means(self.cpu, (count, self.rounds), random, self.stop);
        // Words that a short run tells nothing about all fall in one cluster, which would be slow.
        let is_top = levels == self.levels;
        let most = if is_top { ids.len() } else { LARGEST_FLAT_CLASS.max(2 * ids.len() / count) };
        let class = |members: &[usize]| {
            let ids: Vec<_> = members.iter().map(|&member| ids[member]).collect();
            if levels == 1 || ids.len() <= LARGEST_FLAT_CLASS {
                return Branch::Class(ids.into_iter().map(Branch::Word).collect());
            }
            let parts = (ids.len() as f64).powf(1.0 / levels as f64).ceil() as usize;
            Branch::Class(self.split(&points.subset(members), &ids, parts, levels - 1))
        };
        clusters.par_iter().flat_map_iter(|members| members.chunks(most).map(class)).collect()
    }
}

/// For each word from `first` on, the mean of the states that precede it in the text.
///
/// Le et al. cluster the context embeddings instead. But those tell what follows a word, and brief
/// pre-training never reaches most rare ones.
fn profiles(
    cpu: Cpu,
    recipe: &Recipe,
    sample: &Sample,
    parameters: &Parameters,
    first: usize,
    stop: &AtomicBool,
) -> Option<Points> {
    const POSITIONS_AT_ONCE: usize = 1 << 14;
    let mut all_counts = vec![0; parameters.tree.words()];
    sample.positions().for_each(|position| all_counts[sample.ids[position] as usize] += 1);
    let (counts, width) = (&all_counts[first..], parameters.network.output_dim());
    let mut values = vec![0.0; counts.len() * width];
    let mut samples = vec![0.0f32; counts.len()];
    // A state costs a fifth of a word of training, or thrice that from a recurrent network. So this
    // is under 2% of the run.
    let affordable =
        recipe.planned_words / if parameters.network.context.is_line() { 36 } else { 12 };
    let packed = parameters.packed(cpu);
    for positions in occurrences(affordable, sample, &all_counts, first).chunks(POSITIONS_AT_ONCE) {
        if stop.load(Ordering::Relaxed) {
            return None;
        }
        let states = parameters.rough_outputs(&packed, &sample.ids, positions);
        for (&position, state) in positions.iter().zip(states.chunks(width)) {
            let word = sample.ids[position] as usize - first;
            cpu.add(&mut values[word * width..][..width], state);
            samples[word] += 1.0;
        }
    }
    let mut mean = vec![0.0; width];
    values.chunks(width).for_each(|sum| cpu.add(&mut mean, sum));
    let total = samples.iter().sum::<f32>().max(1.0);
    // The mean of few states is mostly noise, so it is drawn towards the mean of all.
    const PRIOR_SAMPLES: f32 = 2.0;
    for (sum, samples) in values.chunks_mut(width).zip(samples) {
        for (value, mean) in sum.iter_mut().zip(&mean) {
            *value = (*value + PRIOR_SAMPLES * mean / total) / (samples + PRIOR_SAMPLES);
        }
    }
    let weights = counts.iter().map(|&count| count.max(1) as f32).collect();
    Some(Points { values, width, weights })
}

/// Evenly spread occurrences of each word from `first` on, no more than are `affordable`.
fn occurrences(affordable: u64, sample: &Sample, counts: &[u64], first: usize) -> Vec<usize> {
    let cost = |most: u64| counts[first..].iter().map(|&count| count.min(most)).sum::<u64>();
    let most = [128, 64, 32, 16, 8, 4, 2].into_iter().find(|&most| cost(most) <= affordable);
    // At worst, one occurrence of the most frequent words alone.
    let (most, words) = (most.unwrap_or(1), first..first.saturating_add(affordable as usize));
    let mut credit = vec![0; counts.len()];
    let is_taken = |&position: &usize| {
        let word = sample.ids[position] as usize;
        if !words.contains(&word) {
            return false;
        }
        credit[word] += most;
        let is_due = credit[word] >= counts[word];
        credit[word] %= counts[word];
        is_due
    };
    sample.positions().filter(is_taken).collect()
}
