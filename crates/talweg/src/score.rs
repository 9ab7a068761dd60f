use talweg_lm::Totals;

/// Sums over the tokens of a text: its words, and an end-of-sentence token for each sentence.
#[derive(Clone, Copy, Debug)]
pub struct Score(pub(crate) Totals);

impl Score {
    /// The log10 probability of the text, unknown words included. In a network or a mixture, those
    /// pay for their spelling too.
    pub fn log10_prob(&self) -> f64 {
        self.0.log10_prob()
    }

    /// How many tokens it has.
    pub fn tokens(&self) -> u64 {
        self.0.tokens
    }

    /// How many of them are out of vocabulary.
    pub fn oovs(&self) -> u64 {
        self.0.oovs
    }

    /// Lower is likelier.
    pub fn perplexity(&self) -> f64 {
        self.0.perplexity()
    }

    /// Leaves out the unknown words' own scores. The words after them still count.
    pub fn perplexity_without_oovs(&self) -> f64 {
        self.0.perplexity_without_oovs()
    }
}

/// A token of a scored line.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WordScore {
    /// As the model saw it. The end-of-sentence token is `</s>`.
    pub word: String,
    /// Given the tokens before it.
    pub log10_prob: f64,
    /// Whether it is out of vocabulary.
    pub oov: bool,
}
