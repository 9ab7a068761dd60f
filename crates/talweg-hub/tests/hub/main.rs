//! Downloads from a mock of the hub on loopback.

mod commits;
mod integrity;
mod layout;
mod limits;
mod mock;
mod redirects;
mod retries;
mod variables;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use talweg_hub::{Fault, HubError, Limits, Model, Settings};
use tempfile::TempDir;

use mock::{Reply, Request, Server, content, etag};

const OLD: &str = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
const NEW: &str = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb";
const CONFIG: &str = "config.json";
const WEIGHTS: &str = "model.safetensors";
const FILES: [&str; 3] = [CONFIG, "tokenizer.json", WEIGHTS];

/// Someone with an empty home folder who wants the model `own/bert`.
struct User {
    home: TempDir,
    variables: HashMap<&'static str, String>,
    stop: Arc<AtomicBool>,
    time_limit: Option<Duration>,
}

impl User {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        Self { home, variables: HashMap::new(), stop: Arc::default(), time_limit: None }
    }

    fn with_old_commit() -> Self {
        let user = Self::new();
        user.gets(OLD, &Server::start(Reply::usual));
        user
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.insert(name, value.into());
        self
    }

    fn fetch(&self, endpoint: &str) -> Result<Vec<PathBuf>, HubError> {
        let lookup = |name: &str| match name {
            "HF_ENDPOINT" => Some(endpoint.into()),
            _ => self.variables.get(name).map(Into::into),
        };
        let mut settings = Settings::from_variables(&lookup, Some(self.home.path().into()));
        settings.first_pause = Duration::from_millis(1);
        let deadline = self.time_limit.map(|limit| Instant::now() + limit);
        let limits = Limits { stop: &self.stop, deadline };
        let mut model = Model::new(settings, "own/bert", &FILES, limits)?;
        FILES.iter().map(|file| model.get(file, &mut drop)).collect()
    }

    /// Checks that every file is whole and of this commit.
    #[track_caller]
    fn gets(&self, commit: &str, hub: &Server) -> Vec<PathBuf> {
        let paths = self.fetch(&hub.address).unwrap();
        for (path, file) in paths.iter().zip(FILES) {
            assert!(fs::read(path).unwrap() == content(file, commit), "{path:?}");
        }
        paths
    }

    #[track_caller]
    fn error(&self, hub: &Server) -> HubError {
        self.fetch(&hub.address).unwrap_err()
    }

    #[track_caller]
    fn fault(&self, hub: &Server) -> Fault {
        match self.error(hub) {
            HubError::Download { fault, .. } => *fault,
            other => panic!("{other}"),
        }
    }

    fn cached(&self, path: &str) -> PathBuf {
        self.home.path().join(".cache/huggingface/hub/models--own--bert").join(path)
    }

    #[track_caller]
    fn has_no_trace_of_weights(&self) {
        for folder in ["blobs".into(), format!("snapshots/{OLD}")] {
            assert_eq!(self.cached(&folder).read_dir().unwrap().count(), FILES.len() - 1);
        }
    }
}

fn write(path: PathBuf, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}
