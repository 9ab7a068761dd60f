//! The Attention-Sum reader (Kadlec et al. 2016). A choice gets the attention of its mentions.

use talweg_nn::graph::{Builder, Directions, Embedding, Gru, Pass, Result, rows, spans};

use super::head::evidence;
use super::inputs::{Words, final_states};
use super::{Design, Output, Plan};
use crate::batch::{Batch, Mention};

pub(super) struct AttentionSum {
    words: Words,
    document: Gru,
    question: Gru,
}

impl AttentionSum {
    pub fn new(builder: &mut Builder, plan: Plan) -> Result<Self> {
        let shape = [plan.word_width(), plan.settings.units];
        Ok(Self {
            words: Words::new(builder, plan)?,
            document: builder.gru("document", shape, Directions::Both, 1)?,
            question: builder.gru("question", shape, Directions::Both, 1)?,
        })
    }
}

impl Design for AttentionSum {
    fn words(&self) -> Option<&Embedding> {
        self.words.table()
    }

    fn forward(&self, pass: &mut Pass, batch: &Batch) -> Result<Output> {
        let (lengths, asked) = (batch.document_lengths(), batch.question_lengths());
        let x = self.words.of(pass, batch, batch.document_texts())?;
        let states = self.document.forward(pass, &x, &lengths, 0.0)?;
        let x = self.words.of(pass, batch, batch.question_texts())?;
        let questions = final_states(&self.question.forward(pass, &x, &asked, 0.0)?, &asked)?;
        let questions = rows(&questions, batch.question_of.iter().copied())?;

        let (documents, mentions) = (spans(&lengths), batch.mentions());
        let row = |own: &Mention| {
            let before = batch.document(own.query)[..own.sentence].iter();
            let before: usize = before.map(|&at| batch.sentences[at].len()).sum();
            documents[batch.document_of[own.query]].start + before + own.words.start
        };
        let scores = evidence(batch, &mentions, || {
            let asking = rows(&questions, mentions.iter().map(|own| own.query))?;
            Ok((rows(&states, mentions.iter().map(row))? * asking)?.sum_keepdim(1)?)
        })?;
        if !batch.wants_attention {
            return Ok(Output { scores, attention: Vec::new() });
        }
        let ranges = batch.document_of.iter().map(|&at| documents[at].clone()).collect();
        let found = pass.dot_attention((&states, 1), &questions, ranges)?;
        let own = spans(&batch.document_of.iter().map(|&at| lengths[at]).collect::<Vec<_>>());
        let attention = own.into_iter().map(|own| found.shares()[own].to_vec()).collect();
        Ok(Output { scores, attention })
    }
}
