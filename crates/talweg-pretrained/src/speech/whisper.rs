//! Importing Whisper, and choosing its language.

use serde::Deserialize;
use talweg_audio::HOP;
use talweg_kernels::Cpu;
use talweg_nn::graph::{self, Builder};
use talweg_nn::random::generator;
use talweg_session::Clock;

use super::{Listener, ListenerSettings};
use crate::block::Shape;
use crate::import::BlockNames;
use crate::source::Source;
use crate::{Download, PretrainedError};

const EXAMPLE: &str = "openai/whisper-base";
/// The size of the vocabulary is what tells the models of English alone.
const ENGLISH_PIECES: usize = 51_864;

const OWN: [&str; 5] = [
    "self_attn.q_proj",
    "self_attn.k_proj",
    "self_attn.v_proj",
    "self_attn.out_proj",
    "self_attn_layer_norm",
];
const OF_AUDIO: [&str; 5] = [
    "encoder_attn.q_proj",
    "encoder_attn.k_proj",
    "encoder_attn.v_proj",
    "encoder_attn.out_proj",
    "encoder_attn_layer_norm",
];
const ENCODER: BlockNames =
    BlockNames { attention: &[OWN], feed_forward: ["fc1", "fc2", "final_layer_norm"] };
const DECODER: BlockNames = BlockNames { attention: &[OWN, OF_AUDIO], ..ENCODER };

#[derive(Deserialize)]
struct Config {
    vocab_size: usize,
    num_mel_bins: usize,
    d_model: usize,
    encoder_layers: usize,
    encoder_attention_heads: usize,
    encoder_ffn_dim: usize,
    max_source_positions: usize,
    decoder_layers: usize,
    decoder_attention_heads: usize,
    decoder_ffn_dim: usize,
    max_target_positions: usize,
}

impl Listener {
    /// A multilingual model starts with English.
    pub fn import(
        name: &str,
        clock: &Clock,
        mut observe: impl FnMut(Download),
    ) -> Result<Self, PretrainedError> {
        let mut source = Source::open(name, clock, &mut observe)?;
        let config: Config = source.config(&["whisper"], EXAMPLE)?;
        let (pieces, bands, width) = (config.vocab_size, config.num_mel_bins, config.d_model);
        let (subwords, is_english) = (source.subwords(pieces)?, pieces == ENGLISH_PIECES);
        let id = |name: &str| {
            let lacks = || source.unusable(format!("its tokenizer.json lacks <|{name}|>"));
            subwords.id_of(&format!("<|{name}|>")).ok_or_else(lacks)
        };
        let task: &[_] = if is_english { &[] } else { &["en", "transcribe"] };
        let prompt = [&["startoftranscript"], task, &["notimestamps"]].concat();
        let encoder = Shape {
            layers: config.encoder_layers,
            width,
            heads: config.encoder_attention_heads,
            inner: config.encoder_ffn_dim,
            positions: config.max_source_positions,
            epsilon: 1e-5,
        };
        let decoder = Shape {
            layers: config.decoder_layers,
            heads: config.decoder_attention_heads,
            inner: config.decoder_ffn_dim,
            positions: config.max_target_positions,
            ..encoder
        };
        let settings = ListenerSettings {
            name: source.title(),
            language: (!is_english).then(|| "en".into()),
            bands,
            encoder,
            decoder,
            pieces,
            prompt: prompt.into_iter().map(id).collect::<Result<_, _>>()?,
            end: id("endoftext")?,
        };
        if !settings.is_sound() {
            return Err(source.unusable(format!("its sizes are unlike Whisper's. Try {EXAMPLE}")));
        }

        let mut import = source.import()?;
        import.convolution("convolutions.0", "encoder.conv1", [bands, width])?;
        import.convolution("convolutions.1", "encoder.conv2", [width; 2])?;
        import.table("pieces", "decoder.embed_tokens", [pieces, width])?;
        for (ours, theirs, names, shape) in
            [("audio", "encoder", ENCODER, encoder), ("text", "decoder", DECODER, decoder)]
        {
            let positions = format!("{theirs}.embed_positions");
            import.table(&format!("{ours}.positions"), &positions, [shape.positions, width])?;
            import.norm(&format!("{ours}.norm"), &format!("{theirs}.layer_norm"), width)?;
            for index in 0..shape.layers {
                let theirs = format!("{theirs}.layers.{index}");
                import.block(&format!("{ours}.{index}"), &theirs, &names, shape)?;
            }
        }
        let values = import.into_values();
        let listener = Self::build(Builder::random(generator(0, &[])), settings, subwords)?;
        listener.weights.set(&values)?;
        Ok(listener)
    }

    /// The code and the token of each language, or none if it knows English alone.
    fn languages(&self) -> Vec<(String, u32)> {
        let ListenerSettings { prompt, language, .. } = &self.settings;
        let code = |id| self.subwords.text_of(id).trim_matches(['<', '|', '>']).to_owned();
        let all = (prompt[0] + 1..).map(|id| (code(id), id));
        all.take_while(|own| language.is_some() && (2..=3).contains(&own.0.len())).collect()
    }

    pub fn set_language(&mut self, code: &str) -> Result<(), PretrainedError> {
        let code = code.to_lowercase();
        match self.languages().into_iter().find(|own| own.0 == code) {
            Some((code, id)) => {
                (self.settings.language, self.settings.prompt[1]) = (Some(code), id)
            }
            None if code == "en" => {}
            None => {
                let name = self.settings.name.clone();
                return Err(PretrainedError::Language { name, language: code });
            }
        }
        Ok(())
    }

    /// The probability of each language, from the first window.
    pub fn language_shares(&self, cpu: Cpu, samples: &[f32]) -> graph::Result<Vec<(String, f32)>> {
        let (languages, frames) = (self.languages(), self.most_frames());
        if languages.is_empty() {
            return Ok(Vec::new());
        }
        let audio = self.encode_audio(cpu, &samples[..samples.len().min(frames * HOP)])?;
        let logits = self.logits(cpu, &audio, self.settings.prompt[..1].into())?;
        let mut shares: Vec<_> = languages.iter().map(|own| logits[own.1 as usize]).collect();
        cpu.softmax(&mut shares, 0);
        Ok(languages.into_iter().map(|own| own.0).zip(shares).collect())
    }
}
