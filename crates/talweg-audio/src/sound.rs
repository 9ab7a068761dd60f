//! A file's sound from start to end, block by block, whatever its format.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP3, CODEC_ID_OPUS};
use symphonia::core::codecs::audio::{AudioCodecParameters, CODEC_ID_NULL_AUDIO};
use symphonia::core::errors::Error;
use symphonia::core::formats::well_known::{
    FORMAT_ID_ADTS, FORMAT_ID_MKV, FORMAT_ID_MP3, FORMAT_ID_WAVE,
};
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadBytes, ReadOnlySource};

use crate::bytes::{Bytes, Window};
use crate::codec::Block;
use crate::container::{Container, promise};
use crate::fault::Fault;
use crate::frames::Frames;
use crate::mp4::Movie;
use crate::wave::with_true_lengths;
use crate::{matroska, ogg, tags};

pub(crate) struct Sound {
    path: PathBuf,
    /// The bytes after the current part. Only a chained Ogg file has more than one.
    rest: Range<u64>,
    part: Option<Part>,
}

enum Part {
    Container(Box<Container>),
    Frames(Box<Frames>),
}

impl Sound {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut bytes = Bytes::open(path)?;
        let rest = tags::untagged(&mut bytes)?;
        Ok(Self { path: path.into(), rest, part: None })
    }

    pub fn next_block(&mut self, channel: Option<usize>) -> Result<Option<Block>, Fault> {
        loop {
            let block = match &mut self.part {
                Some(Part::Container(container)) => container.next_block(channel)?,
                Some(Part::Frames(frames)) => frames.next_block(channel)?,
                None => None,
            };
            if block.is_some() || self.part.is_some() && self.rest.is_empty() {
                return Ok(block);
            }
            self.part = Some(self.next_part()?);
        }
    }

    fn next_part(&mut self) -> Result<Part, Fault> {
        let (mut bytes, mut range) = (Bytes::open(&self.path)?, self.rest.clone());
        let mut is_whole_link = false;
        if bytes.at(range.start)? == ogg::MARK {
            let link = ogg::first_link(&mut bytes, range.clone())?;
            (range.end, is_whole_link) = (link.end, link.is_whole);
        }
        self.rest.start = range.end;
        let movie = Movie::read(&mut bytes, range.clone())?;
        let matroska_end = matroska::declared_end(&mut bytes, range.start)?;
        let patches = movie.as_ref().map(Movie::patches).unwrap_or_default();
        let window = Window::open(&self.path, range.clone(), patches)?;
        let format = probe(if bytes.at(0)? == *b"RIFF" {
            with_true_lengths(File::open(&self.path)?)?
        } else if matroska_end.is_some_and(|end| end > range.end) {
            // symphonia reads up to the cut only if it cannot tell the length.
            Box::new(ReadOnlySource::new(window))
        } else {
            Box::new(window)
        })?;
        let kind = format.format_info().format;
        if kind == FORMAT_ID_MP3 || kind == FORMAT_ID_ADTS {
            return self.frames(bytes, range);
        }
        let unknown =
            || movie.as_ref().and_then(Movie::codec_name).map_or(Fault::NoAudio, Fault::Codec);
        let is_audio = |track: &&_| codec_of(track).is_some();
        let track =
            format.default_track(TrackType::Audio).or(format.tracks().iter().find(is_audio));
        let track = track.ok_or_else(unknown)?.clone();
        let mut codec = codec_of(&track).ok_or_else(unknown)?.clone();
        let mut edits = Vec::new();
        if let Some(movie) = &movie {
            movie.mend_codec(track.id, &mut codec);
            if codec.codec == CODEC_ID_NULL_AUDIO {
                return Err(unknown());
            }
            edits = movie.edits(track.id)?;
        }
        let is_endless = match kind {
            FORMAT_ID_WAVE => promise(&track).is_none(),
            FORMAT_ID_MKV => matroska_end.is_none(),
            // A live encoder need not mark its last page, and voice recorders are such.
            _ => is_whole_link && (codec.codec == CODEC_ID_OPUS || !self.rest.is_empty()),
        };
        Ok(Part::Container(Box::new(Container::new(format, track, &codec, edits, is_endless)?)))
    }

    fn frames(&self, bytes: Bytes, range: Range<u64>) -> Result<Part, Fault> {
        // symphonia guesses the length of an MP3 only if it can seek.
        let source = ReadOnlySource::new(Window::open(&self.path, range.clone(), Vec::new())?);
        let format = probe(Box::new(source))?;
        let is_mp3 = format.format_info().format == FORMAT_ID_MP3;
        let track = format.tracks().first().ok_or(Fault::NoAudio)?.clone();
        let range = range.start + format.into_inner().pos()..range.end;
        let codec = if is_mp3 { CODEC_ID_MP3 } else { CODEC_ID_AAC };
        Ok(Part::Frames(Box::new(Frames::new(bytes, range, codec, &track))))
    }
}

fn codec_of(track: &Track) -> Option<&AudioCodecParameters> {
    track.codec_params.as_ref()?.audio()
}

fn probe(source: Box<dyn MediaSource>) -> Result<Box<dyn FormatReader>, Fault> {
    let stream = MediaSourceStream::new(source, Default::default());
    let probe = symphonia::default::get_probe();
    let format = probe.probe(&Default::default(), stream, Default::default(), Default::default());
    format.map_err(|error| match error {
        Error::Unsupported(cause) if cause.starts_with("core (probe)") => Fault::UnknownFormat,
        Error::IoError(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Fault::UnknownFormat
        }
        other => Fault::Header(other.to_string()),
    })
}
