//! The tracks of an MP4 or QuickTime file and their edit lists, which symphonia ignores.

mod boxes;
mod description;

use std::io;

use symphonia::core::codecs::audio::AudioCodecParameters;

use self::boxes::{Body, children, field_after_dates, find, time_size};
use self::description::Description;
use crate::bytes::{Bytes, Patch};
use crate::edits::Edit;
use crate::fault::Fault;

/// A rate of 1, with 16 bits of fraction.
const NORMAL_SPEED: u64 = 1 << 16;
/// Edits are timed by a coarse clock, so that two which touch may seem to overlap.
const OVERLAP_SECONDS: f64 = 0.01;
/// A week. A longer pause is damage, and would take long to read past.
const MOST_PAUSE_SECONDS: f64 = 604_800.0;

pub(crate) struct Movie {
    tracks: Vec<Track>,
    is_fragmented: bool,
}

struct Track {
    id: u32,
    description: Option<Description>,
    entries: Vec<Entry>,
}

/// One of an edit list, in seconds.
struct Entry {
    duration: f64,
    /// It is `None` for a pause.
    start: Option<f64>,
    has_normal_speed: bool,
}

impl Movie {
    /// It is `None` for a file of another format.
    pub fn read(bytes: &mut Bytes, file: Body) -> io::Result<Option<Self>> {
        if bytes.at(file.start + 4)? != *b"ftyp" {
            return Ok(None);
        }
        let Some(movie) = find(bytes, &file, &[b"moov"])? else { return Ok(None) };
        let clock = field_after_dates(bytes, &movie, &[b"mvhd"])?;
        let tracks = children(bytes, &movie, b"trak")?;
        let tracks = tracks.iter().map(|track| Track::read(bytes, track, clock));
        let tracks = tracks.collect::<io::Result<_>>()?;
        Ok(Some(Self { tracks, is_fragmented: find(bytes, &movie, &[b"mvex"])?.is_some() }))
    }

    pub fn patches(&self) -> Vec<Patch> {
        self.descriptions().flat_map(|description| &description.patches).copied().collect()
    }

    /// The name of the first sound track's codec.
    pub fn codec_name(&self) -> Option<String> {
        self.descriptions().find(|description| description.is_sound).map(Description::codec_name)
    }

    pub fn mend_codec(&self, id: u32, codec: &mut AudioCodecParameters) {
        if let Some(description) = self.track(id).and_then(|track| track.description.as_ref()) {
            description.mend(codec);
        }
    }

    /// It is empty if the track has no edit list. As in ffmpeg, time starts with the first track.
    pub fn edits(&self, id: u32) -> Result<Vec<Edit>, Fault> {
        let lead = self.tracks.iter().map(Track::lead).fold(f64::INFINITY, f64::min);
        let (mut edits, mut pause) = (Vec::<Edit>::new(), -lead);
        let entries = self.track(id).map_or(&[][..], |track| &track.entries);
        for (index, entry) in entries.iter().enumerate() {
            let Some(start) = entry.start else {
                pause += entry.duration;
                continue;
            };
            let goes_back = edits.last().is_some_and(|last| start + OVERLAP_SECONDS < last.end);
            if goes_back || !entry.has_normal_speed {
                return Err(Fault::Edits);
            } else if pause > MOST_PAUSE_SECONDS {
                return Err(Fault::Header("the edit list has a pause of over a week".into()));
            }
            // The header of a fragmented file is written before the length is known.
            let is_open =
                index + 1 == entries.len() && (self.is_fragmented || entry.duration == 0.0);
            let end = if is_open { f64::INFINITY } else { start + entry.duration };
            edits.push(Edit { pause: std::mem::take(&mut pause), start, end });
        }
        Ok(edits)
    }

    fn descriptions(&self) -> impl Iterator<Item = &Description> {
        self.tracks.iter().filter_map(|track| track.description.as_ref())
    }

    fn track(&self, id: u32) -> Option<&Track> {
        self.tracks.iter().find(|track| track.id == id)
    }
}

impl Track {
    fn read(bytes: &mut Bytes, track: &Body, movie_clock: u32) -> io::Result<Self> {
        let id = field_after_dates(bytes, track, &[b"tkhd"])?;
        let clock = field_after_dates(bytes, track, &[b"mdia", b"mdhd"])?;
        let mut entries = Vec::new();
        if let Some(list) = find(bytes, track, &[b"edts", b"elst"])?
            && clock != 0
            && movie_clock != 0
        {
            let (size, count) = (time_size(bytes, &list)?, bytes.number(list.start + 4, 4)?);
            let length = 2 * size as u64 + 4;
            let places = (0..count).map(|index| list.start + 8 + index * length);
            for place in places.take_while(|place| place + length <= list.end) {
                let start = bytes.number(place + size as u64, size)?;
                let is_negative = start >> (8 * size - 1) == 1;
                entries.push(Entry {
                    duration: bytes.number(place, size)? as f64 / f64::from(movie_clock),
                    start: (!is_negative).then_some(start as f64 / f64::from(clock)),
                    has_normal_speed: bytes.number(place + length - 4, 4)? == NORMAL_SPEED,
                });
            }
        }
        Ok(Self { id, description: Description::read(bytes, track)?, entries })
    }

    /// The pause before the track starts.
    fn lead(&self) -> f64 {
        let pauses = self.entries.iter().take_while(|entry| entry.start.is_none());
        pauses.map(|entry| entry.duration).sum()
    }
}
