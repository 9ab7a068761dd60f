//! Whether an utterance is unlike the training data: in its text or its audio, it lies further from
//! every training utterance of a sample than nearly all dev utterances do.

use talweg_nn::file::{FileError, ModelFile, ModelWriter};

use crate::features::{parts_of, quantiles};

pub(crate) const PARTS: [&str; 2] = ["text", "audio"];
const MOST_PROTOTYPES: usize = 500;
const FAMILIAR_SHARE: f32 = 0.97;

pub(crate) struct Novelty {
    /// Training rows, one after another.
    prototypes: Vec<f32>,
    bounds: [f32; 2],
    /// The columns of each part.
    columns: [Vec<usize>; 2],
}

impl Novelty {
    pub fn new(names: &[String], train: &[&[f32]], dev: &[&[f32]]) -> Self {
        let sample = train.iter().step_by(train.len().div_ceil(MOST_PROTOTYPES));
        let prototypes = sample.flat_map(|row| row.iter().copied()).collect();
        let mut novelty = Self { prototypes, bounds: [0.0; 2], columns: columns(names) };
        let bound = |part| {
            quantiles(dev.iter().map(|row| novelty.distance(part, row)).collect(), [FAMILIAR_SHARE])
                [0]
        };
        novelty.bounds = [0, 1].map(bound);
        novelty
    }

    /// For each of the [`PARTS`].
    pub fn is_unfamiliar(&self, row: &[f32]) -> [bool; 2] {
        [0, 1].map(|part| self.distance(part, row) > self.bounds[part])
    }

    fn distance(&self, part: usize, row: &[f32]) -> f32 {
        let to = |other: &[f32]| {
            self.columns[part].iter().map(|&column| (row[column] - other[column]).powi(2)).sum()
        };
        self.prototypes.chunks_exact(row.len().max(1)).map(to).reduce(f32::min).unwrap_or(0.0)
    }

    pub fn write<'a>(&'a self, writer: &mut ModelWriter<'a>) {
        writer.floats("novelty.prototypes", &[self.prototypes.len()], &self.prototypes);
        writer.floats("novelty.bounds", &[2], &self.bounds);
    }

    pub fn read(file: &ModelFile, names: &[String]) -> Result<Self, FileError> {
        let bounds = file.floats("novelty.bounds", &[2])?;
        let prototypes = file.vector("novelty.prototypes")?.to_vec();
        Ok(Self { prototypes, bounds: [bounds[0], bounds[1]], columns: columns(names) })
    }
}

fn columns(names: &[String]) -> [Vec<usize>; 2] {
    [0, 1].map(|part| (0..names.len()).filter(|&column| parts_of(&names[column])[part]).collect())
}
