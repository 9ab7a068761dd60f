//! How much each place of the context counts, by the max-pooling method (chapter 5 of Le's thesis).

use rayon::prelude::*;
use serde::Serialize;
use talweg_kernels::Cpu;
use talweg_nn::gather_windows;
use talweg_text::{DocumentReader, Faults, Vocabulary};

use crate::blocks::Block;
use crate::network::MaxPooling;
use crate::neural::Neural;
use crate::{Architecture, Engine, LanguageModel, LmError, Reach};

const WINDOWS_AT_ONCE: usize = 256;

#[derive(Serialize)]
pub struct Influence {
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
    ) -> Result<Influence, LmError> {
        let is_feedforward = |own: &&Neural| own.settings.shape.arch == Architecture::Feedforward;
        let network = self.network().filter(is_feedforward).ok_or(LmError::NoPlaces)?;
        let (places, name) = (network.parameters.windows().length, reader.name().to_owned());
        let (mut tokens, mut wins, mut has_more) = (0, vec![0; places], true);
        while has_more {
            let (block, mut ids) =
                (Block::read::<LmError>(&mut reader, faults, || Ok(()))?, Vec::new());
            has_more = !block.is_last;
            for line in block.lines(self.lexicon.cutter.tokenizer, Reach::Line) {
                self.lexicon.cutter.cut(&line, |token| ids.push(self.lexicon.look_up(token).0));
            }
            let is_full = |&at: &usize| !ids[at - places..at].contains(&Vocabulary::END);
            let positions: Vec<_> = (places..ids.len()).filter(is_full).collect();
            let count = |positions| count_wins(engine.cpu, network, &ids, positions);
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
        Ok(Influence { tokens, shares, max_pooling: network.settings.shape.max_pooling })
    }
}

fn count_wins(cpu: Cpu, network: &Neural, ids: &[u32], positions: &[usize]) -> Vec<u64> {
    let (parameters, mut x, mut y, mut winners) =
        (&network.parameters, Vec::new(), Vec::new(), Vec::new());
    let (layer, widths) = (parameters.dense_layers().0[0], &parameters.shape.context_dims);
    gather_windows(
        parameters.embeddings.rows(),
        widths,
        &parameters.read_windows(ids, positions),
        &mut x,
    );
    MaxPooling { layer, widths }.forward(cpu, &x, &mut y, &mut winners);
    let mut wins = vec![0; widths.len()];
    winners
        .into_iter()
        .zip(y)
        .for_each(|(place, y)| wins[usize::from(place)] += u64::from(y != 0.0));
    wins
}
