//! Whether a file is the one that the hub describes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

use crate::error::Failure;
use crate::limits::Limits;

const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

/// The SHA-256 of a file in large file storage, or git's hash of any other.
pub(crate) struct Checksum(String);

impl Checksum {
    /// A mirror may make up its own tags, which are no checksums.
    pub fn from_etag(etag: &str) -> Option<Self> {
        let digits = etag.trim_start_matches("W/").trim_matches('"');
        let is_hash = [SHA1_DIGITS, SHA256_DIGITS].contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| Self(digits.to_ascii_lowercase()))
    }

    pub fn digits(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, path: &Path, limits: Limits) -> Result<bool, Failure> {
        let mut file = File::open(path)?;
        let mut hash = Context::new(&SHA256);
        if self.0.len() == SHA1_DIGITS {
            hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
            hash.update(format!("blob {}\0", file.metadata()?.len()).as_bytes());
        }
        let mut buffer = vec![0; 1 << 18];
        while let count @ 1.. = file.read(&mut buffer)? {
            limits.check()?;
            hash.update(&buffer[..count]);
        }
        let found: String = hash.finish().as_ref().iter().map(|own| format!("{own:02x}")).collect();
        Ok(found == self.0)
    }
}
