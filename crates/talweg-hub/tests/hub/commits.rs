//! Which commit a model comes from.

use super::*;

fn main_of(user: &User) -> String {
    fs::read_to_string(user.cached("refs/main")).unwrap()
}

fn fetched(hub: &Server) -> Vec<String> {
    let gets = hub.requests().into_iter().filter(|own| own.method == "GET");
    gets.map(|own| own.file().into()).collect()
}

#[test]
fn only_the_files_that_changed_on_the_hub_are_fetched() {
    let (user, hub) = (User::with_old_commit(), Server::start(Reply::usual));
    user.gets(OLD, &hub);
    assert!(fetched(&hub).is_empty());

    let hub = Server::start(|own| Reply::file(own, NEW));
    user.gets(NEW, &hub);
    assert_eq!(fetched(&hub), [CONFIG, WEIGHTS]);
    assert_eq!(main_of(&user), NEW);
}

#[test]
fn a_push_during_the_download_does_not_mix_commits() {
    let hub = Server::start(|own| Reply::file(own, if own.file() == CONFIG { OLD } else { NEW }));
    User::new().gets(OLD, &hub);
}

#[test]
fn a_mirror_that_mixes_commits_is_refused() {
    let hub = Server::start(|own| match own.file() {
        WEIGHTS => Reply::usual(own).with("x-repo-commit", NEW),
        _ => Reply::usual(own),
    });
    assert!(matches!(User::new().fault(&hub), Fault::OtherCommit));
}

#[test]
fn the_cache_serves_after_one_failed_request() {
    let answers: [fn(&Request) -> Reply; 5] = [
        |_| Reply::nothing(),
        |_| Reply::page(),
        |_| Reply::status(401),
        |_| Reply::status(503),
        |_| Reply::status(429).with("retry-after", 100),
    ];
    let user = User::with_old_commit();
    for answer in answers {
        let hub = Server::start(answer);
        user.gets(OLD, &hub);
        assert_eq!(hub.requests().len(), 1);
    }
}

#[test]
fn the_cache_serves_soon_if_the_hub_is_silent() {
    let hub = Server::start(|_| Reply::nothing().stalling());
    let patient = || User::with_old_commit().with("HF_HUB_ETAG_TIMEOUT", "1500000000");
    let hurried = User { time_limit: Some(Duration::from_secs(2)), ..patient() };
    for (user, most_seconds) in [(patient(), 5), (hurried, 2)] {
        let started = Instant::now();
        user.gets(OLD, &hub);
        assert!(started.elapsed() < Duration::from_secs(most_seconds));
    }
}

#[test]
fn offline_the_hub_is_not_asked() {
    let hub = Server::start(|own| Reply::file(own, NEW));
    for variable in ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"] {
        User::with_old_commit().with(variable, "True").gets(OLD, &hub);
        let message = User::new().with(variable, "1").error(&hub).to_string();
        assert!(message.contains(&format!("{variable} forbids")), "{message}");
    }
    assert!(hub.requests().is_empty());
}

#[test]
fn an_update_that_breaks_off_leaves_the_old_commit_usable() {
    let hub = Server::start(|own| match own.gets(WEIGHTS) {
        true => Reply::nothing(),
        false => Reply::file(own, NEW),
    });
    let user = User::with_old_commit();
    user.fault(&hub);
    assert_eq!(main_of(&user), OLD);
    user.with("HF_HUB_OFFLINE", "1").gets(OLD, &hub);
}

#[test]
fn a_damaged_branch_is_written_anew() {
    let user = User::with_old_commit();
    write(user.cached("refs/main"), "../other");
    user.gets(OLD, &Server::start(Reply::usual));
    assert_eq!(main_of(&user), OLD);
}
