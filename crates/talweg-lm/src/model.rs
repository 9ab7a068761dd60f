//! A trained model, opened for use.

use std::path::Path;

use serde::Serialize;
use talweg_nn::file::{FileError, MappedFloats, ModelFile};
use talweg_text::{Token, Tokenizer, Vocabulary};

use crate::parameters::Parameters;
use crate::settings::{Architecture, KIND, OutputLayer, Settings};
use crate::{Engine, LmError, Recipe, Shape, TrainingSummary};

/// The weights stay in the mapped file.
pub struct LanguageModel {
    pub(crate) settings: Settings,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) parameters: Parameters<MappedFloats>,
}

#[derive(Debug, Serialize)]
pub struct NextWord<'a> {
    pub word: &'a str,
    pub prob: f64,
}

/// The facts that `talweg info` shows.
#[derive(Debug, Serialize)]
pub struct Description {
    arch: Architecture,
    output_layer: OutputLayer,
    pub order: usize,
    /// With the end mark and the unknown word.
    pub vocabulary_size: usize,
    pub parameters: usize,
    pub multiply_adds_per_word: usize,
    #[serde(flatten)]
    pub shape: Shape,
    /// The tree as it was built.
    pub shortlist: usize,
    pub classes: usize,
    pub tree_depth: usize,
    pub tokenizer: Tokenizer,
    pub recipe: Recipe,
    pub training: TrainingSummary,
}

impl LanguageModel {
    pub fn open(path: &Path) -> Result<Self, LmError> {
        Ok(Self::from_file(&ModelFile::open(path)?)?)
    }

    pub fn from_file(file: &ModelFile) -> Result<Self, FileError> {
        let settings: Settings = file.settings(KIND)?;
        if !settings.shape.is_valid() {
            return Err(file.damaged("its layer sizes are out of range"));
        }
        let vocabulary = Vocabulary::from_bytes(file.bytes("vocabulary")?)
            .ok_or_else(|| file.damaged("its vocabulary cannot be read"))?;
        let parameters =
            Parameters::read(file, "", (&settings.shape, vocabulary.size()), |map| map)?;
        Ok(Self { settings, vocabulary, parameters })
    }

    pub fn describe(&self) -> Description {
        let Settings { arch, output_layer, tokenizer, shape, recipe, training, .. } =
            self.settings.clone();
        let tree = &self.parameters.tree;
        let classes = tree.edges(0).filter_map(|edge| tree.node_below(edge)).count();
        Description {
            arch,
            output_layer,
            order: shape.order(),
            vocabulary_size: self.vocabulary.size(),
            parameters: self.parameters.count(),
            multiply_adds_per_word: shape.multiply_adds(tree.root_edges()),
            shape,
            shortlist: tree.root_edges() - classes,
            classes,
            tree_depth: tree.depth(),
            tokenizer,
            recipe,
            training,
        }
    }

    /// Every word with its probability of following the start of a sentence, the likeliest first.
    /// Also the words of `start` that are out of vocabulary.
    pub fn next_words(&self, engine: &Engine, start: &str) -> (Vec<NextWord<'_>>, Vec<String>) {
        let (mut ids, mut unknown) = (Vec::new(), Vec::new());
        self.settings.tokenizer.tokenize(start, |token| {
            let (id, is_oov) = self.look_up(token);
            ids.push(id);
            if let (Token::Word(word), true) = (token, is_oov) {
                unknown.push(word.into());
            }
        });
        // The sentence goes on, so the tokeniser's last end mark is not wanted.
        ids.pop();
        let mut words: Vec<_> = (self.parameters.distribution(engine.cpu, &ids).into_iter())
            .zip(0..)
            .map(|(prob, id)| NextWord { word: self.vocabulary.word(id), prob })
            .collect();
        words.sort_by(|a, b| b.prob.total_cmp(&a.prob));
        (words, unknown)
    }

    pub(crate) fn look_up(&self, token: Token) -> (u32, bool) {
        look_up(&self.vocabulary, self.settings.literal_unknown, token)
    }
}

/// A token's id, and whether it counts as out of vocabulary.
pub(crate) fn look_up(vocabulary: &Vocabulary, literal_unknown: bool, token: Token) -> (u32, bool) {
    match token {
        Token::End => (Vocabulary::END, false),
        Token::Word(word) => match vocabulary.id(word) {
            Some(id) => (id, id == Vocabulary::UNKNOWN && !literal_unknown),
            None => (Vocabulary::UNKNOWN, true),
        },
    }
}
