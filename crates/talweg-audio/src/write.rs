//! Samples as a file that a browser plays.

use crate::RATE;

/// Mono, in 16 bits.
pub fn wav_of(samples: &[f32]) -> Vec<u8> {
    const PCM_IN_ONE_CHANNEL: u32 = 1 | 1 << 16;
    const TWO_BYTES_OF_16_BITS: u32 = 2 | 16 << 16;
    let (rate, bytes) = (RATE as u32, 2 * samples.len() as u32);
    let format =
        [16, PCM_IN_ONE_CHANNEL, rate, 2 * rate, TWO_BYTES_OF_16_BITS].map(u32::to_le_bytes);

    let [whole, data] = [bytes + 36, bytes].map(u32::to_le_bytes);
    let mut file = [b"RIFF", &whole[..], b"WAVEfmt ", &format.concat(), b"data", &data].concat();
    file.extend(samples.iter().flat_map(|sample| ((sample * 32_767.0) as i16).to_le_bytes()));
    file
}
