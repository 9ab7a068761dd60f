//! Caches of the document so far (Kuhn and De Mori 1990): how often each n-gram has come among its
//! last tokens. Windows of several lengths stand for a memory that fades. Their counts are whole
//! numbers, so a score does not depend on where a block of the text begins.

use foldhash::{HashMap, HashMapExt};
use talweg_text::Vocabulary;

use super::Counts;
use crate::contexts::starts_document;

/// The order of each cache, ascending, and the tokens in its window. They are part of the stored format.
pub(crate) const CACHES: [(usize, usize); 9] = [
    (1, 64),
    (1, 512),
    (1, 4096),
    (1, LONGEST),
    (2, 512),
    (2, LONGEST),
    (3, 512),
    (3, LONGEST),
    (4, LONGEST),
];
const LONGEST: usize = 1 << 15;
/// No word before these last ones counts.
pub(crate) const CACHED_TOKENS: usize = LONGEST + CACHES[CACHES.len() - 1].0;

/// For each token, a number for its context and one for its n-gram, if it has one of that order.
type Numbered = Vec<Option<[u32; 2]>>;

/// `[positions, caches]`: for the word at each of the ascending `positions`.
pub(crate) fn cached_counts(ids: &[u32], positions: &[usize]) -> Vec<Counts> {
    let near = positions.chunk_by(|a, b| b - a <= CACHED_TOKENS);
    near.flat_map(|positions| counts_of_near(ids, positions)).collect()
}

fn counts_of_near(ids: &[u32], positions: &[usize]) -> Vec<Counts> {
    let (start, last) =
        (positions[0].saturating_sub(CACHED_TOKENS), positions[positions.len() - 1]);
    let ids = &ids[start..=last];

    let mut counts = vec![Counts::default(); positions.len() * CACHES.len()];
    let mut numbered: Numbered = ids.iter().map(|&id| Some([0, id])).collect();
    let mut length = 1;
    for (cache, &(order, window)) in CACHES.iter().enumerate() {
        while length < order {
            length += 1;
            numbered = longer(ids, &numbered, length);
        }
        let mut wanted = positions.iter().zip(counts.chunks_mut(CACHES.len())).peekable();
        slide((ids, &numbered), window, |at, own| {
            if let Some((_, counts)) = wanted.next_if(|wanted| *wanted.0 == start + at) {
                counts[cache] = own;
            }
        });
    }
    counts
}

/// The n-grams of this `length`, from the `shorter` ones. None reaches back beyond its sentence.
fn longer(ids: &[u32], shorter: &Numbered, length: usize) -> Numbered {
    let mut numbers = HashMap::with_capacity(ids.len());
    let number = |(at, &word): (usize, &u32)| {
        let starts_line = at == 0 || ids[at - 1] == Vocabulary::END;
        let context = match (starts_line, length) {
            (true, 2) => Vocabulary::END,
            (true, _) => return None,
            (false, _) => shorter[at - 1]?[1],
        };
        let unused = numbers.len() as u32;
        Some([context, *numbers.entry((context, word)).or_insert(unused)])
    };
    ids.iter().enumerate().map(number).collect()
}

/// Tells `each` token its counts among the `window` tokens before it, within its document.
fn slide((ids, numbered): (&[u32], &Numbered), window: usize, mut each: impl FnMut(usize, Counts)) {
    let numbers = numbered.iter().flatten().flatten().max().map_or(0, |&most| most as usize + 1);
    let [mut of_contexts, mut of_ngrams, mut followers] = [(); 3].map(|()| vec![0; numbers]);
    let mut oldest = 0;
    for (at, own) in numbered.iter().enumerate() {
        let kept =
            if starts_document(ids, at) { at } else { oldest.max(at.saturating_sub(window)) };
        for &[context, ngram] in numbered[oldest..kept].iter().flatten() {
            of_contexts[context as usize] -= 1;
            of_ngrams[ngram as usize] -= 1;
            followers[context as usize] -= u32::from(of_ngrams[ngram as usize] == 0);
        }
        oldest = kept;

        let Some([context, ngram]) = own.map(|own| own.map(|number| number as usize)) else {
            each(at, Counts::default());
            continue;
        };
        let (of_ngram, of_context) = (of_ngrams[ngram], of_contexts[context]);
        each(at, Counts { of_ngram, of_context, followers: followers[context] });
        followers[context] += u32::from(of_ngram == 0);
        of_contexts[context] += 1;
        of_ngrams[ngram] += 1;
    }
}
