//! Passing faults get another attempt, and lasting ones a message.

use std::time::SystemTime;

use super::*;

#[test]
fn every_request_is_repeated_after_a_passing_fault() {
    let hub = Server::start(|own| match own.repeats {
        0 => Reply::status(429),
        1 => Reply::nothing(),
        2 => Reply::status(502),
        3 => Reply::status(503),
        _ => Reply::usual(own),
    });
    User::new().gets(OLD, &hub);
}

#[test]
fn attempts_come_to_an_end() {
    for (status, attempts) in [(500, 5), (400, 1)] {
        let hub = Server::with_weights(move |_| Reply::status(status));
        let message = User::new().error(&hub).to_string();
        assert!(message.contains(&format!("status {status}")), "{message}");
        assert_eq!(hub.first_bytes().len(), attempts);
    }
}

#[test]
fn a_missing_model_or_file_is_reported_at_once() {
    let hub = Server::start(|_| Reply::status(401));
    assert!(matches!(User::new().error(&hub), HubError::Refused { status: 401, .. }));
    assert_eq!(hub.requests().len(), 1);

    let hub = Server::start(|_| Reply::status(404).with("x-error-code", "EntryNotFound"));
    assert!(matches!(User::new().error(&hub), HubError::MissingFile { file: CONFIG, .. }));
    let hub = Server::with_weights(|_| Reply::status(404));
    assert!(matches!(User::new().error(&hub), HubError::MissingFile { file: WEIGHTS, .. }));
}

#[test]
fn the_wait_that_the_hub_asks_for_is_kept() {
    let hub = Server::with_weights(|own| match own.repeats {
        0 => Reply::status(429).with("retry-after", 1),
        _ => Reply::usual(own),
    });
    let started = Instant::now();
    User::new().gets(OLD, &hub);
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_very_long_wait_is_reported_in_any_notation() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    for (name, value) in [
        ("retry-after", u64::MAX.to_string()),
        ("retry-after", date),
        ("ratelimit", "\"resolvers\";r=0;t=3600".into()),
    ] {
        let hub = Server::start(move |_| Reply::status(429).with(name, &value));
        assert!(matches!(User::new().fault(&hub), Fault::LongWait(_)));
        assert_eq!(hub.requests().len(), 1);
    }
}

#[test]
fn a_transfer_resumes_as_often_as_it_gains_ground() {
    let answers: [fn(&Request) -> Reply; 3] = [
        Reply::usual,
        |own| Reply::usual(own).without("content-length"),
        |own| Reply::usual(own).without("content-range"),
    ];
    for answer in answers {
        let hub = Server::with_weights(move |own| answer(own).cut_after(1000));
        User::new().gets(OLD, &hub);
        assert_eq!(hub.first_bytes(), Vec::from_iter((0..10_000).step_by(1000)));
    }
}

#[test]
fn a_transfer_starts_afresh_if_the_server_cannot_resume() {
    let answers: [fn(&Request) -> Reply; 3] = [
        |own| Reply::usual(&Request { first_byte: None, ..own.clone() }),
        |own| Reply::usual(&Request { first_byte: Some(10), ..own.clone() }),
        |_| Reply::status(416),
    ];
    for answer in answers {
        let hub = Server::with_weights(move |own| match own.repeats {
            0 => Reply::usual(own).cut_after(1000),
            _ if own.first_byte.is_some() => answer(own),
            _ => Reply::usual(own),
        });
        User::new().gets(OLD, &hub);
    }
}
