//! The types and helpers that every part of the file system uses.

use std::hash::{DefaultHasher, Hash, Hasher};

use wasip1::*;

pub type Result<T> = std::result::Result<T, Errno>;

#[derive(Clone, Copy, Default)]
pub struct OpenOptions {
    pub read: bool,
    pub write: bool,
    pub append: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub directory: bool,
}

pub fn is_within(path: &str, directory: &str) -> bool {
    path.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `os.path.samefile` compares inode numbers, so each path needs its own.
pub fn derive_inode(path: &str) -> Inode {
    let mut hasher = DefaultHasher::new();
    path.hash(&mut hasher);
    hasher.finish()
}

pub fn create_status(ino: Inode, filetype: Filetype, size: u64, time: Timestamp) -> Filestat {
    Filestat { dev: 1, ino, filetype, nlink: 1, size, atim: time, mtim: time, ctim: time }
}
