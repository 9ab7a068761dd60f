//! Chooses a model's commit, and takes each file from the cache or from the hub.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::cache::{Cache, Commit};
use crate::client::Client;
use crate::error::{Failure, HubError};
use crate::limits::Limits;
use crate::metadata::Metadata;
use crate::settings::Settings;
use crate::transfer::Transfer;

/// A file that is about to be fetched.
pub struct Download {
    pub name: String,
    pub file: &'static str,
    pub bytes: Option<u64>,
}

impl fmt::Display for Download {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "downloading {} of {}", self.file, self.name)?;
        match self.bytes {
            Some(bytes @ 1_000_000..) => write!(out, " ({} MB)", bytes / 1_000_000),
            _ => Ok(()),
        }
    }
}

/// Whether it is `model` or `owner/model`, by the hub's rules.
fn is_model_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|own| own.is_ascii_alphanumeric() || "-_.".contains(own))
    };
    // In the cache, two hyphens stand for the slash.
    name.splitn(2, '/').all(is_part) && !name.contains("--")
}

/// One model on the hub. All the files that it gives come from one commit.
pub struct Model<'a> {
    client: Client,
    cache: Cache,
    files: &'a [&'static str],
    limits: Limits<'a>,
    /// The first file settles it.
    commit: Option<Commit>,
    /// After one failure, the hub is asked only about files that the cache lacks.
    trusts_cache: bool,
}

impl<'a> Model<'a> {
    /// The cache can stand in for the hub if it has all the `files`, which are not in subfolders.
    pub fn new(
        settings: Settings,
        name: &str,
        files: &'a [&'static str],
        limits: Limits<'a>,
    ) -> Result<Self, HubError> {
        if !is_model_name(name) {
            return Err(HubError::Name(name.into()));
        }
        let (cache, client) = (Cache::new(&settings.cache, name), Client::new(settings, name));
        Ok(Self { client, cache, files, limits, commit: None, trusts_cache: false })
    }

    pub fn get(
        &mut self,
        file: &'static str,
        observe: &mut dyn FnMut(Download),
    ) -> Result<PathBuf, HubError> {
        match self.client.settings.offline {
            Some(variable) => self.get_offline(file, variable),
            None => self.get_online(file, observe).map_err(|failure| self.explain(failure, file)),
        }
    }

    fn get_offline(
        &mut self,
        file: &'static str,
        variable: &'static str,
    ) -> Result<PathBuf, HubError> {
        self.commit = self.commit.take().or_else(|| self.cache.main());
        let path = self.commit.as_ref().map(|commit| self.cache.path(commit, file));
        path.filter(|path| path.is_file()).ok_or_else(|| {
            let (name, cache) = (self.client.name.clone(), self.client.settings.cache.clone());
            HubError::Offline { name, file, cache, variable }
        })
    }

    fn get_online(
        &mut self,
        file: &'static str,
        observe: &mut dyn FnMut(Download),
    ) -> Result<PathBuf, Failure> {
        let commit = match self.cached_commit(file) {
            None => {
                let metadata =
                    Metadata::ask(&self.client, self.commit.as_ref(), file, self.limits)?;
                self.provide(file, metadata, observe)?
            }
            Some(cached) => match self.news(file, &cached)? {
                Some(metadata) => self.provide(file, metadata, observe)?,
                None => {
                    self.trusts_cache = true;
                    cached
                }
            },
        };
        Ok(self.cache.path(self.commit.insert(commit), file))
    }

    /// The commit from which the cache could serve `file` without the hub.
    fn cached_commit(&self, file: &str) -> Option<Commit> {
        match &self.commit {
            Some(commit) => self.cache.has_all(commit, &[file]).then(|| commit.clone()),
            None => self.cache.main().filter(|main| self.cache.has_all(main, self.files)),
        }
    }

    /// What the hub says of a file that the cache has, if it answers and we can act on that.
    fn news(&self, file: &str, cached: &Commit) -> Result<Option<Metadata>, Failure> {
        if self.trusts_cache {
            return Ok(None);
        }
        let news = Metadata::ask_briefly(&self.client, self.commit.as_ref(), file, self.limits)?;
        // A read-only cache cannot take a newer commit.
        Ok(news.filter(|news| news.commit == *cached || self.cache.draft().is_ok()))
    }

    /// Makes sure that the cache has the file that `metadata` describes.
    fn provide(
        &self,
        file: &'static str,
        metadata: Metadata,
        observe: &mut dyn FnMut(Download),
    ) -> Result<Commit, Failure> {
        let Self { client, cache, limits, .. } = self;
        let (path, checksum) = (cache.path(&metadata.commit, file), metadata.checksum.as_ref());
        // The time limit ends only downloads. The caller decides what it means for other work.
        let is_sound = |path: &Path| metadata.describes(path, Limits { deadline: None, ..*limits });
        if !is_sound(&path)? {
            match checksum {
                Some(checksum) if is_sound(&cache.blob(checksum))? => {
                    cache.reuse(checksum, &path)?
                }
                _ => {
                    let mut draft = cache.draft()?;
                    observe(Download { name: client.name.clone(), file, bytes: metadata.size });
                    Transfer { client, file, metadata: &metadata, limits: *limits }
                        .fill(&mut draft)?;
                    cache.store(draft, checksum, &path)?;
                }
            }
        }
        // The branch moves last, so that an update that breaks off leaves the old commit usable.
        let commit = metadata.commit;
        if cache.has_all(&commit, self.files) && cache.main().as_ref() != Some(&commit) {
            // The files serve this run even if another user owns the branch's folder.
            _ = cache.set_main(&commit);
        }
        Ok(commit)
    }

    fn explain(&self, failure: Failure, file: &'static str) -> HubError {
        let settings = &self.client.settings;
        let (name, endpoint) = (self.client.name.clone(), settings.shown_endpoint());
        match failure {
            Failure::Stopped => HubError::Stopped,
            Failure::TimeLimit => HubError::TimeLimit { name, file },
            Failure::Endpoint => HubError::Endpoint,
            Failure::Token { place } => HubError::Token { place },
            Failure::Refused(status) => {
                HubError::Refused { name, endpoint, status, advice: settings.token.advice() }
            }
            Failure::MissingFile => HubError::MissingFile { name, file },
            Failure::Fault(fault) => {
                HubError::Download { name, file, endpoint, fault: fault.into() }
            }
            Failure::Cache(cause) => HubError::Cache { cache: settings.cache.clone(), cause },
        }
    }
}
