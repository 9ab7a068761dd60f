//! The default reader.
//!
//! 1. A GRU reads each sentence, and the question: `T [words, 2 · units]`. No other step costs as
//!    much, and this one is the same for all the questions on a document. A pretrained encoder gives
//!    the GRU its words, and adds a projection of them to `T`.
//! 2. The question attends to the words of each sentence: `s [sentences, units]`.
//! 3. Each hop is a GRU over the sentences, `u ← GRU([s, s ⊙ u, u])`, where `u` starts as the
//!    question. So what one hop finds is what the next looks for (as in Seo et al. 2017). An
//!    [`WordOverlap`] tells each sentence how much it repeats the words that the hop before attended to.
//! 4. Attention over the sentences gives a score for each choice. A choice that the document
//!    mentions gains by how well each mention fits.

use std::ops::Range;

use candle_core::Tensor;
use talweg_kernels::Activation::{Identity, Relu, Tanh};
use talweg_nn::graph::{
    Builder, Directions, Embedding, Gru, Linear, Pass, Result, Table, repeat_rows, rows, spans,
};

use super::head::{Head, evidence, fit};
use super::inputs::{ORDER_DIM, Words, order};
use super::logistic::Logistic;
use super::word_overlap::WordOverlap;
use super::{Design, Output, Plan, Role, join};
use crate::batch::{Batch, Mention};

/// Of the vectors for a word's spelling, and a mention's likeness to the gap.
const SMALL_DIM: usize = 16;
/// The first rows of the spelling table: each case, for words that are answers and for others.
const MARKS: u32 = 12;
/// Its other rows are hashed affixes: 8 for each word of the vocabulary, up to this many.
const MOST_AFFIXES: usize = 8192;
/// The words that training takes for unknown, as a share of the dropout rate.
const HIDDEN_WORDS: f32 = 0.3;
/// Shares of attention are small beside a hop's other inputs, and would be slow to count.
const SHARE_GAIN: f64 = 8.0;

pub(super) struct Bigru {
    words: Words,
    spelling: Embedding,
    affixes: u32,
    encoder: Gru,
    /// From a pretrained encoder's states.
    shortcut: Option<Linear>,
    /// The question, as a query for words and as the first `u`.
    for_words: Linear,
    for_sentences: Linear,
    sentence: Linear,
    hops: Vec<Hop>,
    hidden: Linear,
    head: Head,
    pointer: Option<Pointer>,
    cloze: Option<Cloze>,
}

struct Hop {
    /// Of each word, for the [`WordOverlap`].
    salience: Linear,
    gru: Gru,
    /// Of each sentence.
    importance: Linear,
}

/// Scores a mention.
struct Pointer {
    likeness: Embedding,
    hidden: Linear,
    score: Linear,
}

/// Scores candidates that training may never have seen.
struct Cloze {
    meaning: Linear,
    features: Logistic,
}

impl Bigru {
    pub fn new(builder: &mut Builder, plan: Plan) -> Result<Self> {
        let (settings, is_reader) = (plan.settings, plan.role == Role::Reader);
        let (inputs, wide) = (plan.word_width(), 2 * settings.units);
        let (d, small) = (settings.units.next_multiple_of(2), Table { spread: 0.1, rate: 0.03 });
        let hop = |k| {
            let name = format!("hops.{k}");
            Ok(Hop {
                salience: builder.linear(&format!("{name}.salience"), [wide, 1], Identity)?,
                gru: builder.gru(&name, [3 * d + 2, d / 2], Directions::Both, 1)?,
                importance: builder.linear(&(name + ".importance"), [2 * d + 1, 1], Identity)?,
            })
        };
        let hops = (0..settings.hops).map(hop).collect::<Result<_>>()?;
        let pointer = |builder: &mut Builder| {
            Result::Ok(Pointer {
                likeness: builder.table("likeness", [64, SMALL_DIM], Table::default())?,
                hidden: builder.linear("pointer", [2 * wide + d + SMALL_DIM, d], Relu)?,
                score: builder.linear("pointer.score", [d, 1], Identity)?,
            })
        };
        let cloze = |builder: &mut Builder| {
            let meaning = builder.linear("meaning", [inputs, wide], Identity)?;
            Result::Ok(Cloze { meaning, features: Logistic::new(builder, settings)? })
        };
        let affixes = (8 * plan.words).min(MOST_AFFIXES) as u32;
        let spellings = [(MARKS + affixes) as usize, SMALL_DIM];
        let (spelt, summary) = (inputs + SMALL_DIM, (2 * settings.hops + 1) * d + 2 * wide);
        let shortcut = |builder: &mut Builder| builder.projection("shortcut", [inputs, wide]);
        Ok(Self {
            hops,
            affixes,
            words: Words::new(builder, plan)?,
            spelling: builder.table("spelling", spellings, small)?,
            encoder: builder.gru("encoder", [spelt, settings.units], Directions::Both, 1)?,
            shortcut: plan.encoder.map(|_| shortcut(builder)).transpose()?,
            for_words: builder.projection("question.words", [2 * wide, wide])?,
            for_sentences: builder.linear("question.sentences", [2 * wide, d], Tanh)?,
            sentence: builder.linear("sentence", [2 * wide + ORDER_DIM, d], Tanh)?,
            hidden: builder.linear("hidden", [summary, wide], Relu)?,
            head: Head::new(builder, plan, wide)?,
            pointer: is_reader.then(|| pointer(builder)).transpose()?,
            cloze: (is_reader && settings.is_cloze).then(|| cloze(builder)).transpose()?,
        })
    }

    /// Step 1, for the batch's sentences and then its questions.
    fn encode(&self, pass: &mut Pass, batch: &Batch, lengths: &[usize]) -> Result<Tensor> {
        let (data, dropout) = (batch.data, batch.data.settings.dropout);
        let in_sentences = || batch.sentences.iter().flat_map(|own| own.iter().copied());
        let in_questions = batch.questions.concat();
        let ids = in_sentences().map(|word| data.token(word).id).collect();
        let mut ids = pass.hide(ids, talweg_text::Vocabulary::UNKNOWN, dropout * HIDDEN_WORDS);
        ids.extend(in_questions.iter().map(|&word| data.token(word).id));
        let parts = in_sentences().chain(in_questions).flat_map(|word| {
            let is_answer = !data.settings.is_cloze && !data.starting[word as usize].is_empty();
            let (token, [.., ending, start]) = (data.token(word), data.token(word).affixes);
            let affix = |hash| MARKS + hash % self.affixes;
            [2 * token.case as u32 + u32::from(is_answer), affix(ending), affix(start)]
        });
        let parts = self.spelling.forward(pass, parts.collect())?;
        let spellings = pass.sum(&parts, &vec![3; ids.len()])?;
        let words = self.words.forward(pass, ids, batch.pieces.iter().map(AsRef::as_ref))?;
        let x = pass.dropout(&join(&[&words, &spellings])?, dropout)?;
        let t = self.encoder.forward(pass, &x, lengths, 0.0)?;
        match &self.shortcut {
            Some(shortcut) => Ok((t + shortcut.forward(pass, &words)?)?),
            None => Ok(t),
        }
    }
}

impl Design for Bigru {
    fn words(&self) -> Option<&Embedding> {
        self.words.table()
    }

    fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        let lengths = [batch.sentence_lengths(), batch.question_lengths()].concat();
        let (t, texts) = (self.encode(pass, batch, &lengths)?, spans(&lengths));
        let (highest, dropout) = (pass.max(&t, &lengths)?, batch.data.settings.dropout);
        let asked = || batch.question_of.iter().map(|&at| batch.sentences.len() + at);
        let gaps = asked().zip(&batch.question_of).map(|(text, &at)| {
            let gap = batch.data.gap(batch.questions[at]);
            gap.map_or(texts[text].end - 1, |gap| texts[text].start + gap)
        });
        let question = join(&[&rows(&highest, asked())?, &rows(&t, gaps)?])?;

        let counts = batch.sentence_counts();
        let sentences: Vec<_> =
            (0..counts.len()).flat_map(|own| batch.document(own)).copied().collect();
        let query = self.for_words.forward(pass, &question)?;
        let ranges: Vec<_> = sentences.iter().map(|&at| texts[at].clone()).collect();
        let found =
            pass.dot_attention((&t, t.dim(1)?), &repeat_rows(&query, &counts)?, ranges.clone())?;
        let s = join(&[&found.values, &rows(&highest, sentences)?, &order(&counts)?])?;
        let s = pass.dropout(&s, dropout)?;
        let s = self.sentence.forward(pass, &s)?;

        let mut u = repeat_rows(&self.for_sentences.forward(pass, &question)?, &counts)?;
        let (overlap, mut focus, mut summaries) =
            (WordOverlap::new(batch, &texts)?, None::<Tensor>, Vec::new());
        let mut shares = vec![0.0; ranges.len()];
        for hop in &self.hops {
            let repeated =
                (overlap.forward(&hop.salience.forward(pass, &t)?, focus.as_ref())? * SHARE_GAIN)?;
            let before = focus.map_or_else(|| repeated.zeros_like(), |own| own * SHARE_GAIN)?;
            let x = join(&[&s, &(&s * &u)?, &u, &repeated, &before])?;
            u = hop.gru.forward(pass, &x, &counts, 0.0)?;
            let both = join(&[&u, &s])?;
            let importance = hop.importance.forward(pass, &join(&[&both, &repeated])?)?;
            let (summary, own) = pass.attend(&both, &importance, &counts)?;
            pass.cpu.add_scaled(&mut shares, 1.0 / self.hops.len() as f32, &own);
            summaries.push(summary);
            focus = Some(overlap.focus(&importance)?);
        }

        summaries.extend([pass.max(&u, &counts)?, question]);
        let state = pass.dropout(&Tensor::cat(&summaries, 1)?, dropout)?;
        let state = self.hidden.forward(pass, &state)?;
        let mut scores = self.head.forward(pass, batch, &state)?;
        let documents = spans(&counts);
        if let Some(pointer) = &self.pointer {
            let mentions = batch.mentions();
            let places = mentions.iter().map(|own| documents[own.query].start + own.sentence);
            let gain = evidence(batch, &mentions, || {
                let words = places.clone().zip(&mentions);
                let own = rows(&t, words.map(|(at, own)| ranges[at].start + own.words.start))?;
                let fit = (&own * rows(&query, mentions.iter().map(|own| own.query))?)?;
                let likeness = mentions.iter().map(|own| likeness(batch, own)).collect();
                let likeness = pointer.likeness.forward(pass, likeness)?;
                let x = pass.dropout(&join(&[&own, &fit, &rows(&u, places)?])?, dropout)?;
                let hidden = pointer.hidden.forward(pass, &join(&[&x, &likeness])?)?;
                pointer.score.forward(pass, &hidden)
            })?;
            scores = (scores + gain)?;
            if let Some(cloze) = &self.cloze {
                let choices = batch.lists().flatten().map(|&at| &batch.data.choices[at as usize]);
                let vectors = self.words.of_choices(pass, &choices.collect::<Vec<_>>())?;
                let meant = fit(batch, &state, &cloze.meaning.forward(pass, &vectors)?)?;
                scores =
                    (scores + meant + cloze.features.of_candidates(pass, batch, &mentions)?)?;
            }
        }
        let attention = match batch.wants_attention {
            true => word_shares(&documents, &ranges, &shares, found.shares()),
            false => Vec::new(),
        };
        Ok(Output { scores, attention })
    }
}

/// Six bits: whether the two words on either side of a mention are those beside the gap, whether the
/// question has the word too, and whether its case is the choice's.
fn likeness(batch: &Batch, mention: &Mention) -> u32 {
    let (data, question) = (batch.data, batch.question(mention.query));
    let sentence = &batch.sentences[batch.document(mention.query)[mention.sentence]];
    let hash = |words: &[u32], from: usize, step| {
        Some(data.token(*words.get(from.checked_add_signed(step)?)?).hash)
    };
    let (gap, Range { start, end }) = (data.gap(question), mention.words.clone());
    let beside = [(start, -2), (start, -1), (end - 1, 1), (end - 1, 2)].map(|(from, step)| {
        gap.is_some_and(|gap| hash(question, gap, step) == hash(sentence, from, step))
    });
    let own = data.token(sentence[start]);
    let is_asked = question.iter().any(|&word| data.token(word).hash == own.hash);
    let is_same_case = own.case == data.choices[mention.choice].tokens[0].case;
    let bits = beside.into_iter().chain([is_asked, is_same_case]);
    bits.fold(0, |id, bit| 2 * id + u32::from(bit))
}

/// A word's share is that of its sentence, times its own within the sentence.
fn word_shares(
    documents: &[Range<usize>],
    sentences: &[Range<usize>],
    of_sentences: &[f32],
    of_words: &[f32],
) -> Vec<Vec<f32>> {
    let mut of_words = of_words.iter();
    let document = |own: &Range<usize>| {
        let outer =
            own.clone().flat_map(|at| std::iter::repeat_n(of_sentences[at], sentences[at].len()));
        outer.zip(&mut of_words).map(|(outer, inner)| outer * inner).collect()
    };
    documents.iter().map(document).collect()
}
