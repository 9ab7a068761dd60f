//! `tm train`, from parallel text to a model file.

mod preparation;

use std::io::Cursor;
use std::path::Path;
use std::time::{Duration, Instant};

use clap::Args;
use talweg_lm::{
    Container, EmbeddedSettings, LanguageModel, LmError, ModelKind, ModelOptions, NetworkOptions,
    TrainFigures, WordOptions, note_tokenizer,
};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_report::Rows;
use talweg_session::{BadOption, Clock, Session};
use talweg_text::{Content, FileKind, Input, LineReader, Splitting, Tokenizer};
use talweg_train::{Cuts, Run, RunOptions, Trained};

use self::preparation::{Preparation, fill_links};
use crate::aligner::{Aligner, StoredLinks};
use crate::model::Header;
use crate::{
    KIND, Pair, PairOptions, PairReader, Settings, TmError, TranslationModel, Units, Warning,
};

const DEFAULT_ORDER: usize = 6;

#[derive(Args, Clone, Debug, Default)]
pub struct TrainOptions {
    #[command(flatten)]
    pub pairs: PairOptions,
    /// Pairs on which to choose the best model, and perhaps their links [default: a held-out part]
    #[arg(long, num_args = 2..=3, value_names = ["SOURCE", "TARGET", "LINKS"], action = clap::ArgAction::Set)]
    pub dev: Vec<Input>,
    #[command(flatten)]
    pub run: RunOptions,
    /// What the network predicts [default: word]
    #[arg(long)]
    pub units: Option<Units>,
    /// Predict each unit from the N - 1 before it on each side [default: 6]
    #[arg(long, value_name = "N")]
    pub order: Option<usize>,
    /// Treat units seen fewer times than this as unknown [default: 1]
    #[arg(long, value_name = "N")]
    pub min_count: Option<u64>,
    #[command(flatten)]
    pub words: WordOptions,
    #[command(flatten)]
    pub network: NetworkOptions,
}

/// All of a model but its network.
struct Parts {
    settings: Settings,
    cuts: Cuts,
    aligner: Aligner,
    links: StoredLinks,
}

impl Container for Parts {
    fn open(&self, path: &Path) -> Result<LanguageModel, LmError> {
        Ok(TranslationModel::open(path)?.network)
    }

    fn save<'a>(
        &'a self,
        mut writer: ModelWriter<'a>,
        path: &Path,
        network: EmbeddedSettings,
    ) -> Result<(), FileError> {
        self.aligner.write(&self.links, &mut writer);
        let header = Header { settings: self.settings, cuts: self.cuts.clone(), network };
        writer.save(path, KIND, &header)
    }

    fn describe(&self, path: &Path) -> Result<(&'static str, Rows), LmError> {
        Ok(("Translation model training", TranslationModel::open(path)?.rows()))
    }

    fn warn(&self, session: &Session, warning: talweg_lm::Warning) {
        use talweg_lm::Warning::{ManyUnknownWords, ReadingCutShort};
        match warning {
            // Many phrases and tuples are new in any text.
            ManyUnknownWords { .. } if self.settings.units != Units::Word => {}
            ReadingCutShort { line, .. } => session.warn(Warning::CutShort(line as usize)),
            warning => session.warn(warning),
        }
    }
}

/// Trains a model and saves it, as [`talweg_lm::train`] does.
pub fn train(options: &TrainOptions, session: &Session) -> Result<Trained<TrainFigures>, TmError> {
    let (dev_pairs, mut network) = (options.dev_pairs()?, options.of_network());
    let inputs = options.inputs();
    Input::check_one_stdin(&inputs)?;
    network.check_for_network()?;
    inputs.iter().try_for_each(LineReader::check)?;
    let run = Run::start(session, &options.run, (FileKind::Model(KIND), &[]), &inputs)
        .map_err(LmError::from)?;

    let (mut settings, mut aligner) = options.start()?;
    let earlier =
        run.checkpoint_or_model().map(|path| ModelFile::open(&path)?.settings::<Header>(KIND));
    let earlier = earlier.transpose()?;
    let mut cuts = earlier.as_ref().map(|own| own.cuts.to_repeat()).unwrap_or_default();
    let resumed_tokenizer =
        earlier.map(|own| own.settings.tokenizer).filter(|&own| options.words.allow(own));
    settings.tokenizer = resumed_tokenizer.unwrap_or(settings.tokenizer);

    let faults = session.faults(options.pairs.on_error);
    let mut preparation = Preparation { session, clock: run.clock, cuts: &mut cuts, faults };
    session.engine.install(|| {
        let mut reader = PairReader::open(&options.pairs, settings.tokenizer)?;
        if resumed_tokenizer.is_none() && options.leaves_the_tokenizer_open() {
            let kind;
            (kind, settings.tokenizer) = reader.choose_splitting()?;
            note_tokenizer(session, kind, kind.splitting());
        }
        let read_dev =
            |files| preparation.read("dev", files, PairReader::open(files, settings.tokenizer)?);
        let mut dev = dev_pairs.as_ref().map(read_dev).transpose()?;
        let mut pairs = preparation.read("pairs", &options.pairs, reader)?;
        session.warn_of_skipped(&preparation.faults);

        if options.pairs.alignment.is_none() {
            preparation.learn_links(&aligner, &mut pairs)?;
        }
        pairs.iter().for_each(|pair| aligner.count(pair));
        settings.pairs = pairs.len();
        dev.iter_mut().for_each(|dev| fill_links(&aligner, dev));

        network.texts = vec![text_of(&options.pairs.source, settings.units, pairs)];
        network.dev = dev.map(|pairs| text_of(&options.dev[0], settings.units, pairs));
        Ok::<_, TmError>(())
    })?;

    network.two_sided = settings.units != Units::Tuple;
    let parts = Parts { settings, cuts, links: aligner.stored_links(), aligner };
    let time_left =
        |limit: Duration| limit.saturating_sub(run.clock.started.elapsed()).max(limit / 4);
    let clock =
        Clock { started: Instant::now(), limit: run.clock.limit.map(time_left), ..run.clock };
    Ok(talweg_lm::train_in(&parts, (&run, clock), &network, options.rows())?)
}

impl TrainOptions {
    fn dev_pairs(&self) -> Result<Option<PairOptions>, LmError> {
        match &self.dev[..] {
            [] => Ok(None),
            [source, target, links @ ..] if links.len() < 2 => {
                let (source, target, alignment) =
                    (source.clone(), target.clone(), links.first().cloned());
                Ok(Some(PairOptions { source, target, alignment, ..self.pairs.clone() }))
            }
            _ => {
                let advice = "--dev takes a source and a target, and perhaps their links";
                Err(BadOption(advice.into()).into())
            }
        }
    }

    /// Its texts are replaced once the pairs have been turned into units.
    fn of_network(&self) -> talweg_lm::TrainOptions {
        talweg_lm::TrainOptions {
            texts: vec![self.pairs.source.clone()],
            run: self.run.clone(),
            words: WordOptions { tokenizer: Some(Splitting::Ascii), lowercase: false },
            min_count: self.min_count,
            model: ModelOptions {
                arch: Some(ModelKind::Feedforward),
                order: self.order,
                ..ModelOptions::default()
            },
            network: self.network.clone(),
            default_order: Some(DEFAULT_ORDER),
            ..talweg_lm::TrainOptions::default()
        }
    }

    fn inputs(&self) -> Vec<Input> {
        let init = self.run.init.iter().map(Input::from);
        self.pairs.inputs().chain(&self.dev).cloned().chain(init).collect()
    }

    fn rows(&self) -> Rows {
        let data = ["source", "target", "links"].into_iter().zip(self.pairs.inputs());
        let texts = data.chain(["dev source"].into_iter().zip(&self.dev));
        let mut rows: Rows = texts.map(|(label, input)| (label, input.to_string())).collect();
        let init = self.run.init.iter();
        rows.extend(init.map(|path| ("fine-tuned from", path.display().to_string())));
        rows
    }

    /// Given links count the words between spaces, so they settle it too.
    fn leaves_the_tokenizer_open(&self) -> bool {
        let has_links = self.pairs.alignment.is_some() || self.dev.len() > 2;
        self.words.tokenizer.is_none() && self.run.init.is_none() && !has_links
    }

    /// The settings and the counts to start from.
    fn start(&self) -> Result<(Settings, Aligner), LmError> {
        let Some(path) = &self.run.init else {
            let tokenizer =
                Tokenizer::new(self.words.tokenizer.unwrap_or_default(), self.words.lowercase);
            let settings = Settings { units: self.units.unwrap_or_default(), tokenizer, pairs: 0 };
            return Ok((settings, Aligner::default()));
        };

        let TranslationModel { settings, aligner, .. } = TranslationModel::open(path)?;
        let other_units = self.units.is_some_and(|own| own != settings.units).then_some("--units");
        if let Some(flag) = other_units.or(self.words.contradicted_by(settings.tokenizer)) {
            let path = path.display();
            let advice =
                format!("--init keeps the units and the tokeniser of {path}, so leave out {flag}");
            return Err(BadOption(advice).into());
        }
        Ok((settings, aligner))
    }
}

/// The network's text, which is dropped once it has been read. Messages name it as the `source`.
fn text_of(source: &Input, units: Units, pairs: Vec<Pair>) -> Input {
    let line = |pair: Pair| Some(units.line(&pair.words(), pair.links.as_ref()?) + "\n");
    let text: String = pairs.into_iter().filter_map(line).collect();
    Input::stream(&source.to_string(), Content::Text, Cursor::new(text))
}
