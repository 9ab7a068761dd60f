//! Files from a Hugging Face hub, in the cache that its other clients use.

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use hf_hub::{Cache, Repo};
use talweg_nn::train::Clock;
use talweg_text::{WriteError, write_file};
use ureq::http::{Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::PretrainedError;

const OFFLINE_VARIABLES: [&str; 2] = ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"];
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);

/// A file that is about to be fetched.
pub struct Download {
    pub name: String,
    pub file: &'static str,
    pub bytes: Option<u64>,
}

/// One model on the hub.
pub(crate) struct Hub<'a> {
    name: &'a str,
    endpoint: String,
    cache: Cache,
    token: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Whether it is `model` or `owner/model`, by the hub's rules.
pub(crate) fn is_model_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|own| own.is_ascii_alphanumeric() || "-_.".contains(own))
    };
    name.splitn(2, '/').all(is_part)
}

impl<'a> Hub<'a> {
    pub fn new(name: &'a str) -> Self {
        let path = |name| variable(name).map(PathBuf::from);
        let caches = || path("XDG_CACHE_HOME").or(env::home_dir().map(|home| home.join(".cache")));
        let home = path("HF_HOME").unwrap_or(caches().unwrap_or_default().join("huggingface"));
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        Self {
            name,
            endpoint: endpoint.trim_end_matches('/').into(),
            cache: Cache::new(path("HF_HUB_CACHE").unwrap_or(home.join("hub"))),
            token: variable("HF_TOKEN").or_else(|| Cache::new(home.join("hub")).token()),
        }
    }

    /// Asks the network only if the cache lacks the file.
    pub fn get(
        &self,
        file: &'static str,
        clock: &Clock,
        observe: &mut dyn FnMut(Download),
    ) -> Result<PathBuf, PretrainedError> {
        let (name, cached) = (self.name.to_owned(), self.cache.model(self.name.into()));
        if let Some(path) = cached.get(file) {
            return Ok(path);
        }
        let is_set = |name: &&str| {
            variable(name)
                .is_some_and(|own| ["1", "on", "yes", "true"].contains(&&*own.to_lowercase()))
        };
        if let Some(variable) = OFFLINE_VARIABLES.into_iter().find(is_set) {
            let cache = self.cache.path().clone();
            return Err(PretrainedError::Offline { name, cache, variable });
        }
        // All files come from the commit of the first, however much later they are fetched.
        let folder = self.cache.path().join(Repo::model(name.clone()).folder_name());
        let commit = match fs::read_to_string(folder.join("refs/main")) {
            Ok(known) => known,
            Err(_) => self.commit(file)?,
        };
        let response = self.ask(Method::GET, &commit, file)?;
        observe(Download { name, file, bytes: response.body().content_length() });

        let snapshot = folder.join("snapshots").join(&commit);
        let unwritable = |source| WriteError::Io { path: folder.clone(), source };
        fs::create_dir_all(&snapshot).map_err(unwritable)?;
        let mut body = Transfer { body: response.into_body().into_reader(), clock, fault: None };
        let written = write_file(&snapshot.join(file), |out| io::copy(&mut body, out).map(drop));
        clock.check_not_stopped()?;
        body.fault.map_or(Ok(()), |cause| Err(self.failed(cause)))?;
        written?;
        cached.create_ref(&commit).map_err(unwritable)?;
        Ok(snapshot.join(file))
    }

    fn commit(&self, file: &'static str) -> Result<String, PretrainedError> {
        let response = self.ask(Method::HEAD, "main", file)?;
        let commit = response.headers().get("x-repo-commit").and_then(|own| own.to_str().ok());
        // It becomes the name of a folder.
        let commit = commit.filter(|own| own.bytes().all(|byte| byte.is_ascii_hexdigit()));
        commit
            .map(String::from)
            .ok_or_else(|| self.failed("it does not answer as a model hub does"))
    }

    fn ask(
        &self,
        method: Method,
        revision: &str,
        file: &'static str,
    ) -> Result<Response<Body>, PretrainedError> {
        #[allow(deprecated, reason = "ring has no post-quantum keys, but builds much faster")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
            .root_certs(RootCerts::PlatformVerifier);
        let agent: Agent = Agent::config_builder()
            .tls_config(tls.build())
            .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(ANSWER_TIMEOUT))
            .timeout_recv_response((method == Method::HEAD).then_some(ANSWER_TIMEOUT))
            .build()
            .into();
        let (name, endpoint) = (self.name.to_owned(), self.endpoint.clone());
        let address = format!("{endpoint}/{name}/resolve/{revision}/{file}");
        let mut request = Request::builder().method(method).uri(address);
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.body(()).map_err(|error| self.failed(error))?;
        agent.run(request).map_err(|error| match error {
            ureq::Error::StatusCode(404) if revision != "main" => {
                PretrainedError::MissingFile { name, file }
            }
            ureq::Error::StatusCode(status @ (401 | 403 | 404)) => {
                PretrainedError::Refused { name, endpoint, status }
            }
            error => self.failed(error),
        })
    }

    fn failed(&self, cause: impl ToString) -> PretrainedError {
        let (name, endpoint) = (self.name.into(), self.endpoint.clone());
        PretrainedError::Download { name, endpoint, cause: cause.to_string() }
    }
}

/// Gives way to Ctrl-C, and keeps the network's faults apart from the disk's.
struct Transfer<'a, R> {
    body: R,
    clock: &'a Clock<'a>,
    fault: Option<String>,
}

impl<R: Read> Read for Transfer<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match self.clock.is_stopped() {
            true => Err(io::Error::other("interrupted")),
            false => self.body.read(buffer),
        };
        self.fault = read.as_ref().err().map(ToString::to_string);
        read
    }
}
