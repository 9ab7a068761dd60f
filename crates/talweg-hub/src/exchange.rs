//! One request and its answer.
//!
//! A blocked lookup or read cannot be interrupted, so a thread does them and the caller is free to
//! leave. That thread touches no file, and ends at its next message or timeout.

use std::io::{self, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use ureq::http::{HeaderMap, Request, StatusCode};
use ureq::{Agent, Body};

use crate::error::{Failure, Fault};
use crate::limits::{Limits, POLL};

/// An empty chunk ends the body.
type Chunk = io::Result<Vec<u8>>;

pub(crate) struct Answer {
    pub status: StatusCode,
    headers: HeaderMap,
    chunks: Receiver<Chunk>,
    timeout: Duration,
}

impl Answer {
    /// The `timeout` bounds the wait for the headers, and then each silence in the body.
    pub fn to(
        request: Request<()>,
        agent: &Agent,
        timeout: Duration,
        limits: Limits,
    ) -> Result<Self, Failure> {
        limits.check()?;
        // The thread outwaits the caller, so that a stall always gets the same message.
        let longer = Some(timeout + Duration::from_secs(1));
        let request = agent.configure_request(request);
        let request = request.timeout_connect(longer).timeout_per_read(longer).build();
        let ((head_sender, head), (chunk_sender, chunks)) = (sync_channel(1), sync_channel(16));
        let agent = agent.clone();
        let converse = move || match agent.run(request) {
            Ok(response) => {
                let (parts, body) = response.into_parts();
                _ = head_sender.send(Ok(parts));
                forward(body, &chunk_sender);
            }
            Err(error) => _ = head_sender.send(Err(error)),
        };
        thread::Builder::new().spawn(converse).map_err(|error| Fault::Connection(error.into()))?;
        let parts = receive(&head, timeout, limits)?.map_err(Fault::Connection)?;
        Ok(Self { status: parts.status, headers: parts.headers, chunks, timeout })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn next_chunk(&self, limits: Limits) -> Result<Option<Vec<u8>>, Failure> {
        let chunk = receive(&self.chunks, self.timeout, limits)?.map_err(|_| Fault::CutOff)?;
        Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
    }
}

fn forward(body: Body, chunks: &SyncSender<Chunk>) {
    let (mut reader, mut buffer) = (body.into_reader(), vec![0; 1 << 17]);
    loop {
        let read = reader.read(&mut buffer);
        let is_last = !matches!(read, Ok(1..));
        if chunks.send(read.map(|count| buffer[..count].to_vec())).is_err() || is_last {
            return;
        }
    }
}

fn receive<T>(messages: &Receiver<T>, timeout: Duration, limits: Limits) -> Result<T, Failure> {
    let started = Instant::now();
    loop {
        limits.check()?;
        match messages.recv_timeout(POLL) {
            Ok(message) => return Ok(message),
            Err(RecvTimeoutError::Disconnected) => return Err(Fault::CutOff.into()),
            Err(_) if started.elapsed() >= timeout => return Err(Fault::Stalled(timeout).into()),
            Err(_) => {}
        }
    }
}
