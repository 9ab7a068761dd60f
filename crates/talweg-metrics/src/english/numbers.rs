//! Numbers in words, turned into digits. Words that do not add up are read one after another, as in
//! "nineteen eighty four" or "one oh one".

use super::replace;

const BELOW_TWENTY: &str = "zero one two three four five six seven eight nine ten eleven twelve \
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const THOUSANDS: &str = "thousand million billion trillion quadrillion quintillion";
const ODD_ORDINALS: [(&str, u128, &str); 6] = [
    ("first", 1, "st"),
    ("second", 2, "nd"),
    ("third", 3, "rd"),
    ("fifth", 5, "th"),
    ("ninth", 9, "th"),
    ("twelfth", 12, "th"),
];

/// A number word's value, and its ending in digits: that of an ordinal or a plural, or none.
fn value_of(word: &str) -> Option<(u128, &'static str)> {
    let cardinal = |word: &str| {
        let place = |list: &str| list.split(' ').position(|own| own == word).map(|at| at as u32);
        (place(BELOW_TWENTY).map(u128::from))
            .or_else(|| place(TENS).map(|at| u128::from(20 + 10 * at)))
            .or_else(|| (word == "hundred").then_some(100))
            .or_else(|| place(THOUSANDS).map(|at| 1000u128.pow(at + 1)))
    };
    let with = |(written, of_stem, ending): (&str, &str, &'static str)| {
        let value = cardinal(&format!("{}{of_stem}", word.strip_suffix(written)?))?;
        let fits = match written {
            "h" => value == 8,
            "es" => value == 6,
            _ => value > 0,
        };
        fits.then_some((value, ending))
    };
    let endings = [
        ("th", "", "th"),
        ("h", "", "th"),
        ("ieth", "y", "th"),
        ("s", "", "s"),
        ("es", "", "s"),
        ("ies", "y", "s"),
    ];
    match word {
        "o" | "oh" => Some((0, "")),
        _ => (cardinal(word).map(|value| (value, "")))
            .or_else(|| ODD_ORDINALS.iter().find(|own| own.0 == word).map(|own| (own.1, own.2)))
            .or_else(|| endings.into_iter().find_map(with)),
    }
}

fn cardinal(word: &str) -> Option<u128> {
    value_of(word).filter(|own| own.1.is_empty()).map(|own| own.0)
}

fn is_numeral(word: &str) -> bool {
    word.split('.').count() <= 2
        && word
            .split('.')
            .all(|part| !part.is_empty() && part.bytes().all(|own| own.is_ascii_digit()))
}

fn currency(word: &str) -> Option<&'static str> {
    let signs = [("dollar", "$"), ("cent", "¢"), ("euro", "€"), ("pound", "£")];
    let singular = word.strip_suffix('s').unwrap_or(word);
    signs.iter().find(|own| own.0 == singular).map(|own| own.1)
}

/// The words so far, and the number that is being read.
#[derive(Default)]
struct Reader<'a> {
    words: Vec<String>,
    sign: &'a str,
    digits: String,
    /// Whether the digits were read one after another, so that nothing more adds to them.
    is_sequence: bool,
}

impl Reader<'_> {
    fn end_number(&mut self, ending: &str) {
        if !self.digits.is_empty() {
            self.words.push(format!("{}{}{ending}", self.sign, self.digits));
            (self.sign, self.is_sequence) = ("", false);
            self.digits.clear();
        }
    }

    fn append(&mut self, digits: &str) {
        self.is_sequence |= !self.digits.is_empty() || digits.starts_with(['0', '.']);
        self.digits.push_str(digits);
    }

    /// `before` is the value of the word before.
    fn add(&mut self, value: u128, before: Option<u128>) {
        let so_far = self.digits.parse::<u128>().ok().filter(|_| !self.is_sequence);
        let has_room = |own: &u128| own.is_multiple_of(if value < 10 { 10 } else { 100 });
        let follows =
            |values: std::ops::Range<u128>| before.is_some_and(|own| values.contains(&own));
        match (value, so_far) {
            (100.., Some(own @ 1..)) => {
                let last = own % 1000;
                self.digits = (own - last).saturating_add(last * value).to_string();
            }
            (100.., _) => self.multiply_decimal(value),
            (1..10, _) if follows(20..100) && self.digits.ends_with('0') => {
                self.digits.pop();
                self.digits.push_str(&value.to_string());
            }
            (1.., Some(own)) if has_room(&own) && !follows(1..20) => {
                self.digits = own.saturating_add(value).to_string();
            }
            _ => self.append(&value.to_string()),
        }
    }

    /// As in "two point five million".
    fn multiply_decimal(&mut self, power_of_ten: u128) {
        let (whole, fraction) = self.digits.split_once('.').unwrap_or((&self.digits, ""));
        let zeros = (power_of_ten.ilog10() as usize).checked_sub(fraction.len());
        let product =
            zeros.and_then(|zeros| format!("{whole}{fraction}{}", "0".repeat(zeros)).parse().ok());
        let product: Option<u128> = product.filter(|_| !self.digits.is_empty());
        if product.is_none() {
            self.end_number("");
        }
        (self.digits, self.is_sequence) = (product.unwrap_or(power_of_ten).to_string(), false);
    }
}

pub(super) fn in_digits(text: &str) -> String {
    let text = replace!(text, r"([a-z])(\d)", "$1 $2");
    let text = replace!(text, r"(\d)([a-z])", "$1 $2");
    let text = replace!(text, r"(\d)\s+(st|nd|rd|th|s)\b", "$1$2");
    let words: Vec<_> = text.split_whitespace().collect();

    let (mut reader, mut at) = (Reader::default(), 0);
    while let [word, rest @ ..] = &words[at..] {
        let (before, next) =
            (at.checked_sub(1).and_then(|at| cardinal(words[at])), rest.first().unwrap_or(&""));
        let number_follows = value_of(next).is_some() || is_numeral(next);
        let (sign, bare) = word.split_at(word.find(|own| !"$¢€£".contains(own)).unwrap_or(0));
        let is_open = !reader.digits.is_empty();
        at += 1;

        match (*word, rest, value_of(word)) {
            (_, _, Some((value, ending))) => {
                reader.add(value, before);
                if !ending.is_empty() {
                    reader.end_number(ending);
                }
            }
            _ if is_numeral(word) && reader.digits.ends_with('.') => reader.append(word),
            _ if is_numeral(bare) => {
                reader.end_number("");
                reader.sign = if sign.is_empty() { reader.sign } else { sign };
                let whole =
                    bare.split_once('.').filter(|own| own.1.bytes().all(|digit| digit == b'0'));
                reader.append(whole.map_or(bare, |own| own.0));
            }
            ("and", ["a", "half", ..], _) if before.is_some() => {
                reader.append(".5");
                at += 2;
            }
            ("and", ..) if number_follows && before.is_some_and(|own| own >= 100) => {}
            ("point", ..) if is_numeral(next) || cardinal(next).is_some_and(|own| own < 100) => {
                reader.append(".");
            }
            ("double" | "triple", ..) if cardinal(next).is_some_and(|own| own < 20) => {
                let digit = cardinal(next).unwrap_or(0).to_string();
                reader.append(&digit.repeat(if *word == "double" { 2 } else { 3 }));
                reader.is_sequence = true;
                at += 1;
            }
            ("minus" | "negative" | "plus" | "positive", ..) if number_follows => {
                reader.end_number("");
                reader.sign = if word.starts_with('p') { "+" } else { "-" };
            }
            ("percent", ..) | ("per", ["cent", ..], _) if is_open => {
                reader.end_number("%");
                at += usize::from(*word == "per");
            }
            _ => {
                let currency = currency(word).filter(|_| is_open);
                reader.sign = currency.unwrap_or(reader.sign);
                reader.end_number("");
                reader.words.extend(currency.is_none().then(|| word.to_string()));
            }
        }
    }
    reader.end_number("");

    let with_cents = |found: &regex::Captures| format!("{}.{:0>2}", &found[1], &found[2]);
    let text = replace!(reader.words.join(" "), r"([$€£]\d+) (?:and )?¢(\d{1,2})\b", with_cents);
    // Alone, it is more often a pronoun.
    replace!(text, r"(^| )1(s?)( |$)", "${1}one$2$3")
}
