//! Downloads, from a mock of the hub on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use super::*;

const COMMIT: &str = "0123abcd";

/// It serves `own/bert` through a redirect as the hub does. The weights of `own/blocked` are a
/// proxy's page, and those of `own/stalled` never come.
struct Hub {
    endpoint: String,
    /// The head of each request, in lower case.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Hub {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let head = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = head.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                log.lock().unwrap().push(head.to_lowercase());
                answer(stream, &head);
            }
        });
        Self { endpoint, requests }
    }

    /// Whether training succeeds, and its notes.
    fn train(&self, folder: &Folder, encoder: &str, variables: &[(&str, &str)]) -> (bool, String) {
        let mut command = folder
            .command(&format!("clause train klauseln.csv -o m --steps 1 --encoder {encoder}"));
        // A program does not start on Windows without some of the others.
        let is_for_hubs = |name: &String| {
            ["HF_", "HUGGING", "TRANSFORMERS", "PROXY"]
                .iter()
                .any(|own| name.to_uppercase().contains(own))
        };
        for name in std::env::vars().map(|(name, _)| name).filter(is_for_hubs) {
            command.env_remove(name);
        }
        command.env("HF_ENDPOINT", &self.endpoint).env("HF_HOME", folder.path("hf"));
        let output = command.envs(variables.iter().copied()).output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    }
}

fn answer(mut stream: TcpStream, head: &str) {
    let words: Vec<_> = head.split([' ', '/']).collect();
    let (mut status, mut body) = match words[2..] {
        ["own", name @ ("bert" | "blocked" | "stalled"), "resolve", "main" | COMMIT, file, ..] => {
            (format!("307 Elsewhere\r\nlocation: /files/{name}/{file}"), Vec::new())
        }
        ["files", _, file, ..] => (
            format!("200 OK\r\nx-repo-commit: {COMMIT}"),
            fs::read(encoder_folder("bert").join(file)).unwrap(),
        ),
        _ => ("401 Unauthorized".into(), Vec::new()),
    };
    let (is_get, wants_weights) = (words[0] == "GET", head.contains("model.safetensors"));
    if is_get && wants_weights && head.contains("/files/stalled/") {
        // The read returns when the program has left.
        _ = stream.read(&mut [0]);
        return;
    }
    if is_get && wants_weights && head.contains("/files/blocked/") {
        (status, body) = ("200 OK\r\ncontent-type: text/html".into(), b"<html></html>".into());
    }
    let sent = if is_get { body.len() } else { 0 };
    let head =
        format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
    _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
}

#[test]
fn a_model_is_downloaded_once_into_the_usual_cache() {
    let (folder, hub) = (Folder::new(), Hub::start());
    let (is_done, notes) = hub.train(&folder, "own/bert", &[("HF_HUB_OFFLINE", "True")]);
    assert!(!is_done && notes.contains("HF_HUB_OFFLINE forbids"), "{notes}");
    assert!(hub.requests.lock().unwrap().is_empty());

    let (is_done, notes) = hub.train(&folder, "own/bert", &[("HF_TOKEN", "secret\n")]);
    assert!(is_done && notes.contains("downloading model.safetensors of own/bert"), "{notes}");
    let requests = std::mem::take(&mut *hub.requests.lock().unwrap());
    assert!(requests.iter().all(|head| head.contains("authorization: bearer secret")));
    assert_eq!(folder.text("hf/hub/models--own--bert/refs/main"), COMMIT);
    assert!(folder.path("hf/hub/models--own--bert/snapshots/0123abcd/config.json").exists());

    fs::rename(folder.path("hf/hub"), folder.path("moved")).unwrap();
    assert!(hub.train(&folder, "own/bert", &[("HF_HUB_CACHE", "moved")]).0);
    let requests = hub.requests.lock().unwrap();
    assert!(!requests.is_empty() && requests.iter().all(|head| head.starts_with("head ")));
}

#[test]
fn a_failed_download_says_what_to_do_and_leaves_no_part_behind() {
    let (folder, hub) = (Folder::new(), Hub::start());
    for (name, advice) in
        [("own/none", "Check the name"), ("own/blocked", "try again"), ("own/blocked", "try again")]
    {
        let (is_done, notes) = hub.train(&folder, name, &[]);
        assert!(!is_done && notes.contains(advice), "{notes}");
    }
    let snapshot = folder.path("hf/hub/models--own--blocked/snapshots/0123abcd");
    assert_eq!(snapshot.read_dir().unwrap().count(), 2);
}

#[test]
fn the_time_limit_ends_a_stalled_download() {
    let (folder, hub) = (Folder::new(), Hub::start());
    let (is_done, notes) = hub.train(&folder, "own/stalled --time-limit 2", &[]);
    assert!(!is_done && notes.contains("--time-limit passed during the download"), "{notes}");
}
