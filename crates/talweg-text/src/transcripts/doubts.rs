//! Files whose name leaves their format open. What they look like decides nothing, but it may call
//! for a refusal: ids and times that count as words would give a wrong figure.

use foldhash::HashSet;

use super::{
    HYPOTHESIS_FIELDS, KEY_FIELDS, PairingError, REFERENCE_FIELDS, Transcripts, closing_id,
    subtitles, timed,
};

/// No language starts this many sentences in a row with different words.
const LINES_WITH_A_REPEATED_START: usize = 30;

impl Transcripts {
    pub(super) fn filled_lines(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    /// Of plain lines, if no two start alike.
    fn distinct_first_words(&self) -> Option<Vec<&str>> {
        let words: Vec<_> =
            self.filled_lines().filter_map(|line| line.split_whitespace().next()).collect();
        let is_distinct = HashSet::from_iter(&words).len() == words.len();
        (self.format.is_none() && is_distinct).then_some(words)
    }

    /// Whether most lines start with an id that another file has given as one.
    pub(super) fn start_with_ids_of(&self, ids: &[&str]) -> bool {
        let known = HashSet::from_iter(ids);
        self.distinct_first_words().is_some_and(|words| {
            let found = words.iter().filter(|word| known.contains(word)).count();
            // A sentence or two may well start with their own number.
            found > 0
                && 2 * found >= words.len()
                && (found > 2 || !words.iter().any(|word| is_number(word)))
        })
    }

    /// Whether both files start each line with one of the same serial names, which no two
    /// transcripts do by chance.
    pub(super) fn share_serial_names(&self, other: &Self) -> bool {
        let Some(own) = self.distinct_first_words() else { return false };
        let Some(others) = other.distinct_first_words() else { return false };
        let stem = |word: &str| word.trim_end_matches(|own: char| own.is_ascii_digit()).to_owned();
        let is_serial = |word: &&str| {
            let has_parts = word.contains('_') || word.matches('-').count() >= 2;
            looks_like_id(word)
                && (has_parts || stem(word).len() >= 3 && stem(word) == stem(own[0]))
        };
        // If only some are shared, pairing will name one that is not.
        let is_shared = !HashSet::from_iter(&own).is_disjoint(&HashSet::from_iter(&others));
        own.len() >= 2 && is_shared && own.iter().chain(&others).all(is_serial)
    }

    fn same_first_words<'a>(&'a self, other: &'a Self) -> Option<[Vec<&'a str>; 2]> {
        let [own, others] = [self.distinct_first_words()?, other.distinct_first_words()?];
        (HashSet::from_iter(&own) == HashSet::from_iter(&others)).then_some([own, others])
    }

    /// Refuses plain lines that may be in another format. `other` is the file that goes with them.
    pub(super) fn check_plain(&self, other: Option<&Self>) -> Result<(), PairingError> {
        if self.format.is_some() {
            return Ok(());
        }
        let lines = self.filled_lines().count();
        let most = |is_so: &dyn Fn(&str) -> bool| {
            2 * self.filled_lines().filter(|line| is_so(line)).count() > lines
        };
        let firsts: HashSet<_> =
            self.filled_lines().filter_map(|line| line.split_whitespace().next()).collect();
        let is_id = |word: &str| looks_like_id(word) || lines > 2 && is_number(word);
        let ids = firsts.iter().filter(|word| is_id(word)).count();
        let has_words_after = most(&|line| line.contains(char::is_whitespace));
        let agrees =
            other.and_then(|other| self.same_first_words(other)).is_some_and(|[own, others]| {
                lines >= LINES_WITH_A_REPEATED_START || lines > 2 && own != others
            });
        let has_times =
            |line: &str, is_stm| timed::parse(line, is_stm).is_ok() && line.contains('.');
        let (what, format) = if self.filled_lines().take(20).any(subtitles::is_timing) {
            ("the times of subtitles", "srt")
        } else if most(&|line| has_times(line, false) && line.split_whitespace().count() <= 6) {
            ("the times of a CTM file", "ctm")
        } else if most(&|line| has_times(line, true)) {
            ("the times of an STM file", "stm")
        } else if most(&|line| closing_id(line).is_some_and(|(_, id)| looks_like_id(id))) {
            ("an id at the end of each line", "trn")
        } else if has_words_after && (2 * ids > lines || agrees) {
            return Err(PairingError::MayHaveIds(self.name.clone()));
        } else {
            return Ok(());
        };
        Err(PairingError::MayHaveFormat { name: self.name.clone(), what, format })
    }

    /// For hypotheses that were taken from the field in which references are too. Refuses them if
    /// another field may be the one that is meant.
    pub(super) fn check_no_other_hypothesis(
        &self,
        references: &[String],
    ) -> Result<(), PairingError> {
        let Some(first) = self.sample.first() else { return Ok(()) };
        let known =
            [&REFERENCE_FIELDS[..], &HYPOTHESIS_FIELDS, KEY_FIELDS[0], KEY_FIELDS[1]].concat();
        let is_text = |name: &&str| {
            let is_known = known.iter().any(|known| first.find(&[known]) == Some(name));
            !is_known && first.text(&[name]).is_ok_and(|text| text.contains(char::is_alphabetic))
        };
        let is_like_the_text = |name: &&str| {
            let resembles = |(record, text): &(&crate::Record, &String)| {
                let (text, other) =
                    (text.to_lowercase(), record.text(&[name]).unwrap_or_default().to_lowercase());
                let words = HashSet::from_iter(other.split_whitespace());
                2 * text.split_whitespace().filter(|word| words.contains(word)).count()
                    > text.split_whitespace().count()
            };
            2 * self.sample.iter().zip(&self.texts).filter(resembles).count() > self.sample.len()
        };
        let mut others = first.names().filter(is_text);
        let other = if self.texts == references {
            others.max_by_key(is_like_the_text)
        } else {
            others.find(is_like_the_text)
        };
        other.map_or(Ok(()), |other| {
            Err(PairingError::WhichField { name: self.name.clone(), other: other.into() })
        })
    }
}

fn is_number(word: &str) -> bool {
    word.parse::<u64>().is_ok()
}

/// As `utt7` and `116-288045-0000` do, and a word or a plain number does not.
fn looks_like_id(word: &str) -> bool {
    let is_marked = word.contains(|c: char| c.is_ascii_digit() || c == '_');
    // A line of Chinese is one long word, and may well have a digit.
    is_marked && word.is_ascii() && word.parse::<f64>().is_err()
}
