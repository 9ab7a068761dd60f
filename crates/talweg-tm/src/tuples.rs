//! Cutting an aligned pair into minimal bilingual tuples, with the source reordered to follow the
//! target (figure 3 of Le's thesis).

use std::ops::Range;

use crate::Links;

#[derive(Debug, PartialEq)]
pub(crate) struct Tuple {
    /// Ascending, though not always adjacent.
    pub source: Vec<usize>,
    pub target: Range<usize>,
}

/// The target is cut wherever no source word has links on both sides.
///
/// An unlinked target word joins the next tuple, or at the end the last. An unlinked source word is
/// a tuple with no target, just before the tuple of the next linked source word.
pub(crate) fn tuples([sources, targets]: [usize; 2], links: &Links) -> Vec<Tuple> {
    // For each source word its first target word, and for each of those where its links end.
    let (mut firsts, mut ends) = (vec![None; sources], vec![0; targets]);
    for own in links.0.chunk_by(|a, b| a[0] == b[0]) {
        let ([source, first], [_, last]) = (own[0], own[own.len() - 1]);
        (firsts[source], ends[first]) = (Some(first), ends[first].max(last + 1));
    }
    let (mut cuts, mut end) = (vec![0], 0);
    for (target, &own) in ends.iter().enumerate() {
        end = end.max(own);
        cuts.extend((end == target + 1).then_some(end));
    }
    cuts.truncate((cuts.len() - 1).max(1));
    cuts.extend((targets > 0).then_some(targets));

    // Each tuple has the unlinked source words that come before it.
    let empty =
        |cuts: &[usize]| (Vec::new(), Tuple { source: Vec::new(), target: cuts[0]..cuts[1] });
    let (mut linked, mut waiting): (Vec<_>, _) = (cuts.windows(2).map(empty).collect(), Vec::new());
    for (source, first) in firsts.into_iter().enumerate() {
        if let Some(first) = first {
            let (before, tuple) = &mut linked[cuts.partition_point(|&cut| cut <= first) - 1];
            before.append(&mut waiting);
            tuple.source.push(source);
        } else {
            waiting.push(source);
        }
    }
    let alone = |sources: Vec<usize>, at| {
        sources.into_iter().map(move |source| Tuple { source: vec![source], target: at..at })
    };
    let linked = linked.into_iter();
    let linked =
        linked.flat_map(|(before, tuple)| alone(before, tuple.target.start).chain([tuple]));
    linked.chain(alone(waiting, targets)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn cut(source: &str, target: &str, links: &str) -> String {
        let [source, target] =
            [source, target].map(|own| own.split_whitespace().collect::<Vec<_>>());
        let lengths = [source.len(), target.len()];
        let tuples = tuples(lengths, &Links::parse(links, lengths, false).unwrap());
        let spell = |tuple: Tuple| {
            let words: Vec<_> = tuple.source.iter().map(|&at| source[at]).collect();
            format!("{}:{}", words.join(" "), target[tuple.target].join(" "))
        };
        tuples.into_iter().map(spell).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn cases_worked_by_hand() {
        for (source, target, links, expected) in [
            ("a red boat", "un bateau rouge", "0-0 1-2 2-1", "a:un|boat:bateau|red:rouge"),
            (
                "we do not row",
                "nous ne ramons pas",
                "0-0 2-1 2-3 3-2",
                "we:nous|do:|not row:ne ramons pas",
            ),
            ("pick it up", "ramasse le", "0-0 2-0 1-1", "pick up:ramasse|it:le"),
            ("river bank", "la rive du fleuve là", "0-3 1-1", "bank:la rive|river:du fleuve là"),
            ("well , the end too", "fin bon", "0-1 3-0", ",:|the:|end:fin|well:bon|too:"),
            ("a b c", "w x y z", "0-0 0-2 1-1 1-3 2-3", "a b c:w x y z"),
            ("a b", "x y", "", ":x y|a:|b:"),
            ("a", "", "", "a:"),
            ("", "", "", ""),
        ] {
            assert_eq!(cut(source, target, links), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn tuples_hold_each_word_once_keep_links_inside_and_are_minimal(
            lengths in [0..9usize, 0..9usize],
            links in prop::collection::btree_set([0..9usize, 0..9usize], 0..14),
        ) {
            let links: Vec<_> = links.into_iter().filter(|own| own[0] < lengths[0] && own[1] < lengths[1]).collect();
            let tuples = tuples(lengths, &Links(links.clone()));
            let mut sources: Vec<_> = tuples.iter().flat_map(|own| own.source.clone()).collect();
            sources.sort_unstable();
            prop_assert!(sources.into_iter().eq(0..lengths[0]));
            prop_assert!(tuples.iter().flat_map(|own| own.target.clone()).eq(0..lengths[1]));
            for Tuple { source, target } in &tuples {
                prop_assert!(source.len() + target.len() > 0 && source.is_sorted());
                prop_assert!(links.iter().all(|own| source.contains(&own[0]) == target.contains(&own[1])));
                let own = || links.iter().filter(|own| target.contains(&own[1]));
                for cut in target.clone() {
                    let (left, right): (Vec<&[usize; 2]>, Vec<_>) = own().partition(|own| own[1] < cut);
                    let is_bridged = left.iter().any(|a| right.iter().any(|b| a[0] == b[0]));
                    prop_assert!(is_bridged || left.is_empty() || right.is_empty());
                }
            }
        }
    }
}
