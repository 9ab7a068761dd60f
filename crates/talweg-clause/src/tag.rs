//! `clause tag`: streaming text or records through a model.

use std::path::PathBuf;
use std::sync::Arc;

use talweg_nn::Engine;
use talweg_nn::graph::GraphError;
use talweg_text::{Faults, Layout, LineReader, Record};

use crate::cutting::{Cut, Cutter};
use crate::input::Clauses;
use crate::labelling::History;
use crate::network::Encoded;
use crate::settings::MOST_WINDOW;
use crate::windows::Queue;
use crate::{Clause, ClauseError, Format, InputOptions, Tagger, Verdict, Warning};

const CLAUSES_FOR_A_THREAD: usize = 1536;
/// Records may have large fields that only pass through.
const MOST_WAITING_BYTES: usize = 32 << 20;

pub struct TagOptions {
    pub inputs: Vec<PathBuf>,
    pub input: InputOptions,
    /// Whether records are documents, which have yet to be cut.
    pub segment: bool,
    /// Whether each line of plain text is a clause.
    pub lines: bool,
}

pub struct Tagged {
    pub clause: Clause,
    /// How many line breaks come before it, up to 2.
    pub breaks: usize,
    pub verdict: Verdict,
}

/// The caller's error, or ours.
enum Halt<E> {
    Theirs(E),
    Ours(ClauseError),
}

impl<E, F: Into<ClauseError>> From<F> for Halt<E> {
    fn from(fault: F) -> Self {
        Self::Ours(fault.into())
    }
}

/// Takes clauses, and gives them back with their verdicts, a few thousand at a time.
struct Labeller<'a, F> {
    tagger: &'a Tagger,
    engine: &'a Engine,
    queue: Queue<Encoded, (Clause, usize)>,
    waiting_bytes: usize,
    history: History,
    /// The one that is being cut.
    document: Clause,
    warning: Option<Warning>,
    emit: F,
}

impl Tagger {
    /// Calls `emit` for each clause, in order.
    pub fn tag<E: From<ClauseError>>(
        &self,
        engine: &Engine,
        options: &TagOptions,
        faults: &mut Faults,
        emit: impl FnMut(Tagged) -> Result<(), E>,
    ) -> Result<Option<Warning>, E> {
        let is_genre_idle = options.input.genre.is_some() && self.settings.genres.is_empty();
        let mut labeller = Labeller {
            tagger: self,
            engine,
            queue: Queue::default(),
            waiting_bytes: 0,
            history: History::new(),
            document: Clause::default(),
            warning: is_genre_idle.then_some(Warning::NoGenres),
            emit,
        };
        match labeller.read_all(options, faults) {
            Ok(()) => Ok(labeller.warning),
            Err(Halt::Theirs(error)) => Err(error),
            Err(Halt::Ours(error)) => Err(error.into()),
        }
    }

    pub(crate) fn cutter<'a, D: Send>(&'a self, engine: &'a Engine) -> Option<Cutter<'a, D>> {
        self.segmenter.as_ref().map(|segmenter| Cutter::new(engine, &self.vocabulary, segmenter))
    }
}

impl<E, F: FnMut(Tagged) -> Result<(), E>> Labeller<'_, F> {
    fn read_all(&mut self, options: &TagOptions, faults: &mut Faults) -> Result<(), Halt<E>> {
        options.inputs.iter().try_for_each(|path| LineReader::check(path))?;
        for path in &options.inputs {
            let (mut reader, format) = options.input.open(path)?;
            let (name, is_plain) =
                (Arc::<str>::from(reader.name()), format == Format::Records(Layout::Lines));
            if if is_plain { options.lines } else { !options.segment } {
                let mut clauses = Clauses::new((reader, format), &options.input)?;
                while let Some((clause, ())) = clauses.next(faults, Clause::check_length)? {
                    self.push(clause, 0)?;
                }
                continue;
            }
            let cutter = self.tagger.cutter(self.engine);
            let mut cutter = cutter.ok_or_else(|| ClauseError::NoSegmenter(name.to_string()))?;
            let emit = &mut |cut| self.push_cut(cut);
            if is_plain {
                let mut record = Record::default();
                if options.inputs.len() > 1 {
                    record.set("doc", &&*name);
                }
                cutter.start(Clause {
                    record,
                    source: name,
                    genre: options.input.genre.clone(),
                    ..Clause::default()
                });
                // A line that was skipped would put all later offsets out, so faults end the run.
                while let Some(line) = reader.next_line_as_written()? {
                    cutter.feed(line, emit)?;
                }
            } else {
                let mut documents = Clauses::new((reader, format), &options.input)?;
                while let Some((mut document, ())) = documents.next(faults, |_| Ok(()))? {
                    let text = std::mem::take(&mut document.text);
                    options.input.remove_text(&mut document.record);
                    // Each clause gets these, and the document's own must not be lost to them.
                    for name in ["text", "begin", "end"] {
                        if let Ok(own) =
                            document.record.get::<Box<serde_json::value::RawValue>>(&[name], "")
                        {
                            document.record.remove(&[name]);
                            document.record.set(&format!("document_{name}"), &own);
                        }
                    }
                    cutter.start(document);
                    cutter.feed(&text, emit)?;
                }
            }
            cutter.finish(emit)?;
        }
        self.flush(true)
    }

    fn push_cut(&mut self, Cut { opens, text, begin, breaks }: Cut<Clause>) -> Result<(), Halt<E>> {
        let starts_document = opens.map(|document| self.document = document).is_some();
        let mut clause = Clause { text, starts_document, ..self.document.clone() };
        let end = begin + clause.text.chars().count();
        clause.record =
            clause.record.with("text", &clause.text).with("begin", &begin).with("end", &end);
        self.push(clause, breaks)
    }

    fn push(&mut self, clause: Clause, breaks: usize) -> Result<(), Halt<E>> {
        if self.warning.is_none() {
            self.warning =
                clause.genre.as_ref().and_then(|genre| self.tagger.doubt_of_genre(genre));
        }
        let (encoded, starts_document) = self.tagger.encode(&clause);
        self.waiting_bytes += clause.record.size_in_bytes();
        self.queue.push(encoded, starts_document, (clause, breaks));
        let is_full = self.queue.waiting() >= CLAUSES_FOR_A_THREAD * self.engine.threads();
        if is_full || self.waiting_bytes > MOST_WAITING_BYTES { self.flush(false) } else { Ok(()) }
    }

    fn flush(&mut self, is_end: bool) -> Result<(), Halt<E>> {
        let (engine, jury, history) = (self.engine, self.tagger.jury(), &mut self.history);
        let done: Result<_, GraphError> =
            self.queue.take((jury.reach(), MOST_WINDOW), is_end, |run, windows| {
                engine.install(|| jury.judge(engine.cpu, run, windows, history))
            });
        self.waiting_bytes = 0;
        for (verdict, (clause, breaks)) in done? {
            (self.emit)(Tagged { clause, breaks, verdict }).map_err(Halt::Theirs)?;
        }
        Ok(())
    }
}
