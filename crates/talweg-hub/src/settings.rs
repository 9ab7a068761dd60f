//! The environment variables of huggingface_hub, with the meanings that it gives them.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use ureq::Proxy;

use crate::token::Token;

const USUAL_TIMEOUT: Duration = Duration::from_secs(10);
/// Some environments set a timeout of years, but a stalled download must still end.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Settings {
    pub(crate) endpoint: String,
    pub(crate) cache: PathBuf,
    pub(crate) token: Token,
    pub(crate) proxy: Option<Proxy>,
    /// The variable that forbids the network, if one does.
    pub(crate) offline: Option<&'static str>,
    pub(crate) metadata_timeout: Duration,
    pub(crate) download_timeout: Duration,
    /// The pause before the first retry. Each later one is twice as long as the last.
    pub first_pause: Duration,
}

impl Settings {
    pub fn from_environment() -> Self {
        let settings = Self::from_variables(&|name| env::var_os(name), env::home_dir());
        Self { proxy: Proxy::try_from_env(), ..settings }
    }

    /// Takes nothing from the process's environment, and so uses no proxy.
    pub fn from_variables(
        lookup: &dyn Fn(&str) -> Option<OsString>,
        user_home: Option<PathBuf>,
    ) -> Self {
        let variables = Variables { lookup, user_home };
        let home = variables.path("HF_HOME").unwrap_or_else(|| {
            let usual = || variables.user_home.clone().unwrap_or_default().join(".cache");
            variables.path("XDG_CACHE_HOME").unwrap_or_else(usual).join("huggingface")
        });
        let cache = variables.path("HF_HUB_CACHE").or(variables.path("HUGGINGFACE_HUB_CACHE"));
        let endpoint = variables.text("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let offline = ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"];
        Self {
            endpoint: endpoint.trim_end_matches('/').into(),
            cache: cache.unwrap_or(home.join("hub")),
            token: variables.token(home.join("token")),
            proxy: None,
            offline: offline.into_iter().find(|name| variables.is_on(name)),
            metadata_timeout: variables.timeout("HF_HUB_ETAG_TIMEOUT"),
            download_timeout: variables.timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
            first_pause: Duration::from_millis(500),
        }
    }

    /// The endpoint for messages, without any password that it holds.
    pub(crate) fn shown_endpoint(&self) -> String {
        match (self.endpoint.split_once("://"), self.endpoint.rsplit_once('@')) {
            (Some((scheme, _)), Some((_, place))) => format!("{scheme}://{place}"),
            _ => self.endpoint.clone(),
        }
    }
}

struct Variables<'a> {
    lookup: &'a dyn Fn(&str) -> Option<OsString>,
    user_home: Option<PathBuf>,
}

impl Variables<'_> {
    fn text(&self, name: &str) -> Option<String> {
        let value = (self.lookup)(name)?.to_string_lossy().trim().to_owned();
        Some(value).filter(|value| !value.is_empty())
    }

    fn is_on(&self, name: &str) -> bool {
        self.text(name)
            .is_some_and(|own| ["1", "on", "yes", "true"].contains(&&*own.to_lowercase()))
    }

    /// Expands `~` and `$NAME`, which no shell has done if the value comes from a file of settings.
    fn path(&self, name: &str) -> Option<PathBuf> {
        let value = (self.lookup)(name).filter(|value| !value.is_empty())?;
        let Some(text) = value.to_str() else { return Some(value.into()) };
        let home = || self.user_home.as_deref()?.to_str();
        let expanded = shellexpand::full_with_context_no_errors(text, home, |name| self.text(name));
        Some(expanded.into_owned().into())
    }

    fn timeout(&self, name: &str) -> Duration {
        let seconds = self.text(name).and_then(|text| text.parse::<f64>().ok());
        seconds.filter(|&seconds| seconds > 0.0).map_or(USUAL_TIMEOUT, |seconds| {
            Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT.as_secs_f64()))
        })
    }

    fn token(&self, usual_file: PathBuf) -> Token {
        if self.is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
            return Token::Withheld;
        }
        ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]
            .into_iter()
            .find_map(|name| Token::new(&self.text(name)?, name.into()))
            .or_else(|| Token::read(&self.path("HF_TOKEN_PATH").unwrap_or(usual_file)))
            .unwrap_or(Token::Absent)
    }
}
