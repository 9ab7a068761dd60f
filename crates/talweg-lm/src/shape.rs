//! The kind and the sizes of a network. These types are a stored format, and
//! [`Shape::network`] turns them into the list of layers that all else works with.

use serde::{Deserialize, Serialize};
use talweg_kernels::Activation;
use talweg_nn::Cell;

use crate::Reach;
use crate::contexts::ContextKind;
use crate::layers::{Dense, Lateral, MaxPooling, PredictedRows, Recurrent, RmsNorm};
use crate::network::Network;

pub(crate) const MOST_ORDER: usize = 256;
/// Of a hybrid, whose index takes a pass over the text for each.
pub(crate) const MOST_NGRAM_ORDER: usize = 16;
pub(crate) const MOST_UNITS: usize = 1 << 14;
pub(crate) const MOST_LAYERS: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    #[default]
    Feedforward,
    LogBilinear,
    Recurrent,
    PseudoRecurrent,
    /// A recurrent network, and the n-grams of its training text.
    Hybrid,
}

impl Architecture {
    pub(crate) fn has_cell(self) -> bool {
        self.reads_whole_lines() || self == Self::PseudoRecurrent
    }

    pub(crate) fn reads_whole_lines(self) -> bool {
        matches!(self, Self::Recurrent | Self::Hybrid)
    }
}

/// The activation of a feed-forward network's hidden layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Nonlinearity {
    SquaredRelu,
    Relu,
    Tanh,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    #[serde(default)]
    pub arch: Architecture,
    /// How many numbers of its embedding each place of the window gives, the nearest word first. A
    /// recurrent network has one place.
    pub context_dims: Vec<usize>,
    pub hidden: Vec<usize>,
    pub activation: Nonlinearity,
    /// Of the hidden layers, if they are recurrent.
    pub cell: Option<Cell>,
    /// The size of the projection under the output layer, if there is one.
    pub output_dim: Option<usize>,
    /// Whether the first layer takes the maximum over the places of the window, and not their sum.
    #[serde(default)]
    pub max_pooling: bool,
    /// Whether a word's embedding is also its row of the output layer.
    #[serde(default)]
    pub shared_space: bool,
    /// Whether it has learnt to read on from the lines before.
    #[serde(default)]
    pub across_lines: bool,
    /// Whether its text has a source and a target side, each with its own places in the window.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub two_sided: bool,
    /// Whether it is made for [`crate::precomputed`] scoring. Its hidden layers then lie side by side,
    /// and it is their result that is normalised, not the projection.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub self_normalized: bool,
    /// The longest n-grams of a hybrid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ngram_order: Option<usize>,
}

impl Shape {
    /// `None` for a recurrent network, whose context has no fixed length.
    pub fn order(&self) -> Option<usize> {
        let places = self.context_dims.len();
        (!self.arch.reads_whole_lines())
            .then_some(1 + if self.two_sided { places / 2 } else { places })
    }

    pub(crate) fn reach(&self) -> Reach {
        if self.across_lines { Reach::Document } else { Reach::Line }
    }

    pub(crate) fn embedding_dim(&self) -> usize {
        self.context_dims[0]
    }

    /// ```text
    /// feed-forward (Bengio et al. 2003; figure 1 of Le's thesis)
    ///     h₀ [sum of context dims] = concat(E[w₋₁][..d₁], E[w₋₂][..d₂], …)
    ///     hᵢ [hiddenᵢ]             = f(hᵢ₋₁ · Wᵢ + bᵢ)
    /// recurrent over a line, as in a hybrid, and pseudo-recurrent over a window
    ///     h₀(t) [embedding dim]    = E[w(t - 1)]
    ///     hᵢ(t) [hiddenᵢ]          = cellᵢ(hᵢ₋₁(t), hᵢ(t - 1))
    /// for all of those
    ///     output [output dim]      = rms_norm(h_last · P + c),  or h_last with no projection
    /// log-bilinear (Mnih and Hinton 2007)
    ///     output [embedding dim]   = h₀ · P + c
    /// self-normalised, with its hidden layers side by side (Devlin, Quirk and Menezes 2015)
    ///     h [hidden₁]              = rms_norm(f(h₀ · W₁ + b₁) ⊙ (1 + f(h₀ · W₂ + b₂)) ⊙ …)
    ///     output [output dim]      = h · P + c,  or h with no projection
    /// ```
    ///
    /// Scoring multiplies embeddings, a cell's state and a projection in int8. Other hidden units have a
    /// few large values among many small ones, so only those into a projection are, if no bit goes to
    /// their sign.
    pub(crate) fn network(&self) -> Network {
        let mut network = match self.cell {
            Some(cell) => self.recurrent(cell),
            None if self.arch == Architecture::LogBilinear => self.log_bilinear(),
            None if self.self_normalized => self.side_by_side(),
            None => self.feed_forward(),
        };
        network.ties_embeddings = self.shared_space;
        network.root_allows_int8 = self.output_dim.is_some();
        network
    }

    fn feed_forward(&self) -> Network {
        let mut network = self.over_a_window();
        for (index, &units) in self.hidden.iter().enumerate() {
            let layer = self.hidden_layer(&network, vec![units]);
            if index == 0 && self.max_pooling {
                network.push(MaxPooling(layer));
            } else {
                network.push(layer);
            }
        }

        if let Some(width) = self.output_dim {
            let is_rectified = self.activation != Nonlinearity::Tanh;
            network.push(Dense { allows_int8: is_rectified, ..projection(&network, width) });
            network.push(RmsNorm { width });
        }
        network
    }

    fn side_by_side(&self) -> Network {
        let units = self.hidden[0];
        let mut network = self.over_a_window();
        network.push(self.hidden_layer(&network, self.hidden.clone()));
        network.push(Lateral { count: self.hidden.len(), units });
        network.push(RmsNorm { width: units });

        if let Some(width) = self.output_dim {
            network.push(projection(&network, width));
        }
        network
    }

    fn log_bilinear(&self) -> Network {
        let mut network = self.over_a_window();
        network.push(Dense { allows_int8: true, ..projection(&network, self.state_dim()) });
        network
    }

    fn recurrent(&self, cell: Cell) -> Network {
        let steps = self.context_dims.len();
        let context = match self.arch.reads_whole_lines() {
            true => ContextKind::Line { across_lines: self.across_lines },
            false => ContextKind::WindowInOrder { places: steps },
        };

        let mut network = Network::new(context, vec![self.embedding_dim()]);
        for &units in &self.hidden {
            network.push(Recurrent { cell, inputs: network.output_dim(), units, steps });
        }
        network.push(PredictedRows { width: network.output_dim() });

        if let Some(width) = self.output_dim {
            network.push(Dense { allows_int8: true, ..projection(&network, width) });
            network.push(RmsNorm { width });
        }
        network
    }

    fn over_a_window(&self) -> Network {
        let places = self.context_dims.len();
        let context = ContextKind::Window { places, two_sided: self.two_sided };
        Network::new(context, self.context_dims.clone())
    }

    fn hidden_layer(&self, below: &Network, outputs: Vec<usize>) -> Dense {
        let activation = match self.activation {
            Nonlinearity::SquaredRelu => Activation::SquaredRelu,
            Nonlinearity::Relu => Activation::Relu,
            Nonlinearity::Tanh => Activation::Tanh,
        };
        let reads_embeddings = below.layers.is_empty();
        Dense { inputs: below.output_parts(), outputs, activation, allows_int8: reads_embeddings }
    }

    fn state_dim(&self) -> usize {
        self.output_dim.or(self.hidden.last().copied()).unwrap_or(0)
    }

    pub(crate) fn is_valid(&self) -> bool {
        let mut sizes = self.context_dims.iter().chain(&self.hidden).chain(&self.output_dim);
        (2..=MOST_ORDER).contains(&self.order().unwrap_or(self.context_dims.len() + 1))
            && self.hidden.len() <= MOST_LAYERS
            && self.state_dim() > 0
            && sizes.all(|size| (1..=MOST_UNITS).contains(size))
            && self.context_dims.iter().all(|&dim| dim <= self.embedding_dim())
            && self.ngram_order.is_some() == (self.arch == Architecture::Hybrid)
            && self.ngram_order.is_none_or(|order| (2..=MOST_NGRAM_ORDER).contains(&order))
            && self.cell.is_some() == self.arch.has_cell()
            && self.hidden.is_empty() == (self.arch == Architecture::LogBilinear)
            && (self.arch == Architecture::Feedforward || !(self.max_pooling || self.two_sided))
            && (!self.shared_space || self.state_dim() == self.embedding_dim())
            && (!self.self_normalized || self.can_be_precomputed())
    }

    fn can_be_precomputed(&self) -> bool {
        self.arch == Architecture::Feedforward
            && !(self.max_pooling || self.two_sided)
            && self.hidden.iter().all(|&units| units == self.hidden[0])
    }
}

#[cfg(test)]
impl Shape {
    pub(crate) fn plain(
        context_dims: Vec<usize>,
        hidden: Vec<usize>,
        activation: Nonlinearity,
        output_dim: usize,
    ) -> Self {
        let (arch, cell, output_dim) = (Architecture::Feedforward, None, Some(output_dim));
        let [max_pooling, shared_space, across_lines, two_sided, self_normalized] = [false; 5];
        Self {
            arch,
            context_dims,
            hidden,
            activation,
            cell,
            output_dim,
            max_pooling,
            shared_space,
            across_lines,
            two_sided,
            self_normalized,
            ngram_order: None,
        }
    }
}

fn projection(below: &Network, width: usize) -> Dense {
    let (inputs, outputs) = (below.output_parts(), vec![width]);
    Dense { inputs, outputs, activation: Activation::Identity, allows_int8: false }
}
