//! Sentence pairs, from files with a line each.

use clap::Args;
use talweg_text::{
    Encoding, Faults, Input, LineReader, OnError, Splitting, TextError, TextKind, Token, Tokenizer,
};

use crate::{Links, TmError};

/// Aligning takes time in the cube of a sentence's length.
const MOST_WORDS: usize = 500;
/// Well under what a pipe holds, since one program may be writing both sides in turn.
const SAMPLE_BYTES: usize = 1 << 14;

#[derive(Clone, Default)]
pub struct Pair {
    /// The source and the target, with one space between words.
    sides: [String; 2],
    pub links: Option<Links>,
}

impl Pair {
    /// The fault is for the caller to place, in the side of that index.
    pub fn new(tokenizer: Tokenizer, sides: [&str; 2]) -> Result<Self, (usize, String)> {
        let sides = sides.map(|text| {
            let mut words = String::new();
            tokenizer.tokenize(text, |token| {
                if let Token::Word(word) = token {
                    words.extend([if words.is_empty() { "" } else { " " }, word]);
                }
            });
            words
        });
        let pair = Self { sides, links: None };
        let too_long = pair.lengths().into_iter().position(|length| length > MOST_WORDS);
        let Some(side) = too_long else { return Ok(pair) };
        Err((side, format!("it has more than {MOST_WORDS} words. Give one sentence at a time")))
    }

    pub fn words(&self) -> [Vec<&str>; 2] {
        self.sides.each_ref().map(|side| side.split_terminator(' ').collect())
    }

    pub fn lengths(&self) -> [usize; 2] {
        self.sides.each_ref().map(|side| side.split_terminator(' ').count())
    }
}

#[derive(Args, Clone, Debug, Default)]
pub struct PairOptions {
    /// The sentences to translate, one on each line: a file (plain, gzip, xz or zstd), or -
    #[arg(long, value_name = "TEXT")]
    pub source: Input,
    /// Their translations, line by line
    #[arg(long, value_name = "TEXT")]
    pub target: Input,
    /// Their word alignments, such as 0-0 1-2, line by line [default: found by the model]
    #[arg(long, value_name = "LINKS")]
    pub alignment: Option<Input>,
    /// Each link names its target word first
    #[arg(long)]
    pub swap_alignment: bool,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
    /// What to do at a line that cannot be read
    #[arg(long, default_value = "stop")]
    pub on_error: OnError,
}

impl PairOptions {
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Input> {
        [&self.source, &self.target].into_iter().chain(&self.alignment)
    }
}

pub struct PairReader {
    /// In the order of [`PairOptions::inputs`].
    readers: Vec<LineReader>,
    is_swapped: bool,
    tokenizer: Tokenizer,
}

impl PairReader {
    pub fn open(files: &PairOptions, tokenizer: Tokenizer) -> Result<Self, TmError> {
        // Links count the words between spaces, which that tokeniser would cut further.
        if files.alignment.is_some() && tokenizer.splitting == Splitting::Unicode {
            return Err(TmError::LinksOfOtherWords);
        }
        let readers = files.inputs().map(|input| LineReader::open(input, files.encoding));
        let readers = readers.collect::<Result<_, _>>()?;
        Ok(Self { readers, is_swapped: files.swap_alignment, tokenizer })
    }

    /// The kind of the side that needs more cutting. Pairs are then cut as suits that.
    pub(crate) fn choose_splitting(&mut self) -> Result<(TextKind, Tokenizer), TmError> {
        let mut kind = TextKind::Tokenized;
        for reader in &mut self.readers {
            kind = kind.max(TextKind::of(reader.peek_lines(SAMPLE_BYTES, |_| false)?.lines()));
        }
        self.tokenizer = Tokenizer::new(kind.splitting(), self.tokenizer.lowercase);
        Ok((kind, self.tokenizer))
    }

    /// Of the last pair.
    pub fn line_number(&self) -> u64 {
        self.readers[0].line_number()
    }

    /// Whether the next pair has yet to arrive.
    pub fn is_drained(&self) -> bool {
        self.readers.iter().any(LineReader::is_drained)
    }

    pub fn next_pair(&mut self, faults: &mut Faults) -> Result<Option<Pair>, TmError> {
        loop {
            match self.read() {
                Err(TmError::Text(fault)) => faults.skip(fault)?,
                other => return other,
            }
        }
    }

    /// Takes a line of every file even after a fault, so that they stay in step.
    fn read(&mut self) -> Result<Option<Pair>, TmError> {
        let next = |reader: &mut LineReader| reader.next_line().map(|line| line.map(String::from));
        let lines: Vec<_> = self.readers.iter_mut().map(next).collect();
        if let Some(ended) = lines.iter().position(|line| matches!(line, Ok(None))) {
            return self.check_the_rest_is_blank(ended, lines).map(|()| None);
        }
        let lines: Vec<_> =
            lines.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        let mut pair = Pair::new(self.tokenizer, [&lines[0], &lines[1]])
            .map_err(|(side, fault)| self.readers[side].malformed(fault))?;
        if let Some(text) = lines.get(2) {
            let links = Links::parse(text, pair.lengths(), self.is_swapped);
            pair.links = Some(links.map_err(|fault| {
                let advice = "For the other order, see --swap-alignment";
                let fault = if fault.contains("out of range") {
                    format!("{fault}. {advice}")
                } else {
                    fault
                };
                self.readers[2].malformed(fault)
            })?);
        }
        Ok(Some(pair))
    }

    fn check_the_rest_is_blank(
        &mut self,
        ended: usize,
        lines: Vec<Result<Option<String>, TextError>>,
    ) -> Result<(), TmError> {
        let shorter = self.readers[ended].name().to_owned();
        for (reader, mut line) in self.readers.iter_mut().zip(lines) {
            while matches!(&line, Ok(Some(text)) if text.trim().is_empty()) {
                line = reader.next_line().map(|line| line.map(String::from));
            }
            if !matches!(line, Ok(None)) {
                let (longer, line) = (reader.name().into(), reader.line_number());
                return Err(TmError::UnequalLengths { longer, shorter, line });
            }
        }
        Ok(())
    }
}
