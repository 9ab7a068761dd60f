//! Where the sentences of a paragraph end, in raw prose and in tokenised text.

/// Those that a space must follow, since numbers and addresses have them too.
const SPACED_MARKS: [char; 4] = ['.', '!', '?', '…'];
/// Of Chinese and Japanese, Indic scripts, Arabic, Armenian, Ethiopic, Burmese and Khmer.
const OTHER_MARKS: [char; 12] = ['。', '｡', '！', '？', '।', '॥', '؟', '۔', '։', '።', '။', '។'];
const CLOSERS: [char; 14] =
    ['"', '\'', '”', '’', '»', '«', '›', ')', ']', '）', '」', '』', '》', '】'];

/// Short forms that often stand before a capital, and that [`is_abbreviation`] cannot tell by their
/// form. None is a common word of another language.
const ABBREVIATIONS: &str = "Abs Adm Apr Aug Ave Bros Capt Co Col Corp Dec Dept Dez Dipl Dra Dott Feb \
    Fig Gen Gov Hon Inc Ing Jan Messrs Mlle Mme Nov Oct Okt Prof Rep Rev Sen Sep Sept Sig Sra Srta Ste \
    al approx bspw ca evtl ehem etc inkl insb prof sog usw вул им ім проф св см ул";

pub fn is_sentence_mark(character: char) -> bool {
    SPACED_MARKS.contains(&character) || !character.is_ascii() && OTHER_MARKS.contains(&character)
}

/// Whether the last thing in `text`, bar quotes and brackets, is a mark that can end a sentence.
pub(crate) fn ends_in_mark(text: &str) -> bool {
    text.trim_end_matches(|own: char| own.is_whitespace() || CLOSERS.contains(&own))
        .ends_with(is_sentence_mark)
}

/// The sentences of `paragraph`, without the space around them.
pub fn sentences(paragraph: &str) -> impl Iterator<Item = &str> {
    let (mut rest, mut is_quoting) = (paragraph.trim(), false);
    std::iter::from_fn(move || {
        let (sentence, after) = rest.split_at(first_end(rest, &mut is_quoting));
        rest = after.trim_start();
        (!sentence.is_empty()).then_some(sentence)
    })
}

/// `is_quoting` is whether a straight double quote is open, which tells a closing one from an
/// opening one in tokenised text.
fn first_end(text: &str, is_quoting: &mut bool) -> usize {
    let mut at = 0;
    while let Some(distance) = text[at..].find(|own| own == '"' || is_sentence_mark(own)) {
        let (before, from_mark) = text.split_at(at + distance);
        if from_mark.starts_with('"') {
            (at, *is_quoting) = (before.len() + 1, !*is_quoting);
            continue;
        }
        let after_marks = from_mark.trim_start_matches(is_sentence_mark);
        let marks = &from_mark[..from_mark.len() - after_marks.len()];
        let after = skip_closers(after_marks, is_quoting);
        at = text.len() - after.len();
        if ends_sentence(before, marks, after.len() < after_marks.len(), after) {
            return at;
        }
    }
    text.len()
}

fn skip_closers<'a>(mut text: &'a str, is_quoting: &mut bool) -> &'a str {
    loop {
        let spaced = text.trim_start();
        let Some(after) = spaced.strip_prefix(CLOSERS) else { return text };
        let (is_glued, is_straight) = (spaced.len() == text.len(), spaced.starts_with('"'));
        let stands_alone = after.is_empty() || after.starts_with(char::is_whitespace);
        let closes = match is_straight {
            // Chinese has no space to tell by.
            true if is_glued => *is_quoting || !after.starts_with(char::is_alphanumeric),
            true => *is_quoting && stands_alone,
            false => is_glued || stands_alone && !spaced.starts_with(['«', '\'']),
        };
        if !closes {
            return text;
        }
        (text, *is_quoting) = (after, *is_quoting && !is_straight);
    }
}

fn ends_sentence(before: &str, marks: &str, is_closed: bool, after: &str) -> bool {
    let Some(next) = after.trim_start().chars().next() else { return true };
    if matches!(next, ',' | ';' | ':' | '，' | '、') || is_sentence_mark(next) {
        return false;
    }
    if marks.contains(OTHER_MARKS) {
        return true;
    }
    let word =
        &before[before.trim_end_matches(|own: char| own.is_alphanumeric() || own == '\'').len()..];
    let ends_an_address = before[..before.len() - word.len()].ends_with(['=', '#', '_']);
    let word = word.trim_start_matches('\'');
    let is_shortened =
        marks == "." && !is_closed && !ends_an_address && is_abbreviation(word, next);
    if !after.starts_with(char::is_whitespace) {
        // People forget the space, as in "it rose.Then it fell".
        let starts_a_word =
            next.is_uppercase() && after.chars().nth(1).is_some_and(char::is_lowercase);
        return starts_a_word && word.ends_with(char::is_lowercase) && !is_shortened;
    }
    let is_tokenized =
        before.ends_with(char::is_whitespace) && (marks == "." || marks.len() == 1 && !is_closed);
    !is_shortened && (is_tokenized || !next.is_lowercase())
}

/// Whether a full stop after `word` is more likely its own than the sentence's.
fn is_abbreviation(word: &str, next: char) -> bool {
    let (length, is_cased) =
        (word.chars().count(), |own: char| own.is_uppercase() || own.is_lowercase());
    let is_initial = length == 1 && word.starts_with(is_cased) && word != "I";
    let is_ordinal = (1..=2).contains(&length) && word.bytes().all(|byte| byte.is_ascii_digit());
    // Mr, St, bzw, vgl; but not BBC.
    let has_no_vowel = (2..=4).contains(&length)
        && word.bytes().all(|byte| byte.is_ascii_alphabetic() && !b"aeiouyAEIOUY".contains(&byte))
        && word.ends_with(char::is_lowercase);
    // No. 5, Art. 12
    let labels_a_number = length <= 4 && word.starts_with(char::is_uppercase) && next.is_numeric();
    is_initial
        || is_ordinal
        || has_no_vowel
        || labels_a_number
        || length <= 6 && ABBREVIATIONS.split(' ').any(|own| own == word)
}
