//! A language model's scoring, which is too fine-grained to go through a command.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyByteArray;
use talweg::Splitting;
use talweg::lm::{self, Engine, Oovs, Space, WordStep};

use crate::error::exception;
use crate::input::OpenModel;
use crate::session::Settings;

/// Enough to keep a thread busy, and few enough that Ctrl-C is soon heard.
const BYTES_FOR_A_THREAD: usize = 1 << 18;

#[pyclass(frozen, module = "talweg._native")]
pub struct LanguageModel {
    path: PathBuf,
    model: Arc<lm::Model>,
    settings: Settings,
    splits_sentences: bool,
}

/// What a model keeps of the words so far. Equal states give equal scores.
#[pyclass(eq, ord, module = "talweg.kenlm")]
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct State(talweg::State);

/// A row of `SCORES` in `_language.py`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Row {
    log10_prob: f64,
    tokens: u64,
    oovs: u64,
    perplexity: f64,
}

type Step = (f32, usize, bool);

#[pymethods]
impl State {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __hash__(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.0)
    }

    fn __copy__(&self) -> Self {
        self.clone()
    }

    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        self.clone()
    }

    fn _reset(&mut self, bos: bool) {
        self.0 = start(bos);
    }
}

#[pymethods]
impl LanguageModel {
    #[new]
    fn open(py: Python, path: PathBuf, fast: bool, settings: Settings) -> PyResult<Self> {
        let mut model = py.detach(|| lm::Model::open(&path)).map_err(exception)?;
        if fast {
            let (engine, models) =
                (&settings.shared_session(py)?.engine, &mut [(path.as_path(), &mut model)]);
            py.detach(|| lm::Model::make_fast(engine, models)).map_err(exception)?;
        }
        let splits_sentences = model.describe().tokenizer.splitting == Splitting::Unicode;
        Ok(Self { path, model: model.into(), settings, splits_sentences })
    }

    fn shared(&self) -> OpenModel {
        OpenModel { path: self.path.clone(), model: self.model.clone() }
    }

    fn order(&self) -> usize {
        self.model.order()
    }

    fn has_subwords(&self) -> bool {
        self.model.has_subwords()
    }

    fn vocabulary(&self) -> Vec<&str> {
        self.model.vocabulary().collect()
    }

    fn knows(&self, word: &str) -> bool {
        self.model.knows(word)
    }

    fn score_batch<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<PyBackedStr>,
        as_documents: bool,
    ) -> PyResult<Bound<'py, PyByteArray>> {
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        let (most, mut bytes) =
            (BYTES_FOR_A_THREAD * self.settings.shared_session(py)?.engine.threads(), 0);
        let mut totals = Vec::new();
        for block in texts.split_inclusive(|text| {
            bytes = if bytes > most { 0 } else { bytes } + text.len() + 1;
            bytes > most
        }) {
            py.check_signals()?;
            totals.extend(self.detached(py, |engine| match as_documents {
                true => self.model.score_documents(engine, block),
                false => self.model.score_texts(engine, block, self.model.usual_oovs()),
            })?);
        }
        let rows = totals.iter().map(|own| Row {
            log10_prob: own.log10_prob(),
            tokens: own.tokens,
            oovs: own.oovs,
            perplexity: own.perplexity(),
        });
        Ok(PyByteArray::new(py, bytemuck::cast_slice(&rows.collect::<Vec<_>>())))
    }

    fn score_words(&self, py: Python, text: &str) -> PyResult<Vec<(String, f64, bool)>> {
        let line = self.detached(py, |engine| self.model.score_line(engine, text))?;
        Ok(line.words().map(|own| (own.word.into(), own.log10_prob, own.oov)).collect())
    }

    fn next_words(&self, py: Python, start: &str, top: usize) -> PyResult<Vec<(String, f64)>> {
        let words = self.detached(py, |engine| self.model.next_words(engine, start, top).0)?;
        Ok(words.into_iter().map(|own| (own.word, own.prob)).collect())
    }

    fn vectors<'py>(
        &self,
        py: Python<'py>,
        of_prediction: bool,
    ) -> PyResult<(Vec<String>, Bound<'py, PyByteArray>)> {
        let space = if of_prediction { Space::Prediction } else { Space::Context };
        let vectors = py.detach(|| self.model.space(space).map(|own| own.vectors()));
        let vectors = vectors.map_err(exception)?;
        Ok((vectors.words, PyByteArray::new(py, bytemuck::cast_slice(&vectors.values))))
    }

    fn steps(&self, py: Python, sentence: &str, bos: bool, eos: bool) -> PyResult<Vec<Step>> {
        let is_space = |own: char| own.is_ascii_whitespace() || own == '\x0b';
        let words = sentence.split(is_space).filter(|word| !word.is_empty());
        let words: Vec<_> = words.chain(eos.then_some("</s>")).collect();
        let steps = self.detached(py, |own| {
            self.model.advance(own, &mut start(bos), &words, self.model.usual_oovs())
        })?;
        Ok(steps.iter().map(step).collect())
    }

    fn score(&self, py: Python, sentence: &str, bos: bool, eos: bool) -> PyResult<f64> {
        if self.splits_sentences && bos && eos {
            let line = self.detached(py, |engine| self.model.score_line(engine, sentence))?;
            return Ok(line.totals.log10_prob());
        }
        // In f32 and in order, as KenLM sums.
        Ok(self.steps(py, sentence, bos, eos)?.iter().fold(0.0, |sum, own| sum + own.0).into())
    }

    /// `pools_oovs` is for a decoder that has its own price for an unknown word.
    #[pyo3(signature = (before, word, after, pools_oovs = false))]
    fn step(
        &self,
        py: Python,
        before: &Bound<State>,
        word: &str,
        after: &Bound<State>,
        pools_oovs: bool,
    ) -> PyResult<Step> {
        let oovs = if pools_oovs { Oovs::Pooled } else { self.model.usual_oovs() };
        let mut state = before.try_borrow()?.0.clone();
        let steps =
            self.detached(py, |engine| self.model.advance(engine, &mut state, &[word], oovs))?;
        after.try_borrow_mut()?.0 = state;
        Ok(step(&steps[0]))
    }
}

impl LanguageModel {
    /// Runs `work` without the interpreter lock.
    fn detached<R: Send>(&self, py: Python, work: impl FnOnce(&Engine) -> R + Send) -> PyResult<R> {
        let engine = &self.settings.shared_session(py)?.engine;
        Ok(py.detach(|| work(engine)))
    }
}

fn start(bos: bool) -> talweg::State {
    if bos { talweg::State::sentence_start() } else { talweg::State::default() }
}

fn step(own: &WordStep) -> Step {
    (own.log10_prob, own.ngram_length, own.oov)
}
