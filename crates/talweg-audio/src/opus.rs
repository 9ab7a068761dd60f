//! Opus, for which symphonia reads the containers and has no decoder. RFC 7845 defines the header.

use rusty_opus::OpusDecoder;
use rusty_opus::repacketizer::{nb_frames, samples_per_frame};

use crate::fault::Fault;

pub(crate) const RATE: u32 = 48_000;
/// The place in a header whose mapping family is not 0.
const STREAM_COUNT: usize = 19;

pub(crate) struct Opus {
    decoder: OpusDecoder,
    pub channels: usize,
    /// The samples that the encoder put first.
    pub pre_skip: u16,
    gain: f32,
}

impl Opus {
    pub fn new(head: &[u8]) -> Result<Self, Fault> {
        let Some(&[version, channels, skip_0, skip_1, _, _, _, _, gain_0, gain_1, family]) =
            head.strip_prefix(b"OpusHead").and_then(<[u8]>::first_chunk)
        else {
            return Err(Fault::Header("the Opus header is missing".into()));
        };
        // MP4's form of the header has version 0 and is big-endian.
        let number = if version == 0 { u16::from_be_bytes } else { u16::from_le_bytes };
        let decibels = f32::from(number([gain_0, gain_1]) as i16) / 256.0;
        // rusty-opus 1.0.2 makes noise of a packet with several streams, as in surround sound.
        if family != 0 && head.get(STREAM_COUNT) != Some(&1) {
            return Err(Fault::Codec(format!("Opus with {channels} channels in separate streams")));
        }
        let decoder = OpusDecoder::new(RATE as i32, channels.into())
            .map_err(|error| Fault::Header(format!("Opus: {error}")))?;
        let (pre_skip, gain) = (number([skip_0, skip_1]), 10f32.powf(decibels / 20.0));
        Ok(Self { decoder, channels: channels.into(), pre_skip, gain })
    }

    /// The channels are interleaved.
    pub fn decode(&mut self, packet: &[u8]) -> Result<Vec<f32>, Fault> {
        // A packet without its first byte has no duration.
        let Some(&layout) = packet.first() else { return Ok(Vec::new()) };
        let damage = |error| Fault::Damaged(format!("Opus: {error}"));
        let count =
            (nb_frames(packet).map_err(damage)? * samples_per_frame(layout, RATE as i32)) as usize;
        let mut samples = vec![0.0; count * self.channels];
        self.decoder.decode(packet, count, &mut samples).map_err(damage)?;
        Ok(samples.iter().map(|sample| sample * self.gain).collect())
    }
}
