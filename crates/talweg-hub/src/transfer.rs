//! Fetches one file's bytes, resumes after a break, and checks the result.

use std::io::{self, Seek, Write};

use tempfile::NamedTempFile;
use ureq::http::{Method, StatusCode};

use crate::client::{Client, Question};
use crate::error::{Failure, Fault};
use crate::exchange::Answer;
use crate::limits::Limits;
use crate::metadata::Metadata;
use crate::retry::Retries;

/// Wrong content may be a passing fault, or the joint of two parts that do not fit.
const MOST_PASSES: usize = 2;

pub(crate) struct Transfer<'a> {
    pub client: &'a Client,
    pub file: &'a str,
    pub metadata: &'a Metadata,
    pub limits: Limits<'a>,
}

impl Transfer<'_> {
    pub fn fill(&self, draft: &mut NamedTempFile) -> Result<(), Failure> {
        for _ in 0..MOST_PASSES {
            clear(draft)?;
            self.fetch_to_end(draft)?;
            if self.metadata.describes(draft.path(), self.limits)? {
                return Ok(());
            }
        }
        Err(Fault::WrongContent.into())
    }

    fn fetch_to_end(&self, draft: &mut NamedTempFile) -> Result<(), Failure> {
        let new_retries = || Retries::new(self.client.settings.first_pause);
        let (mut retries, mut furthest) = (new_retries(), 0);
        while let Err(failure) = self.fetch_rest(draft) {
            // A poor connection may break any number of times, as long as the file grows.
            let reached = draft.stream_position()?;
            if reached > furthest {
                (retries, furthest) = (new_retries(), reached);
            }
            retries.wait_after(failure, self.limits)?;
        }
        Ok(())
    }

    fn fetch_rest(&self, draft: &mut NamedTempFile) -> Result<(), Failure> {
        let answer = self.ask_for_rest(draft)?;
        let (mut reached, size) = (draft.stream_position()?, self.metadata.size);
        while let Some(chunk) = answer.next_chunk(self.limits)? {
            draft.write_all(&chunk)?;
            reached += chunk.len() as u64;
            // A body that is too long is wrong, and need not fill the disk first.
            if size.is_some_and(|size| reached > size) {
                break;
            }
        }
        if size.is_some_and(|size| reached < size) { Err(Fault::CutOff.into()) } else { Ok(()) }
    }

    /// The body of the answer continues the `draft`, which is cleared if the server cannot resume.
    fn ask_for_rest(&self, draft: &mut NamedTempFile) -> Result<Answer, Failure> {
        let ask_from = |first_byte| {
            let question = Question {
                method: Method::GET,
                commit: Some(&self.metadata.commit),
                file: self.file,
                first_byte,
                timeout: self.client.settings.download_timeout,
            };
            self.client.ask(&question, self.limits, |_| false)
        };
        let reached = draft.stream_position()?;
        let whole = match ask_from(reached) {
            Ok(answer) if answer.status != StatusCode::PARTIAL_CONTENT => answer,
            Ok(answer) if starts_at(&answer, reached) => return Ok(answer),
            Ok(_) | Err(Failure::Fault(Fault::Status(416))) => ask_from(0)?,
            Err(failure) => return Err(failure),
        };
        clear(draft)?;
        Ok(whole)
    }
}

/// Some mirrors do not say where a part starts. The final check then finds any mistake.
fn starts_at(part: &Answer, byte: u64) -> bool {
    part.header("content-range").is_none_or(|range| range.starts_with(&format!("bytes {byte}-")))
}

fn clear(draft: &mut NamedTempFile) -> io::Result<()> {
    draft.as_file().set_len(0)?;
    draft.rewind()
}
