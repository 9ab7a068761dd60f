//! What the hub says of a file before it is fetched.

use std::path::Path;
use std::time::{Duration, Instant};

use ureq::http::Method;

use crate::cache::Commit;
use crate::checksum::Checksum;
use crate::client::{Client, Hop, Question};
use crate::error::{Failure, Fault};
use crate::limits::Limits;
use crate::retry::Retries;

/// The longest wait for the hub if the cache can serve instead.
const BRIEF_WAIT: Duration = Duration::from_secs(3);

/// It has a size, a checksum or both.
pub(crate) struct Metadata {
    pub commit: Commit,
    pub size: Option<u64>,
    pub checksum: Option<Checksum>,
}

impl Metadata {
    /// Without a `commit`, it asks about the main branch.
    pub fn ask(
        client: &Client,
        commit: Option<&Commit>,
        file: &str,
        limits: Limits,
    ) -> Result<Self, Failure> {
        let mut retries = Retries::new(client.settings.first_pause);
        loop {
            match Self::ask_once(client, commit, file, limits) {
                Ok(metadata) => return Ok(metadata),
                Err(failure) => retries.wait_after(failure, limits)?,
            }
        }
    }

    /// For a file that the cache has. It gives nothing unless the hub answers well and soon.
    pub fn ask_briefly(
        client: &Client,
        commit: Option<&Commit>,
        file: &str,
        limits: Limits,
    ) -> Result<Option<Self>, Failure> {
        // Most of a short time limit is left for the work itself.
        let wait = BRIEF_WAIT.min(client.settings.metadata_timeout).min(limits.time_left() / 4);
        let limits = Limits { deadline: Some(Instant::now() + wait), ..limits };
        match Self::ask_once(client, commit, file, limits) {
            Err(Failure::Stopped) => Err(Failure::Stopped),
            asked => Ok(asked.ok()),
        }
    }

    fn ask_once(
        client: &Client,
        commit: Option<&Commit>,
        file: &str,
        limits: Limits,
    ) -> Result<Self, Failure> {
        // A mirror may fetch the whole file before it answers.
        let timeout = client.settings.metadata_timeout.max(client.settings.download_timeout);
        let question = Question { method: Method::HEAD, commit, file, first_byte: 0, timeout };
        let mut clues = Clues::default();
        client.ask(&question, limits, |hop| {
            clues.gather(&hop);
            clues.commit.is_some() && clues.checksum.is_some()
        })?;
        let Clues { commit: found, size, checksum } = clues;
        let found = found.filter(|_| size.is_some() || checksum.is_some()).ok_or(Fault::NotAHub)?;
        match commit.is_none_or(|wanted| *wanted == found) {
            true => Ok(Self { commit: found, size, checksum }),
            false => Err(Fault::OtherCommit.into()),
        }
    }

    pub fn describes(&self, path: &Path, limits: Limits) -> Result<bool, Failure> {
        let Ok(found) = path.metadata() else { return Ok(false) };
        if self.size.is_some_and(|size| size != found.len()) {
            return Ok(false);
        }
        self.checksum.as_ref().map_or(Ok(true), |checksum| checksum.matches(path, limits))
    }
}

/// The headers may be spread over several redirects. The first of each kind counts.
#[derive(Default)]
struct Clues {
    commit: Option<Commit>,
    size: Option<u64>,
    checksum: Option<Checksum>,
}

impl Clues {
    fn gather(&mut self, &Hop { answer, is_from_endpoint }: &Hop) {
        let commit = answer.header("x-repo-commit").and_then(Commit::new);
        let is_file = answer.status.is_success();
        // A storage server's tag may look like a SHA-256 and be another hash.
        let is_hub_tag = commit.is_some() || (is_from_endpoint && is_file);
        let etag = answer.header("x-linked-etag").or(answer.header("etag").filter(|_| is_hub_tag));
        let length = answer.header("content-length").filter(|_| is_file);
        // Some servers give a length of zero for any answer without a body.
        let size = answer.header("x-linked-size").or(length).filter(|&size| size != "0");
        self.commit = self.commit.take().or(commit);
        self.size = self.size.or(size.and_then(|size| size.parse().ok()));
        self.checksum = self.checksum.take().or(etag.and_then(Checksum::from_etag));
    }
}
