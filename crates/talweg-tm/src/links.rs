//! Word alignments, as Pharaoh and Moses write them: `0-0 1-2`, counted from 0.

use std::fmt;

/// Pairs of a place in the source and one in the target, ascending and each once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links(pub(crate) Vec<[usize; 2]>);

impl Links {
    /// For sentences of these `lengths`. If `is_swapped`, each link names its target word first.
    /// The fault is for the caller to place.
    pub fn parse(text: &str, lengths: [usize; 2], is_swapped: bool) -> Result<Self, String> {
        let link = |text: &str| {
            let numbers =
                text.split_once('-').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
            let (a, b): (usize, usize) = numbers.ok_or_else(|| {
                let start: String = text.chars().take(30).collect();
                format!("{start:?} is no link. Write each as two numbers, such as 0-2")
            })?;
            let link = if is_swapped { [b, a] } else { [a, b] };
            if link[0] < lengths[0] && link[1] < lengths[1] {
                return Ok(link);
            }
            let ([source, target], first) = (lengths, if is_swapped { "target" } else { "source" });
            Err(format!(
                "the link {a}-{b} is out of range, as the source has {source} words and the target \
                 {target}. Links count from 0, and name the {first} word first"
            ))
        };
        let mut links = text.split_whitespace().map(link).collect::<Result<Vec<_>, _>>()?;
        links.sort_unstable();
        links.dedup();
        Ok(Self(links))
    }
}

impl fmt::Display for Links {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let links: Vec<_> =
            self.0.iter().map(|[source, target]| format!("{source}-{target}")).collect();
        out.write_str(&links.join(" "))
    }
}
