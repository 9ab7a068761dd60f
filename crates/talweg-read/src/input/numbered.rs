//! The files of bAbI and of the Children's Book Test. Lines are numbered, and a 1 starts a story.
//! A question's line goes on with a tab and its answer. Then come the numbers of the supporting
//! lines, which are not read, or two tabs and the candidates.

use std::path::Path;

use talweg_text::{LineReader, MAX_LINE_BYTES, Record, TextError};

pub(super) fn is_its_start(start: &str) -> bool {
    start.trim_start().strip_prefix('1').is_some_and(|rest| rest.starts_with(is_gap))
}

/// A tab parts the cells of a line.
fn is_gap(character: char) -> bool {
    character.is_whitespace() && !character.is_control()
}

pub(super) struct Numbered {
    reader: LineReader,
    story: Vec<String>,
    story_bytes: usize,
    /// The story of the last question.
    earlier: Vec<String>,
    stories: u64,
    is_new_story: bool,
}

impl Numbered {
    pub fn new(reader: LineReader) -> Self {
        let (story, earlier) = Default::default();
        Self { reader, story, story_bytes: 0, earlier, stories: 0, is_new_story: true }
    }

    pub fn next_record(&mut self) -> Result<Option<Record>, TextError> {
        while let Some(line) = self.reader.next_line()? {
            let line = line.trim_start_matches(' ').to_owned();
            if line.trim().is_empty() {
                continue;
            }
            let (number, text) = line.split_once(is_gap).unwrap_or((&line, ""));
            match number.parse::<u64>() {
                Ok(1) => (self.story, self.story_bytes, self.is_new_story) = (Vec::new(), 0, true),
                Ok(_) => {}
                Err(_) => {
                    return Err(self.reader.malformed(
                        "in a bAbI or CBT file, each line starts with its number and a space",
                    ));
                }
            }
            let cells: Vec<_> = text.split('\t').map(str::trim).collect();
            if let [question, answer, rest @ ..] = &cells[..] {
                return Ok(Some(self.record(question, answer, rest.get(1).copied())));
            }
            self.story_bytes += line.len();
            if self.story_bytes > MAX_LINE_BYTES {
                return Err(self.reader.malformed("the story never ends. A 1 must start each"));
            }
            self.story.push(cells[0].into());
        }
        Ok(None)
    }

    fn record(&mut self, question: &str, answer: &str, candidates: Option<&str>) -> Record {
        let candidates = candidates.filter(|listed| !listed.is_empty());
        // Cloze questions are cut from a running text. Those that overlap count as one document,
        // since the context of each gives away the answers before it.
        let overlaps =
            candidates.is_some() && self.story.windows(2).any(|pair| self.earlier.ends_with(pair));
        self.stories += u64::from(std::mem::take(&mut self.is_new_story) && !overlaps);
        self.earlier.clone_from(&self.story);
        let file = Path::new(self.reader.name()).file_name().unwrap_or_default().display();
        let record = Record::at(self.reader.line_number())
            .with("doc", &format!("{file}-{}", self.stories))
            .with("document", &self.story)
            .with("question", &question)
            .with("answer", &answer);
        match candidates {
            Some(listed) => record.with("candidates", &listed.split('|').collect::<Vec<_>>()),
            None => record,
        }
    }
}
