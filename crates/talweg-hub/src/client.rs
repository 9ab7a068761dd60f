//! Requests for a model's files: their addresses, redirects and statuses, and who gets the token.

use std::time::Duration;

use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use ureq::Agent;
use ureq::http::{Method, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};

use crate::cache::Commit;
use crate::error::{Failure, Fault};
use crate::exchange::Answer;
use crate::limits::Limits;
use crate::retry::requested_wait;
use crate::settings::Settings;

const MOST_REDIRECTS: usize = 10;

pub(crate) struct Client {
    pub settings: Settings,
    pub name: String,
    agent: Agent,
}

pub(crate) struct Question<'a> {
    pub method: Method,
    /// Without one, the question is about the main branch.
    pub commit: Option<&'a Commit>,
    pub file: &'a str,
    pub first_byte: u64,
    pub timeout: Duration,
}

/// One answer in a chain of redirects.
pub(crate) struct Hop<'a> {
    pub answer: &'a Answer,
    pub is_from_endpoint: bool,
}

impl Client {
    pub fn new(settings: Settings, name: &str) -> Self {
        #[allow(deprecated, reason = "ring has no post-quantum keys, but builds much faster")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into())
            .root_certs(RootCerts::PlatformVerifier);
        let agent = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(settings.proxy.clone())
            .user_agent(concat!("talweg/", env!("CARGO_PKG_VERSION")))
            // Sizes and ranges must count the bytes of the file itself.
            .accept_encoding("identity")
            .http_status_as_error(false)
            // The hub describes a file in the headers of a redirect, so we follow them ourselves.
            .max_redirects(0)
            .build()
            .into();
        Self { settings, name: name.into(), agent }
    }

    /// Follows redirects to their end, or to the first answer that `is_enough`.
    pub fn ask(
        &self,
        question: &Question,
        limits: Limits,
        mut is_enough: impl FnMut(Hop) -> bool,
    ) -> Result<Answer, Failure> {
        let Self { settings: Settings { endpoint, token, .. }, name, agent } = self;
        let revision = question.commit.map_or("main", Commit::digits);
        let mut address = format!("{endpoint}/{name}/resolve/{revision}/{}", question.file);
        let home = origin(&address).ok_or(Failure::Endpoint)?;
        let authorization = token.header()?;
        for _ in 0..=MOST_REDIRECTS {
            let is_from_endpoint = origin(&address).ok_or(Fault::Redirects)? == home;
            let mut request = Request::builder().method(&question.method).uri(&address);
            if let Some(value) = authorization.as_ref().filter(|_| is_from_endpoint) {
                request = request.header("authorization", value);
            }
            if question.first_byte > 0 {
                request = request.header("range", format!("bytes={}-", question.first_byte));
            }
            let request = request.body(()).map_err(|error| Fault::Connection(error.into()))?;
            let answer = Answer::to(request, agent, question.timeout, limits)?;
            let hop = Hop { answer: &answer, is_from_endpoint };
            check_status(&hop, question)?;
            if is_enough(hop) || !answer.status.is_redirection() {
                return Ok(answer);
            }
            let next = answer.header("location").and_then(|location| resolve(&address, location));
            address = next.ok_or(Fault::Redirects)?;
        }
        Err(Fault::Redirects.into())
    }
}

fn check_status(hop: &Hop, question: &Question) -> Result<(), Failure> {
    let Hop { answer, is_from_endpoint } = *hop;
    let is_page = answer.header("content-type").is_some_and(|own| own.starts_with("text/html"));
    let lacks_entry = answer.header("x-error-code") == Some("EntryNotFound");
    match answer.status.as_u16() {
        200..=299 if is_page => Err(Fault::NotAHub.into()),
        200..=399 => Ok(()),
        404 if lacks_entry || (is_from_endpoint && question.commit.is_some()) => {
            Err(Failure::MissingFile)
        }
        status @ (401 | 403 | 404) if is_from_endpoint => Err(Failure::Refused(status)),
        status @ (408 | 429 | 500..=599) => {
            Err(Fault::Busy { status, wait: requested_wait(answer) }.into())
        }
        status => Err(Fault::Status(status).into()),
    }
}

/// The scheme, host and port of a web address. If any of them differs, it is another server's.
fn origin(address: &str) -> Option<(String, String, u16)> {
    let uri: Uri = address.parse().ok()?;
    let (scheme, host) = (uri.scheme_str()?, uri.host()?);
    let usual_port = match scheme {
        "http" => 80,
        "https" => 443,
        _ => return None,
    };
    Some((scheme.into(), host.to_ascii_lowercase(), uri.port_u16().unwrap_or(usual_port)))
}

fn resolve(base: &str, location: &str) -> Option<String> {
    let location = location.split('#').next()?;
    // A signed address must stay exactly as it was given.
    if origin(location).is_some() {
        return Some(location.into());
    }
    let (base, location) = (UriAbsoluteStr::new(base).ok()?, UriReferenceStr::new(location).ok()?);
    Some(location.resolve_against(base).to_string())
}
