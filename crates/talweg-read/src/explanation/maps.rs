//! The maps that shade a document's words, in a terminal or a report.

use talweg_report::format::printable;
use talweg_report::{Report, Span};

use super::{Explanation, Sentence, Word};

const TOP_WORDS: usize = 5;

/// One way to weigh words.
pub struct WordMap {
    pub name: &'static str,
    meaning: &'static str,
    value: fn(&Word) -> Option<f32>,
    /// The darkest shade needs at least this value, so that noise stays pale.
    least_top: f32,
    /// The number of its colour, from 0 to 2.
    pub class: usize,
}

static MAPS: [WordMap; 3] = [
    WordMap {
        name: "effect",
        meaning: "how far the answer's probability falls when that word is masked",
        value: |word| Some(word.effect),
        least_top: 0.02,
        class: 1,
    },
    WordMap {
        name: "expected reward",
        meaning: "the obfuscator's estimate of the chance that masking that word fools the reader",
        value: |word| word.expected_reward,
        least_top: 0.02,
        class: 2,
    },
    WordMap {
        name: "attention",
        meaning: "where the reader looked",
        value: |word| word.attention,
        least_top: 0.0,
        class: 0,
    },
];

impl Explanation {
    /// Those that the model has values for.
    pub fn maps(&self) -> impl Iterator<Item = &'static WordMap> {
        MAPS.iter().filter(|map| self.words().any(|(_, word)| (map.value)(word).is_some()))
    }

    fn words(&self) -> impl Iterator<Item = (&str, &Word)> {
        self.sentences.iter().flat_map(|Sentence { text, words }| {
            words.iter().map(|word| (&text[word.span.clone()], word))
        })
    }

    pub(super) fn add_to(&self, report: &mut Report, is_first: bool) {
        if is_first {
            let (answered, words) = (&self.answered, MAPS[0].top_words(self));
            let asked = if answered.question.is_empty() {
                "for the first text".into()
            } else {
                format!("to “{}”", answered.question)
            };
            let sentence = format!(
                "That is the answer {asked}, with confidence {:.2}. By the effect of its words: {words}.",
                answered.confidence
            );
            report.answer(answered.predicted_answer.as_deref().unwrap_or("No answer"), sentence);
            report
                .facts(&self.maps().map(|map| (map.name, map.meaning.into())).collect::<Vec<_>>());
        }

        let answered = &self.answered;
        let mut facts: Vec<_> = answered.doc.iter().map(|doc| ("document", doc.clone())).collect();
        facts.push(("answer", answered.outcome()));
        report
            .heading(if answered.question.is_empty() { "Text" } else { &answered.question })
            .facts(&facts);
        for map in self.maps() {
            report.facts(&[(map.name, map.top_words(self))]).scale(
                map.class,
                "0",
                format!("{:.2}", map.top(self)),
            );
            report.passage(map.shaded(self).map(|parts| Span::new(map.class, parts)).collect());
        }
    }
}

impl WordMap {
    fn of(&self, word: &Word) -> f32 {
        (self.value)(word).unwrap_or(0.0)
    }

    /// The value of the strongest shade.
    fn top(&self, found: &Explanation) -> f32 {
        found.words().fold(self.least_top, |top, own| top.max(self.of(own.1)))
    }

    /// The weightiest few with their values, as a line of text.
    pub fn top_words(&self, found: &Explanation) -> String {
        let all = found.words().map(|(text, word)| (text, self.of(word)));
        let mut all: Vec<_> = all.filter(|own| own.1 >= 0.005).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.truncate(TOP_WORDS);
        let top: Vec<_> =
            all.iter().map(|own| format!("{} {:.2}", printable(own.0), own.1)).collect();
        if top.is_empty() { "no word stands out".into() } else { top.join(", ") }
    }

    /// Each sentence in parts, each with a weight from 0 to 1.
    pub fn shaded<'a>(&self, found: &'a Explanation) -> impl Iterator<Item = Vec<(&'a str, f32)>> {
        let top = self.top(found);
        found.sentences.iter().map(move |Sentence { text, words }| {
            let mut end = 0;
            let parts = words.iter().flat_map(|word| {
                let gap = std::mem::replace(&mut end, word.span.end)..word.span.start;
                [(&text[gap], 0.0), (&text[word.span.clone()], self.of(word).max(0.0) / top)]
            });
            parts.collect()
        })
    }
}
