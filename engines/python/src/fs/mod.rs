//! The virtual file system. A path is absolute and normalized, and belongs to a granted directory or to the `Tree`.

mod common;
mod contents;
mod descriptor;
mod granted;
pub mod mount;
mod tree;

use std::cell::RefCell;

use wasip1::*;

use self::common::is_within;
pub use self::common::{OpenOptions, Result};
pub use self::descriptor::Descriptor;
use self::descriptor::Target;
use self::tree::Tree;

/// The C library resolves every path relative to this descriptor.
pub const ROOT_DESCRIPTOR: Fd = 3;

pub struct FileSystem {
    tree: Tree,
    granted_paths: Vec<String>,
    descriptors: Vec<Option<Descriptor>>,
}

thread_local! {
    pub static FILE_SYSTEM: RefCell<FileSystem> =
        const { RefCell::new(FileSystem { tree: Tree::new(), granted_paths: Vec::new(), descriptors: Vec::new() }) };
}

impl FileSystem {
    fn is_granted(&self, path: &str) -> bool {
        self.granted_paths.iter().any(|directory| is_within(path, directory))
    }

    pub fn get_descriptor(&mut self, fd: Fd) -> Result<&mut Descriptor> {
        self.descriptors.get_mut(fd as usize).and_then(Option::as_mut).ok_or(ERRNO_BADF)
    }

    pub fn resolve_path(&mut self, directory: Fd, relative_path: &str) -> Result<String> {
        let mut path = self.get_descriptor(directory)?.path.trim_end_matches('/').to_owned();
        for name in relative_path.split('/') {
            match name {
                "" | "." => {}
                ".." => path.truncate(path.rfind('/').unwrap_or(0)),
                _ => path.extend(["/", name]),
            }
        }
        let is_file = |status: Filestat| status.filetype != FILETYPE_DIRECTORY;
        if relative_path.ends_with('/') && self.get_status(&path, true).is_ok_and(is_file) {
            return Err(ERRNO_NOTDIR);
        }
        Ok(if path.is_empty() { "/".into() } else { path })
    }

    pub fn open_path(&mut self, path: String, options: OpenOptions) -> Result<Fd> {
        let target = if options.directory {
            if self.get_status(&path, true)?.filetype != FILETYPE_DIRECTORY {
                return Err(ERRNO_NOTDIR);
            }
            Target::Directory(Vec::new())
        } else if self.is_granted(&path) {
            Target::Granted(granted::open_file(&path, options)?)
        } else {
            self.tree.open_file(&path, options)?
        };
        let index = self.descriptors.iter().position(Option::is_none).unwrap_or_else(|| {
            self.descriptors.push(None);
            self.descriptors.len() - 1
        });
        self.descriptors[index] = Some(Descriptor::new(path, target, options));
        Ok(index as Fd)
    }

    pub fn close_descriptor(&mut self, fd: Fd) -> Result<()> {
        match self.descriptors.get_mut(fd as usize).and_then(Option::take).ok_or(ERRNO_BADF)?.target {
            Target::Granted(file) => granted::close_file(file),
            _ => Ok(()),
        }
    }

    pub fn get_status(&self, path: &str, follow: bool) -> Result<Filestat> {
        if self.is_granted(path) { granted::get_status(path, follow) } else { self.tree.get_status(path) }
    }

    pub fn get_descriptor_status(&mut self, fd: Fd) -> Result<Filestat> {
        let descriptor = self.get_descriptor(fd)?;
        if let Some(status) = descriptor.get_file_status()? {
            return Ok(status);
        }
        let path = descriptor.path.clone();
        self.get_status(&path, true)
    }

    /// The descriptor keeps the entries, so that they do not shift if a file is removed between two reads.
    pub fn list_directory(&mut self, fd: Fd, refresh: bool) -> Result<&[(String, Filetype, Inode)]> {
        let path = self.get_descriptor(fd)?.path.clone();
        let current_entries = match (refresh, self.is_granted(&path)) {
            (false, _) => None,
            (true, true) => Some(granted::list_directory(&path)?),
            (true, false) => Some(self.tree.list_directory(&path)),
        };
        let Target::Directory(entries) = &mut self.get_descriptor(fd)?.target else { return Err(ERRNO_NOTDIR) };
        if let Some(current_entries) = current_entries {
            *entries = current_entries;
        }
        Ok(entries)
    }

    pub fn set_modified_time(&mut self, path: &str, time: Timestamp) -> Result<()> {
        // The host has no request for it.
        if self.is_granted(path) { Err(ERRNO_NOTSUP) } else { self.tree.set_modified_time(path, time) }
    }

    pub fn create_directory(&mut self, path: &str) -> Result<()> {
        if self.is_granted(path) { granted::create_directory(path) } else { self.tree.create_directory(path) }
    }

    pub fn remove_directory(&mut self, path: &str) -> Result<()> {
        if self.is_granted(path) { granted::remove_directory(path) } else { self.tree.remove_directory(path) }
    }

    pub fn remove_file(&mut self, path: &str) -> Result<()> {
        if self.is_granted(path) { granted::remove_file(path) } else { self.tree.remove_file(path) }
    }

    pub fn rename_path(&mut self, from: &str, to: &str) -> Result<()> {
        match (self.is_granted(from), self.is_granted(to)) {
            (true, true) => granted::rename_path(from, to),
            (false, false) => self.tree.rename_path(from, to),
            _ => Err(ERRNO_XDEV),
        }
    }
}
