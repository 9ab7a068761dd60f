//! The commands of the `talweg` program. Each parses, calls a library and prints. Internal to
//! talweg: any release may change this API.

mod bleu;
mod clause;
mod completions;
mod console;
mod encoder;
mod error;
mod flags;
mod format;
mod info;
mod lm;
mod models;
mod pairing;
mod read;
mod rescore;
mod sheet;
mod signals;
mod table;
mod tm;
mod training;
mod watch;
mod wer;

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::builder::TypedValueParser;
use clap::{Args, Parser, Subcommand};

pub use crate::console::Caller;
use crate::console::Console;
pub use crate::error::CliError;
pub use crate::models::{Model, OpenModel};

/// Trains small neural language tools on your own text, on an ordinary CPU, in minutes
#[derive(Parser)]
#[command(name = "talweg", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Train and use language models
    #[command(subcommand)]
    Lm(Box<lm::Command>),
    /// Train and use translation models, which score sentence pairs
    #[command(subcommand)]
    Tm(Box<tm::Command>),
    /// Choose better hypotheses from a recogniser's or translator's N-best lists
    #[command(subcommand)]
    Rescore(Box<rescore::Command>),
    /// Measure a recogniser's error rate, or predict it without references
    #[command(subcommand)]
    Wer(Box<wer::Command>),
    /// Cut text into clauses, and label their types
    #[command(subcommand)]
    Clause(Box<clause::Command>),
    /// Answer questions on dialogues, reviews and other documents
    #[command(subcommand)]
    Read(Box<read::Command>),
    /// Measure translations
    #[command(subcommand)]
    Bleu(bleu::Command),
    Info(info::Info),
    Completions(completions::Completions),
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
struct Common {
    /// How many threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024).try_map(|n| NonZeroUsize::try_from(usize::from(n))))]
    threads: Option<NonZeroUsize>,
    /// Print results as JSON, or JSON Lines
    #[arg(long, global = true)]
    json: bool,
    /// Print no progress or warnings
    #[arg(short, long, global = true)]
    quiet: bool,
}

/// The whole program, from its arguments with its own name first to its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match Cli::try_parse_from(arguments) {
        Ok(cli) => {
            let console = Console::new(cli.common.json, cli.common.quiet);
            let listening = signals::listen(&console).map_err(CliError::Signals);
            listening.and_then(|()| cli.run(console)).map_or_else(CliError::report, |()| 0)
        }
        Err(help_or_fault) => {
            // With the stream closed, the status is all that can be said.
            let _ = help_or_fault.print();
            help_or_fault.exit_code() as u8
        }
    }
}

/// Runs a command for a program that lives on, and leaves its signals and standard output alone.
pub fn run(arguments: Vec<OsString>, caller: Caller) -> Result<(), CliError> {
    let cli = Cli::try_parse_from([OsString::from("talweg")].into_iter().chain(arguments))?;
    let console = Console::of(caller, cli.common.quiet);
    cli.run(console)
}

impl Cli {
    fn run(self, mut console: Console) -> Result<(), CliError> {
        let threads = self.common.threads;
        let result = console.interruption.clone().during(|| match self.command {
            Command::Lm(command) => command.run(threads, &mut console),
            Command::Tm(command) => command.run(threads, &mut console),
            Command::Rescore(command) => command.run(threads, &mut console),
            Command::Wer(command) => command.run(threads, &mut console),
            Command::Clause(command) => command.run(threads, &mut console),
            Command::Read(command) => command.run(threads, &mut console),
            Command::Bleu(command) => command.run(&mut console),
            Command::Info(info) => info.run(&mut console),
            Command::Completions(completions) => completions.run(&mut console),
        });
        result.and(console.flush())
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    /// Words between double quotes stay together, and a pipe or redirection ends the command.
    fn words_of(example: &str) -> Vec<&str> {
        let parts = example.split('"').enumerate().flat_map(|(index, part)| match index % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        parts.take_while(|word| ![">", ">>", "|"].contains(word)).collect()
    }

    fn check_examples(command: &clap::Command, name: &str) {
        for below in command.get_subcommands() {
            check_examples(below, &format!("{name} {}", below.get_name()));
        }
        if !command.has_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let lines = help.lines().map(str::trim);
            let examples: Vec<_> = lines.filter(|line| line.starts_with(name)).collect();
            assert!(!examples.is_empty(), "{name} has no example");
            for example in examples {
                assert!(Cli::try_parse_from(words_of(example)).is_ok(), "{example}");
            }
        }
    }

    fn flags(command: &clap::Command) -> Vec<&clap::Arg> {
        let own = command.get_arguments().filter(|flag| flag.get_long().is_some());
        own.chain(command.get_subcommands().flat_map(flags)).collect()
    }

    #[test]
    fn a_flag_takes_the_same_kind_of_value_in_every_command() {
        let command = Cli::command();
        let (all, own_choices) = (flags(&command), ["arch", "format"].map(Some));
        for flag in all.iter().filter(|flag| !own_choices.contains(&flag.get_long())) {
            let kind = |flag: &clap::Arg| (flag.get_value_parser().type_id(), flag.get_short());
            let mut alike = all.iter().filter(|other| other.get_long() == flag.get_long());
            assert!(alike.all(|other| kind(other) == kind(flag)), "{:?}", flag.get_long());
        }
    }

    #[test]
    fn every_command_has_an_example_that_it_accepts() {
        check_examples(&Cli::command(), "talweg");
    }
}
