//! The host's private subdirectory of `cache_dir`. The host executes the files in it, while `cache_dir` itself may
//! be writable by other users, as a Kubernetes volume is.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{Mode, OFlags};
use rustix::process::geteuid;

/// Files are accessed through the descriptor that was checked, so replacing the directory has no effect.
pub struct CacheDirectory {
    descriptor: File,
    /// Only for messages.
    pub display_path: PathBuf,
}

impl CacheDirectory {
    /// Creates the directory if it is missing. If another user owns `path`, it adds this user's id to the name.
    pub fn open(path: &Path) -> Result<Self> {
        let result = Self::open_private(path)
            .or_else(|_| Self::open_private(&path.with_extension(geteuid().as_raw().to_string())));
        result.with_context(|| {
            format!("cannot use the cache directory {}. Specify another with --cache-dir", path.display())
        })
    }

    /// An empty `file_name` returns the directory itself. The path is valid only while `self` lives.
    pub fn get_path(&self, file_name: impl AsRef<Path>) -> PathBuf {
        Path::new(&format!("/proc/self/fd/{}", self.descriptor.as_raw_fd())).join(file_name)
    }

    fn open_private(path: &Path) -> io::Result<Self> {
        let mut directory = Self::open_owned(path)?;
        // The kubelet makes a volume's files group-writable each time that it applies `fsGroup`.
        if !directory.is_private()? {
            directory.remove_directory()?;
            tracing::warn!("discarded the cache in {}, because other users had access to it", path.display());
            directory = Self::open_owned(path)?;
        }
        if !directory.is_private()? {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "its file system does not preserve mode 0700"));
        }
        Ok(directory)
    }

    fn open_owned(path: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let descriptor = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        if descriptor.metadata()?.uid() != geteuid().as_raw() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "another user owns it"));
        }
        Ok(Self { descriptor, display_path: path.into() })
    }

    fn is_private(&self) -> io::Result<bool> {
        Ok(self.descriptor.metadata()?.mode() & 0o077 == 0)
    }

    /// Not recursive, and only for the cache's own file types: another user could have renamed any directory to this.
    fn remove_directory(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.get_path(""))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.starts_with(".tmp") || [".cwasm", ".wasm", ".json"].iter().any(|suffix| name.ends_with(suffix)) {
                fs::remove_file(self.get_path(name))?;
            }
        }
        fs::remove_dir(&self.display_path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_use_the_checked_directory_after_it_is_replaced() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("cache");
        let directory = CacheDirectory::open(&path).unwrap();
        fs::write(directory.get_path("code.cwasm"), "original").unwrap();
        fs::rename(&path, root.path().join("moved")).unwrap();
        fs::create_dir(&path).unwrap();
        fs::write(path.join("code.cwasm"), "replacement").unwrap();
        assert_eq!(fs::read_to_string(directory.get_path("code.cwasm")).unwrap(), "original");
    }

    #[test]
    fn a_symbolic_link_is_not_followed() {
        let root = tempfile::tempdir().unwrap();
        let target = CacheDirectory::open(&root.path().join("target")).unwrap();
        fs::write(target.get_path("code.cwasm"), "code").unwrap();
        std::os::unix::fs::symlink(&target.display_path, root.path().join("cache")).unwrap();
        assert!(!CacheDirectory::open(&root.path().join("cache")).unwrap().get_path("code.cwasm").exists());
    }
}
