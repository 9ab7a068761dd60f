//! One spelling for what English transcripts write in several, after the normaliser of Whisper's
//! evaluation (Radford et al. 2022, appendix C). British spellings stay as they are.

mod numbers;

use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

/// Whole words, each with what it stands for. A filler stands for nothing.
const SHORT_FORMS: &str = "hmm=,mm=,mhm=,mmm=,uh=,um=,\
    ain't=aint,can't=can not,won't=will not,let's=let us,y'all=you all,ma'am=madam,\
    gonna=going to,gotta=got to,wanna=want to,imma=i am going to,i'ma=i am going to,\
    coulda=could have,shoulda=should have,woulda=would have,\
    ald=alderman,assoc=associate,asst=assistant,capt=captain,col=colonel,dr=doctor,esq=esquire,\
    gen=general,gov=governor,hon=honorable,jr=junior,lt=lieutenant,mr=mister,mrs=missus,\
    pres=president,prof=professor,rep=representative,rev=reverend,sen=senator,sr=senior,st=saint";
/// The ends of words. Before a participle, `'s` and `'d` are forms of "have".
const CLITICS: &str = "'s been=has been,'s gone=has gone,'s got=has got,\
    'd been=had been,'d gone=had gone,'d done=had done,\
    n't=not,'t=not,'s=is,'re=are,'m=am,'d=would,'ll=will,'ve=have";
/// Letters that have no accent to take off.
const LETTERS: &str = "œ=oe,ø=o,æ=ae,ß=ss,đ=d,ð=d,þ=th,ł=l";

/// Replaces the left sides of a list such as [`CLITICS`].
struct Expansions(Regex, Vec<(&'static str, &'static str)>);

impl Expansions {
    /// `before` and `after` are what a match must lie between.
    fn new(list: &'static str, before: &str, after: &str) -> Self {
        let pairs: Vec<_> = list.split(',').filter_map(|pair| pair.split_once('=')).collect();
        let short: Vec<_> = pairs.iter().map(|pair| pair.0).collect();
        Self(regex(&format!("{before}(?:{}){after}", short.join("|"))), pairs)
    }

    fn apply(&self, text: &str, gap: &str) -> String {
        let long = |found: &Captures| {
            let pair = self.1.iter().find(|pair| pair.0 == &found[0]);
            format!("{gap}{}", pair.map_or("", |pair| pair.1))
        };
        self.0.replace_all(text, long).into()
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is valid")
}

/// Replaces each match of a pattern, which is compiled once.
macro_rules! replace {
    ($text:expr, $pattern:literal, $with:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| crate::english::regex($pattern));
        PATTERN.replace_all(&$text, $with).into_owned()
    }};
}
use replace;

/// Lower case, without punctuation, accents, fillers or remarks in brackets. Contractions and titles
/// are spelt out, and numbers are in digits.
pub fn normalize_english(text: &str) -> String {
    static EXPANSIONS: LazyLock<[Expansions; 3]> = LazyLock::new(|| {
        [(SHORT_FORMS, r"\b", r"\b"), (CLITICS, "", r"\b"), (LETTERS, "", "")]
            .map(|(list, before, after)| Expansions::new(list, before, after))
    });
    let [short_forms, clitics, letters] = &*EXPANSIONS;

    let text = text.to_lowercase().replace('’', "'");
    let text = replace!(text, r"[<\[][^>\]]*[>\]]|\([^)]+\)", "");
    let text = replace!(text, r"\s+'", "'");
    let text = clitics.apply(&short_forms.apply(&text, ""), " ");
    let text: String = letters.apply(&text, "").nfkd().collect();
    let text = replace!(text, r"\p{Mn}", "");

    // Only the marks of numbers stay: 1,500 loses its comma, and 1.5 keeps its point.
    let text = replace!(text, r"(\d),(\d)", "$1$2");
    let text = replace!(text, r"\.+(\D|$)", " $1");
    let text = replace!(text, r"[\p{M}\p{S}\p{P}--[.%$¢€£]]", " ");
    let text = numbers::in_digits(&text);
    let text = replace!(text, r"[.$¢€£](\D|$)", " $1");
    let text = replace!(text, r"(\D|^)%", "$1 ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
