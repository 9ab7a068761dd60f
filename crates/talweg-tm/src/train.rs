//! `tm train`, from parallel text to a model file.

mod preparation;

use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use talweg_lm::{EmbeddedSettings, Engine, Host, LanguageModel, LmError, Trained};
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use talweg_nn::train::{Clock, Cuts, claim};
use talweg_text::{
    Faults, FileKind, Layout, LineReader, Splitting, TemporaryFile, TextFormat, Tokenizer,
    folder_of, source_name,
};

use self::preparation::{Preparation, fill_links};
use crate::aligner::{Aligner, StoredLinks};
use crate::model::Header;
use crate::{KIND, Pair, PairFiles, Settings, TmError, TranslationModel, Units, Warning};

const DEFAULT_ORDER: usize = 6;

pub struct TrainOptions {
    pub data: PairFiles,
    pub dev: Option<PairFiles>,
    pub units: Option<Units>,
    /// Its tokeniser and encoding are those of the pairs. Its texts are not used.
    pub network: talweg_lm::TrainOptions,
}

pub enum Event<'a> {
    Warning(Warning),
    /// The pairs have no links, and an aligner is about to learn them.
    Aligning {
        pairs: usize,
    },
    Network(talweg_lm::Event<'a>),
}

/// All of a model but its network.
struct Parts {
    settings: Settings,
    cuts: Cuts,
    aligner: Aligner,
    links: StoredLinks,
}

impl Host for Parts {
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
        writer.save(
            path,
            KIND,
            &Header { settings: self.settings, cuts: self.cuts.clone(), network },
        )
    }
}

/// Trains a model and saves it, as [`talweg_lm::train`] does.
pub fn train(
    engine: &Engine,
    options: &TrainOptions,
    faults: &mut Faults,
    stop: &AtomicBool,
    mut observe: impl FnMut(Event) + Send,
) -> Result<Trained, TmError> {
    let clock = Clock { started: Instant::now(), limit: options.network.time_limit, stop };
    let (mut settings, mut aligner) = options.start()?;
    let _claim = claim(
        (&options.network.output, FileKind::Model(KIND)),
        options.network.resume,
        &[],
        &options.inputs(),
    )?;
    let earlier = options
        .network
        .to_resume()
        .map(|path| ModelFile::open(&path)?.settings::<Header>(KIND))
        .transpose()?;
    let mut cuts = earlier.as_ref().map(|own| own.cuts.to_repeat()).unwrap_or_default();
    let resumed_tokenizer =
        earlier.map(|own| own.settings.tokenizer).filter(|&own| options.network.allows(own));
    settings.tokenizer = resumed_tokenizer.unwrap_or(settings.tokenizer);
    let mut run = Preparation { options, clock, cuts: &mut cuts, faults, observe: &mut observe };
    let (text, dev) = engine.install(|| {
        let mut reader = run.open(&options.data, settings.tokenizer)?;
        if resumed_tokenizer.is_none() && options.leaves_the_tokenizer_open() {
            let kind;
            (kind, settings.tokenizer) = reader.choose_splitting()?;
            (run.observe)(Event::Network(talweg_lm::Event::Chose(kind, kind.splitting())));
        }
        let read_dev = |files| run.read("dev", files, run.open(files, settings.tokenizer)?);
        let mut dev = options.dev.as_ref().map(read_dev).transpose()?;
        let mut pairs = run.read("pairs", &options.data, reader)?;
        if options.data.alignment.is_none() {
            run.learn_links(&aligner, &mut pairs)?;
        }
        pairs.iter().for_each(|pair| aligner.count(pair));
        settings.pairs = pairs.len();
        dev.iter_mut().for_each(|dev| fill_links(&aligner, dev));
        let spool = |pairs: Vec<Pair>| spool(settings.units, &pairs, &options.network.output);
        Ok::<_, TmError>((spool(pairs)?, dev.map(spool).transpose()?))
    })?;

    let network = talweg_lm::TrainOptions {
        texts: vec![text.path().into()],
        dev: dev.as_ref().map(|file| file.path().into()),
        format: TextFormat { layout: Some(Layout::Lines), ..TextFormat::default() },
        splitting: Some(Splitting::Ascii),
        lowercase: false,
        two_sided: settings.units != Units::Tuple,
        default_order: Some(DEFAULT_ORDER),
        time_limit: clock
            .limit
            .map(|limit| limit.saturating_sub(clock.started.elapsed()).max(limit / 4)),
        ..options.network.clone()
    };
    let parts = Parts { settings, cuts, links: aligner.stored_links(), aligner };
    // The network knows the files by their temporary names.
    let name = || options.dev.as_ref().map(|files| source_name(&files.source)).unwrap_or_default();
    let trained = talweg_lm::train_in(&parts, engine, &network, stop, |event| {
        use talweg_lm::{Event::Warning as Warns, Warning::*};
        match event {
            Warns(ManyUnknownWords { .. }) if settings.units != Units::Word => {}
            Warns(ManyUnknownWords { rate, .. }) if dev.is_some() => {
                observe(Event::Network(Warns(ManyUnknownWords { name: name(), rate })));
            }
            Warns(ReadingCutShort { line, .. }) => {
                observe(Event::Warning(Warning::CutShort(line as usize)))
            }
            event => observe(Event::Network(event)),
        }
    });
    trained.map_err(|error| match error {
        LmError::ForeignDev { .. } => LmError::ForeignDev { name: name() }.into(),
        error => error.into(),
    })
}

impl TrainOptions {
    /// Every file that training reads.
    pub fn inputs(&self) -> Vec<&Path> {
        let dev = self.dev.iter().flat_map(PairFiles::paths);
        self.data.paths().into_iter().chain(dev).chain(self.network.init.as_deref()).collect()
    }

    /// Given links count the words between spaces, so they settle it too.
    fn leaves_the_tokenizer_open(&self) -> bool {
        let has_links = self.dev.iter().chain([&self.data]).any(|own| own.alignment.is_some());
        self.network.splitting.is_none() && self.network.init.is_none() && !has_links
    }

    /// Checks the options, and gives the settings and counts to start from.
    fn start(&self) -> Result<(Settings, Aligner), TmError> {
        let (network, inputs) = (&self.network, self.inputs());
        let texts = self.data.paths().into_iter().map(Path::to_owned).collect();
        talweg_lm::TrainOptions { texts, ..network.clone() }.check_for_network()?;
        inputs.iter().try_for_each(|path| LineReader::check(path))?;
        let Some(path) = &network.init else {
            let tokenizer =
                Tokenizer::new(network.splitting.unwrap_or_default(), network.lowercase);
            return Ok((
                Settings { units: self.units.unwrap_or_default(), tokenizer, pairs: 0 },
                Aligner::default(),
            ));
        };
        let TranslationModel { settings, aligner, .. } = TranslationModel::open(path)?;
        let flags = [
            ("--units", self.units.is_some_and(|own| own != settings.units)),
            (
                "--tokenizer",
                network.splitting.is_some_and(|own| own != settings.tokenizer.splitting),
            ),
            ("--lowercase", network.lowercase && !settings.tokenizer.lowercase),
        ];
        if let Some((flag, _)) = flags.into_iter().find(|flag| flag.1) {
            let path = path.display();
            let advice =
                format!("--init keeps the units and the tokeniser of {path}, so leave out {flag}");
            return Err(LmError::BadOption(advice).into());
        }
        Ok((settings, aligner))
    }
}

/// The network's text, in a temporary file beside the `model`.
fn spool(units: Units, pairs: &[Pair], model: &Path) -> Result<TemporaryFile, LmError> {
    let (folder, file) = (folder_of(model), TemporaryFile::beside(model)?);
    let write = || {
        let mut out = BufWriter::new(file.file());
        for (pair, links) in pairs.iter().filter_map(|pair| Some((pair, pair.links.as_ref()?))) {
            writeln!(out, "{}", units.line(&pair.words(), links))?;
        }
        out.flush()
    };
    write().map_err(|source| LmError::Spool { folder: folder.into(), source })?;
    Ok(file)
}
