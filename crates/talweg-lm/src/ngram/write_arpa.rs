//! Writing ARPA files. N-grams with one context stand together, in the order of the section
//! before, which IRSTLM needs and other readers gain from.

use std::io::{self, Write};
use std::path::Path;

use rayon::prelude::*;
use talweg_text::{Interruption, START_MARK, Vocabulary, WriteError, write_text};

use super::Ngram;
use super::read_arpa::NEVER;
use super::table::Entry;

/// How many lines are laid out by one thread at a time, and by all before they are written.
const LINES_OF_A_TASK: usize = 1 << 12;
const LINES_AT_ONCE: usize = 1 << 18;

/// An n-gram, and the place of its context in the section before.
type Row = (u32, Entry);

/// Runs on the current pool.
pub(crate) fn write_arpa(
    path: &Path,
    vocabulary: &Vocabulary,
    model: &Ngram,
) -> Result<(), WriteError> {
    let (sections, interruption) = (sections(model, vocabulary.size()), Interruption::current());
    write_text(path, |out| {
        writeln!(out, "\\data\\")?;
        for (rows, order) in sections.iter().zip(1..) {
            writeln!(out, "ngram {order}={}", rows.len() + usize::from(order == 1))?;
        }
        for order in 1..=sections.len() {
            writeln!(out, "\n\\{order}-grams:")?;
            let has_backoff = order < sections.len();
            if order == 1 {
                let start = Entry { log_prob: NEVER, ..sections[0][Vocabulary::END as usize].1 };
                write_line(out, &[START_MARK], start, has_backoff)?;
            }
            let lay_out =
                |rows: &[Row]| lay_out(rows, &sections[..order - 1], vocabulary, has_backoff);
            for rows in sections[order - 1].chunks(LINES_AT_ONCE) {
                interruption.check().map_err(io::Error::other)?;
                let texts: io::Result<Vec<_>> =
                    rows.par_chunks(LINES_OF_A_TASK).map(lay_out).collect();
                texts?.iter().try_for_each(|text| out.write_all(text))?;
            }
        }
        writeln!(out, "\n\\end\\")
    })
}

fn sections(model: &Ngram, words: usize) -> Vec<Vec<Row>> {
    let mut sections =
        vec![model.tables[0].slots().iter().map(|&entry| (0, entry)).collect::<Vec<_>>()];
    let mut places: Vec<_> = (0..words as u32).collect();
    for table in &model.tables[1..] {
        let slots = table.slots();
        let is_used = |(entry, _): &(&Entry, u32)| {
            !entry.key.is_empty() && (entry.key.word() as usize) < words
        };
        let mut order: Vec<_> = (slots.iter().zip(0..).filter(is_used))
            .filter_map(|(entry, slot)| {
                Some((*places.get(entry.key.context())?, entry.key.word(), slot))
            })
            .collect();
        order.par_sort_unstable();
        places = vec![0; slots.len()];
        order.iter().zip(0..).for_each(|(&(.., slot), place)| places[slot as usize] = place);
        let rows = order.par_iter().map(|&(context, _, slot)| (context, slots[slot as usize]));
        sections.push(rows.collect());
    }
    sections
}

fn lay_out(
    rows: &[Row],
    before: &[Vec<Row>],
    vocabulary: &Vocabulary,
    has_backoff: bool,
) -> io::Result<Vec<u8>> {
    let (mut text, mut words) = (Vec::new(), Vec::new());
    for &(mut context, entry) in rows {
        words.clear();
        words.push(vocabulary.word(entry.key.word()));
        for section in before.iter().rev() {
            let (earlier, entry) = section[context as usize];
            let id = entry.key.word();
            words.push(if id == Vocabulary::END { START_MARK } else { vocabulary.word(id) });
            context = earlier;
        }
        words.reverse();
        write_line(&mut text, &words, entry, has_backoff && entry.key.word() != Vocabulary::END)?;
    }
    Ok(text)
}

fn write_line(
    out: &mut (impl Write + ?Sized),
    words: &[&str],
    entry: Entry,
    has_backoff: bool,
) -> io::Result<()> {
    write!(out, "{}", entry.log_prob)?;
    for (index, word) in words.iter().enumerate() {
        out.write_all(if index == 0 { b"\t" } else { b" " })?;
        out.write_all(word.as_bytes())?;
    }
    if has_backoff {
        write!(out, "\t{}", entry.backoff)?;
    }
    writeln!(out)
}
