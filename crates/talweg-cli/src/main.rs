//! The `talweg` program. Each command parses, calls the library and prints.

mod bleu;
mod clause;
mod console;
mod error;
mod flags;
mod format;
mod info;
mod lm;
mod pairing;
mod read;
mod rescore;
mod sheet;
mod table;
mod tm;
mod training;
mod watch;
mod wer;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::builder::TypedValueParser;
use clap::{Args, Parser, Subcommand};

use crate::console::Console;

// It keeps freed buffers and asks for huge pages, which spares page faults in the large tables.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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

fn main() -> ExitCode {
    #[allow(unsafe_code)]
    // SAFETY: no other thread has been started yet.
    unsafe {
        talweg_nn::keep_candle_on_our_threads();
    }
    let Cli { command, common } = Cli::parse();
    let mut console = Console::new(common.json, common.quiet);
    let result = match command {
        Command::Lm(command) => command.run(common.threads, &mut console),
        Command::Tm(command) => command.run(common.threads, &mut console),
        Command::Rescore(command) => command.run(common.threads, &mut console),
        Command::Wer(command) => command.run(common.threads, &mut console),
        Command::Clause(command) => command.run(common.threads, &mut console),
        Command::Read(command) => command.run(common.threads, &mut console),
        Command::Bleu(command) => command.run(&mut console),
        Command::Info(info) => info.run(&mut console),
    };
    let flushed = console.flush();
    result.and(flushed).map_or_else(|error| error.report(), |()| ExitCode::SUCCESS)
}
