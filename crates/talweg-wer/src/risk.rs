//! How suspect a transcript is, where no model has been trained: by the recogniser's confidence,
//! repetition, the speaking rate, and any speech model's opinion.

use talweg_audio::RATE;
use talweg_kernels::Cpu;
use talweg_pretrained::Listener;
use talweg_text::LineFault;

use crate::excess::Excess;
use crate::features::mean;
use crate::{Counting, MOST_RATE, Utterance};

const CONFIDENCE_FIELDS: [&str; 4] = ["avg_logprob", "confidence", "conf", "logprob"];
/// In bytes, which weigh scripts about alike. Slower speech has often lost words.
const SLOW_BYTES_A_SECOND: f32 = 6.0;
const SLOWNESS_WEIGHT: f32 = 0.1;
/// How sure of a token a recogniser is taken to be, if nothing tells.
const USUAL_LOG_PROB: f32 = -0.3;

pub(crate) struct Risk {
    /// From 0 to 1. It only ranks.
    pub score: f32,
    pub note: Option<&'static str>,
    pub excess: Excess,
    /// Whether a confidence or a speech model had a part in it.
    pub is_informed: bool,
}

impl Risk {
    /// With no `fields`, the confidence is that of a usual field, if the record has one.
    pub fn of(
        utterance: &Utterance,
        (counting, fields): (Counting, &[String]),
        listening: Option<(Cpu, &Listener, &[f32])>,
    ) -> Result<Self, LineFault> {
        let heard = listening.map(|(_, _, samples)| samples.len() as f32 / RATE as f32);
        let seconds =
            heard.or(utterance.duration()?.map(|own| own as f32)).filter(|&own| own > 0.0);
        let words = counting.words(&utterance.transcript)?;
        let excess = Excess::of(&words, counting.gap(), seconds);

        let mut log_probs = confidences(utterance, fields)?;
        if let Some((cpu, listener, samples)) = listening.filter(|_| !words.is_empty()) {
            let opinion = listener.opinion(cpu, samples, &utterance.transcript);
            let opinion = opinion.map_err(|error| LineFault::Malformed(error.to_string()))?;
            // As a mean of probabilities, in which one odd name does not condemn the rest.
            let chances: Vec<_> =
                opinion.words.iter().flatten().map(|own| own.log_prob.exp()).collect();
            log_probs.push(mean(&chances).max(1e-3).ln());
        }
        let is_informed = !log_probs.is_empty();
        let doubt = -if is_informed { mean(&log_probs) } else { USUAL_LOG_PROB };

        let bytes = words.iter().map(|word| word.len() + 1).sum::<usize>() as f32;
        let slowness = seconds.map_or(0.0, |own| (SLOW_BYTES_A_SECOND * own / bytes).ln().max(0.0));
        let wrong =
            if words.is_empty() { 1.0 } else { 1.0 - (-doubt - SLOWNESS_WEIGHT * slowness).exp() };
        let score = ((wrong + excess.least_rate()) / MOST_RATE).min(1.0);
        let note = words.is_empty().then_some("empty transcript").or(excess.note);
        Ok(Self { score, note, excess, is_informed })
    }
}

/// As logs. A recogniser writes those, probabilities or percentages.
fn confidences(utterance: &Utterance, named: &[String]) -> Result<Vec<f32>, LineFault> {
    let record = &utterance.record;
    let as_log = |field: &str, value: f64| match value as f32 {
        value if value < 0.0 || field.to_lowercase().contains("log") => value.clamp(-20.0, 0.0),
        value => (if value > 1.0 { value / 100.0 } else { value }).clamp(1e-3, 1.0).ln(),
    };
    if named.is_empty() {
        let found = CONFIDENCE_FIELDS
            .iter()
            .find_map(|field| Some(as_log(field, record.number(field).ok()?)));
        return Ok(found.into_iter().collect());
    }
    named.iter().map(|field| Ok(as_log(field, record.number(field)?))).collect()
}
