//! No wait outlasts a timeout, the stop flag or the time limit.

use std::sync::atomic::Ordering;
use std::thread;

use super::*;

/// It leaves room for a busy machine, and is well below the usual timeout.
const PROMPT: Duration = Duration::from_secs(1);

const STALLS: [fn(&Request) -> Reply; 2] =
    [|_| Reply::nothing().stalling(), |own| Reply::usual(own).cut_after(0).stalling()];

fn busy(_: &Request) -> Reply {
    Reply::status(429).with("retry-after", 100)
}

/// The small files are there already, so that only the weights take any time.
fn user_without_weights() -> User {
    let user = User::new();
    user.error(&Server::with_weights(|_| Reply::status(400)));
    user
}

#[test]
fn a_stall_ends_with_a_message() {
    for stall in STALLS {
        let user = User::new().with("HF_HUB_DOWNLOAD_TIMEOUT", "0.1");
        let message = user.error(&Server::with_weights(stall)).to_string();
        assert!(message.contains("nothing arrived for 0.1 s"), "{message}");
    }
}

#[test]
fn a_stalled_transfer_is_resumed() {
    let hub = Server::with_weights(|own| match own.first_byte {
        None => Reply::usual(own).cut_after(1000).stalling(),
        Some(_) => Reply::usual(own),
    });
    User::new().with("HF_HUB_DOWNLOAD_TIMEOUT", "0.2").gets(OLD, &hub);
    assert_eq!(hub.first_bytes().last(), Some(&1000));
}

#[test]
fn the_stop_flag_ends_any_wait() {
    for wait in STALLS.into_iter().chain([busy as _]) {
        let (user, hub) = (User::new(), Server::with_weights(wait));
        thread::scope(|scope| {
            let download = scope.spawn(|| user.error(&hub));
            while hub.first_bytes().is_empty() && !download.is_finished() {
                thread::sleep(Duration::from_millis(5));
            }
            thread::sleep(Duration::from_millis(50));
            user.stop.store(true, Ordering::Relaxed);
            let stopped = Instant::now();
            assert!(matches!(download.join().unwrap(), HubError::Stopped));
            assert!(stopped.elapsed() < PROMPT);
        });
        user.has_no_trace_of_weights();
    }
}

#[test]
fn the_time_limit_ends_a_stall() {
    let limit = Duration::from_millis(300);
    for stall in STALLS {
        let user = User { time_limit: Some(limit), ..user_without_weights() };
        let started = Instant::now();
        let message = user.error(&Server::with_weights(stall)).to_string();
        assert!(message.contains("--time-limit passed during the download"), "{message}");
        assert!(started.elapsed() < limit + PROMPT);
        user.has_no_trace_of_weights();
    }
}

#[test]
fn a_wait_that_would_outlast_the_time_limit_is_not_begun() {
    let user = User { time_limit: Some(Duration::from_secs(60)), ..User::new() };
    assert!(matches!(user.fault(&Server::start(busy)), Fault::LongWait(_)));
}
