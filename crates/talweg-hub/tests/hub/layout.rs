//! The cache is shared with other clients and other users.

use super::*;

#[cfg(unix)]
#[test]
fn a_snapshot_links_to_a_blob_with_the_usual_permissions() {
    let user = User::with_old_commit();
    let path = user.cached(&format!("snapshots/{OLD}/tokenizer.json"));
    // This is the output of `git hash-object` for the file.
    let blob = "../../blobs/0967ef424bce6791893e9a57bb952f80fd536e93";
    assert_eq!(path.read_link().unwrap(), PathBuf::from(blob));

    write(user.cached("plain"), "");
    let permissions = |path: PathBuf| path.metadata().unwrap().permissions();
    for own in [path, user.cached("refs/main")] {
        assert_eq!(permissions(own), permissions(user.cached("plain")));
    }
}

#[test]
fn a_cache_that_cannot_be_written_serves_what_it_has() {
    let (user, hub) = (User::new(), Server::start(|own| Reply::file(own, NEW)));
    // A file in the place of the folder stops any user, which permissions do not.
    write(user.cached("blobs"), "");
    assert!(matches!(user.error(&hub), HubError::Cache { .. }));

    write(user.cached("refs/main"), format!("{OLD}\n"));
    for file in FILES {
        write(user.cached(&format!("snapshots/{OLD}/{file}")), content(file, OLD));
    }
    user.gets(OLD, &hub);
}

#[test]
fn two_runs_can_fetch_one_model_at_once() {
    let (user, hub) = (User::new(), Server::start(Reply::usual));
    std::thread::scope(|scope| {
        scope.spawn(|| user.gets(OLD, &hub));
        user.gets(OLD, &hub);
    });
    assert_eq!(user.cached("blobs").read_dir().unwrap().count(), FILES.len());
}

#[test]
fn a_name_cannot_lead_to_another_folder() {
    let limits = Limits { stop: &AtomicBool::new(false), deadline: None };
    for name in ["", "../bert", "own/..", "own/bert/more", "own--bert"] {
        let model = Model::new(Settings::from_variables(&|_| None, None), name, &FILES, limits);
        assert!(matches!(model, Err(HubError::Name(_))), "{name}");
    }
}
