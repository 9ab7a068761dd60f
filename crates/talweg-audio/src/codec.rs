//! Turning a packet of any codec into mono samples.

use symphonia::core::codecs::audio::well_known::{
    CODEC_ID_AAC, CODEC_ID_AC3, CODEC_ID_DCA, CODEC_ID_EAC3, CODEC_ID_MP1, CODEC_ID_MP2,
    CODEC_ID_OPUS, CODEC_ID_SPEEX,
};
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters, AudioDecoder};
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

use crate::fault::Fault;
use crate::opus::{self, Opus};

/// Mono samples, of which there may be none.
pub(crate) struct Block {
    pub rate: u32,
    pub samples: Vec<f32>,
}

pub(crate) enum Decoder {
    Opus(Box<Opus>),
    Other(Box<dyn AudioDecoder>),
}

impl Decoder {
    pub fn new(codec: &AudioCodecParameters) -> Result<Self, Fault> {
        if codec.codec == CODEC_ID_OPUS {
            let head = codec.extra_data.as_deref().unwrap_or_default();
            return Ok(Self::Opus(Box::new(Opus::new(head)?)));
        }
        let decoder =
            symphonia::default::get_codecs().make_audio_decoder(codec, &Default::default());
        decoder.map(Self::Other).map_err(|error| Fault::Codec(codec_name(codec.codec, &error)))
    }

    /// Without a `channel`, all are averaged.
    pub fn decode(&mut self, packet: &Packet, channel: Option<usize>) -> Result<Block, Fault> {
        let (rate, channels, samples) = match self {
            Self::Opus(decoder) => (opus::RATE, decoder.channels, decoder.decode(&packet.data)?),
            Self::Other(decoder) => {
                let (audio, mut samples) = (decoder.decode(packet)?, Vec::<f32>::new());
                audio.copy_to_vec_interleaved(&mut samples);
                (audio.spec().rate(), audio.spec().channels().count().max(1), samples)
            }
        };
        check_samples(rate, &samples)?;
        if let Some(wanted) = channel.filter(|&own| own >= channels) {
            return Err(Fault::Channel(wanted));
        }
        let mono = |frame: &[f32]| {
            channel.map_or(frame.iter().sum::<f32>() / channels as f32, |own| frame[own])
        };
        Ok(Block { rate, samples: samples.chunks_exact(channels).map(mono).collect() })
    }
}

pub(crate) fn check_samples(rate: u32, samples: &[f32]) -> Result<(), Fault> {
    if !samples.is_empty() && !(1_000..=768_000).contains(&rate) {
        return Err(Fault::Rate(rate));
    }
    // A comparison with NaN fails too.
    if !samples.iter().all(|sample| sample.abs() < 1e10) {
        return Err(Fault::Damaged("a sample is not a number".into()));
    }
    Ok(())
}

fn codec_name(codec: AudioCodecId, error: &Error) -> String {
    match codec {
        CODEC_ID_AAC if matches!(error, Error::Unsupported(_)) => {
            "AAC in a form other than mono or stereo AAC-LC".into()
        }
        CODEC_ID_AC3 | CODEC_ID_EAC3 => "AC-3".into(),
        CODEC_ID_DCA => "DTS".into(),
        CODEC_ID_MP1 => "MP1".into(),
        CODEC_ID_MP2 => "MP2".into(),
        CODEC_ID_SPEEX => "Speex".into(),
        other => format!("{other} ({error})"),
    }
}
