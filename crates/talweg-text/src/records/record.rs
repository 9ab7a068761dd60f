//! A record. Its fields stay as they were written, so they pass through unchanged.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::repair::without_lone_surrogates;
use crate::{LineFault, TextError};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Record {
    /// Where it starts in its file.
    #[serde(skip)]
    pub line: u64,
    fields: IndexMap<String, Box<RawValue>>,
}

impl Record {
    pub fn at(line: u64) -> Self {
        Self { line, ..Self::default() }
    }

    /// Adds or replaces a field.
    pub fn set(&mut self, name: &str, value: &impl Serialize) {
        self.fields.insert(name.into(), to_raw_value(value).unwrap_or_default());
    }

    pub fn with(mut self, name: &str, value: &impl Serialize) -> Self {
        self.set(name, value);
        self
    }

    /// With the fields of `results`, each behind `prefix`. It never replaces one of its own. `source`
    /// is the name of its file.
    pub fn extended(
        mut self,
        source: &str,
        prefix: &str,
        results: &impl Serialize,
    ) -> Result<Self, TextError> {
        let results = serde_json::to_string(results).and_then(|text| serde_json::from_str(&text));
        let results: Self = results
            .map_err(|error| LineFault::Malformed(error.to_string()).at(source, self.line))?;
        for (name, value) in results.fields {
            let name = format!("{prefix}{name}");
            if self.fields.contains_key(&name) {
                return Err(LineFault::FieldTaken(name).at(source, self.line));
            }
            self.fields.insert(name, value);
        }
        Ok(self)
    }

    /// Removes the first of `names` that it has.
    pub fn remove(&mut self, names: &[&str]) {
        if let Some(name) = self.find(names).map(String::from) {
            self.fields.shift_remove(&name);
        }
    }

    /// About the memory that it takes.
    pub fn size_in_bytes(&self) -> usize {
        self.fields.iter().map(|(name, value)| name.len() + value.get().len()).sum()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    /// A string's content, nothing for null, and any other value as it was written.
    pub fn shown(&self, name: &str) -> Option<String> {
        let written = self.fields.get(name)?.get();
        let text = parse::<Option<String>>(written);
        Some(text.map_or_else(|_| written.into(), Option::unwrap_or_default))
    }

    /// The record's own spelling of the first of `names` that it has.
    pub fn find(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|&name| {
            let exact = self.fields.get_key_value(name).map(|(own, _)| own.as_str());
            exact.or_else(|| self.names().find(|own| is_same_name(own, name)))
        })
    }

    /// The first of `names` that the record has, as `kind`, such as "a list". A name such as
    /// `meta.text` may lead into a nested record.
    pub fn get<T: DeserializeOwned>(&self, names: &[&str], kind: &str) -> Result<T, LineFault> {
        let Some(name) = self.find(names) else {
            if let Some((outer, inner)) = names[0].split_once('.')
                && let Ok(nested) = self.get::<Self>(&[outer], "")
            {
                return nested.get(&[inner], kind);
            }
            let found = self.names().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
            return Err(LineFault::MissingField { wanted: names[0].into(), found });
        };
        parse(self.fields[name].get())
            .map_err(|_| LineFault::Malformed(format!("the field {name:?} is not {kind}")))
    }

    /// Like [`Record::find`], but a null or blank field counts as missing.
    pub fn find_filled(&self, names: &[&str]) -> Option<&str> {
        let is_filled = |name: &&str| {
            let written = self.fields[*name].get();
            written != "null" && !written.trim_matches(['"', ' ']).is_empty()
        };
        names.iter().find_map(|name| self.find(&[name]).filter(is_filled))
    }

    pub fn text(&self, names: &[&str]) -> Result<String, LineFault> {
        self.get(names, "a string")
    }

    /// A table's empty cell often comes back as null, and a transcript such as 42 as a number.
    pub fn transcript(&self, names: &[&str]) -> Result<String, LineFault> {
        let text = self.get::<Option<String>>(names, "a string").map(Option::unwrap_or_default);
        text.or_else(|fault| self.label(names).map_err(|_| fault))
    }

    /// A string, or a number as it was written.
    pub fn label(&self, names: &[&str]) -> Result<String, LineFault> {
        self.text(names).map(|text| text.trim().into()).or_else(|_| {
            self.get::<f64>(names, "a string or a number")?;
            Ok(self.get::<Box<RawValue>>(names, "")?.get().into())
        })
    }

    /// Like [`Record::label`], but `None` if the field is blank, or missing and not `required`.
    pub fn filled(&self, names: &[&str], required: bool) -> Result<Option<String>, LineFault> {
        match self.find(names) {
            None if required => self.text(names).map(Some),
            None => Ok(None),
            Some(name) if self.shown(name).is_some_and(|value| value.trim().is_empty()) => Ok(None),
            Some(name) => self.label(&[name]).map(Some),
        }
    }

    /// A field as the name of a class. `None` if it is null, blank or missing.
    pub fn class(&self, field: &str) -> Option<String> {
        let field = [self.find_filled(&[field])?];
        self.label(&field).ok().or_else(|| Some(self.get::<bool>(&field, "").ok()?.to_string()))
    }

    /// A finite number, which may be written as a string, as all are in a table.
    pub fn number(&self, name: &str) -> Result<f64, LineFault> {
        let text = self.label(&[name])?;
        // A decimal comma, unless it could be the one in 1,500.
        let is_decimal =
            |(whole, rest): (&str, &str)| rest.len() != 3 || whole.trim_start_matches('-') == "0";
        let is_decimal = text.split_once(',').is_some_and(is_decimal);
        let plain = if is_decimal { text.replace(',', ".") } else { text.clone() };
        plain.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
            let fault = format!("the field {name:?} has {text:?}, not a number such as -1234.5");
            LineFault::Malformed(fault)
        })
    }
}

fn parse<T: DeserializeOwned>(written: &str) -> serde_json::Result<T> {
    serde_json::from_str(written)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(written)))
}

/// The name that a flag has `given` to a field, or else its `usual` ones.
pub fn field_names<'a>(given: &'a Option<String>, usual: &[&'a str]) -> Vec<&'a str> {
    given.as_deref().map_or_else(|| usual.into(), |name| vec![name])
}

/// People type names in any case, and with spaces for underscores.
pub(super) fn is_same_name<'a>(a: &'a str, b: &'a str) -> bool {
    let plain = |own: char| if matches!(own, ' ' | '-') { '_' } else { own };
    let letters = |name: &'a str| name.trim().chars().flat_map(char::to_lowercase).map(plain);
    letters(a).eq(letters(b))
}
