//! How much each place of the context counts, by the max-pooling method (chapter 5 of Le's thesis).

use rayon::prelude::*;
use serde::Serialize;
use talweg_kernels::{Activation, Cpu};
use talweg_nn::{Stored, gather_windows};
use talweg_text::{DocumentReader, Faults, Vocabulary};

use crate::blocks::Block;
use crate::layers::{Dense, MaxPooling};
use crate::parameters::Parameters;
use crate::{Engine, LanguageModel, LmError, Reach, Result};

const WINDOWS_AT_ONCE: usize = 256;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Influence {
    /// The name of the text.
    #[serde(skip)]
    pub text: String,
    /// Those with a word at every place of their window, since padding would win as a bias.
    pub tokens: u64,
    /// For each place, the nearest first: its share of the active hidden units.
    pub shares: Vec<f64>,
    /// Whether the network was trained to take the maximum. If not, the shares are rough.
    pub max_pooling: bool,
}

impl LanguageModel {
    pub fn influence(
        &self,
        engine: &Engine,
        mut reader: DocumentReader,
        faults: &mut Faults,
    ) -> Result<Influence> {
        let parameters = &self.network().ok_or(LmError::NoPlaces)?.parameters;
        let trained = parameters.network.layer::<MaxPooling>(0);
        let first = trained.map(|layer| &layer.0).or(parameters.network.layer::<Dense>(0));
        let hidden = first.filter(|layer| layer.activation != Activation::Identity);
        let pooling = MaxPooling(hidden.ok_or(LmError::NoPlaces)?.clone());

        let (places, name) = (parameters.windows().length, reader.name().to_owned());
        let (mut tokens, mut wins, mut has_more) = (0, vec![0; places], true);
        while has_more {
            let (block, mut ids) = (Block::read(&mut reader, faults, || Ok(()))?, Vec::new());
            has_more = !block.is_last;
            for line in block.lines(self.lexicon.cutter.tokenizer, Reach::Line) {
                self.lexicon.cutter.cut(&line, |token| ids.push(self.lexicon.look_up(token).0));
            }
            let is_full = |&at: &usize| !ids[at - places..at].contains(&Vocabulary::END);
            let positions: Vec<_> = (places..ids.len()).filter(is_full).collect();
            let count = |positions| count_wins(engine.cpu, (parameters, &pooling), &ids, positions);
            let counts: Vec<_> =
                engine.install(|| positions.par_chunks(WINDOWS_AT_ONCE).map(count).collect());
            for counts in counts {
                wins.iter_mut().zip(counts).for_each(|(wins, count)| *wins += count);
            }
            tokens += positions.len() as u64;
        }
        if tokens == 0 {
            return Err(LmError::NoFullWindow { name, places });
        }
        let all = wins.iter().sum::<u64>().max(1) as f64;
        let shares = wins.into_iter().map(|wins| wins as f64 / all).collect();
        Ok(Influence { text: name, tokens, shares, max_pooling: trained.is_some() })
    }
}

fn count_wins(
    cpu: Cpu,
    (parameters, pooling): (&Parameters<Stored>, &MaxPooling),
    ids: &[u32],
    positions: &[usize],
) -> Vec<u64> {
    let widths = &parameters.network.input_dims;
    let windows = parameters.read_windows(ids, positions);
    let (mut x, mut y, mut winners) = (Vec::new(), Vec::new(), Vec::new());
    gather_windows(parameters.embeddings.rows(), widths, &windows, &mut x);
    pooling.pool(cpu, &parameters.layers[0], &x, &mut y, &mut winners);

    let mut wins = vec![0; widths.len()];
    for (place, y) in winners.into_iter().zip(y) {
        wins[usize::from(place)] += u64::from(y != 0.0);
    }
    wins
}
