//! Downloads, from a mock of the hub on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use super::*;

const COMMIT: &str = "0123abcd";

/// It serves `own/bert` through a redirect as the hub does, and `own/cut` with half of its weights.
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
    fn train(&self, folder: &Folder, name: &str, variables: &[(&str, &str)]) -> (bool, String) {
        let mut command =
            folder.command(&format!("clause train klauseln.csv -o m --steps 1 --encoder {name}"));
        command.env_clear().env("HF_ENDPOINT", &self.endpoint).env("HF_HOME", folder.path("hf"));
        let output = command.envs(variables.iter().copied()).output().unwrap();
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    }
}

fn answer(mut stream: TcpStream, head: &str) {
    let words: Vec<_> = head.split([' ', '/']).collect();
    let (status, body) = match words[2..] {
        ["own", name @ ("bert" | "cut"), "resolve", "main" | COMMIT, file, ..] => {
            (format!("307 Elsewhere\r\nlocation: /files/{name}/{file}"), Vec::new())
        }
        ["files", _, file, ..] => (
            format!("200 OK\r\nx-repo-commit: {COMMIT}"),
            fs::read(encoder_folder("bert").join(file)).unwrap(),
        ),
        _ => ("401 Unauthorized".into(), Vec::new()),
    };
    let sent = match words[0] {
        "HEAD" => 0,
        _ if head.contains("cut/model") => body.len() / 2,
        _ => body.len(),
    };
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

    let (is_done, notes) = hub.train(&folder, "own/bert", &[("HF_TOKEN", "secret")]);
    assert!(is_done && notes.contains("downloading model.safetensors of own/bert"), "{notes}");
    let requests = std::mem::take(&mut *hub.requests.lock().unwrap());
    assert!(requests.iter().all(|head| head.contains("authorization: bearer secret")));
    assert_eq!(folder.text("hf/hub/models--own--bert/refs/main"), COMMIT);
    assert!(folder.path("hf/hub/models--own--bert/snapshots/0123abcd/config.json").exists());

    fs::rename(folder.path("hf/hub"), folder.path("moved")).unwrap();
    assert!(hub.train(&folder, "own/bert", &[("HF_HUB_CACHE", "moved")]).0);
    assert!(hub.requests.lock().unwrap().is_empty());
}

#[test]
fn a_failed_download_says_what_to_do_and_leaves_no_part_behind() {
    let (folder, hub) = (Folder::new(), Hub::start());
    for (name, advice) in
        [("own/none", "Check the name"), ("own/cut", "try again"), ("own/cut", "try again")]
    {
        let (is_done, notes) = hub.train(&folder, name, &[]);
        assert!(!is_done && notes.contains(advice), "{notes}");
    }
    let snapshot = folder.path("hf/hub/models--own--cut/snapshots/0123abcd");
    assert_eq!(snapshot.read_dir().unwrap().count(), 2);
}
