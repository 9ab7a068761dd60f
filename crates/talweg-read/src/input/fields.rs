//! From the fields of a record to questions.

use std::sync::Arc;

use serde_json::Value;
use talweg_text::words::is_space;
use talweg_text::{LineFault, Record, TextError, field_names};
use unicode_segmentation::UnicodeSegmentation;

use super::{InputOptions, Item, Questions};

const DOCUMENT: [&str; 10] = [
    "document", "context", "text", "passage", "story", "dialogue", "dialog", "review", "sentence",
    "content",
];
const QUESTION: [&str; 2] = ["question", "query"];
const ANSWER: [&str; 4] = ["answer", "label", "class", "category"];
const CANDIDATES: [&str; 3] = ["candidates", "options", "choices"];
const DOC: [&str; 3] = ["doc", "doc_id", "document_id"];

impl InputOptions {
    pub(crate) fn document_names(&self) -> Vec<&str> {
        field_names(&self.text_field, &DOCUMENT)
    }

    /// `None` if it is blank.
    pub(crate) fn answer(&self, item: &Item) -> Result<Option<String>, TextError> {
        let (record, names) = (&item.record, field_names(&self.answer_field, &ANSWER));
        let truth = record.get::<bool>(&names, "").map(|truth| Some(truth.to_string()));
        truth.or_else(|_| record.filled(&names, true)).map_err(|fault| item.fault(fault))
    }
}

impl Questions<'_> {
    pub(super) fn items(&self, record: Record, source: &Arc<str>) -> Result<Vec<Item>, LineFault> {
        let options = self.options;
        let lists = field_names(&options.candidates_field, &CANDIDATES);
        let asks = field_names(&options.question_field, &QUESTION);
        let listed = match self.candidates {
            Some(given) => parts(given.into(), between_bars).unwrap_or_default(),
            None if options.candidates_field.is_none() && record.find(&lists).is_none() => {
                Vec::new()
            }
            None => list(&record, &lists, between_bars)?,
        };
        let mut item = Item {
            source: source.clone(),
            document: list(&record, &options.document_names(), sentences)?,
            candidates: indexmap::IndexSet::<_>::from_iter(listed).into_iter().collect(),
            doc: record
                .filled(&field_names(&options.doc_field, &DOC), options.doc_field.is_some())?,
            question: String::new(),
            record,
        };
        if self.asked.is_empty() {
            item.question = item
                .record
                .filled(&asks, self.classifies == Some(false) || options.question_field.is_some())?
                .unwrap_or_default();
            return Ok(vec![item]);
        }
        let field = item.record.find(&asks).unwrap_or(asks[0]);
        let asked = |question: &String| Item {
            record: item.record.clone().with(field, question),
            question: question.clone(),
            ..item.clone()
        };
        Ok(self.asked.iter().map(asked).collect())
    }
}

fn list(record: &Record, names: &[&str], split: Split) -> Result<Vec<String>, LineFault> {
    parts(record.get(names, "")?, split).ok_or_else(|| {
        let name = record.find(names).unwrap_or_default();
        LineFault::Malformed(format!("the field {name:?} is not a string or a list of strings"))
    })
}

type Split = fn(&str) -> Vec<&str>;

/// Those that are not blank. A table's cell may hold a list as JSON.
fn parts(value: Value, split: Split) -> Option<Vec<String>> {
    let plain = |value: Value| match value {
        Value::String(text) => Some(text),
        Value::Null => Some(String::new()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    };
    let parts: Vec<String> = match value {
        Value::Array(values) => values.into_iter().map(plain).collect::<Option<_>>()?,
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(Value::Array(values)) => return parts(values.into(), split),
            _ => split(&text).into_iter().map(String::from).collect(),
        },
        other => vec![plain(other)?],
    };
    let trimmed = parts.iter().map(|part| part.trim_matches(is_space));
    Some(trimmed.filter(|part| !part.is_empty()).map(String::from).collect())
}

fn between_bars(text: &str) -> Vec<&str> {
    text.split('|').collect()
}

pub(crate) fn sentences_of(text: &str) -> Vec<String> {
    parts(text.into(), sentences).unwrap_or_else(|| vec![text.into()])
}

/// Several lines are taken to be turns or sentences already.
fn sentences(text: &str) -> Vec<&str> {
    match text.trim().contains('\n') {
        true => text.lines().collect(),
        false => text.split_sentence_bounds().collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_its_json_its_lines_and_its_prose_are_one_document() {
        let expected = Some(vec!["It rains.".to_owned(), "Is it cold?".into()]);
        for value in [
            json!(["It rains.", " ", "Is it cold? "]),
            json!(r#"["It rains.", "Is it cold?"]"#),
            json!("It rains.\r\n\r\nIs it cold?\r\n"),
            json!("It rains.  Is it cold?\n"),
        ] {
            assert_eq!(parts(value, sentences), expected);
        }
        assert_eq!(parts(json!([{"text": "no"}]), sentences), None);
    }
}
