//! The networks of Elloumi et al. (section 4.2), and the ensemble's smaller one.
//!
//! ```text
//! words    → A1 convolutions → A2 → A3           ┐
//! signal   → B1 convolutions → B2 → B3 → B4      ├ C1 (joined) → C2 → the rate, and labels
//! features → F1 (only in the ensemble)           ┘
//! ```
//!
//! The sizes are part of the stored format.

mod signal;
#[cfg(test)]
mod tests;
mod text;

use candle_core::{Device, Tensor};
use rayon::prelude::*;
use talweg_kernels::{Activation, Cpu};
use talweg_nn::graph::{Builder, Linear, Pass, Result, StartingWords, Weights, softmax};

use self::signal::SignalConvolutions;
use self::text::TextConvolutions;
use crate::describer::Example;
use crate::settings::{Architecture, Head, Settings, Shape};

/// The rates that the softmax head weighs (equation 3).
const RATES: [f32; 6] = [0.0, 0.25, 0.5, 0.75, 1.0, 1.5];
/// Added before the ReLU head, which would never learn if it started below zero.
const RELU_START: f64 = 0.4;
const FUSED_UNITS: usize = 128;

/// Dense layers, each with the dropout that follows it.
type Plan = &'static [(usize, f32)];
const PAPER_TEXT: Plan = &[(256, 0.2), (128, 0.6)];
const PAPER_SIGNAL: Plan = &[(512, 0.0), (256, 0.2), (128, 0.0)];
const SMALL_BRANCH: Plan = &[(64, 0.3)];
const FEATURE_BRANCH: Plan = &[(128, 0.2)];
const FEATURE_DROPOUT: f32 = 0.1;

pub(crate) struct Network {
    pub weights: Weights,
    text: Option<(TextConvolutions, Stack)>,
    signal: Option<(SignalConvolutions, Stack)>,
    features: Option<Stack>,
    /// With more than one branch.
    fusion: Option<Stack>,
    head: (Head, Linear),
    labels: Vec<Linear>,
}

pub(crate) struct Output {
    /// `[examples]`
    pub rates: Tensor,
    /// For each task, logits `[examples, classes]`.
    pub labels: Vec<Tensor>,
    /// `[examples, units]` each, by the paper's names.
    pub layers: Vec<(String, Tensor)>,
}

struct Stack {
    /// The letter of its layers, and the number of the first.
    name: (char, usize),
    layers: Vec<(Linear, f32)>,
    units: usize,
}

impl Stack {
    fn new(
        builder: &mut Builder,
        name: (char, usize),
        mut units: usize,
        plan: Plan,
    ) -> Result<Self> {
        let mut layers = Vec::new();
        for (&(outputs, dropout), number) in plan.iter().zip(name.1..) {
            let name = format!("{}{number}", name.0);
            layers.push((builder.linear(&name, [units, outputs], Activation::Relu)?, dropout));
            units = outputs;
        }
        Ok(Self { name, layers, units })
    }

    /// Adds to `seen` each layer, and the input if that counts as layer 1.
    fn forward(
        &self,
        pass: &mut Pass,
        mut x: Tensor,
        seen: &mut Vec<(String, Tensor)>,
    ) -> Result<Tensor> {
        let (letter, first) = self.name;
        seen.extend((first > 1).then(|| (format!("{letter}1"), x.clone())));
        for ((layer, dropout), number) in self.layers.iter().zip(first..) {
            let y = layer.forward(pass, &x)?;
            x = pass.dropout(&y, *dropout)?;
            seen.push((format!("{letter}{number}"), y));
        }
        Ok(x)
    }
}

impl Network {
    pub fn new(
        mut builder: Builder,
        settings: &Settings,
        shape: &Shape,
        [words, columns]: [usize; 2],
    ) -> Result<Self> {
        let (is_small, own) = (settings.arch == Architecture::Ensemble, &mut builder);
        let (mut text, mut signal, mut features, mut fusion) = (None, None, None, None);
        if settings.arch.has_text_network() {
            let first = TextConvolutions::new(own, [words, shape.embedding_dim], is_small)?;
            let plan = if is_small { SMALL_BRANCH } else { PAPER_TEXT };
            let stack = Stack::new(own, ('A', 2), first.units, plan)?;
            text = Some((first, stack));
        }
        if let Some(view) = settings.view() {
            let first = SignalConvolutions::new(own, view)?;
            let plan = if is_small { SMALL_BRANCH } else { PAPER_SIGNAL };
            let stack = Stack::new(own, ('B', 2), first.units, plan)?;
            signal = Some((first, stack));
        }
        if is_small && columns > 0 {
            features = Some(Stack::new(own, ('F', 1), columns, FEATURE_BRANCH)?);
        }
        let branches = [
            text.as_ref().map(|text| &text.1),
            signal.as_ref().map(|signal| &signal.1),
            features.as_ref(),
        ];
        let mut units = branches.iter().flatten().map(|stack| stack.units).sum();
        if branches.iter().flatten().count() > 1 {
            fusion = Some(Stack::new(own, ('C', 2), units, &[(FUSED_UNITS, 0.0)])?);
            units = FUSED_UNITS;
        }
        let outputs = if shape.head == Head::Softmax { RATES.len() } else { 1 };
        let head = (shape.head, own.linear("rate", [units, outputs], Activation::Identity)?);
        let mut labels = Vec::new();
        for (index, task) in shape.tasks.iter().enumerate() {
            let sizes = [units, task.classes.len()];
            labels.push(own.linear(&format!("labels.{index}"), sizes, Activation::Identity)?);
        }
        Ok(Self { weights: builder.finish(), text, signal, features, fusion, head, labels })
    }

    pub fn start_from(&self, words: &StartingWords) -> Result<()> {
        self.text.iter().try_for_each(|text| words.fill(&text.0.embedding))
    }

    pub fn forward(&self, pass: &mut Pass, examples: &[&Example]) -> Result<Output> {
        let (mut layers, mut branches) = (Vec::new(), Vec::new());
        if let Some((first, stack)) = &self.text {
            let x = first.forward(pass, examples)?;
            branches.push(stack.forward(pass, x, &mut layers)?);
        }
        if let Some((first, stack)) = &self.signal {
            let x = first.forward(pass, examples)?;
            branches.push(stack.forward(pass, x, &mut layers)?);
        }
        if let Some(stack) = &self.features {
            let values = examples.iter().flat_map(|example| example.features.iter().copied());
            let rows = Tensor::from_iter(values, &Device::Cpu)?;
            let x = pass.dropout(&rows.reshape((examples.len(), ()))?, FEATURE_DROPOUT)?;
            branches.push(stack.forward(pass, x, &mut layers)?);
        }
        let mut top = Tensor::cat(&branches, 1)?;
        if let Some(fusion) = &self.fusion {
            top = fusion.forward(pass, top, &mut layers)?;
        }
        let logits = self.head.1.forward(pass, &top)?;
        let rates = match self.head.0 {
            Head::Softmax => {
                softmax(&logits)?.broadcast_mul(&Tensor::new(&RATES, &Device::Cpu)?)?
            }
            Head::Relu => (logits + RELU_START)?.relu()?,
        };
        let labels =
            self.labels.iter().map(|layer| layer.forward(pass, &top)).collect::<Result<_>>()?;
        Ok(Output { rates: rates.sum(1)?, labels, layers })
    }

    /// Runs on the current pool.
    pub fn rates(&self, cpu: Cpu, examples: &[&Example]) -> Result<Vec<f32>> {
        let some =
            |examples| Ok(self.forward(&mut Pass::predicting(cpu), examples)?.rates.to_vec1()?);
        Ok(examples.par_chunks(8).map(some).collect::<Result<Vec<Vec<f32>>>>()?.concat())
    }
}
