//! Pairs of words with a rating of how alike they are, as in WordSim-353, SimLex-999 and MEN.

use crate::{LineReader, TextError};

const EXPECTED: &str = "expected two words and a number, with tabs, commas or spaces between them";
/// A title and a header may come before the first pair.
const MOST_HEADING_LINES: usize = 10;

#[derive(Debug, PartialEq)]
pub struct WordPair {
    pub words: [String; 2],
    pub rating: f64,
}

impl WordPair {
    /// There is at least one. Lines that start with `#` are comments.
    pub fn read_all(mut reader: LineReader) -> Result<Vec<Self>, TextError> {
        let (mut pairs, mut headings) = (Vec::new(), 0);
        while let Some(line) = reader.next_line()? {
            let line = line.trim();
            if line.starts_with('#') || !line.contains(char::is_alphanumeric) {
                continue;
            }
            match ['\t', ';', ',', ' '].into_iter().find_map(|own| Self::parse(line, own)) {
                Some(pair) => pairs.push(pair),
                None if pairs.is_empty() && headings < MOST_HEADING_LINES => {
                    // After the header, a line that is no pair is a damaged one.
                    let cells = line.split(['\t', ';', ',']).filter(|own| !own.trim().is_empty());
                    headings = if cells.count() > 2 { MOST_HEADING_LINES } else { headings + 1 };
                }
                None => return Err(reader.malformed(EXPECTED)),
            }
        }
        if pairs.is_empty() { Err(reader.malformed(EXPECTED)) } else { Ok(pairs) }
    }

    /// The rating is the first number after the words, since SimLex has a part of speech between.
    fn parse(line: &str, separator: char) -> Option<Self> {
        let mut is_quoted = false;
        let fields = line.split(|own: char| {
            is_quoted ^= own == '"';
            !is_quoted && (own == separator || separator == ' ' && own.is_whitespace())
        });
        let mut fields =
            fields.map(|own| own.trim().trim_matches('"')).filter(|own| !own.is_empty());
        let words = [fields.next()?.into(), fields.next()?.into()];
        let rating = fields.take(2).find_map(|own| own.replace(',', ".").parse::<f64>().ok())?;
        rating.is_finite().then_some(Self { words, rating })
    }
}
