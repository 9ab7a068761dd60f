//! What is worked out from a model when it is first needed.

use std::sync::OnceLock;

pub(crate) struct Derived<T>(OnceLock<T>);

impl<T> Derived<T> {
    /// Two threads may both `derive` it. If one waited for the other, they could wait for ever: a
    /// pool's thread takes other work while it derives, and that work may ask again.
    pub fn get(&self, derive: impl FnOnce() -> T) -> &T {
        self.0.get().unwrap_or_else(|| {
            let value = derive();
            self.0.get_or_init(|| value)
        })
    }
}

impl<T> Default for Derived<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

/// A copy is made to be changed, so it derives its own.
impl<T> Clone for Derived<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}
