//! MP3 and ADTS files, which are frames with no container. symphonia's readers trust a frame count
//! that may be a guess or that of the first of several joined files, and take tags for frames.

use std::io;
use std::ops::Range;

use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP3};
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters};
use symphonia::core::formats::Track;
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

use crate::bytes::Bytes;
use crate::codec::{Block, Decoder};
use crate::fault::Fault;
use crate::tags::tag_from;

const MPEG1_KILOBITS: [u32; 14] = [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
const MPEG2_KILOBITS: [u32; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
const MPEG1_RATES: [u32; 3] = [44_100, 48_000, 32_000];
const AAC_RATES: [u32; 13] = [
    96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8_000,
    7_350,
];

/// What one decoder can go on with.
#[derive(Clone, Copy, PartialEq)]
struct Kind {
    codec: AudioCodecId,
    rate: u32,
    channels: u16,
}

#[derive(Clone, Copy)]
struct Header {
    kind: Kind,
    /// The length of the whole frame.
    length: u64,
    /// Where the decoder's share of the frame starts.
    payload: u64,
}

pub(crate) struct Frames {
    bytes: Bytes,
    codec: AudioCodecId,
    /// What is yet to be read.
    rest: Range<u64>,
    decoder: Option<(Kind, Decoder)>,
    /// The samples that the encoder put first.
    delay: u64,
    /// Where the sound ends and where the frames do, in samples, if a header says.
    claimed: Option<Range<u64>>,
    decoded: u64,
}

impl Frames {
    /// `range` starts at the first frame of sound. The length of `track` must not be a guess.
    pub fn new(bytes: Bytes, range: Range<u64>, codec: AudioCodecId, track: &Track) -> Self {
        let [delay, padding] = [track.delay, track.padding].map(|n| u64::from(n.unwrap_or(0)));
        let claimed = track.num_frames.map(|samples| delay + samples..delay + samples + padding);
        Self { bytes, codec, rest: range, decoder: None, delay, claimed, decoded: 0 }
    }

    pub fn next_block(&mut self, channel: Option<usize>) -> Result<Option<Block>, Fault> {
        let last_end = self.rest.start;
        let Some(header) = self.find_frame()? else { return Ok(None) };
        let frame = self.rest.start..self.rest.start + header.length;
        if frame.end > self.rest.end {
            // An MP3 that was saved from a stream ends anywhere, and claims no length.
            let lacks = self.claimed.as_ref().is_some_and(|claimed| claimed.end > self.decoded);
            return match lacks || self.codec == CODEC_ID_AAC {
                true => Err(Fault::Damaged("it ends within a frame".into())),
                false => Ok(None),
            };
        }
        let mut payload = vec![0; (header.length - header.payload) as usize];
        self.bytes.fill(frame.start + header.payload, &mut payload)?;
        self.rest.start = frame.end;
        // A joined file's Xing frame is silent. ffmpeg counts it unless a tag precedes it.
        let is_uncounted =
            frame.start > last_end && self.codec == CODEC_ID_MP3 && is_xing(&payload);
        let packet = Packet::new(0, Timestamp::ZERO, Duration::ZERO, payload);
        let mut block = self.decoder_for(header.kind)?.decode(&packet, channel)?;
        if is_uncounted {
            block.samples.clear();
        }
        self.trim(&mut block.samples);
        Ok(Some(block))
    }

    /// Drops the delay, and the padding of a file that is as long as it claims. That between joined
    /// files stays, as it does in ffmpeg.
    fn trim(&mut self, samples: &mut Vec<f32>) {
        let first = self.decoded;
        self.decoded += samples.len() as u64;
        if let Some(claimed) = &self.claimed
            && claimed.end == self.decoded
            && self.rest.is_empty()
        {
            samples.truncate(claimed.start.saturating_sub(first) as usize);
        }
        samples.drain(..samples.len().min(self.delay.saturating_sub(first) as usize));
    }

    fn decoder_for(&mut self, kind: Kind) -> Result<&mut Decoder, Fault> {
        let decoder = match self.decoder.take() {
            Some((last, decoder)) if last == kind => decoder,
            _ => {
                let mut codec = AudioCodecParameters::new();
                codec.for_codec(kind.codec).with_sample_rate(kind.rate);
                Decoder::new(codec.with_channels(Channels::Discrete(kind.channels)))?
            }
        };
        Ok(&mut self.decoder.insert((kind, decoder)).1)
    }

    /// Moves past tags and other bytes to the next frame.
    fn find_frame(&mut self) -> io::Result<Option<Header>> {
        let mut expected = self.decoder.as_ref().map(|(kind, _)| *kind);
        while !self.rest.is_empty() {
            let place = self.rest.start;
            // Other bytes can look like a header, but seldom like two that lie a frame apart.
            if let Some(header) = self.header_at(place)?
                && (expected == Some(header.kind)
                    || place + header.length == self.rest.end
                    || self
                        .header_at(place + header.length)?
                        .is_some_and(|next| next.kind == header.kind))
            {
                return Ok(Some(header));
            }
            self.rest.start += tag_from(&mut self.bytes, place)?.unwrap_or(1);
            expected = None;
        }
        Ok(None)
    }

    fn header_at(&mut self, place: u64) -> io::Result<Option<Header>> {
        let word = self.bytes.number(place, 8)?;
        Ok(if self.codec == CODEC_ID_MP3 { mp3_header(word) } else { adts_header(word) })
    }
}

/// `count` bits of `word`, after its highest `skipped`.
fn bits(word: u64, skipped: u32, count: u32) -> usize {
    (word << skipped >> (64 - count)) as usize
}

fn mp3_header(word: u64) -> Option<Header> {
    let is_layer_3 = bits(word, 0, 11) == 0x7ff && bits(word, 13, 2) == 1;
    let (kilobits, samples, slowing) = match bits(word, 11, 2) {
        3 => (MPEG1_KILOBITS, 1152, 1),
        2 => (MPEG2_KILOBITS, 576, 2),
        0 => (MPEG2_KILOBITS, 576, 4),
        _ => return None,
    };
    let kilobits = kilobits.get(bits(word, 16, 4).checked_sub(1)?)?;
    let rate = MPEG1_RATES.get(bits(word, 20, 2))? / slowing;
    let channels = if bits(word, 24, 2) == 3 { 1 } else { 2 };
    let length = u64::from(samples / 8 * kilobits * 1000 / rate) + bits(word, 22, 1) as u64;
    let kind = Kind { codec: CODEC_ID_MP3, rate, channels };
    is_layer_3.then_some(Header { kind, length, payload: 0 })
}

fn adts_header(word: u64) -> Option<Header> {
    let is_adts = bits(word, 0, 12) == 0xfff && bits(word, 13, 2) == 0;
    let (rate, channels) = (*AAC_RATES.get(bits(word, 18, 4))?, bits(word, 23, 3) as u16);
    let has_checksum = bits(word, 15, 1) == 0;
    let (length, payload) = (bits(word, 30, 13) as u64, if has_checksum { 9 } else { 7 });
    let kind = Kind { codec: CODEC_ID_AAC, rate, channels };
    (is_adts && length > payload).then_some(Header { kind, length, payload })
}

/// Whether an MP3 frame holds a Xing header, which follows side information of zeros.
fn is_xing(frame: &[u8]) -> bool {
    let zeros = frame.iter().skip(6).take_while(|&&byte| byte == 0).count();
    zeros >= 7 && matches!(frame.get(6 + zeros..10 + zeros), Some(b"Xing" | b"Info"))
}
