//! The environment variables mean what they mean to huggingface_hub.

use super::*;

fn token_sent_by(user: &User) -> Option<String> {
    let hub = Server::start(Reply::usual);
    user.gets(OLD, &hub);
    let header = hub.requests().pop().unwrap().authorization?;
    Some(header.strip_prefix("Bearer ").unwrap().into())
}

#[test]
fn each_source_of_a_token_goes_before_the_last() {
    let mut user = User::new();
    assert_eq!(token_sent_by(&user), None);
    write(user.home.path().join(".cache/huggingface/token"), "login\n");
    write(user.home.path().join("own"), "\u{feff}file\r\n");
    for (name, value, token) in [
        ("HF_TOKEN", "\n", Some("login")),
        ("HF_TOKEN_PATH", "~/own", Some("file")),
        ("HUGGING_FACE_HUB_TOKEN", "older", Some("older")),
        ("HF_TOKEN", " secret\r\n", Some("secret")),
        ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "0", Some("secret")),
        ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", None),
    ] {
        user = user.with(name, value);
        assert_eq!(token_sent_by(&user).as_deref(), token, "{name}");
    }
}

#[test]
fn a_refusal_says_what_became_of_the_token() {
    let hub = Server::start(|_| Reply::status(403));
    for (name, value) in [("HF_TOKEN", "secret"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")] {
        let message = User::new().with(name, value).error(&hub).to_string();
        assert!(message.contains(name) && !message.contains("secret"), "{message}");
    }
}

#[test]
fn a_malformed_token_is_blamed_but_not_shown() {
    let hub = Server::start(Reply::usual);
    let message = User::new().with("HF_TOKEN", "“secret”").error(&hub).to_string();
    assert!(message.starts_with("the token in HF_TOKEN") && !message.contains("secret"));
    assert!(hub.requests().is_empty());
}

#[test]
fn paths_are_expanded_and_each_goes_before_the_last() {
    let (mut user, hub) = (User::new().with("PLACE", "there"), Server::start(Reply::usual));
    for (name, value, cache) in [
        ("XDG_CACHE_HOME", "~/caches", "caches/huggingface/hub"),
        ("HF_HOME", "~", "hub"),
        ("HUGGINGFACE_HUB_CACHE", "~/older", "older"),
        ("HF_HUB_CACHE", "~/${PLACE}/$UNSET", "there/$UNSET"),
    ] {
        user = user.with(name, value);
        assert!(user.gets(OLD, &hub)[0].starts_with(user.home.path().join(cache)), "{name}");
    }
}

#[test]
fn any_text_is_safe_as_a_timeout() {
    let hub = Server::start(Reply::usual);
    for value in ["0", "-1", "soon", "NaN", "inf", "1e300"] {
        let user = User::new().with("HF_HUB_DOWNLOAD_TIMEOUT", value);
        user.with("HF_HUB_ETAG_TIMEOUT", value).gets(OLD, &hub);
    }
}

#[test]
fn a_malformed_endpoint_is_blamed() {
    for endpoint in ["127.0.0.1", "ftp://127.0.0.1", "http://127.0.0.1/a b"] {
        assert!(matches!(User::new().fetch(endpoint), Err(HubError::Endpoint)), "{endpoint}");
    }
}

#[test]
fn a_password_in_the_endpoint_is_not_shown() {
    let endpoint = Server::start(|_| Reply::status(401)).address.replace("//", "//me:secret@");
    let message = User::new().fetch(&endpoint).unwrap_err().to_string();
    assert!(message.contains("http://127.0.0.1") && !message.contains("secret"), "{message}");
}
