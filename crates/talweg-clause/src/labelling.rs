//! From clauses to the probabilities of their labels.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;
use talweg_kernels::Cpu;
use talweg_nn::graph::{Pass, Result, spans};

use crate::network::{Batch, Chain, Encoded, Network};
use crate::settings::MOST_WINDOW;
use crate::windows::{Reach, Run, Window};
use talweg_text::words::words;

/// For one pass through a network.
const CLAUSES_AT_ONCE: usize = 192;

#[derive(Clone)]
pub struct Verdict {
    /// Of each of the model's labels.
    pub probabilities: Vec<f32>,
    /// On each token, or empty.
    attention: Vec<f32>,
}

impl Verdict {
    pub fn class(&self) -> usize {
        self.class_without(None)
    }

    pub(crate) fn class_without(&self, barred: Option<usize>) -> usize {
        let allowed = (0..self.probabilities.len()).filter(|&class| Some(class) != barred);
        allowed
            .min_by(|&a, &b| self.probabilities[b].total_cmp(&self.probabilities[a]))
            .unwrap_or(0)
    }

    /// The bytes of each word of the clause's `text`, with its share of the attention. There are none
    /// if the model has no attention.
    pub fn attention(&self, text: &str) -> Vec<(Range<usize>, f32)> {
        words(text).zip(self.attention.iter().copied()).collect()
    }
}

/// Networks whose probabilities are averaged, or one network and the chain above it.
#[derive(Clone, Copy)]
pub(crate) struct Jury<'a> {
    pub networks: &'a [Network],
    pub chain: Option<&'a Chain>,
}

/// One network's logits for a clause, and its attention.
type Opinion = (Vec<f32>, Vec<f32>);

/// The probabilities of the last few clauses, which carry over between calls.
pub(crate) type History = VecDeque<Vec<f32>>;

impl Jury<'_> {
    pub fn reach(&self) -> Reach {
        self.chain.map_or(self.networks[0].reach(), |_| Chain::REACH)
    }

    /// Runs on the current pool.
    pub fn judge_all(&self, cpu: Cpu, run: &Run<Encoded>) -> Result<Vec<Verdict>> {
        self.judge(cpu, run, &run.windows(self.reach()), &mut History::new())
    }

    /// For each kept clause. Runs on the current pool.
    pub fn judge(
        &self,
        cpu: Cpu,
        run: &Run<Encoded>,
        windows: &[Window],
        history: &mut History,
    ) -> Result<Vec<Verdict>> {
        let mut groups: Vec<&[Window]> = Vec::new();
        let mut rest = windows;
        while let Some(first) = rest.first() {
            let count = rest
                .partition_point(|window| window.kept.start < first.kept.start + CLAUSES_AT_ONCE);
            groups.extend(rest.split_off(..count));
        }
        let of_group = |group: &&[Window]| {
            let pass = &mut Pass::predicting(cpu);
            self.networks.iter().map(|network| self.opinions(pass, network, run, group)).collect()
        };
        let mut opinions = vec![VecDeque::new(); self.networks.len()];
        for group in groups.par_iter().map(of_group).collect::<Result<Vec<Vec<_>>>>()? {
            opinions.iter_mut().zip(group).for_each(|(all, own)| all.extend(own));
        }

        let verdict = |index: usize| {
            let (mut sum, share) = (
                Verdict { probabilities: Vec::new(), attention: Vec::new() },
                1.0 / self.networks.len() as f32,
            );
            let batch = Batch { run, passages: std::iter::once(index..index + 1).collect() };
            let earlier = |other: usize| history[history.len() + other - index].clone();
            for (network, (mut logits, attention)) in
                self.networks.iter().zip(opinions.iter_mut().flat_map(VecDeque::pop_front))
            {
                if let Some(more) =
                    network.of_earlier_labels(&mut Pass::predicting(cpu), &batch, earlier)?
                {
                    cpu.add(&mut logits, &more.flatten_all()?.to_vec1()?);
                }
                cpu.softmax(&mut logits, 0);
                for (total, own) in
                    [(&mut sum.probabilities, logits), (&mut sum.attention, attention)]
                {
                    total.resize(own.len(), 0.0);
                    cpu.add_scaled(total, share, &own);
                }
            }
            history.push_back(sum.probabilities.clone());
            history.drain(..history.len().saturating_sub(MOST_WINDOW));
            Ok(sum)
        };
        windows.iter().flat_map(|window| window.kept.clone()).map(verdict).collect()
    }

    fn opinions(
        &self,
        pass: &mut Pass,
        network: &Network,
        run: &Run<Encoded>,
        windows: &[Window],
    ) -> Result<Vec<Opinion>> {
        let batch =
            &Batch { run, passages: windows.iter().map(|window| window.read.clone()).collect() };
        let (logits, attention) = match self.chain {
            Some(chain) => {
                let output = chain.forward(pass, network, batch)?;
                (chain.crf.marginals(&output.logits, &batch.sizes())?.log()?, output.attention)
            }
            None => network.forward(pass, batch).map(|output| (output.logits, output.attention))?,
        };
        let own = spans(&batch.lengths())
            .into_iter()
            .map(|span| attention.get(span).unwrap_or_default().to_vec());
        let all = &mut logits.to_vec2()?.into_iter().zip(own);
        Ok(windows.iter().flat_map(|window| window.keep(all)).collect())
    }
}
