use clap::{Args, CommandFactory};
use clap_complete::{Shell, generate};

use crate::Cli;
use crate::console::Console;
use crate::error::CliError;

/// Print a script that completes talweg's commands and flags in a shell
#[derive(Args)]
#[command(after_help = "Examples:
  talweg completions bash > ~/.local/share/bash-completion/completions/talweg
  talweg completions fish > ~/.config/fish/completions/talweg.fish")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, console: &mut Console) -> Result<(), CliError> {
        // Writing straight to a closed pipe would panic.
        let mut script = Vec::new();
        generate(self.shell, &mut Cli::command(), "talweg", &mut script);
        console.write(&script)
    }
}
