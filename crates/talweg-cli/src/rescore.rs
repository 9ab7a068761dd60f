//! The `rescore` commands.

use clap::Subcommand;
use talweg::Session;
use talweg::rescore::{self, Choice};

use crate::console::Console;
use crate::error::CliError;

#[derive(Subcommand)]
pub enum Command {
    /// Find the weights that choose best from an N-best list with references, by MERT
    #[command(
        after_help = "Example:\n  talweg rescore tune dev.nbest --ref dev.txt -m model.talweg --metric wer -o weights.json"
    )]
    #[command(mut_arg("references", |arg| arg.required(true)))]
    Tune(rescore::TuneOptions),

    /// Print the best hypothesis of each sentence, by tuned weights
    #[command(
        after_help = "Example:\n  talweg rescore apply test.nbest --weights weights.json > best.txt"
    )]
    Apply {
        #[command(flatten)]
        options: rescore::ApplyOptions,
        /// Start each line with its sentence's id, as Kaldi's text does
        #[arg(long)]
        ids: bool,
    },

    /// Measure what tuned weights gain on a list with references
    #[command(
        after_help = "Example:\n  talweg rescore eval test.nbest --weights weights.json --ref test.txt"
    )]
    #[command(mut_arg("references", |arg| arg.required(true)))]
    Eval(rescore::ApplyOptions),
}

impl Command {
    pub fn run(self, session: &Session, console: &mut Console) -> Result<(), CliError> {
        match self {
            Self::Tune(options) => console.summary(&rescore::tune(&options, session)?),
            Self::Apply { options, ids } => console.each(
                |sink| rescore::apply(&options, session, sink),
                |console, choice| print_choice(console, choice, ids),
            ),
            Self::Eval(options) => console.summary(&rescore::evaluate(&options, session)?),
        }
    }
}

fn print_choice(console: &mut Console, choice: Choice, with_id: bool) -> Result<(), CliError> {
    match (console.json, with_id) {
        (true, _) => console.json_line(&choice),
        (false, true) => console.users_line(format!("{} {}", choice.id, choice.text).trim_end()),
        (false, false) => console.users_line(&choice.text),
    }
}
