//! A server on loopback whose answers each test chooses.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use crate::{OLD, WEIGHTS};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub authorization: Option<String>,
    pub first_byte: Option<usize>,
    /// How many requests had this method and path before.
    pub repeats: usize,
}

impl Request {
    pub fn file(&self) -> &str {
        self.path.rsplit('/').next().unwrap().split('?').next().unwrap()
    }

    pub fn gets(&self, file: &str) -> bool {
        self.method == "GET" && self.file() == file
    }
}

pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    stalls: bool,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Vec::new(), stalls: false }.body("")
    }

    /// Closes the connection without a word.
    pub fn nothing() -> Self {
        Self::status(0)
    }

    pub fn page() -> Self {
        Self::status(200).with("content-type", "text/html").body("<html>Please log in.</html>")
    }

    /// Answers as a plain mirror does whose main branch is at the old commit.
    pub fn usual(request: &Request) -> Self {
        Self::file(request, OLD)
    }

    pub fn file(request: &Request, main: &str) -> Self {
        let commit = request.path.split('/').find(|part| part.len() == 40).unwrap_or(main);
        let whole = content(request.file(), commit);
        let reply = match request.first_byte {
            None => Self::status(200).body(&whole),
            Some(first) => Self::status(206)
                .with("content-range", format!("bytes {first}-{}/{}", whole.len() - 1, whole.len()))
                .body(&whole[first..]),
        };
        reply.with("x-repo-commit", commit).with("etag", etag(request.file(), commit))
    }

    pub fn body(self, body: impl AsRef<[u8]>) -> Self {
        let body = body.as_ref().to_vec();
        Self { body: body.clone(), ..self.with("content-length", body.len()) }
    }

    pub fn with(self, name: &'static str, value: impl ToString) -> Self {
        let mut reply = self.without(name);
        reply.headers.push((name, value.to_string()));
        reply
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|own| own.0 != name);
        self
    }

    pub fn cut_after(mut self, bytes: usize) -> Self {
        self.body.truncate(bytes);
        self
    }

    /// Keeps the connection open until the client leaves.
    pub fn stalling(self) -> Self {
        Self { stalls: true, ..self }
    }

    fn send(self, mut stream: TcpStream, with_body: bool) {
        if self.status != 0 {
            let lines = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
            let headers: String = lines.collect();
            let head = format!("HTTP/1.1 {} X\r\nconnection: close\r\n{headers}\r\n", self.status);
            _ = stream.write_all(head.as_bytes());
            _ = stream.write_all(if with_body { &self.body } else { &[] });
        }
        if self.stalls {
            _ = stream.read(&mut [0]);
        }
    }
}

/// The tokeniser is the same in every commit, and the other files are not.
pub fn content(file: &str, commit: &str) -> Vec<u8> {
    match file {
        WEIGHTS => (0..1000).flat_map(|row| format!("{row:04}{commit:.6}").into_bytes()).collect(),
        "tokenizer.json" => b"{}\n".into(),
        _ => format!("{{\"commit\": \"{commit}\"}}").into(),
    }
}

pub fn etag(file: &str, commit: &str) -> String {
    let bytes = content(file, commit);
    let object = [format!("blob {}\0", bytes.len()).as_bytes(), &bytes].concat();
    let hash = match file {
        WEIGHTS => digest(&SHA256, &bytes),
        _ => digest(&SHA1_FOR_LEGACY_USE_ONLY, &object),
    };
    let digits: String = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    format!("\"{digits}\"")
}

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = requests.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(mut request) = read_request(&stream) else { continue };
                let mut log = log.lock().unwrap();
                let is_same =
                    |own: &&Request| own.method == request.method && own.path == request.path;
                request.repeats = log.iter().filter(is_same).count();
                log.push(request.clone());
                let reply = answer(&request);
                thread::spawn(move || reply.send(stream, request.method == "GET"));
            }
        });
        Self { address, requests }
    }

    /// It is sound except when the weights are fetched.
    pub fn with_weights(answer: impl Fn(&Request) -> Reply + Send + 'static) -> Self {
        Self::start(move |own| if own.gets(WEIGHTS) { answer(own) } else { Reply::usual(own) })
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The byte at which each request for the weights began.
    pub fn first_bytes(&self) -> Vec<usize> {
        let gets = self.requests().into_iter().filter(|own| own.gets(WEIGHTS));
        gets.map(|own| own.first_byte.unwrap_or(0)).collect()
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name| lines.iter().find_map(|line| line.strip_prefix(name));
    let mut words = lines.first()?.split(' ').map(String::from);
    Some(Request {
        method: words.next()?,
        path: words.next()?,
        authorization: header("authorization: ").map(String::from),
        first_byte: header("range: bytes=").map(|own| own.trim_end_matches('-').parse().unwrap()),
        repeats: 0,
    })
}
