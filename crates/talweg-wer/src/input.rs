//! Utterances from manifests, tables, Kaldi folders and Whisper's JSON. All become records with
//! NeMo's field names.

mod kaldi;
mod utterance;
mod whisper;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use talweg_text::{
    BlankReferences, Encoding, Faults, Layout, LineReader, RecordReader, TextError, folder_of,
    source_name,
};

use self::utterance::Origin;
pub(crate) use self::utterance::Stretch;
pub use self::utterance::Utterance;
use crate::WerError;

/// Utterances are handled this many at a time.
const BLOCK: usize = 2_000;
/// Parts of one recording that lie within this many records are decoded together.
const BLOCK_OF_SEGMENTS: usize = 100_000;

#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    pub encoding: Encoding,
    pub layout: Option<Layout>,
    /// Other names for these fields.
    pub audio_field: Option<String>,
    pub reference_field: Option<String>,
    pub transcript_field: Option<String>,
    /// The transcripts of a Kaldi folder.
    pub kaldi_transcripts: Option<PathBuf>,
    /// `None` refuses them, where a reference is needed.
    pub blank_references: Option<BlankReferences>,
}

/// The `inputs`, each Kaldi folder with its files, so that no output takes the place of one.
pub fn files_of<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    inputs.into_iter().flat_map(|path| kaldi::files(path).chain([path.clone()])).collect()
}

pub struct Utterances {
    /// For messages.
    pub name: String,
    /// Otherwise no reference is looked at.
    pub(crate) needs_references: bool,
    options: InputOptions,
    paths: VecDeque<PathBuf>,
    reader: Option<(RecordReader, Arc<Origin>)>,
    ready: VecDeque<Result<Utterance, TextError>>,
}

impl Utterances {
    pub fn open(paths: &[PathBuf], options: &InputOptions) -> Result<Self, WerError> {
        paths.iter().filter(|path| !path.is_dir()).try_for_each(|path| LineReader::check(path))?;
        let name = match paths {
            [path] => source_name(path),
            _ => "the input".into(),
        };
        Ok(Self {
            name,
            needs_references: false,
            options: options.clone(),
            paths: paths.iter().cloned().collect(),
            reader: None,
            ready: VecDeque::new(),
        })
    }

    /// Also returns whether more follow. The utterances before a fault are still there.
    pub(crate) fn next_block(
        &mut self,
        faults: &mut Faults,
    ) -> (Vec<Utterance>, Result<bool, WerError>) {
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
                    most = if next.is_segment() { BLOCK_OF_SEGMENTS } else { most };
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

    pub(crate) fn all(&mut self, faults: &mut Faults) -> Result<Vec<Utterance>, WerError> {
        let mut all = Vec::new();
        loop {
            let (block, has_more) = self.next_block(faults);
            all.extend(block);
            if !has_more? {
                return Ok(all);
            }
        }
    }

    fn next(&mut self) -> Result<Option<Utterance>, WerError> {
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
            } else if let Some(path) = self.paths.pop_front() {
                self.start(&path)?;
            } else {
                return Ok(None);
            }
        }
    }

    fn start(&mut self, path: &Path) -> Result<(), WerError> {
        if path.is_dir() {
            self.ready = kaldi::read(path, &self.options)?.into();
            return Ok(());
        }
        let mut reader = LineReader::open(path, self.options.encoding)?;
        let start = reader.peek()?;
        if whisper::is_from_whisper_cpp(&start) {
            reader = reader.lossy();
        }
        let layout = match self.options.layout.map_or_else(|| Layout::of(&mut reader), Ok)? {
            _ if start.trim().is_empty() => Layout::Json,
            Layout::Lines => return Err(WerError::NotRecords(source_name(path))),
            layout => layout,
        };
        let origin = Origin::new(path, folder_of(path), &self.options);
        let reader = RecordReader::new(reader, layout, &origin.transcript_fields())?;
        self.reader = Some((reader, Arc::new(origin)));
        Ok(())
    }
}
