//! The `rescore` commands, and the steps that they share.

mod apply;
mod features;
mod report;
mod tune;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use talweg_lm::Engine;
use talweg_metrics::{BleuTokenizer, Metric};
use talweg_rescore::{Evaluation, Judge, Judged, ListOptions, NbestList, References};
use talweg_text::{FileKind, LineReader, Pairing, check_outputs};

use self::features::Model;
use crate::console::{Console, Notes};
use crate::error::CliError;
use crate::flags::{EncodingFlag, FastFlag, PrecisionFlag, check_one_stdin, report_output};
use crate::format::count;
use crate::pairing::warn_of_decomposed;
use crate::wer::warn_of_joined_words;

#[derive(Subcommand)]
pub enum Command {
    Tune(tune::Tune),
    /// Print the best hypothesis of each sentence, by tuned weights
    #[command(
        after_help = "Example:\n  talweg rescore apply test.nbest --weights weights.json > best.txt"
    )]
    Apply(apply::Apply),
    /// Measure what tuned weights gain on a list with references
    #[command(
        after_help = "Example:\n  talweg rescore eval test.nbest --weights weights.json --ref test.txt"
    )]
    #[command(mut_arg("references", |arg| arg.required(true)))]
    Eval(apply::Weighing),
}

impl Command {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Tune(tune) => tune.run(threads, console),
            Self::Apply(apply) => apply.run(threads, console),
            Self::Eval(weighing) => weighing.evaluate(threads, console),
        }
    }
}

#[derive(Args)]
struct ListFlags {
    /// The N-best list: a Moses, Marian, NeMo or JSON Lines file, or a folder of Kaldi archives
    #[arg(value_name = "NBEST")]
    list: PathBuf,
    /// The references: a line for each sentence, Kaldi text or records. BLEU takes several
    #[arg(long = "ref", value_name = "TEXT")]
    references: Vec<PathBuf>,
    /// Each line of the references starts with its id, as in Kaldi [default: if those are the list's]
    #[arg(long, requires = "references")]
    kaldi: bool,
    /// Pair sentences and references by position, whatever ids they have or seem to have
    #[arg(long)]
    in_order: bool,
    /// For NeMo's beams: how many lines each sentence has [default: by the references]
    #[arg(long, value_name = "N")]
    beams: Option<NonZeroUsize>,
    /// For translation models: the sentences that the list translates, a line for each
    #[arg(long, value_name = "TEXT")]
    source: Option<PathBuf>,
    /// Write the list again with the new features, in its own format
    #[arg(long, value_name = "PATH")]
    write_nbest: Option<PathBuf>,
    /// Write an HTML report with figures, curves and the changed sentences
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    encoding: EncodingFlag,
    #[command(flatten)]
    precision: PrecisionFlag,
    #[command(flatten)]
    fast: FastFlag,
}

/// A list that has passed all checks, and its references if it has any.
struct Input {
    list: NbestList,
    /// Empty unless a model needs them.
    sources: Vec<String>,
    models: Vec<Model>,
    marking: Option<Marking>,
    judge: Judge,
}

/// How hypotheses are to be judged.
struct Judging {
    judge: Judge,
    /// Whether the references are to settle BLEU's tokeniser.
    chooses_tokenizer: bool,
}

struct Marking {
    references: References,
    judged: Judged,
}

/// What a command reads and writes besides the files of [`ListFlags`].
struct OtherFiles<'a> {
    models: &'a [PathBuf],
    read: Option<&'a Path>,
    written: Option<&'a Path>,
}

impl ListFlags {
    /// Finds every fault that can be found before a model is opened.
    fn read(
        &self,
        engine: &Engine,
        (judge, options): (Judging, ListOptions),
        files: OtherFiles,
        notes: Notes,
    ) -> Result<Input, CliError> {
        let Judging { mut judge, chooses_tokenizer } = judge;
        let inputs = [&self.list]
            .into_iter()
            .chain(&self.references)
            .chain(&self.source)
            .chain(files.models);
        let inputs: Vec<_> = inputs.map(PathBuf::as_path).chain(files.read).collect();
        check_one_stdin(&inputs)?;
        if judge.metric == Metric::Wer && self.references.len() > 1 {
            return Err(CliError::Usage("WER takes one reference, so give --ref once".into()));
        }
        inputs[1..].iter().try_for_each(|path| LineReader::check(path))?;
        let weights = files.written.map(|path| (path, FileKind::Weights));
        let outputs: Vec<_> = report_output(&self.report).into_iter().chain(weights).collect();
        check_outputs(&outputs, &inputs)?;

        let models = Model::all(files.models);
        let source = match (&self.source, models.iter().find(|model| model.translates)) {
            (None, Some(model)) => {
                return Err(CliError::Usage(format!(
                    "{} is a translation model, so give --source",
                    model.path.display()
                )));
            }
            (source, model) => source.as_ref().filter(|_| model.is_some()),
        };

        let (encoding, kaldi, in_order) = (self.encoding.encoding, self.kaldi, self.in_order);
        let pairing = Pairing { encoding, kaldi, in_order, ..Pairing::default() };
        let references = References::open(&self.references, &pairing)?;
        let (beams, sentences) =
            (self.beams.map(Into::into), references.first().map(|own| own.texts.len()));
        let list =
            NbestList::read(&self.list, &ListOptions { encoding, beams, sentences, ..options })?;
        let read_source = |path: &PathBuf| References::read_source(path, &pairing, &list);
        let sources = source.map(read_source).transpose()?.unwrap_or_default();
        let references = References::of(references, &pairing, &list)?;
        if let Some(path) = &self.write_nbest {
            list.check_output(path, &outputs, &inputs)?;
        }
        if list.has_ranks_alone() {
            notes.warn(format_args!(
                "{} gives no score, so only its order counts. In records, --feature names a field that is one",
                list.name
            ));
        }
        if let Some(id) = list.skipped_id() {
            notes.warn(format_args!(
                "{} has no sentence {id}. Sentences are counted as they come, not by their ids",
                list.name
            ));
        }
        if self.references.is_empty() {
            return Ok(Input { list, sources, models, marking: None, judge });
        }
        if chooses_tokenizer && judge.metric == Metric::Bleu {
            judge.tokenize = BleuTokenizer::for_references(&references.0[0], judge.tokenize)?;
        }
        let hypotheses: Vec<_> = list.hypotheses().map(|hypothesis| &hypothesis.text).collect();
        if !judge.normalize {
            warn_of_decomposed(notes, [references.0[0].iter().collect(), hypotheses.clone()]);
        }
        if judge.metric == Metric::Wer && !judge.normalize {
            warn_of_joined_words(notes, references.0[0].iter().chain(hypotheses));
        }
        let judged = engine.install(|| judge.judge(&list, &references))?;
        let first_pass = judge.metric.value(&judged.total(&vec![0; list.sentences.len()]));
        let is_hopeless =
            if judge.metric == Metric::Wer { first_pass > 0.9 } else { first_pass < 2.0 };
        if is_hopeless {
            notes.warn(format_args!(
                "the first pass scores {}. Check that the references belong to this list, and match its case and tokenisation",
                figure(judge.metric, first_pass)
            ));
        }
        Ok(Input { list, sources, models, marking: Some(Marking { references, judged }), judge })
    }

    /// Writes the list and the report, if they are asked for. Returns the figures.
    fn finish(&self, input: &Input, weights: &[f64]) -> Result<Option<Evaluation>, CliError> {
        if let Some(path) = &self.write_nbest {
            input.list.write(path)?;
        }
        let choices = talweg_rescore::choose(&input.list, weights);
        let evaluation = input.marking.as_ref().map(|marking| marking.judged.evaluate(&choices));
        if let Some(path) = &self.report {
            let marked = input.marking.as_ref().zip(evaluation.as_ref());
            report::of_rescoring(&input.list, marked, &input.models, weights)?.save(path)?;
        }
        Ok(evaluation)
    }
}

/// WER in percent, as BLEU is.
fn points(metric: Metric, value: f64) -> f64 {
    if metric == Metric::Wer { 100.0 * value } else { value }
}

fn figure(metric: Metric, value: f64) -> String {
    if metric == Metric::Wer {
        format!("{:.2}% WER", 100.0 * value)
    } else {
        format!("{value:.2} BLEU")
    }
}

fn evaluation_rows(evaluation: &Evaluation) -> Vec<(&'static str, String)> {
    let &Evaluation { metric, sentences, changed, first_pass, rescored, oracle, comparison } =
        evaluation;
    let [low, high] = comparison.difference_interval.map(|end| points(metric, end));
    let (difference, p_value) = (points(metric, rescored - first_pass), comparison.p_value);
    vec![
        ("first pass", figure(metric, first_pass)),
        ("rescored", figure(metric, rescored)),
        ("oracle", figure(metric, oracle)),
        (
            "difference",
            format!("{difference:+.2} (95% interval {low:+.2} to {high:+.2}, p = {p_value:.3})"),
        ),
        ("changed", format!("{} of {} sentences", count(changed), count(sentences))),
    ]
}
