//! A path from the environment. It is copied, since a server that sets its title overwrites that.

use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

use super::output::Path;

pub struct Setting([AtomicU8; libc::PATH_MAX as usize]);

impl Setting {
    pub const fn new() -> Self {
        Self([const { AtomicU8::new(0) }; _])
    }

    /// Call this once, at the start.
    pub fn set(&self, path: &Path) {
        let pairs = self.0.iter().zip(path.as_c_str().to_bytes());
        pairs.for_each(|(to, &byte)| to.store(byte, Relaxed));
    }

    pub fn is_set(&self) -> bool {
        self.0[0].load(Relaxed) != 0
    }

    pub fn get(&self) -> Path {
        let mut path = Path::new();
        let bytes = self.0.iter().map(|it| it.load(Relaxed));
        bytes
            .take_while(|&it| it != 0)
            .for_each(|it| _ = path.push(&[it]));
        path
    }
}
