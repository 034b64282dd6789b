//! Each module detects new, changed and removed plugins in one kind of storage.

pub mod directory;
