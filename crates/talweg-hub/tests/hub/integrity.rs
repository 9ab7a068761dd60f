//! Only what the hub describes gets into the cache.

use super::*;

#[test]
fn weights_that_are_not_the_hubs_are_not_kept() {
    let wrong_answers: [fn(&Request) -> Reply; 6] = [
        |_| Reply::page(),
        |_| Reply::page().without("content-type"),
        |_| Reply::status(200).body(&content(WEIGHTS, OLD)[..5000]),
        |_| Reply::status(200).body(&content(WEIGHTS, OLD)[..5000]).without("content-length"),
        |_| Reply::status(200).body(content(WEIGHTS, OLD).repeat(2)),
        |_| Reply::status(200).body(content(WEIGHTS, NEW)),
    ];
    for answer in wrong_answers {
        let user = User::new();
        user.fault(&Server::with_weights(answer));
        user.has_no_trace_of_weights();
    }
}

#[test]
fn a_small_file_is_checked_against_its_git_hash() {
    let hub = Server::start(|own| match own.gets(CONFIG) {
        true => Reply::usual(own).body(content(CONFIG, NEW)),
        false => Reply::usual(own),
    });
    let user = User::new();
    assert!(matches!(user.fault(&hub), Fault::WrongContent));
    assert_eq!(user.cached("blobs").read_dir().unwrap().count(), 0);
}

#[test]
fn a_file_that_is_spoiled_once_is_fetched_again() {
    let hub = Server::with_weights(|own| match own.repeats {
        0 => Reply::usual(own).body(content(WEIGHTS, NEW)),
        _ => Reply::usual(own),
    });
    User::new().gets(OLD, &hub);
}

#[test]
fn an_answer_that_does_not_describe_the_file_is_refused() {
    let answers: [fn(&Request) -> Reply; 4] = [
        |_| Reply::page(),
        |own| Reply::usual(own).without("x-repo-commit"),
        |own| Reply::usual(own).with("x-repo-commit", "../other"),
        |own| Reply::usual(own).without("etag").without("content-length"),
    ];
    for answer in answers {
        let user = User::new();
        assert!(matches!(user.fault(&Server::start(answer)), Fault::NotAHub));
        assert!(!user.cached("").exists());
    }
}

#[test]
fn a_mirror_without_hashes_is_held_to_its_sizes() {
    let reply = |own: &Request| Reply::usual(own).with("etag", "\"../5f-3a\"");
    User::new().gets(OLD, &Server::start(reply));
    let hub = Server::start(move |own| match own.gets(WEIGHTS) {
        true => Reply::status(200).body("short"),
        false => reply(own),
    });
    assert!(matches!(User::new().fault(&hub), Fault::CutOff));
}

#[test]
fn a_mirror_without_sizes_is_held_to_its_hashes() {
    let hub = Server::start(|own| {
        let reply = Reply::usual(own).without("content-length");
        reply.with("etag", format!("W/{}", etag(own.file(), OLD))).cut_after(5000)
    });
    assert!(matches!(User::new().fault(&hub), Fault::WrongContent));
}

#[test]
fn damaged_files_in_the_cache_are_replaced() {
    let user = User::with_old_commit();
    write(user.cached(&format!("snapshots/{OLD}/{CONFIG}")), "<html>");
    write(user.cached(&format!("snapshots/{OLD}/{WEIGHTS}")), content(WEIGHTS, NEW));
    user.gets(OLD, &Server::start(Reply::usual));
}
