//! The steps that all `rescore` commands share: reading and checking the list, and writing what is
//! asked for.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use talweg_metrics::{BleuTokenizer, Metric, warn_of_decomposed, warn_of_joined_words};
use talweg_session::{BadOption, Session, needs, not_both};
use talweg_text::{
    Encoding, FileKind, Input, LineReader, Pairing, REFERENCE_FIELDS, check_outputs,
};

use crate::evaluation::figure;
use crate::features::{Model, add_features};
use crate::{Evaluation, Judge, Judged, ListFormat, NbestList, References, Result, choose, report};

#[derive(Args, Clone, Debug, Default)]
pub struct ListOptions {
    /// The N-best list: a Moses, Marian, NeMo or JSON Lines file, or a folder of Kaldi archives
    pub nbest: Input,
    /// The references: a line for each sentence, Kaldi text or records. BLEU takes several
    #[arg(long = "ref", value_name = "TEXT")]
    pub references: Vec<Input>,
    /// Each line of the references starts with its id, as in Kaldi [default: if those are the list's]
    #[arg(long)]
    pub kaldi: bool,
    /// Pair sentences and references by position, whatever ids they have or seem to have
    #[arg(long)]
    pub in_order: bool,
    /// For NeMo's beams: how many lines each sentence has [default: by the references]
    #[arg(long, value_name = "N")]
    pub beams: Option<NonZeroUsize>,
    /// For translation models: the sentences that the list translates, a line for each
    #[arg(long, value_name = "TEXT")]
    pub source: Option<Input>,
    /// Add hypotheses that join the changes of two others [default: as in tuning]
    #[arg(long)]
    pub recombine: bool,
    /// Write the list again with the new features, in its own format
    #[arg(long, value_name = "PATH")]
    pub write_nbest: Option<PathBuf>,
    /// Write an HTML report with figures, curves and the changed sentences
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
    /// Score several times as fast, and less exactly. Needs a model of `lm train --self-normalize`
    #[arg(long)]
    pub fast: bool,
}

/// What a command brings besides its [`ListOptions`].
pub(crate) struct Request<'a> {
    pub models: Vec<Model>,
    pub judge: Judge,
    /// Whether the references are to settle BLEU's tokeniser.
    pub chooses_tokenizer: bool,
    pub format: ListFormat<'a>,
    /// Whether the weights were tuned on a recombined list.
    pub was_recombined: bool,
    /// The file of weights.
    pub read: Option<&'a Path>,
    pub written: Option<&'a Path>,
}

/// A list that has passed all checks, and its references if it has any.
pub(crate) struct Job<'a> {
    options: &'a ListOptions,
    session: &'a Session,
    pub list: NbestList,
    /// Empty unless a model needs them.
    sources: Vec<String>,
    pub models: Vec<Model>,
    pub marking: Option<Marking>,
    pub judge: Judge,
}

pub(crate) struct Marking {
    pub references: References,
    pub judged: Judged,
}

impl<'a> Job<'a> {
    /// Finds every fault that can be found before a model is opened.
    pub fn read(options: &'a ListOptions, session: &'a Session, request: Request) -> Result<Self> {
        let Request { models, judge, .. } = request;
        needs(("--kaldi", options.kaldi), ("--ref", !options.references.is_empty()))?;
        let recombines = options.recombine || request.was_recombined;
        not_both(("--write-nbest", options.write_nbest.is_some()), ("--recombine", recombines))?;
        if judge.metric == Metric::Wer && options.references.len() > 1 {
            return Err(BadOption("WER takes one reference, so give --ref once".into()).into());
        }

        let mut inputs = vec![options.nbest.clone()];
        inputs.extend(options.references.iter().chain(&options.source).cloned());
        let paths = models.iter().map(|model| model.path.as_path());
        inputs.extend(paths.chain(request.read).map(Input::from));
        Input::check_one_stdin(&inputs)?;
        inputs[1..].iter().try_for_each(LineReader::check)?;
        let report = options.report.as_deref().map(|path| (path, FileKind::Report));
        let weights = request.written.map(|path| (path, FileKind::Weights));
        let outputs: Vec<_> = report.into_iter().chain(weights).collect();
        check_outputs(&outputs, &inputs)?;

        let translator = models.iter().find(|model| model.of_pairs.is_some());
        if let (None, Some(model)) = (&options.source, translator) {
            let advice =
                format!("{} is a translation model, so give --source", model.path.display());
            return Err(BadOption(advice).into());
        }

        let ListOptions { encoding, kaldi, in_order, .. } = *options;
        let pairing = Pairing { encoding, kaldi, in_order, ..Pairing::default() };
        let open = |input| pairing.open(input, &REFERENCE_FIELDS);
        let references = options.references.iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let (beams, sentences) =
            (options.beams.map(Into::into), references.first().map(|own| own.texts.len()));
        let format = ListFormat { encoding, beams, sentences, ..request.format };
        let mut list = NbestList::read(&options.nbest, &format)?;
        if recombines {
            list.recombine();
        }
        let sources = match options.source.as_ref().filter(|_| translator.is_some()) {
            Some(source) => References::read_source(source, &pairing, &list)?,
            None => Vec::new(),
        };
        let references = References::of(references, &pairing, &list)?;
        if let Some(path) = &options.write_nbest {
            list.check_output(path, &outputs, &inputs)?;
        }

        let mut job = Self { options, session, list, sources, models, marking: None, judge };
        job.warn_of_list();
        if !options.references.is_empty() {
            job.mark(references, request.chooses_tokenizer)?;
        }
        Ok(job)
    }

    fn warn_of_list(&self) {
        let name = &self.list.name;
        if self.list.has_ranks_alone() {
            self.session.warn(format_args!(
                "{name} gives no score, so only its order counts. In records, --feature names a field that is one"
            ));
        }
        if let Some(id) = self.list.skipped_id() {
            self.session.warn(format_args!(
                "{name} has no sentence {id}. Sentences are counted as they come, not by their ids"
            ));
        }
    }

    fn mark(&mut self, references: References, chooses_tokenizer: bool) -> Result<()> {
        let Self { session, list, judge, .. } = self;
        let (metric, first) = (judge.metric, &references.0[0]);
        if chooses_tokenizer && metric == Metric::Bleu {
            judge.tokenize = BleuTokenizer::for_references(first, judge.tokenize)?;
        }
        let hypotheses: Vec<_> = list.hypotheses().map(|hypothesis| &hypothesis.text).collect();
        if !judge.normalize {
            warn_of_decomposed(session, [first.iter().collect(), hypotheses.clone()]);
        }
        if metric == Metric::Wer && !judge.normalize {
            warn_of_joined_words(session, first.iter().chain(hypotheses));
        }

        let judged = session.engine.install(|| judge.judge(list, &references))?;
        let first_pass = metric.value(&judged.total(&vec![0; list.sentences.len()]));
        let is_hopeless = if metric == Metric::Wer { first_pass > 0.9 } else { first_pass < 2.0 };
        if is_hopeless {
            session.warn(format_args!(
                "the first pass scores {}. Check that the references belong to this list, and match its case and tokenisation",
                figure(metric, first_pass)
            ));
        }
        self.marking = Some(Marking { references, judged });
        Ok(())
    }

    pub fn add_features(&mut self) -> Result<()> {
        add_features(self.session, (&mut self.list, &self.sources), &self.models, self.options.fast)
    }

    /// Writes the list and the report, if they are asked for. Returns the figures, if there are
    /// references.
    pub fn finish(&self, weights: &[f64]) -> Result<Option<Evaluation>> {
        if let Some(path) = &self.options.write_nbest {
            self.list.write(path)?;
        }
        let choices = choose(&self.list, weights);
        let evaluation = self.marking.as_ref().map(|marking| marking.judged.evaluate(&choices));
        if let Some(path) = &self.options.report {
            let marked = self.marking.as_ref().zip(evaluation.as_ref());
            report::of_rescoring(&self.list, marked, &self.models, weights)?
                .save(path, &self.session.warnings())?;
        }
        Ok(evaluation)
    }
}
