//! The calls of `talweg.kenlm` that are made for each word or sentence, with no Python between.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyTuple};
use talweg::Splitting;
use talweg::lm::{Engine, WordStep};

use crate::error::{UsageError, exception};
use crate::language_model::LanguageModel;

/// What a model keeps of the words so far. Equal states give equal scores.
#[pyclass(eq, ord, from_py_object, module = "talweg.kenlm")]
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct State(pub talweg::State);

/// The base of `talweg.kenlm.Model`, whose `__init__` gives it a model.
#[pyclass(frozen, subclass, module = "talweg._native")]
pub struct KenlmModel(OnceLock<Opened>);

struct Opened {
    native: Py<LanguageModel>,
    /// Whether a sentence is more to it than its words, each on its own.
    reads_whole_lines: bool,
    /// For look-ups alone, since a forked child lacks its threads. Asking for the process's own takes a system call.
    engine: &'static Engine,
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
}

#[pymethods]
impl KenlmModel {
    #[new]
    #[pyo3(signature = (*_arguments, **_keywords))]
    fn new(_arguments: &Bound<PyTuple>, _keywords: Option<&Bound<PyDict>>) -> Self {
        Self(OnceLock::new())
    }

    fn _use(&self, py: Python, native: Py<LanguageModel>) -> PyResult<()> {
        native.get().model.check_reads_forwards().map_err(exception)?;
        let tokenizer = native.get().model.describe().tokenizer;
        let reads_whole_lines =
            tokenizer.splitting == Splitting::Unicode || !tokenizer.preprocess.is_none();
        let engine = &native.get().settings.shared_session(py)?.engine;
        let opened = self.0.set(Opened { native, reads_whole_lines, engine });
        opened.map_err(|_| UsageError::new_err("the model is open already. Make a new one"))
    }

    /// The most tokens that a score depends on, with the one that it predicts.
    #[getter]
    fn order(&self) -> PyResult<usize> {
        Ok(self.opened()?.native.get().model.order())
    }

    /// The sum over its words: after `<s>` if `bos`, and with `</s>` if `eos`.
    #[pyo3(signature = (sentence, bos = Truth(true), eos = Truth(true)), text_signature = "($self, sentence, bos=True, eos=True)")]
    fn score(&self, sentence: &Bound<PyAny>, bos: Truth, eos: Truth) -> PyResult<f64> {
        let Opened { native, reads_whole_lines, .. } = self.opened()?;
        let (native, text) = (native.get(), text_of(sentence)?);
        let model = &native.model;
        native.detached(sentence.py(), |engine| match (bos.0, eos.0) {
            (true, true) if *reads_whole_lines => {
                model.score_line(engine, &text).totals.log10_prob()
            }
            (true, eos) => model.score_from_start(engine, &words_of(&text, eos)).into(),
            (false, eos) => {
                let steps = model.advance(
                    engine,
                    &mut start(false),
                    &words_of(&text, eos),
                    model.usual_oovs(),
                );
                steps.iter().fold(0.0, |sum, own| sum + own.log10_prob).into()
            }
        })
    }

    fn _steps(&self, sentence: &Bound<PyAny>, bos: Truth, eos: Truth) -> PyResult<Vec<Step>> {
        let (native, text) = (self.opened()?.native.get(), text_of(sentence)?);
        let (model, words) = (&native.model, words_of(&text, eos.0));
        let advance =
            |engine: &_| model.advance(engine, &mut start(bos.0), &words, model.usual_oovs());
        Ok(native.detached(sentence.py(), advance)?.iter().map(step).collect())
    }

    /// Makes `state` the start of a sentence.
    #[pyo3(name = "BeginSentenceWrite")]
    fn begin_sentence_write(&self, state: &mut State) {
        state.0 = start(true);
    }

    /// Makes `state` one with no words before it.
    #[pyo3(name = "NullContextWrite")]
    fn null_context_write(&self, state: &mut State) {
        state.0 = start(false);
    }

    /// The score of `word`, which may be `</s>`. `out_state` becomes the state after it.
    #[pyo3(name = "BaseScore")]
    fn base_score(
        &self,
        in_state: &Bound<State>,
        word: &str,
        out_state: &Bound<State>,
    ) -> PyResult<f32> {
        Ok(self._step(in_state, word, out_state)?.0)
    }

    fn _step(&self, before: &Bound<State>, word: &str, after: &Bound<State>) -> PyResult<Step> {
        let Opened { native, engine, .. } = self.opened()?;
        let (native, model, py) = (native.get(), &native.get().model, before.py());
        let mut state = {
            let mut state = after.try_borrow_mut()?;
            if !before.is(after) {
                state.0.copy_from(&before.try_borrow()?.0);
            }
            if let Some(found) = model.look_up_word(engine, &mut state.0, word) {
                return Ok(step(&found));
            }
            std::mem::take(&mut state.0)
        };

        let (engine, oovs) = (&native.settings.shared_session(py)?.engine, model.usual_oovs());
        let mut advance = || model.advance(engine, &mut state, &[word], oovs);
        // Giving up the interpreter lock would take as long as the look-ups.
        let steps = if model.only_looks_up() { advance() } else { py.detach(advance) };
        after.try_borrow_mut()?.0 = state;
        Ok(step(&steps[0]))
    }

    fn __contains__(&self, word: &Bound<PyAny>) -> PyResult<bool> {
        Ok(self.opened()?.native.get().model.knows(&text_of(word)?))
    }
}

impl KenlmModel {
    fn opened(&self) -> PyResult<&Opened> {
        self.0.get().ok_or_else(|| {
            UsageError::new_err("the model is not open: `Model.__init__` has not run")
        })
    }
}

/// Any value, as `if` reads it.
#[derive(Clone, Copy)]
struct Truth(bool);

impl FromPyObject<'_, '_> for Truth {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        value.is_truthy().map(Self)
    }
}

/// Of a `str` or of `bytes`.
fn text_of<'a>(value: &'a Bound<PyAny>) -> PyResult<std::borrow::Cow<'a, str>> {
    match value.cast::<PyBytes>() {
        Ok(bytes) => Ok(String::from_utf8_lossy(bytes.as_bytes())),
        Err(_) => value.extract::<&str>().map(Into::into),
    }
}

fn words_of(sentence: &str, eos: bool) -> Vec<&str> {
    let mut words = Vec::with_capacity(sentence.len() / 3 + 2);
    for word in sentence.split_ascii_whitespace() {
        // KenLM cuts at a vertical tab too.
        match word.as_bytes().contains(&0x0b) {
            true => words.extend(word.split('\x0b').filter(|part| !part.is_empty())),
            false => words.push(word),
        }
    }
    words.extend(eos.then_some("</s>"));
    words
}

fn start(bos: bool) -> talweg::State {
    if bos { talweg::State::sentence_start() } else { talweg::State::default() }
}

fn step(own: &WordStep) -> Step {
    (own.log10_prob, own.ngram_length, own.oov)
}
