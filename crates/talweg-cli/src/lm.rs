//! The `lm` commands.

use std::ffi::OsString;

use clap::Subcommand;
use talweg::lm::{self, Kept, ScoredBlock};
use talweg::{NextWord, Session};
use talweg_report::format::printable;

use crate::console::Console;
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    /// Train a language model on text
    ///
    /// Settings that you leave out are fitted to the text and the time allowed. With no limit, a run
    /// takes a few minutes. Ctrl-C saves the best model so far.
    #[command(after_help = "Examples:
  talweg lm train corpus.txt -o model.talweg
  talweg lm train articles.jsonl.gz --field body -o model.talweg --time-limit 1h")]
    #[command(mut_arg("output", |arg| arg.help("Where to save the model. One named *.arpa or *.arpa.bin is an n-gram model in that format")))]
    Train(Box<lm::TrainOptions>),

    /// Measure a model's perplexity on a text
    #[command(after_help = "Example:\n  talweg lm eval -m model.talweg test.txt")]
    Eval(lm::EvalOptions),

    /// Score each line or record of a text
    ///
    /// Prints a line for each: log10 probability, perplexity, tokens and OOVs, separated by tabs.
    /// With --json, a record keeps its fields.
    #[command(after_help = "Example:\n  talweg lm score -m model.talweg sentences.txt --json")]
    Score(lm::ScoreOptions),

    /// List the likeliest next words
    #[command(after_help = "Example:\n  talweg lm next -m model.talweg \"she opened the\" --top 5")]
    Next(lm::NextOptions),

    /// Draw sentences from a model
    #[command(
        after_help = "Example:\n  talweg lm sample -m model.talweg -n 1000 --seed 7 > sentences.txt"
    )]
    Sample(lm::SampleOptions),

    /// Mix models into one, with weights fitted on dev text
    #[command(
        after_help = "Example:\n  talweg lm mix model.talweg 5gram.talweg --dev dev.txt -o mixed.talweg"
    )]
    Mix(lm::MixOptions),

    /// Keep the documents that a model finds likely
    ///
    /// Gibberish, other languages and repetition get a high perplexity. Records come out as JSON Lines,
    /// with their perplexity added. Plain lines come out as they are, or as records with --json. With
    /// no bound, every document is kept.
    #[command(after_help = "Examples:
  talweg lm filter -m clean.talweg crawl.jsonl.gz --keep 30 > kept.jsonl
  talweg lm filter -m medical.talweg --against general.talweg crawl.txt --keep 5 > medical.txt
  talweg lm filter -m quality.talweg --label good --min-probability 0.5 crawl.jsonl > kept.jsonl
  talweg lm filter -m en.arpa.bin --subwords en.sp.model --preprocess ccnet crawl/ --buckets -o scored/")]
    Filter(Box<lm::FilterOptions>),

    /// Write a network's word vectors in word2vec's format, or a map of its words and classes
    #[command(
        after_help = "Example:\n  talweg lm vectors -m model.talweg -o vectors.txt --report words.html"
    )]
    Vectors(lm::VectorsOptions),

    /// List the words whose vectors are nearest to a word's, by cosine
    #[command(after_help = "Example:\n  talweg lm neighbors -m model.talweg monday river --top 5")]
    #[command(alias = "neighbours")]
    Neighbors(lm::NeighborsOptions),

    /// Measure how well a network's vectors agree with ratings of how alike words are
    #[command(after_help = "Example:\n  talweg lm similarity -m model.talweg wordsim353.tsv")]
    Similarity(lm::SimilarityOptions),

    /// Measure how much each place of the context counts
    ///
    /// The first hidden layer takes the maximum over the context's words. A place's influence is how
    /// often it gives that maximum.
    #[command(after_help = "Example:
  talweg lm train corpus.txt -o max.talweg --pooling max --order 12
  talweg lm influence -m max.talweg test.txt --report influence.html")]
    #[command(mut_arg("model", |arg| arg.help("A feed-forward network, best trained with --pooling max")))]
    Influence(lm::InfluenceOptions),

    /// Write a smaller copy of an n-gram model, without the n-grams that matter least
    #[command(
        after_help = "Example:\n  talweg lm prune -m 5gram.arpa.gz -o small.arpa --max-ngrams 2000000"
    )]
    Prune(lm::PruneOptions),

    /// Write a compact copy of a model, for deployment
    ///
    /// Its large tables are in 8 bits, which makes it about a quarter of the size.
    #[command(after_help = "Example:\n  talweg lm quantize -m model.talweg -o small.talweg")]
    #[command(alias = "quantise")]
    Quantize(lm::QuantizeOptions),

    /// Turn an ARPA file or a KenLM binary into a model file
    ///
    /// Those do not say how their text was cut into words. The flags here can.
    #[command(after_help = "Example:\n  talweg lm import 5gram.arpa.gz -o 5gram.talweg")]
    #[command(mut_arg("tokenizer", |arg| arg.help("How lines are cut into words [default: at ASCII spaces, with no normalisation, as in KenLM]")))]
    Import(lm::ImportOptions),

    /// Write any model as an ARPA file or a KenLM binary
    ///
    /// A mixture is merged into one n-gram model. A network is distilled into one, which takes minutes.
    #[command(after_help = "Examples:
  talweg lm export -m 5gram.talweg -o 5gram.arpa.gz
  talweg lm export -m model.talweg -o model.arpa.bin --text corpus.txt --max-ngrams 20000000")]
    Export(lm::ExportOptions),
}

impl Command {
    pub fn run(self, session: &Session, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Train(options) => console.train(|| lm::train(&options, session)),
            Self::Eval(options) => console.summary(&lm::evaluate(&options, session)?),
            Self::Score(options) => score(&options, session, console),
            Self::Next(options) => {
                lm::next(&options, session)?.iter().try_for_each(|word| print_next(console, word))
            }
            Self::Mix(options) => console.summary(&lm::mix(&options, session)?),
            Self::Sample(options) => {
                console.each(|sink| lm::sample(&options, session, sink), print_sampled)
            }
            Self::Prune(options) => console.summary(&lm::prune(&options, session)?),
            Self::Filter(options) if options.output.is_some() => {
                console.summary(&lm::filter_to_output(&options, session)?)
            }
            Self::Filter(options) => {
                console.each(|sink| lm::filter(&options, session, sink), print_kept)
            }
            Self::Vectors(options) => console.summary(&lm::vectors(&options, session)?),
            Self::Neighbors(options) => {
                console.each(|sink| lm::neighbors(&options, session, sink), print_neighbor)
            }
            Self::Similarity(options) => {
                lm::similarity(&options, session)?.iter().try_for_each(|own| console.summary(own))
            }
            Self::Influence(options) => console.summary(&lm::influence(&options, session)?),
            Self::Quantize(options) => console.summary(&lm::quantize(&options, session)?),
            Self::Import(options) => console.summary(&lm::import(&options, session)?),
            Self::Export(options) => console.summary(&lm::export(&options, session)?),
        }
    }
}

fn score(
    options: &lm::ScoreOptions,
    session: &Session,
    console: &mut Console,
) -> Result<(), CliError> {
    let print = |console: &mut Console, block: ScoredBlock| {
        if let Some(first) = block.lines().next() {
            let (file, line) =
                (first.file.map_or("", |_| "file\t"), first.line.map_or("", |_| "line\t"));
            console.heading(format_args!("{file}{line}log10 p\tppl\ttokens\tOOVs"))?;
        }
        console.write(&block.to_text(session, console.json).map_err(talweg::Error::from)?)
    };
    console.each(|sink| lm::score(options, session, sink), print)
}

fn print_next(console: &mut Console, next: &NextWord) -> Result<(), CliError> {
    if console.json {
        console.json_line(next)
    } else if next.prob >= 1e-4 {
        console.line(format_args!("{:.6}\t{}", next.prob, printable(&next.word)))
    } else {
        console.line(format_args!("{:.3e}\t{}", next.prob, printable(&next.word)))
    }
}

fn print_kept(console: &mut Console, block: Vec<Kept>) -> Result<(), CliError> {
    block.iter().try_for_each(|kept| match kept.record.is_none() && !console.json {
        true => console.users_line(&kept.text),
        false => console.json_line(kept),
    })
}

fn print_sampled(console: &mut Console, block: Vec<lm::Sampled>) -> Result<(), CliError> {
    block.iter().try_for_each(|own| {
        if console.json { console.json_line(own) } else { console.users_line(&own.text) }
    })
}

/// Turns `--prune 0 0 1`, as `lmplz` takes it, into `--prune 0,0,1`. A flag that took any number of
/// values would take the name of a text after them too.
pub fn join_thresholds(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let is_number = |word: &OsString| word.to_str().is_some_and(|own| own.parse::<u32>().is_ok());
    let (mut joined, mut rest) = (Vec::<OsString>::new(), arguments.into_iter().peekable());
    while let Some(mut word) = rest.next() {
        if joined.last().is_some_and(|flag| flag == "--prune") && is_number(&word) {
            while let Some(number) = rest.next_if(is_number) {
                word.extend([",".as_ref(), number.as_os_str()]);
            }
        }
        joined.push(word);
    }
    joined
}

fn print_neighbor(console: &mut Console, neighbor: lm::Neighbor) -> Result<(), CliError> {
    if console.json {
        return console.json_line(&neighbor);
    }
    let (query, word) = (printable(&neighbor.query), printable(&neighbor.word));
    console.line(format_args!("{query}\t{:.3}\t{word}", neighbor.similarity))
}
