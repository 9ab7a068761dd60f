//! Word alignment, by a hidden Markov model in each direction. The two share one table of counts,
//! and so learn to agree (Liang et al. 2006).

mod hmm;

use foldhash::HashMap;
use rayon::prelude::*;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::Vocabulary;

use crate::{Links, Pair};

/// The rounds of expectation-maximisation: first with no word order, as in IBM's model 1.
pub(crate) const ROUNDS: usize = 6;
const ROUNDS_WITHOUT_ORDER: usize = 3;
/// Each word has this many links' worth of belief that it translates as any word, by frequency.
const SMOOTHING: f32 = 1.0;
/// The count that a word has with one that is spelt the same, for names and numbers.
const SAME_SPELLING: f32 = 1.0;
/// Added to the share of a word's occurrences that have no link.
const LEAST_UNLINKED: f32 = 0.02;
/// Two words are linked if the mean of the two directions' chances is above this.
const LEAST_CHANCE: f32 = 0.4;
/// Smaller counts would only fill the table.
const LEAST_COUNT: f32 = 0.005;
const SIDE_NAMES: [&str; 2] = ["aligner.source", "aligner.target"];

#[derive(Clone, Default)]
pub(crate) struct Aligner {
    sides: [Side; 2],
    /// By the ids of the source word and the target word.
    links: HashMap<[u32; 2], f32>,
}

#[derive(Clone, Default)]
struct Side {
    vocabulary: Vocabulary,
    /// For each word: its occurrences, how many of them have no link, and its links.
    counts: Vec<[f32; 3]>,
    tokens: f64,
}

/// For each direction, `[target words, source words]`: the chance that the two are linked.
struct Chances([Vec<f32>; 2]);

/// The table of links in a fixed order, for a model file.
pub(crate) struct StoredLinks {
    ids: Vec<[u32; 2]>,
    counts: Vec<f32>,
}

impl Aligner {
    /// Adds the counts of a pair that has its links.
    pub fn count(&mut self, pair: &Pair) {
        let links = pair.links.iter().flat_map(|links| &links.0);
        let mut unlinked = pair.lengths().map(|length| vec![1.0; length]);
        for &[source, target] in links.clone() {
            (unlinked[0][source], unlinked[1][target]) = (0.0, 0.0);
        }
        self.add(pair, links.map(|&link| (link, 1.0)), unlinked);
    }

    /// One `round` of learning from pairs without links: adds to `next` what `self` expects of them.
    /// Runs on the current pool.
    pub fn expect(&self, pairs: &[&Pair], round: usize, next: &mut Self) {
        let has_order = round >= ROUNDS_WITHOUT_ORDER;
        let chances =
            |pair: &&Pair| self.chances(pair, if has_order { hmm::jump } else { |_| 1.0 });
        let chances: Vec<_> = pairs.par_iter().map(chances).collect();
        for (pair, Chances([a, b])) in pairs.iter().zip(chances) {
            let (sources, mut unlinked) =
                (pair.lengths()[0], pair.lengths().map(|length| vec![1.0; length]));
            let mut links = Vec::new();
            for (cell, (a, b)) in a.into_iter().zip(b).enumerate() {
                let (source, target) = (cell % sources, cell / sources);
                unlinked[0][source] -= a;
                unlinked[1][target] -= b;
                // Early chances are so even that their product would leave next to no count.
                let count = if has_order { a * b } else { (a * b).sqrt() };
                links.extend((count > LEAST_COUNT).then_some(([source, target], count)));
            }
            next.add(pair, links.into_iter(), unlinked);
        }
    }

    pub fn align(&self, pair: &Pair) -> Links {
        let (Chances([a, b]), sources) = (self.chances(pair, hmm::jump), pair.lengths()[0]);
        let cells = (0..a.len()).filter(|&cell| a[cell] + b[cell] > 2.0 * LEAST_CHANCE);
        let mut links: Vec<_> = cells.map(|cell| [cell % sources, cell / sources]).collect();
        links.sort_unstable();
        Links(links)
    }

    fn add(
        &mut self,
        pair: &Pair,
        links: impl Iterator<Item = ([usize; 2], f32)>,
        unlinked: [Vec<f32>; 2],
    ) {
        let mut ids = [Vec::new(), Vec::new()];
        for (index, (side, words)) in self.sides.iter_mut().zip(pair.words()).enumerate() {
            ids[index] = words.iter().map(|word| side.vocabulary.add(word)).collect();
            side.counts.resize(side.vocabulary.size(), [0.0; 3]);
            side.tokens += words.len() as f64;
            for (&id, unlinked) in ids[index].iter().zip(&unlinked[index]) {
                side.counts[id as usize][0] += 1.0;
                side.counts[id as usize][1] += unlinked.max(0.0);
            }
        }
        for ([source, target], count) in links {
            let key = [ids[0][source], ids[1][target]];
            *self.links.entry(key).or_default() += count;
            for (side, id) in self.sides.iter_mut().zip(key) {
                side.counts[id as usize][2] += count;
            }
        }
    }

    /// First of each source word coming from a target word, and then the other way.
    fn chances(&self, pair: &Pair, jump: fn(isize) -> f32) -> Chances {
        let words = pair.words();
        let [sources, targets] = [0, 1].map(|side| {
            words[side].iter().map(|word| self.sides[side].look_up(word)).collect::<Vec<_>>()
        });
        if sources.is_empty() || targets.is_empty() {
            return Chances(Default::default());
        }
        let cells = sources.len() * targets.len();
        let (mut of_sources, mut of_targets) = (vec![0.0; cells], vec![0.0; cells]);
        for (j, target) in targets.iter().enumerate() {
            for (i, source) in sources.iter().enumerate() {
                let count = source.id.zip(target.id).and_then(|(a, b)| self.links.get(&[a, b]));
                let count =
                    count.unwrap_or(&0.0) + SAME_SPELLING * f32::from(words[0][i] == words[1][j]);
                let chance = |word: &Word, given: &Word| {
                    (count + SMOOTHING * word.frequency) / (given.links + SMOOTHING)
                };
                of_sources[i * targets.len() + j] = chance(source, target);
                of_targets[j * sources.len() + i] = chance(target, source);
            }
        }
        let posteriors = |emissions: &[f32], words: &[Word]| {
            let unlinked: Vec<_> = words.iter().map(|own| own.unlinked).collect();
            hmm::posteriors(emissions, &unlinked, jump)
        };
        let (of_sources, of_targets) =
            (posteriors(&of_sources, &sources), posteriors(&of_targets, &targets));
        let turned = |cell| of_sources[cell % sources.len() * targets.len() + cell / sources.len()];
        Chances([(0..cells).map(turned).collect(), of_targets])
    }

    pub fn stored_links(&self) -> StoredLinks {
        let mut links: Vec<_> = self.links.iter().map(|(&ids, &count)| (ids, count)).collect();
        links.sort_unstable_by_key(|link| link.0);
        let (ids, counts) = links.into_iter().unzip();
        StoredLinks { ids, counts }
    }

    pub fn write<'a>(&'a self, links: &'a StoredLinks, writer: &mut ModelWriter<'a>) {
        for (Side { vocabulary, counts, .. }, name) in self.sides.iter().zip(SIDE_NAMES) {
            writer.bytes(&format!("{name}.vocabulary"), vocabulary.as_bytes());
            writer.floats(&format!("{name}.counts"), &[counts.len(), 3], counts.as_flattened());
        }
        writer.integers("aligner.links.ids", links.ids.as_flattened());
        writer.floats("aligner.links.counts", &[links.counts.len()], &links.counts);
    }

    pub fn read(file: &ModelFile) -> Result<Self, FileError> {
        let [source, target] = SIDE_NAMES.map(|name| {
            let vocabulary = file.vocabulary(&format!("{name}.vocabulary"))?;
            let counts = file.floats(&format!("{name}.counts"), &[vocabulary.size(), 3])?;
            let counts: Vec<[f32; 3]> = counts.as_chunks().0.into();
            let tokens = counts.iter().map(|own| f64::from(own[0])).sum();
            Ok::<_, FileError>(Side { vocabulary, counts, tokens })
        });
        let ids = file.integers("aligner.links.ids")?;
        let counts = file.floats("aligner.links.counts", &[ids.len() / 2])?;
        let links = ids.as_chunks().0.iter().copied().zip(counts.iter().copied()).collect();
        Ok(Self { sides: [source?, target?], links })
    }
}

struct Word {
    id: Option<u32>,
    /// Its share of all words.
    frequency: f32,
    /// The share of all words that are this one, and have no link.
    unlinked: f32,
    links: f32,
}

impl Side {
    fn look_up(&self, word: &str) -> Word {
        let id = self.vocabulary.id(word);
        let counts = id.and_then(|id| self.counts.get(id as usize).copied());
        let ([occurrences, unlinked, links], tokens) =
            (counts.unwrap_or_default(), self.tokens as f32 + 100.0);
        let frequency = (occurrences + 0.5) / tokens;
        Word { id, frequency, unlinked: unlinked / tokens + LEAST_UNLINKED * frequency, links }
    }
}
