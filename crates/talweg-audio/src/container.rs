//! The sound track of a container that symphonia reads, decoded and put in its place in time.

use std::io;

use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, Track};
use symphonia::core::packet::Packet;

use crate::SLACK_SECONDS;
use crate::codec::{Block, Decoder};
use crate::edits::{Edit, Editor};
use crate::fault::Fault;

pub(crate) struct Container {
    format: Box<dyn FormatReader>,
    track: Track,
    decoder: Decoder,
    editor: Option<Editor>,
    /// Whether the file declares no end, so that running out of it is no fault.
    is_endless: bool,
    /// The samples that are yet to be dropped from the start.
    to_skip: usize,
    /// The samples that the header promises and that have not come.
    owed: u64,
    rate: u32,
}

impl Container {
    pub fn new(
        format: Box<dyn FormatReader>,
        track: Track,
        codec: &AudioCodecParameters,
        edits: Vec<Edit>,
        is_endless: bool,
    ) -> Result<Self, Fault> {
        let decoder = Decoder::new(codec)?;
        // An edit list covers the pre-skip itself.
        let to_skip = match &decoder {
            Decoder::Opus(opus) if edits.is_empty() => opus.pre_skip.into(),
            _ => 0,
        };
        // Ogg counts from the start of a broadcast, which a recording may have joined later.
        let missed = track.start_ts.get().max(0) as u64;
        let owed = promise(&track).map_or(0, |samples| samples.saturating_sub(missed));
        let editor = (!edits.is_empty()).then(|| Editor::new(edits));
        Ok(Self { format, track, decoder, editor, is_endless, to_skip, owed, rate: 0 })
    }

    pub fn next_block(&mut self, channel: Option<usize>) -> Result<Option<Block>, Fault> {
        loop {
            match self.editor.as_mut() {
                Some(editor) if editor.is_done() => return Ok(None),
                Some(editor) => {
                    if let Some(block) = editor.next_block() {
                        return Ok(Some(block));
                    }
                }
                None => {}
            }
            let Some(packet) = self.next_packet()? else { return Ok(None) };
            let block = self.decode(&packet, channel)?;
            let Some(editor) = &mut self.editor else { return Ok(Some(block)) };
            let clock = self.track.time_base.unwrap_or_default();
            let tick = f64::from(clock.numer.get()) / f64::from(clock.denom.get());
            editor.feed(block, packet.pts.get() as f64 * tick);
        }
    }

    fn next_packet(&mut self) -> Result<Option<Packet>, Fault> {
        loop {
            return match self.format.next_packet() {
                Ok(Some(packet)) if packet.track_id != self.track.id => continue,
                Ok(None) if self.owed as f64 > SLACK_SECONDS * f64::from(self.rate) => {
                    Err(Fault::Damaged("its header promises more".into()))
                }
                Err(Error::IoError(error))
                    if self.is_endless && error.kind() == io::ErrorKind::UnexpectedEof =>
                {
                    Ok(None)
                }
                // Whole links are read one by one, so this one ran into the next.
                Err(Error::ResetRequired) => {
                    Err(Fault::Damaged("one of its joined parts ends early".into()))
                }
                other => Ok(other?),
            };
        }
    }

    fn decode(&mut self, packet: &Packet, channel: Option<usize>) -> Result<Block, Fault> {
        let mut block = self.decoder.decode(packet, channel)?;
        let samples = &mut block.samples;
        (self.owed, self.rate) = (self.owed.saturating_sub(samples.len() as u64), block.rate);
        // symphonia's own decoders drop the padding. It also marks some on earlier pages, wherever
        // their times were rounded.
        let end = packet.pts.get().saturating_add_unsigned(packet.dur.get());
        if matches!(self.decoder, Decoder::Opus(_))
            && self.track.num_frames.is_some_and(|last| end as u64 >= last)
        {
            samples.truncate(samples.len().saturating_sub(packet.trim_end.get() as usize));
        }
        self.to_skip -= samples.drain(..self.to_skip.min(samples.len())).len();
        Ok(block)
    }
}

/// The samples that the header promises. A WAV written to a pipe claims the most that fits.
pub(crate) fn promise(track: &Track) -> Option<u64> {
    track.num_frames.filter(|&samples| samples < 1 << 28)
}
