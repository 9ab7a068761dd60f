//! A document with the figures that `lm filter` adds to it.

use std::sync::Arc;

use serde::ser::{Serialize, Serializer};
use talweg_text::{Document, Input, Record};

use super::FilterOptions;
use super::judge::Scored;
use crate::Result;

/// A document that has passed. It serialises as a record.
#[derive(Debug)]
#[non_exhaustive]
pub struct Kept {
    pub text: String,
    /// It is 0 with a classifier.
    pub perplexity: f32,
    /// Of a classifier's label.
    pub probability: Option<f32>,
    /// In log10 for each word, if there is a model of general text.
    pub cross_entropy_difference: Option<f32>,
    /// As the model counts them.
    pub tokens: u64,
    pub bucket: Option<Bucket>,
    /// With the figures that were asked for, unless the document was a plain line and needs none.
    pub record: Option<Record>,
    /// Where it starts in its file, from 1.
    pub(super) line: u64,
    options: Arc<FilterOptions>,
}

/// CCNet's three classes of documents, from the lowest perplexities to the highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bucket {
    Head,
    Middle,
    Tail,
}

impl Bucket {
    pub fn name(self) -> &'static str {
        ["head", "middle", "tail"][self as usize]
    }
}

/// A field that is added to each document.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Perplexity,
    Probability,
    Difference,
    Tokens,
    Bucket,
}

impl Field {
    /// Those that the options ask for, with their names before the prefix.
    pub fn all(options: &FilterOptions) -> impl Iterator<Item = (Self, &'static str)> {
        let fields = [
            (Self::Perplexity, "perplexity", options.label.is_none()),
            (Self::Probability, "probability", options.label.is_some()),
            (Self::Difference, "cross_entropy_difference", options.against.is_some()),
            (Self::Tokens, "tokens", options.tokens),
            (Self::Bucket, "bucket", options.has_buckets()),
        ];
        fields.into_iter().filter(|field| field.2).map(|field| (field.0, field.1))
    }
}

impl Kept {
    pub(super) fn new(
        (input, Document { record, text, file, line, .. }): (&Input, Document),
        (scored, bucket): (Scored, Option<Bucket>),
        options: &Arc<FilterOptions>,
    ) -> Result<Self> {
        let Scored { perplexity, difference, probability, tokens, .. } = scored;
        let probability = options.label.as_ref().map(|_| probability);
        let (tokens, cross_entropy_difference) =
            (tokens.into(), options.against.as_ref().map(|_| difference));
        let options = options.clone();
        let mut kept = Self {
            text,
            perplexity,
            probability,
            cross_entropy_difference,
            tokens,
            bucket,
            record: None,
            line,
            options,
        };
        if let Some(record) =
            record.or_else(|| kept.options.needs_records().then(|| kept.of_text()))
        {
            let source = file.map_or_else(|| input.to_string(), |file| file.to_string());
            kept.record = Some(record.extended(
                &source,
                &kept.options.prefix,
                &kept.with_figures(Record::default(), ""),
            )?);
        }
        Ok(kept)
    }

    fn of_text(&self) -> Record {
        Record::at(self.line).with(self.options.format.field(), &self.text)
    }

    fn with_figures(&self, mut record: Record, prefix: &str) -> Record {
        for (field, name) in Field::all(&self.options) {
            let name = &format!("{prefix}{name}");
            match field {
                Field::Perplexity => record.set(name, &self.perplexity),
                Field::Probability => record.set(name, &self.probability),
                Field::Difference => record.set(name, &self.cross_entropy_difference),
                Field::Tokens => record.set(name, &self.tokens),
                Field::Bucket => record.set(name, &self.bucket.map(Bucket::name)),
            }
        }
        record
    }
}

impl Serialize for Kept {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.record {
            Some(record) => record.serialize(serializer),
            None => self.with_figures(self.of_text(), &self.options.prefix).serialize(serializer),
        }
    }
}
