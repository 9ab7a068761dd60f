//! A track's description of its codec, where symphonia misreads or refuses it.

use std::io;

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{AudioCodecParameters, well_known as codecs};

use super::boxes::{Body, find};
use crate::bytes::{Bytes, Patch};

const ALAC_SETTINGS_BYTES: usize = 24;

pub(super) struct Description {
    pub is_sound: bool,
    /// What symphonia must see in place of the file's own bytes.
    pub patches: Vec<Patch>,
    codec: [u8; 4],
    /// It is known for PCM alone.
    channels: Option<u16>,
    is_little_endian: bool,
    alac_settings: Option<[u8; ALAC_SETTINGS_BYTES]>,
}

impl Description {
    pub fn read(bytes: &mut Bytes, track: &Body) -> io::Result<Option<Self>> {
        let handler = find(bytes, track, &[b"mdia", b"hdlr"])?;
        let list = find(bytes, track, &[b"mdia", b"minf", b"stbl", b"stsd"])?;
        let (Some(handler), Some(list)) = (handler, list) else { return Ok(None) };
        let first = list.start + 8;
        let mut description = Self {
            is_sound: bytes.at(handler.start + 8)? == *b"soun",
            patches: Vec::new(),
            codec: bytes.at(first + 4)?,
            channels: None,
            is_little_endian: false,
            alac_settings: None,
        };
        if !description.is_sound {
            // symphonia refuses a whole file for a video that it cannot parse, such as one from
            // x265. It passes over a single description of an unknown codec.
            description.patch(list.start + 4, 1);
            description.patch(first + 4, u32::from_be_bytes(*b"none"));
            return Ok(Some(description));
        }
        // QuickTime's later versions have more fields before their boxes.
        let fields = match bytes.number(first + 16, 2)? {
            1 => 52,
            2 => 72,
            _ => 36,
        };
        let boxes = first + fields..list.end;
        if let Some(flag) = find(bytes, &boxes, &[b"wave", b"enda"])? {
            description.is_little_endian = bytes.number(flag.start, 2)? == 1;
        }
        if let Some(settings) = find(bytes, &boxes, &[b"wave", b"alac"])? {
            description.alac_settings = Some(bytes.at(settings.start + 4)?);
        }
        if let Some(width) = pcm_width(&description.codec) {
            let channels = u16::from_be_bytes(bytes.at(first + 24)?);
            description.channels = Some(channels);
            // symphonia refuses more than two channels here, so it is shown one.
            description.patch(first + 22, 1);
            // QuickTime may give 1 as the size of every frame, and leave the true one to the codec.
            if let Some(sizes) = find(bytes, track, &[b"mdia", b"minf", b"stbl", b"stsz"])?
                && bytes.number(sizes.start + 4, 4)? == 1
            {
                description.patch(sizes.start + 4, width * u32::from(channels));
            }
        }
        Ok(Some(description))
    }

    fn patch(&mut self, place: u64, number: u32) {
        self.patches.push(Patch { place, bytes: number.to_be_bytes() });
    }

    pub fn codec_name(&self) -> String {
        match &self.codec {
            b"samr" | b"sawb" => "AMR".into(),
            b"ac-3" | b"ec-3" => "AC-3".into(),
            other => format!("'{}'", other.escape_ascii()),
        }
    }

    /// symphonia takes wide PCM to be little-endian always, and overlooks the other codecs here.
    pub fn mend(&self, codec: &mut AudioCodecParameters) {
        if let Some(channels) = self.channels {
            codec.with_channels(Channels::Discrete(channels));
        }
        if let Some(settings) = self.alac_settings {
            codec.for_codec(codecs::CODEC_ID_ALAC).with_extra_data(settings.into());
        }
        codec.codec = match (&self.codec, self.is_little_endian) {
            (b"in24", false) => codecs::CODEC_ID_PCM_S24BE,
            (b"in32", false) => codecs::CODEC_ID_PCM_S32BE,
            (b"fl32", false) => codecs::CODEC_ID_PCM_F32BE,
            (b"fl64", false) => codecs::CODEC_ID_PCM_F64BE,
            (b"alaw", _) => codecs::CODEC_ID_PCM_ALAW,
            (b"ulaw", _) => codecs::CODEC_ID_PCM_MULAW,
            _ => codec.codec,
        };
    }
}

/// The bytes of one channel's sample.
fn pcm_width(codec: &[u8; 4]) -> Option<u32> {
    match codec {
        b"raw " | b"alaw" | b"ulaw" => Some(1),
        b"sowt" | b"twos" => Some(2),
        b"in24" => Some(3),
        b"in32" | b"fl32" => Some(4),
        b"fl64" => Some(8),
        _ => None,
    }
}
