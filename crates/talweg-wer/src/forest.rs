//! Extremely randomised trees (Geurts et al. 2006). Leaves keep their utterances' rates, so the
//! forest gives a whole distribution (Meinshausen 2006).

use bytemuck::{Pod, Zeroable};
use rand::RngExt;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_nn::random::Generator;

use crate::truth::{Truth, pooled};

/// A rate is stored in a byte, in steps that hit the common fractions exactly.
const STEPS: f32 = 168.0;
const LEAF: u32 = u32::MAX;
/// Leaves grow with the data, so that a tree has about this many at most.
const MOST_LEAVES: usize = 3_000;
const LEAST_LEAF: usize = 3;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Node {
    feature: u32,
    /// The threshold, or a leaf's mean rate weighted by length.
    value: f32,
    /// The two children, or the range of a leaf's rates.
    links: [u32; 2],
}

#[derive(Clone, Default)]
pub(crate) struct Tree {
    nodes: Vec<Node>,
    rates: Vec<u8>,
}

/// What trees learn from.
pub(crate) struct Table {
    /// Each feature that may be used: its place in a row, and its values.
    pub columns: Vec<(usize, Vec<f32>)>,
    pub truths: Vec<Truth>,
}

impl Tree {
    pub fn grow(table: &Table, random: &mut Generator) -> Self {
        let mut members: Vec<u32> = (0..table.truths.len() as u32).collect();
        let least = LEAST_LEAF.max(members.len() / MOST_LEAVES);
        let mut tree = Self { nodes: vec![Node::default()], rates: Vec::new() };
        let mut open = vec![(0, &mut members[..])];
        while let Some((place, members)) = open.pop() {
            tree.nodes[place] = match table.best_split(members, least, random) {
                Some((column, threshold)) => {
                    let ((feature, values), mut below) = (&table.columns[column], 0);
                    for index in 0..members.len() {
                        if values[members[index] as usize] <= threshold {
                            members.swap(index, below);
                            below += 1;
                        }
                    }
                    let ((left, right), first) = (members.split_at_mut(below), tree.nodes.len());
                    tree.nodes.extend([Node::default(); 2]);
                    open.extend([(first, left), (first + 1, right)]);
                    let links = [first as u32, first as u32 + 1];
                    Node { feature: *feature as u32, value: threshold, links }
                }
                None => {
                    let start = tree.rates.len();
                    let truths = members.iter().map(|&member| table.truths[member as usize]);
                    tree.rates.extend(truths.clone().map(|own| (own.rate * STEPS).round() as u8));
                    let weighted = truths.map(|own| Truth { words: own.words.max(1.0), ..own });
                    let value = pooled(weighted) as f32;
                    Node { feature: LEAF, value, links: [start as u32, tree.rates.len() as u32] }
                }
            };
        }
        tree
    }

    fn leaf(&self, row: &[f32]) -> Node {
        let mut node = self.nodes[0];
        while node.feature != LEAF {
            node = self.nodes
                [node.links[usize::from(row[node.feature as usize] > node.value)] as usize];
        }
        node
    }

    /// Children come after their parents, so every walk ends.
    fn is_sound(&self, features: usize) -> bool {
        let is_sound = |(place, node): (usize, &Node)| {
            let links = node.links.map(|link| link as usize);
            let is_child = |&link: &usize| place < link && link < self.nodes.len();
            match node.feature {
                LEAF => links[0] < links[1] && links[1] <= self.rates.len(),
                feature => (feature as usize) < features && links.iter().all(is_child),
            }
        };
        !self.nodes.is_empty() && self.nodes.iter().enumerate().all(is_sound)
    }
}

impl Table {
    /// Of a random threshold in each of a third of the columns, the one that lowers variance most.
    fn best_split(
        &self,
        members: &[u32],
        least: usize,
        random: &mut Generator,
    ) -> Option<(usize, f32)> {
        let rates: Vec<_> =
            members.iter().map(|&member| self.truths[member as usize].rate).collect();
        if members.len() < 2 * least || rates.iter().all(|&rate| rate == rates[0]) {
            return None;
        }
        let (total, mut untried): (f32, Vec<_>) =
            (rates.iter().sum(), (0..self.columns.len()).collect());
        let (mut best, mut tries, mut values) = (None, self.columns.len().div_ceil(3), Vec::new());
        while tries > 0 && !untried.is_empty() {
            let column = untried.swap_remove(random.random_range(0..untried.len()));
            values.clear();
            values.extend(members.iter().map(|&member| self.columns[column].1[member as usize]));
            let (low, high) = values.iter().fold((f32::MAX, f32::MIN), |(low, high), &value| {
                (low.min(value), high.max(value))
            });
            if low >= high {
                continue;
            }
            tries -= 1;
            let (threshold, mut count, mut sum) =
                (low + (high - low) * random.random::<f32>(), 0, 0.0);
            for (&value, &rate) in values.iter().zip(&rates) {
                count += usize::from(value <= threshold);
                sum += f32::from(value <= threshold) * rate;
            }
            let others = members.len() - count;
            let difference = sum / count as f32 - (total - sum) / others as f32;
            let gain = difference.powi(2) * count as f32 * others as f32;
            if count.min(others) >= least && best.is_none_or(|(most, _)| gain > most) {
                best = Some((gain, (column, threshold)));
            }
        }
        best.map(|best| best.1)
    }
}

/// At least one tree.
pub(crate) struct Forest(pub Vec<Tree>);

#[derive(Clone, Copy)]
pub(crate) struct Vote {
    pub mean: f32,
    /// The mean of the middle fifth. A median has the least absolute error, and this one ranks better.
    pub middle: f32,
    /// The mean, weighted by length.
    pub pooled: f32,
    /// For each stored rate, the share of the distribution that is at most that.
    cumulative: [f32; 256],
}

impl Vote {
    /// The least rate that has this `share` at or below it, and the share that is below it.
    pub fn quantile(&self, share: f32) -> (f32, f32) {
        let share = share.min(self.cumulative[255]);
        let step = self.cumulative.partition_point(|&own| own < share);
        (step as f32 / STEPS, step.checked_sub(1).map_or(0.0, |at| self.cumulative[at]))
    }
}

/// The trees one after another.
pub(crate) struct StoredForest {
    whole: Tree,
    /// The numbers of nodes and of rates in each.
    sizes: Vec<u32>,
}

impl Forest {
    pub fn vote(&self, row: &[f32]) -> Vote {
        let (mut shares, mut pooled, each) = ([0.0f32; 256], 0.0, 1.0 / self.0.len() as f32);
        for tree in &self.0 {
            let leaf = tree.leaf(row);
            let rates = &tree.rates[leaf.links[0] as usize..leaf.links[1] as usize];
            rates.iter().for_each(|&rate| shares[usize::from(rate)] += each / rates.len() as f32);
            pooled += each * leaf.value;
        }
        let (mut below, mut mean, mut middle) = (0.0, 0.0, 0.0);
        for (own, step) in shares.iter_mut().zip(0..=u8::MAX) {
            let share = *own;
            let (rate, within) = (f32::from(step) / STEPS, |below: f32| below.clamp(0.4, 0.6));
            mean += share * rate;
            middle += (within(below + share) - within(below)) / 0.2 * rate;
            below += share;
            *own = below;
        }
        Vote { mean, middle, pooled, cumulative: shares }
    }

    pub fn stored(&self) -> StoredForest {
        let mut stored = StoredForest { whole: Tree::default(), sizes: Vec::new() };
        for Tree { nodes, rates } in &self.0 {
            stored.whole.nodes.extend(nodes);
            stored.whole.rates.extend(rates);
            stored.sizes.extend([nodes.len() as u32, rates.len() as u32]);
        }
        stored
    }

    pub fn read(file: &ModelFile, prefix: &str, features: usize) -> Result<Self, FileError> {
        let all_nodes = file.table::<Node>(&format!("{prefix}nodes"))?;
        let (mut nodes, mut rates) = (&all_nodes[..], file.bytes(&format!("{prefix}rates"))?);
        let tree = |sizes: &[u32; 2]| {
            let tree = Tree {
                nodes: nodes.split_off(..sizes[0] as usize)?.into(),
                rates: rates.split_off(..sizes[1] as usize)?.into(),
            };
            tree.is_sound(features).then_some(tree)
        };
        let trees: Option<Vec<_>> =
            file.integers(&format!("{prefix}sizes"))?.as_chunks().0.iter().map(tree).collect();
        let trees = trees.filter(|trees| !trees.is_empty());
        trees.map(Self).ok_or_else(|| file.damaged("its trees cannot be read"))
    }
}

impl StoredForest {
    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) {
        writer.table(&format!("{prefix}nodes"), &self.whole.nodes);
        writer.bytes(&format!("{prefix}rates"), &self.whole.rates);
        writer.integers(&format!("{prefix}sizes"), &self.sizes);
    }
}

#[cfg(test)]
mod tests {
    use talweg_nn::random::generator;

    use super::*;

    #[test]
    fn a_forest_finds_a_step_among_noise_and_tells_its_median_from_its_means() {
        // Below 0 the rate is 0.25. Above, one utterance in four has 1 and three times the words.
        let random = &mut generator(0, &[]);
        let side: Vec<f32> = (0..800).map(|index| if index < 400 { -1.0 } else { 1.0 }).collect();
        let truth = |index| match index {
            ..400 => Truth { rate: 0.25, words: 1.0 },
            _ if index % 4 == 0 => Truth { rate: 1.0, words: 3.0 },
            _ => Truth { rate: 0.0, words: 1.0 },
        };
        let table = Table {
            columns: vec![(0, vec![7.0; 800]), (2, side)],
            truths: (0..800).map(truth).collect(),
        };
        let forest = Forest((0..5).map(|_| Tree::grow(&table, random)).collect());
        for (side, expected) in [(-1.0, [0.25, 0.25, 0.25]), (1.0, [0.25, 0.0, 0.5])] {
            let Vote { mean, middle, pooled, .. } = forest.vote(&[7.0, f32::NAN, side]);
            let mut pairs = [mean, middle, pooled].into_iter().zip(expected);
            assert!(pairs.all(|(found, expected)| (found - expected).abs() < 1e-4));
        }
        assert!(forest.0[0].is_sound(3) && !forest.0[0].is_sound(2));
    }
}
