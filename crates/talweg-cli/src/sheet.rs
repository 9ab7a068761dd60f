//! Records as a table, on standard output or in a file.

use std::path::PathBuf;

use clap::Args;
use talweg::{Record, Sink};
use talweg_text::Sheet;

use crate::console::Console;
use crate::error::CliError;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct SheetFlags {
    /// Print the results as CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Write them to a new spreadsheet, named *.xlsx or *.csv
    #[arg(short, long, value_name = "TABLE", conflicts_with_all = ["json", "csv"])]
    pub output: Option<PathBuf>,
}

impl SheetFlags {
    pub fn is_given(&self) -> bool {
        self.csv || self.output.is_some()
    }

    /// Makes a table of the `record` of each result of `command`.
    pub fn write<T>(
        &self,
        console: &mut Console,
        command: impl FnOnce(Sink<T>) -> Result<(), talweg::Error>,
        record: impl Fn(T) -> Record,
    ) -> Result<(), CliError> {
        self.output.as_deref().map_or(Ok(()), Sheet::check_path).map_err(talweg::Error::from)?;
        let mut sheet = Sheet::default();
        let done =
            console.each(command, |_, result| sheet.add(&record(result)).map_err(CliError::Spool));
        match &self.output {
            Some(path) => done.and_then(|()| Ok(sheet.save(path).map_err(talweg::Error::from)?)),
            // The records before a fault are printed too.
            None => {
                let mut lines = sheet.into_csv(!console.is_terminal).map_err(CliError::Spool)?;
                lines
                    .try_for_each(|line| console.users_line(&line.map_err(CliError::Spool)?))
                    .and(done)
            }
        }
    }
}
