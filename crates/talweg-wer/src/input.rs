//! Utterances from manifests, tables, Kaldi folders and Whisper's JSON. All become records with
//! NeMo's field names.

mod kaldi;
mod utterance;
mod whisper;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use talweg_session::BadOption;
use talweg_text::{
    BlankReferences, Encoding, Faults, Input, Layout, LineReader, OnError, RecordReader, TextError,
};

use self::utterance::Origin;
pub(crate) use self::utterance::{Stretch, Utterance};
use crate::{Result, WerError};

/// Utterances are handled this many at a time.
const BLOCK: usize = 2_000;
/// Fewer, if they bring their samples with them.
const BLOCK_OF_SAMPLES: usize = 200;
/// Parts of one recording that lie within this many records are decoded together.
const BLOCK_OF_SEGMENTS: usize = 100_000;

/// The utterances that a command reads.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Input")]
pub struct InputOptions {
    /// NeMo manifests, CSV or TSV tables, Kaldi data folders, or the JSON files of Whisper or
    /// whisper.cpp; - for standard input
    #[arg(required = true, value_name = "MANIFEST", help_heading = None::<&str>)]
    pub manifests: Vec<Input>,
    /// The recogniser's transcripts of a Kaldi folder [default: the file hyp in it]
    #[arg(long, value_name = "FILE")]
    pub hyp: Option<Input>,
    /// The field with the recogniser's transcript [default: pred_text]
    #[arg(long, value_name = "NAME")]
    pub hyp_field: Option<String>,
    /// The field with the reference [default: text]
    #[arg(long, value_name = "NAME")]
    pub ref_field: Option<String>,
    /// The field with the audio file's path [default: audio_filepath]
    #[arg(long, value_name = "NAME")]
    pub audio_field: Option<String>,
    /// The manifests' format [default: by a file's name and first line]
    #[arg(long)]
    pub format: Option<Layout>,
    /// What a record with a transcript and a blank reference means [default: an error]
    #[arg(long, value_name = "MEANING")]
    pub blank_references: Option<BlankReferences>,
    /// The text's encoding
    #[arg(long, default_value = "utf-8", value_name = "NAME")]
    pub encoding: Encoding,
    /// What to do at a line that cannot be read
    #[arg(long, default_value = "stop")]
    pub on_error: OnError,
}

impl InputOptions {
    /// `other` is a further manifest that the command reads.
    pub(crate) fn check(&self, other: Option<&Input>) -> Result<()> {
        Input::check_one_stdin(self.manifests.iter().chain(other).chain(&self.hyp))?;
        let folders = self.manifests.iter().filter(|input| input.is_folder());
        if self.hyp.is_some() && folders.count() != 1 {
            let fault =
                "--hyp goes with one Kaldi folder. With several, put a file named hyp in each";
            return Err(BadOption(fault.into()).into());
        }
        Ok(())
    }

    /// For dev or test data. The transcripts of `--hyp` are not its own.
    pub(crate) fn for_other(&self, manifest: &Input) -> Self {
        Self { manifests: vec![manifest.clone()], hyp: None, ..self.clone() }
    }

    /// Each Kaldi folder comes with its files, so that no output takes the place of one.
    pub(crate) fn files(&self, other: Option<&Input>) -> Vec<PathBuf> {
        let inputs = self.manifests.iter().chain(other).chain(&self.hyp);
        let paths = inputs.filter_map(Input::path);
        paths.flat_map(|path| kaldi::files(path).chain([path.into()])).collect()
    }
}

pub(crate) struct Utterances {
    /// For messages.
    pub name: String,
    /// Otherwise no reference is looked at.
    pub needs_references: bool,
    options: Arc<InputOptions>,
    unopened: VecDeque<Input>,
    reader: Option<(RecordReader, Arc<Origin>)>,
    ready: VecDeque<Result<Utterance, TextError>>,
}

impl Utterances {
    pub fn open(options: &InputOptions) -> Result<Self> {
        let mut files = options.manifests.iter().filter(|input| !input.is_folder());
        files.try_for_each(LineReader::check)?;
        let name = match &options.manifests[..] {
            [input] => input.to_string(),
            _ => "the input".into(),
        };
        Ok(Self {
            name,
            needs_references: false,
            options: Arc::new(options.clone()),
            unopened: options.manifests.clone().into(),
            reader: None,
            ready: VecDeque::new(),
        })
    }

    /// A source of `utterances` that have been read already.
    pub fn of(&self, utterances: Vec<Utterance>) -> Self {
        let (name, options, ready) =
            (self.name.clone(), self.options.clone(), utterances.into_iter().map(Ok).collect());
        Self {
            name,
            needs_references: false,
            options,
            unopened: VecDeque::new(),
            reader: None,
            ready,
        }
    }

    /// The next few, which are still to be read. Their faults are met then.
    pub fn peek(&mut self, count: usize) -> Result<Vec<Utterance>> {
        let mut first = Vec::new();
        while first.len() < count {
            match self.next() {
                Ok(None) => break,
                Ok(Some(next)) => first.push(Ok(next)),
                Err(WerError::Text(fault @ TextError::Line { .. })) => first.push(Err(fault)),
                Err(error) => return Err(error),
            }
        }
        let found = first.iter().flatten().cloned().collect();
        first.into_iter().rev().for_each(|own| self.ready.push_front(own));
        Ok(found)
    }

    /// Also returns whether more follow. The utterances before a fault are still there.
    pub fn next_block(&mut self, faults: &mut Faults) -> (Vec<Utterance>, Result<bool>) {
        let (mut block, mut most) = (Vec::<Utterance>::new(), BLOCK);
        loop {
            let fault = match self.next() {
                Ok(None) => return (block, Ok(false)),
                Ok(Some(next)) if self.needs_references && next.is_left_out() => continue,
                Ok(Some(next))
                    if block.len() >= most
                        && (next.file().is_none()
                            || block[block.len() - 1].file() != next.file()) =>
                {
                    self.ready.push_front(Ok(next));
                    return (block, Ok(true));
                }
                Ok(Some(next)) => {
                    if next.samples.is_some() {
                        most = BLOCK_OF_SAMPLES;
                    } else if next.is_segment() {
                        most = BLOCK_OF_SEGMENTS;
                    }
                    block.push(next);
                    continue;
                }
                Err(WerError::Text(fault)) => faults.skip(fault).err().map(WerError::from),
                Err(error) => Some(error),
            };
            if let Some(error) = fault {
                return (block, Err(error));
            }
        }
    }

    pub(crate) fn all(&mut self, faults: &mut Faults) -> Result<Vec<Utterance>> {
        let mut all = Vec::new();
        loop {
            let (block, has_more) = self.next_block(faults);
            all.extend(block);
            if !has_more? {
                return Ok(all);
            }
        }
    }

    fn next(&mut self) -> Result<Option<Utterance>> {
        loop {
            if let Some(ready) = self.ready.pop_front() {
                return Ok(Some(ready?));
            }
            if let Some((reader, origin)) = &mut self.reader {
                match reader.next_record()? {
                    Some(record) if whisper::is_result(&record, origin) => {
                        self.ready = whisper::segments(&record, origin)?.into()
                    }
                    Some(record) => return Ok(Some(Utterance::new(record, origin)?)),
                    None => self.reader = None,
                }
            } else if let Some(input) = self.unopened.pop_front() {
                self.start(&input)?;
            } else {
                return Ok(None);
            }
        }
    }

    fn start(&mut self, input: &Input) -> Result<()> {
        if input.is_folder() {
            self.ready = kaldi::read(input.as_ref(), &self.options)?.into();
            return Ok(());
        }
        let mut reader = LineReader::open(input, self.options.encoding)?;
        let start = reader.peek()?;
        if whisper::is_from_whisper_cpp(&start) {
            reader = reader.lossy();
        }
        let layout = match self.options.format.map_or_else(|| Layout::of(&mut reader), Ok)? {
            _ if start.trim().is_empty() => Layout::Json,
            Layout::Lines => return Err(WerError::NotRecords(input.to_string())),
            layout => layout,
        };
        let origin = Origin::new(input, input.folder(), self.options.clone());
        let reader = RecordReader::new(reader, layout, &origin.transcript_fields())?;
        self.reader = Some((reader, Arc::new(origin)));
        Ok(())
    }
}
