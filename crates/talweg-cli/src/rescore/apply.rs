//! `rescore apply` and `rescore eval`, which differ in what they print.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use talweg_rescore::{Evaluation, ListOptions, NbestList, WORD_COUNT, Weights, choose, dot};

use super::features::{Model, add_features};
use super::{Judging, ListFlags, OtherFiles, evaluation_rows};
use crate::console::{Console, Notes};
use crate::error::CliError;

#[derive(Args)]
pub struct Apply {
    #[command(flatten)]
    weighing: Weighing,
    /// Start each line with its sentence's id, as Kaldi's text does
    #[arg(long)]
    ids: bool,
}

#[derive(Args)]
pub struct Weighing {
    /// The file that `rescore tune` wrote
    #[arg(long, value_name = "WEIGHTS")]
    weights: PathBuf,
    /// Where the models are now, in the order of tuning [default: as the weights file says]
    #[arg(short, long = "model", value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Take models that differ from those of the tuning, such as quantised copies
    #[arg(long)]
    allow_other_models: bool,
    #[command(flatten)]
    list: ListFlags,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    text: &'a str,
    /// Its place in the first pass, from 1.
    rank: usize,
    score: f64,
}

impl Apply {
    pub fn run(self, threads: Option<NonZeroUsize>, console: &mut Console) -> Result<(), CliError> {
        let (list, weights, evaluation) = self.weighing.weigh(threads, console.notes)?;
        for ((id, hypotheses), choice) in list.sentences.iter().zip(choose(&list, &weights)) {
            let (text, score) =
                (&hypotheses[choice].text, dot(&weights, &hypotheses[choice].features));
            match (console.json, self.ids) {
                (true, _) => console.json_line(&Row { id, text, rank: choice + 1, score }),
                (false, true) => console.users_line(format!("{id} {text}").trim_end()),
                (false, false) => console.users_line(text),
            }?;
        }
        console.flush()?;
        for (label, text) in evaluation.iter().flat_map(evaluation_rows) {
            console.notes.say(format_args!("{label:10}  {text}"));
        }
        Ok(())
    }
}

impl Weighing {
    pub fn evaluate(
        self,
        threads: Option<NonZeroUsize>,
        console: &mut Console,
    ) -> Result<(), CliError> {
        let evaluation = self.weigh(threads, console.notes)?.2.expect("--ref is required");
        console.record(&evaluation, &evaluation_rows(&evaluation))
    }

    /// The list with its new features, their weights, and the figures if there are references.
    fn weigh(
        &self,
        threads: Option<NonZeroUsize>,
        notes: Notes,
    ) -> Result<(NbestList, Vec<f64>, Option<Evaluation>), CliError> {
        let weights = Weights::read(&self.weights)?;
        let models = self.models_of(&weights)?;
        let engine = self.list.precision.engine(threads)?;
        let files = OtherFiles { models: &models, read: Some(&self.weights), written: None };
        let judging = Judging { judge: weights.judge, chooses_tokenizer: false };
        let options = ListOptions {
            fields: &weights.fields,
            tuned_beams: weights.beams,
            ..ListOptions::default()
        };
        let mut input = self.list.read(&engine, (judging, options), files, notes)?;
        let to_come: Vec<_> = input
            .models
            .iter()
            .flat_map(Model::features)
            .map(|feature| feature.0)
            .chain([WORD_COUNT.into()])
            .collect();
        weights.check(&input.list, &to_come)?;
        add_features(&engine, &mut input, &self.list.fast, notes)?;
        let values = weights.values_for(&input.list);
        let evaluation = self.list.finish(&input, &values)?;
        Ok((input.list, values, evaluation))
    }

    fn models_of(&self, weights: &Weights) -> Result<Vec<PathBuf>, CliError> {
        let stored: Vec<_> = weights.models.iter().map(|model| model.path.clone()).collect();
        let paths = match self.models.len() {
            0 => stored
                .iter()
                .find(|path| !path.exists())
                .map_or(Ok(stored.clone()), |path| Err(CliError::ModelMoved(path.clone())))?,
            given if given == stored.len() => self.models.clone(),
            given => {
                let advice = format!(
                    "the weights were tuned with {} of -m, and there are {given} here",
                    stored.len()
                );
                return Err(CliError::Usage(advice));
            }
        };
        if !self.allow_other_models {
            weights.check_models(&paths)?;
        }
        Ok(paths)
    }
}
