//! The HTML report of `lm vectors`.

use std::path::Path;

use talweg_report::format::count;
use talweg_report::{Branch, Report};

use crate::{Engine, LanguageModel, Result, WordClass, WordSpace};

const WORDS_ON_THE_MAP: usize = 400;
const WORDS_IN_A_SUMMARY: usize = 10;
/// With these, the page of a million words still opens quickly.
const WORDS_IN_A_CLASS: usize = 100;
const CLASSES_IN_A_CLASS: usize = 1024;

pub fn report(
    engine: &Engine,
    (path, model): (&Path, &LanguageModel),
    space: &WordSpace,
) -> Result<Report> {
    let (map, root) = (engine.install(|| space.map(WORDS_ON_THE_MAP)), model.classes()?);
    let mut report = Report::new("Words and their classes");
    let sentence = format!(
        "The model sorts its words into so many top classes, beside a shortlist of {}.",
        count(root.words.len())
    );
    report.answer(format!("{} classes", count(root.classes.len())), sentence);
    if !map.is_empty() {
        report
            .heading("Map")
            .text(format!(
                "The {} most frequent words, laid out by t-SNE. Words that stand together have similar \
                 vectors. The distance between groups means little.",
                map.len()
            ))
            .map(map.into_iter().map(|(word, point)| (word.into(), point.map(f64::from))).collect());
    }
    let shortlist = WordClass { words: root.words, classes: Vec::new() };
    let shortlist = branch(&shortlist);
    let shortlist = Branch { title: format!("shortlist, {}", shortlist.title), ..shortlist };
    report
        .heading("Class tree")
        .text(match root.classes.len() {
            0 => "There are no classes, as one softmax chooses among all of these words.".into(),
            classes => format!(
                "The first softmax chooses a word of the shortlist, or one of {} classes. The most \
                 frequent classes and words come first. Open a class to see more of it.",
                count(classes)
            ),
        })
        .tree([shortlist].into_iter().chain(branches(&root.classes)).collect())
        .heading("Model")
        .facts(&[vec![("file", path.display().to_string())], model.describe().rows()].concat());
    Ok(report)
}

fn branches(classes: &[WordClass]) -> Vec<Branch> {
    let share = |class| all_words(class).iter().map(|word| word.1).sum::<f32>();
    let mut classes: Vec<_> = classes.iter().map(|class| (share(class), class)).collect();
    classes.sort_by(|a, b| b.0.total_cmp(&a.0));
    classes.into_iter().take(CLASSES_IN_A_CLASS).map(|(_, class)| branch(class)).collect()
}

fn branch(class: &WordClass) -> Branch {
    let words = all_words(class);
    let spell = |first: usize, end: usize| {
        let shown: Vec<_> = words.iter().take(end).skip(first).map(|word| word.0).collect();
        shown.join(" · ") + if words.len() > end { " …" } else { "" }
    };
    let unit = if words.len() == 1 { "word" } else { "words" };
    let is_leaf = class.classes.is_empty();
    Branch {
        title: format!("{} {unit}:", count(words.len())),
        summary: spell(0, WORDS_IN_A_SUMMARY),
        text: if is_leaf { spell(WORDS_IN_A_SUMMARY, WORDS_IN_A_CLASS) } else { String::new() },
        branches: branches(&class.classes),
    }
}

/// The most frequent first.
fn all_words<'a>(class: &WordClass<'a>) -> Vec<(&'a str, f32)> {
    let below = class.classes.iter().flat_map(all_words);
    let mut words: Vec<_> = class.words.iter().copied().chain(below).collect();
    words.sort_by(|a, b| b.1.total_cmp(&a.1));
    words
}
