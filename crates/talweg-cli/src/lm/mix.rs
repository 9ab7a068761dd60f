use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use talweg_lm::{MixOptions, mix};

use crate::console::Console;
use crate::error::CliError;
use crate::flags::{FormatFlags, PrecisionFlag};
use crate::format::count;

/// Mix models into one, with weights fitted on dev text
#[derive(Args)]
#[command(
    after_help = "Example:\n  talweg lm mix model.talweg 5gram.talweg --dev dev.txt -o mixed.talweg"
)]
pub struct Mix {
    /// Two or more models or ARPA files
    #[arg(required = true, num_args = 2.., value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Text like that which the mixture will score, and which no model was trained on
    #[arg(long, value_name = "TEXT", required_unless_present = "shares")]
    dev: Option<PathBuf>,
    /// Each model's share of the mixture, such as 0.7,0.3 [default: fitted on --dev]
    #[arg(long, value_name = "X,X", value_delimiter = ',')]
    shares: Option<Vec<f64>>,
    /// Where to save the mixture, which holds all of its models
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    format: FormatFlags,
    #[command(flatten)]
    precision: PrecisionFlag,
}

impl Mix {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let Self { models, dev, shares: weights, output, format, precision } = self;
        let options = MixOptions { models, dev, weights, format: format.format(), output };
        let mixed =
            mix(&precision.engine(threads)?, &options, |warning| console.notes.warn(warning))?;
        let mut rows = vec![("model", options.output.display().to_string())];
        for (index, path) in options.models.iter().enumerate() {
            let alone = mixed
                .dev_perplexities
                .as_ref()
                .map(|all| format!(", dev perplexity {:.2}", all[index]));
            rows.push((
                "component",
                format!(
                    "{}: weight {:.3}{}",
                    path.display(),
                    mixed.weights[index],
                    alone.unwrap_or_default()
                ),
            ));
        }
        rows.push(("vocabulary", format!("{} words", count(mixed.vocabulary_size))));
        rows.extend(
            mixed.dev_perplexity.map(|all| ("dev perplexity", format!("{all:.2} without OOVs"))),
        );
        console.record(&mixed, &rows)
    }
}
