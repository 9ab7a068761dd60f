//! Labels, genres and answers, which people type in more than one way.

use indexmap::IndexMap;
use unicode_normalization::UnicodeNormalization;

/// What the spellings of a name have in common.
pub fn key(name: &str) -> String {
    let lower: String = name.to_lowercase().nfkc().collect();
    lower.split_whitespace().collect::<Vec<_>>().join("_")
}

pub fn position(names: &[String], name: &str) -> Option<usize> {
    names.iter().position(|own| own == name).or_else(|| {
        let wanted = key(name);
        names.iter().position(|own| key(own) == wanted)
    })
}

/// Gives each name the spelling in which it first came.
#[derive(Default)]
pub struct Spellings(IndexMap<String, String>);

impl Spellings {
    pub fn usual(&mut self, name: &str) -> String {
        self.0.entry(key(name)).or_insert_with(|| name.into()).clone()
    }
}

pub fn list(names: &[String]) -> String {
    names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

pub struct Counted<'a> {
    /// The commonest first.
    pub spellings: Vec<&'a str>,
    pub count: usize,
}

/// The commonest first.
pub fn count<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<Counted<'a>> {
    let mut exact = IndexMap::<&str, usize>::new();
    names.into_iter().for_each(|name| *exact.entry(name).or_default() += 1);
    exact.sort_by(|a, of_a, b, of_b| of_b.cmp(of_a).then(a.cmp(b)));
    let mut merged = IndexMap::new();
    for (name, count) in exact {
        let own = merged.entry(key(name)).or_insert(Counted { spellings: Vec::new(), count: 0 });
        own.spellings.push(name);
        own.count += count;
    }
    merged.sort_by(|a, of_a, b, of_b| of_b.count.cmp(&of_a.count).then(a.cmp(b)));
    merged.into_values().collect()
}

/// Each in its commonest spelling, the commonest first.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    count(names).iter().map(|counted| counted.spellings[0].into()).collect()
}
