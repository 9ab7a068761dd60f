//! The model file: what is written comes back, and every kind of damage is named.

use std::fs;
use std::path::{Path, PathBuf};

use safetensors::SafeTensors;
use talweg_nn::file::{FileError, ModelFile, ModelWriter};
use tempfile::{TempDir, tempdir};

const WEIGHTS: [f32; 6] = [1.0, -2.5, 0.0, 1e-30, 7.0, 3.25];

fn saved() -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("model");
    let mut writer = ModelWriter::default();
    writer.bytes("text", b"odd");
    writer.floats("weights", &[2, 3], &WEIGHTS);
    writer.integers("ids", &[4, 70_000, 1]);
    writer.table("pairs", &[[1u64, u64::MAX]]);
    writer.save(&path, "toy", &("size", 3)).unwrap();
    (folder, path)
}

fn open_changed(path: &Path, bytes: &[u8]) -> Result<ModelFile, FileError> {
    let changed = path.with_extension("changed");
    fs::write(&changed, bytes).unwrap();
    ModelFile::open(&changed)
}

#[test]
fn what_is_saved_comes_back() {
    let (folder, path) = saved();
    let file = ModelFile::open(&path).unwrap();
    assert_eq!(*file.floats("weights", &[2, 3]).unwrap(), WEIGHTS);
    assert_eq!(file.integers("ids").unwrap(), [4, 70_000, 1]);
    assert_eq!(*file.table::<[u64; 2]>("pairs").unwrap(), [[1, u64::MAX]]);
    assert_eq!(file.bytes("text").unwrap(), b"odd");
    assert_eq!(file.settings::<(String, u8)>("toy").unwrap(), ("size".into(), 3));
    assert!(matches!(file.floats("weights", &[3, 2]), Err(FileError::Damaged { .. })));
    assert!(matches!(file.settings::<()>("lm"), Err(FileError::OtherKind { .. })));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "no temporary file is left");
}

#[test]
fn the_safetensors_crate_reads_it() {
    let (_folder, path) = saved();
    let bytes = fs::read(path).unwrap();
    let tensor = SafeTensors::deserialize(&bytes).unwrap().tensor("weights").unwrap();
    assert_eq!(tensor.shape(), [2, 3]);
    assert_eq!(tensor.data(), WEIGHTS.map(f32::to_le_bytes).concat());
}

#[test]
fn every_cut_is_refused() {
    let (_folder, path) = saved();
    let bytes = fs::read(&path).unwrap();
    for length in 0..bytes.len() {
        match open_changed(&path, &bytes[..length]) {
            Err(FileError::CutOff { .. }) => {}
            Err(FileError::NotAModel { .. }) if length < 10 => {}
            other => panic!("cut to {length} bytes: {:?}", other.err()),
        }
    }
}

#[test]
fn no_flipped_bit_changes_what_is_read() {
    let (_folder, path) = saved();
    let bytes = fs::read(&path).unwrap();
    for (place, bit) in (0..bytes.len()).flat_map(|place| [0, 3, 7].map(|bit| (place, bit))) {
        let mut changed = bytes.clone();
        changed[place] ^= 1 << bit;
        let read = open_changed(&path, &changed).and_then(|file| {
            file.floats("weights", &[2, 3])?;
            file.integers("ids")?;
            file.bytes("text").map(drop)
        });
        assert!(read.is_err(), "bit {bit} of byte {place} went unnoticed");
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let (_folder, path) = saved();
    let mut bytes = fs::read(&path).unwrap();
    let key = br#"format_version\":"#;
    let place = bytes.windows(key.len()).position(|window| window == key).unwrap();
    bytes[place + key.len()] = b'9';
    assert!(matches!(open_changed(&path, &bytes), Err(FileError::Newer { found: 9, .. })));
}

#[test]
fn a_header_that_claims_too_much_is_refused() {
    let (_folder, path) = saved();
    let mut bytes = fs::read(&path).unwrap();
    bytes[..8].copy_from_slice(&u64::MAX.to_le_bytes());
    assert!(matches!(open_changed(&path, &bytes), Err(FileError::CutOff { .. })));
}

#[test]
fn a_large_file_is_checked_too_whether_it_is_copied_or_shared() {
    let (_folder, path) = saved();
    let (mut writer, weights) = (ModelWriter::default(), vec![0.0; 26_000_000]);
    writer.floats("weights", &[weights.len()], &weights);
    writer.save(&path, "toy", &()).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    bytes[50_000_000] ^= 1;
    fs::write(&path, bytes).unwrap();
    for is_read_only in [false, true] {
        let mut permissions = path.metadata().unwrap().permissions();
        permissions.set_readonly(is_read_only);
        fs::set_permissions(&path, permissions).unwrap();
        assert!(matches!(ModelFile::open(&path), Err(FileError::Damaged { .. })));
    }
}
