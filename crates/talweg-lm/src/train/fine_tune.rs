//! `--init`: starting from a trained network, with room made for new words.

use std::ops::Range;

use talweg_nn::tree::{Branch, ClassTree};
use talweg_session::BadOption;
use talweg_text::Vocabulary;

use super::TrainOptions;
use super::classes::frequency_classes;
use super::initial::log_masses;
use super::resume::contradicted_network_flag;
use crate::contexts::unknown_like;
use crate::lexicon::Lexicon;
use crate::neural::Neural;
use crate::parameters::Parameters;
use crate::scorer::Scorer;
use crate::{Container, LanguageModel, LmError, Result, open_subwords};

/// New words get a top class for each this many of them.
const NEW_WORDS_PER_CLASS: usize = 64;

pub(super) struct Base {
    pub lexicon: Lexicon,
    pub network: Box<Neural>,
}

impl Base {
    /// Opens the model of `--init`, and checks that the options do not contradict it.
    pub fn open(container: &dyn Container, options: &TrainOptions) -> Result<Option<Self>> {
        let Some(path) = &options.run.init else { return Ok(None) };
        let model = container.open(path)?;
        let LanguageModel { lexicon, scorer: Scorer::Neural(network), .. } = model else {
            return Err(LmError::NotANetwork(path.clone()));
        };
        if network.backoff.is_some() {
            return Err(LmError::NotANetwork(path.clone()));
        }

        let subwords = options.subwords.as_deref().map(open_subwords).transpose()?;
        let has_other_subwords =
            options.bpe.is_some() || subwords.is_some() && subwords != lexicon.cutter.subwords;
        let flag = (options.words.contradicted_by(lexicon.cutter.tokenizer))
            .or(has_other_subwords.then_some("--bpe and --subwords"))
            .or(options.model.initialization.map(|_| "--initialization"))
            .or(contradicted_network_flag(options, &network.settings));
        if let Some(flag) = flag {
            let path = path.display();
            let advice = format!(
                "--init keeps the network and the tokeniser of {path}, so leave out {flag}"
            );
            return Err(BadOption(advice).into());
        }
        Ok(Some(Self { lexicon, network }))
    }

    /// The weights, for a vocabulary that has grown to the length of `masses`.
    ///
    /// New words start as the unknown word that they were: with its embedding, and in new top
    /// classes that copy its output weights and share its probability by their masses.
    pub fn grown(&self, masses: &[f64], sides: Vec<u8>) -> Parameters {
        let old = &self.network.parameters;
        let new_words = old.tree.words()..masses.len();
        let most_classes = self.network.settings.recipe.classes.max(1);
        let count = new_words.len().div_ceil(NEW_WORDS_PER_CLASS).min(most_classes);
        let classes = frequency_classes(masses, new_words.start, count);
        let root: Vec<Branch> = old.tree.branches(0).into_iter().chain(classes).collect();
        let tree = ClassTree::new(&root, masses.len());

        let width = old.network.embedding_dim();
        let unknown = |word: usize| unknown_like(&sides, word as u32);
        let new_rows =
            new_words.flat_map(|word| &old.embeddings[unknown(word) as usize * width..][..width]);
        let embeddings = old.embeddings.iter().chain(new_rows).copied().collect();
        let mut layers: Vec<_> = old.layers.iter().map(|layer| layer.to_vec()).collect();
        let root = layers.last_mut().expect("every shape has a root layer");
        *root = grown_root(root, &tree, old.tree.root_edges()..tree.root_edges(), masses);
        // The new classes are numbered last, so the old rows stay where they are.
        let mut class_weights = old.class_weights.to_vec();
        class_weights.resize(tree.class_rows() * old.network.output_dim(), 0.0);
        let new_biases =
            log_masses(&tree, masses).split_off(tree.root_edges() + old.tree.class_rows());
        let class_biases = [&old.class_biases[..], &new_biases].concat();
        let (shape, network) = (old.shape.clone(), old.network.clone());
        let mut grown = Parameters {
            shape,
            network,
            tree,
            sides,
            embeddings,
            layers,
            class_weights,
            class_biases,
        };
        grown.share_embeddings();
        grown
    }
}

fn grown_root(old: &[f32], tree: &ClassTree, new_edges: Range<usize>, masses: &[f64]) -> Vec<f32> {
    let unknown = tree.root_edge(Vocabulary::UNKNOWN);
    let grown_row = |row: &[f32]| [row, &vec![row[unknown]; new_edges.len()]].concat();
    let mut root: Vec<_> = old.chunks(new_edges.start).flat_map(grown_row).collect();
    let (masses, first_bias) = (tree.edge_masses(masses), root.len() - new_edges.end);
    let sharing = new_edges.chain([unknown]);
    let total: f64 = sharing.clone().map(|edge| masses[edge]).sum();
    sharing.for_each(|edge| root[first_bias + edge] += (masses[edge] / total).ln() as f32);
    root
}
