//! Redirects are followed, and the token stays with the hub.

use super::*;

fn redirect(location: impl ToString) -> Reply {
    Reply::status(307).body("See elsewhere.").with("location", location)
}

/// The hub describes a file in its redirect, and the place that it points to does not.
fn described_redirect(request: &Request, place: &str) -> Reply {
    redirect(format!("{place}/files/{}?etag=%22x%22", request.file()))
        .with("x-repo-commit", OLD)
        .with("x-linked-etag", etag(request.file(), OLD))
}

fn stored(request: &Request) -> Reply {
    Reply::usual(request).without("x-repo-commit").with("etag", "c".repeat(64))
}

fn authorizations(server: &Server) -> Vec<Option<String>> {
    let mut all: Vec<_> = server.requests().into_iter().map(|own| own.authorization).collect();
    all.dedup();
    all
}

#[test]
fn a_renamed_model_is_found_through_relative_redirects() {
    for new_name in ["/new/name", "../../../../new/name"] {
        let hub = Server::start(move |own| match own.path.strip_prefix("/own/bert") {
            Some(rest) => redirect(format!("{new_name}{rest}")),
            None if own.path.starts_with("/new/name/") => described_redirect(own, ""),
            None if own.path.starts_with("/files/") => stored(own),
            None => Reply::status(400),
        });
        User::new().with("HF_TOKEN", "secret").gets(OLD, &hub);
        assert_eq!(authorizations(&hub), [Some("Bearer secret".into())]);
    }
}

#[test]
fn the_token_does_not_follow_a_redirect_to_another_server() {
    for (from, to) in [("", ""), ("127.0.0.1", "localhost"), ("http:", "")] {
        let storage = Server::start(|own| stored(own).cut_after(6000));
        let place = storage.address.replace(from, to);
        let hub = Server::start(move |own| described_redirect(own, &place));
        User::new().with("HF_TOKEN", "secret").gets(OLD, &hub);
        assert_eq!(storage.first_bytes(), [0, 6000]);
        assert_eq!(authorizations(&storage), [None]);
    }
}

#[test]
fn a_mirror_may_pass_every_request_on() {
    let hub = Server::start(Reply::usual);
    let place = hub.address.clone();
    let mirror = Server::start(move |own| redirect(format!("{place}{}", own.path)));
    User::new().with("HF_TOKEN", "secret").gets(OLD, &mirror);
    assert_eq!(authorizations(&hub), [None]);
}

#[test]
fn the_tag_of_a_storage_server_is_not_taken_for_a_hash() {
    let place = Server::start(stored).address;
    let hub = Server::start(move |own| described_redirect(own, &place).without("x-linked-etag"));
    User::new().gets(OLD, &hub);
}

#[test]
fn redirects_that_lead_nowhere_end_with_a_message() {
    let answers: [fn(&Request) -> Reply; 3] =
        [|own| redirect(&own.path), |_| Reply::status(302), |_| redirect("file:config.json")];
    for answer in answers {
        assert!(matches!(User::new().fault(&Server::start(answer)), Fault::Redirects));
    }
}
