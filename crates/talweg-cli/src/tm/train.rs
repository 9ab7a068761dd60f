use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use talweg_text::{TextFormat, source_name};
use talweg_tm::{Event, PairFiles, TmError, TrainOptions, TranslationModel, Units};

use super::{PairFlags, model_rows};
use crate::console::Console;
use crate::error::CliError;
use crate::flags::{WordFlags, check_one_stdin, warn_of_skipped};
use crate::format::count;
use crate::lm::train::{NetworkFlags, NetworkRun, ProgressView};
use crate::training::{RunFlags, Start};

/// Train a translation model on sentence pairs, for rescoring and for ranking pairs
///
/// It scores translations, and writes none. Without --alignment, it learns to align the words too.
#[derive(Args)]
#[command(
    after_help = "Example:\n  talweg tm train --source train.en --target train.fr -o tm.talweg --time-limit 5m"
)]
#[command(mut_arg("alignment", |arg| arg.help("Their word alignments, such as 0-0 1-2, line by line [default: learnt]")))]
pub struct Train {
    #[command(flatten)]
    pairs: PairFlags,
    /// Pairs on which to choose the best model, and perhaps their links [default: a held-out part]
    #[arg(long, num_args = 2..=3, value_names = ["SOURCE", "TARGET", "LINKS"], action = clap::ArgAction::Set)]
    dev: Vec<PathBuf>,
    #[command(flatten)]
    run: RunFlags,
    /// What the network predicts [default: word]
    #[arg(long, value_enum)]
    units: Option<UnitsName>,
    /// Predict each unit from the N - 1 before it on each side [default: 6]
    #[arg(long, value_name = "N")]
    order: Option<usize>,
    /// Treat units seen fewer times than this as unknown [default: 1]
    #[arg(long, value_name = "N")]
    min_count: Option<u64>,
    #[command(flatten)]
    words: WordFlags,
    #[command(flatten)]
    network: NetworkFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum UnitsName {
    /// Each word of a tuple's source, then of its target
    Word,
    /// A tuple's source, then its target
    Phrase,
    /// A whole tuple
    Tuple,
}

impl Train {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (start, notes) = (self.run.start(threads, console)?, console.notes);
        let Start { time: started, engine, report, .. } = &start;
        let (mut faults, options) = (self.pairs.on_error.faults(notes), self.into_options());
        let TrainOptions { data, dev, network, .. } = &options;
        check_one_stdin(&options.inputs())?;
        start.check_report((&network.output, None), &options.inputs())?;

        let mut view = ProgressView::new(notes);
        let result = start.run(|stop| {
            talweg_tm::train(engine, &options, &mut faults, stop, |event| match event {
                Event::Warning(warning) => {
                    view.clear();
                    notes.warn(warning);
                }
                Event::Aligning { pairs } => {
                    view.clear();
                    notes.say(format_args!("learning to align {} pairs", count(pairs)))
                }
                Event::Network(event) => view.show(event),
            })
        });
        warn_of_skipped(notes, &faults);
        let result = match result {
            Ok(trained) => Ok(trained),
            Err(TmError::Network(error)) => Err(error),
            Err(error) => return Err(error.into()),
        };
        let mut inputs: Vec<_> =
            ["source", "target", "links"].into_iter().zip(data.paths()).collect();
        inputs.extend(dev.iter().map(|files| ("dev source", files.source.as_path())));
        inputs.extend(network.init.as_deref().map(|path| ("adapted from", path)));
        let run = NetworkRun {
            engine,
            output: &network.output,
            report: report.as_deref(),
            title: "Translation model training",
            inputs: inputs.into_iter().map(|(label, path)| (label, source_name(path))).collect(),
            started: *started,
        };
        run.conclude(
            (view, result),
            || Ok(model_rows(&TranslationModel::open(&network.output)?)),
            console,
        )
    }

    fn into_options(self) -> TrainOptions {
        let (data, mut dev) = (self.pairs.files(), self.dev.into_iter());
        TrainOptions {
            dev: (dev.next().zip(dev.next())).map(|(source, target)| PairFiles {
                source,
                target,
                alignment: dev.next(),
                ..data
            }),
            data,
            units: self.units.map(|name| match name {
                UnitsName::Word => Units::Word,
                UnitsName::Phrase => Units::Phrase,
                UnitsName::Tuple => Units::Tuple,
            }),
            network: talweg_lm::TrainOptions {
                format: TextFormat {
                    encoding: self.pairs.encoding.encoding,
                    ..TextFormat::default()
                },
                splitting: self.words.splitting(),
                lowercase: self.words.lowercase,
                min_count: self.min_count,
                order: self.order,
                ..self.network.into_options(&self.run)
            },
        }
    }
}
