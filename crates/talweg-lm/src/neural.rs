//! A trained network, with the n-gram model behind it if it predicts only a shortlist.

use talweg_kernels::Cpu;
use talweg_nn::file::{FileError, Mapped, ModelFile, ModelWriter};

use crate::Reach;
use crate::ngram::Backoff;
use crate::parameters::{Floats, Parameters};
use crate::settings::Settings;

/// Its weights stay in the mapped file.
pub(crate) struct Neural {
    pub settings: Settings,
    pub parameters: Parameters<Mapped<f32>>,
    pub backoff: Option<Backoff>,
}

impl Neural {
    pub fn log_probabilities(&self, how: (Cpu, Reach), ids: &[u32]) -> Vec<f32> {
        let positions: Vec<_> = (0..ids.len()).collect();
        backed_off((&self.parameters, self.backoff.as_ref()), how, ids, &positions)
    }

    pub fn distribution(&self, cpu: Cpu, ids: &[u32]) -> Vec<f64> {
        let own = self.parameters.distribution(cpu, ids);
        let Some(backoff) = &self.backoff else { return own };
        let (mut all, mass) = (backoff.ngram.distribution(ids), backoff.masses(ids)[ids.len()]);
        all.iter_mut().zip(own).for_each(|(all, own)| *all = own * f64::from(mass));
        all
    }

    pub fn write<'a>(&'a self, prefix: &str, writer: &mut ModelWriter<'a>) -> Settings {
        self.parameters.write(prefix, writer);
        self.backoff.iter().for_each(|backoff| backoff.write(prefix, writer));
        Settings { checkpoint: None, ..self.settings.clone() }
    }

    pub fn read(
        file: &ModelFile,
        prefix: &str,
        settings: Settings,
        words: usize,
    ) -> Result<Self, FileError> {
        if !settings.shape.is_valid() {
            return Err(file.damaged("its layer sizes are out of range"));
        }
        let parameters = Parameters::read(file, prefix, (&settings, words), |map| map)?;
        let backoff = settings.backoff.clone().map(|own| Backoff::read(file, prefix, own, words));
        Ok(Self { settings, parameters, backoff: backoff.transpose()? })
    }
}

/// [`Parameters::log_probabilities`], for words outside the network's tree too.
pub(crate) fn backed_off(
    (parameters, backoff): (&Parameters<impl Floats>, Option<&Backoff>),
    how: (Cpu, Reach),
    ids: &[u32],
    positions: &[usize],
) -> Vec<f32> {
    let Some(backoff) = backoff else { return parameters.log_probabilities(how, ids, positions) };
    let is_listed = |at: &usize| (ids[*at] as usize) < parameters.tree.words();
    let listed: Vec<_> = positions.iter().copied().filter(is_listed).collect();
    let (mut scores, masses) = (backoff.ngram.log_probabilities(ids), backoff.masses(ids));
    for (&at, own) in listed.iter().zip(parameters.log_probabilities(how, ids, &listed)) {
        scores[at] = own + masses[at].max(f32::MIN_POSITIVE).ln();
    }
    positions.iter().map(|&at| scores[at]).collect()
}
