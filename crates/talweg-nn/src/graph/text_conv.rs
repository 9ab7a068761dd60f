//! The convolution of text classifiers (Kim 2014), with the mean of the top values over time.

use std::ops::Range;

use candle_core::Tensor;
use talweg_kernels::{Convolved, Cpu, Matrix, TOP, Winners};

use super::fused::{Fused, Point, apply, spans};
use super::weights::{Role, Weight};
use super::{Builder, Pass, Result};

/// `y [sequences, filters]`: for each filter, the mean of the 4 highest of `relu(w · window + b)`,
/// over the windows that lie within a sequence.
pub struct TextConv {
    /// `(width · inputs + 1) · filters` numbers: each filter in turn, then the biases.
    weight: Weight,
    width: usize,
    top: usize,
}

impl Builder<'_> {
    pub fn text_conv(
        &mut self,
        name: &str,
        [inputs, filters]: [usize; 2],
        width: usize,
    ) -> Result<TextConv> {
        let size = width * inputs;
        let initial = |[row, _]: [usize; 2], noise: f32| {
            if row < size { noise / (size as f32).sqrt() } else { 0.0 }
        };
        let weight = self.weight((name, Role::Dense), [size + 1, filters], initial)?;
        Ok(TextConv { weight, width, top: TOP })
    }
}

impl TextConv {
    /// Keeps each filter's highest value alone, as Kim does.
    pub fn with_max_pooling(self) -> Self {
        Self { top: 1, ..self }
    }

    /// `x [words, inputs]` holds sequences of these `lengths`, one after another.
    pub fn forward(&self, pass: &Pass, x: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        let Self { width, top, .. } = *self;
        let channels = [x.dim(1)?, self.weight.tensor.dim(1)?];
        let layer = FusedTextConv { cpu: pass.cpu, channels, width, top, spans: spans(lengths) };
        apply(layer, x, &self.weight.tensor, pass.is_training())
    }
}

struct FusedTextConv {
    cpu: Cpu,
    channels: [usize; 2],
    width: usize,
    top: usize,
    spans: Vec<Range<usize>>,
}

impl FusedTextConv {
    /// The first words of each sequence's windows.
    fn starts(&self) -> impl Iterator<Item = Range<usize>> {
        self.spans.iter().map(|span| span.start..(span.end + 1).saturating_sub(self.width))
    }
}

impl Fused for FusedTextConv {
    const NAME: &str = "text-conv";
    type Saved = Vec<Winners>;

    fn outputs(&self) -> usize {
        self.channels[1]
    }

    fn forward(&self, x: &[f32], weights: &[f32]) -> (Vec<f32>, Vec<Winners>) {
        let ([inputs, outputs], size) = (self.channels, self.width * self.channels[0]);
        let (filters, bias) = weights.split_at(size * outputs);
        // A view of all windows would have those that straddle two sequences, which cost more than
        // this copy.
        let mut windows = Vec::with_capacity(x.len() * self.width);
        self.starts()
            .flatten()
            .for_each(|start| windows.extend_from_slice(&x[start * inputs..][..size]));
        let mut z = vec![0.0; windows.len() / size * outputs];
        let filters = Matrix::new(filters, size).transpose();
        self.cpu.matmul(&mut z, Matrix::new(&windows, size), filters);

        let mut y = vec![0.0; self.spans.len() * outputs];
        let (mut winners, mut rest) = (vec![Winners::default(); y.len()], &z[..]);
        let rows = y.chunks_mut(outputs).zip(winners.chunks_mut(outputs));
        for (starts, (y, winners)) in self.starts().zip(rows) {
            let own;
            (own, rest) = rest.split_at(starts.len() * outputs);
            self.cpu.top_mean((own, bias), self.top, y, winners);
        }
        (y, winners)
    }

    fn backward(&self, winners: Vec<Winners>, at: Point) -> (Option<Vec<f32>>, Vec<f32>) {
        let ([inputs, outputs], size) = (self.channels, self.width * self.channels[0]);
        let (mut x_gradient, mut weight_gradient) =
            (vec![0.0; at.x.len()], vec![0.0; at.weights.len()]);
        let (filter_gradients, bias_gradient) = weight_gradient.split_at_mut(size * outputs);
        let (starts, filters) = (&self.starts().collect::<Vec<_>>(), &at.weights[..size * outputs]);
        let convolved = Convolved { x: at.x, channels: inputs, starts, filters };
        let gradients = [&mut x_gradient[..], filter_gradients, bias_gradient];
        self.cpu.top_mean_backward(convolved, (self.top, &winners, at.y_gradient), gradients);
        (Some(x_gradient), weight_gradient)
    }
}
