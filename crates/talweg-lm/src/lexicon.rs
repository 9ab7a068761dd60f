//! From text to ids: a model's tokeniser, its sub-words if it has any, and its vocabulary.

use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_text::{Subwords, Token, Tokenizer, Vocabulary};

use crate::settings::Header;

/// Cuts a line into the tokens that a model predicts.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Cutter {
    pub tokenizer: Tokenizer,
    pub subwords: Option<Subwords>,
}

impl Cutter {
    /// Returns how many tokens there were before words were cut into pieces.
    pub fn cut(&self, line: &str, mut emit: impl FnMut(Token)) -> u64 {
        let (mut count, mut sentence) = (0, String::new());
        self.tokenizer.tokenize(line, |token| {
            count += 1;
            match (&self.subwords, token) {
                (None, _) => emit(token),
                (Some(_), Token::Word(word)) => {
                    sentence.extend([if sentence.is_empty() { "" } else { " " }, word]);
                }
                (Some(subwords), Token::End) => {
                    subwords.cut(&sentence, |piece| emit(Token::Word(piece)));
                    sentence.clear();
                    emit(Token::End);
                }
            }
        });
        count
    }
}

#[derive(Clone, Default)]
pub(crate) struct Lexicon {
    pub cutter: Cutter,
    pub vocabulary: Vocabulary,
    /// Whether the training text had `<unk>` in it, which is then no OOV.
    pub literal_unknown: bool,
}

impl Lexicon {
    /// A token's id, and whether it counts as out of vocabulary.
    pub fn look_up(&self, token: Token) -> (u32, bool) {
        match token {
            Token::End => (Vocabulary::END, false),
            Token::Word(word) => match self.vocabulary.id(word) {
                Some(id) => (id, id == Vocabulary::UNKNOWN && !self.literal_unknown),
                None => (Vocabulary::UNKNOWN, true),
            },
        }
    }

    pub fn read(file: &ModelFile, header: &Header) -> Result<Self, FileError> {
        let vocabulary = Vocabulary::from_bytes(file.bytes("vocabulary")?)
            .ok_or_else(|| file.damaged("its vocabulary cannot be read"))?;
        let subwords = file.contains("subwords").then(|| {
            Subwords::from_json(file.bytes("subwords")?)
                .map_err(|cause| file.damaged(format!("its sub-words cannot be read ({cause})")))
        });
        let cutter = Cutter { tokenizer: header.tokenizer, subwords: subwords.transpose()? };
        Ok(Self { cutter, vocabulary, literal_unknown: header.literal_unknown })
    }

    /// A writer that has the lexicon's tensors.
    pub fn writer(&self) -> ModelWriter<'_> {
        let mut writer = ModelWriter::default();
        writer.bytes("vocabulary", self.vocabulary.as_bytes());
        if let Some(subwords) = &self.cutter.subwords {
            writer.bytes("subwords", subwords.as_json().as_bytes());
        }
        writer
    }
}
