//! Keeps jobs from using the file descriptors that the host needs for its database connections.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::error::HostCallError;

const MAX_FILES_PER_ATTEMPT: usize = 256;

/// The sum of all `DescriptorReservation`s. It is static because `RLIMIT_NOFILE` applies to the process.
static RESERVED_COUNT: AtomicUsize = AtomicUsize::new(0);

/// How `RLIMIT_NOFILE` is divided.
pub struct DescriptorLimits {
    process: usize,
    /// For the dashboard and the API.
    pub server_connections: usize,
    all_attempts: usize,
    files_per_attempt: usize,
    /// Descriptors with this number or a higher one are left to the host.
    first_host_descriptor: usize,
}

impl DescriptorLimits {
    pub fn read() -> Self {
        let process = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize);
        Self {
            process,
            server_connections: process / 8,
            all_attempts: process / 2,
            files_per_attempt: MAX_FILES_PER_ATTEMPT.min(process / 8),
            first_host_descriptor: process - process / 4,
        }
    }

    /// Raises the soft limit, which is usually 1024, to the hard limit.
    pub fn raise_soft_limit() {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    }

    /// Detects descriptors that no reservation counts, such as pooled connections. POSIX allocates the
    /// lowest free number, so all numbers below that of a new descriptor are in use.
    fn has_free_descriptor(&self) -> bool {
        let duplicate = std::io::stdin().as_fd().try_clone_to_owned();
        duplicate.is_ok_and(|descriptor| (descriptor.as_raw_fd() as usize) < self.first_host_descriptor)
    }
}

/// One instance's share of the descriptors. It is recounted whenever the instance needs another one.
#[derive(Default)]
pub(crate) struct DescriptorReservation {
    reserved_count: usize,
    pub directory_count: usize,
    /// Weak references, because a stream keeps its file open after the guest drops the descriptor.
    files: Vec<Weak<File>>,
}

impl DescriptorReservation {
    pub fn track_file(&mut self, file: &Arc<File>) {
        self.files.push(Arc::downgrade(file));
    }

    pub fn count_open_files(&mut self) -> usize {
        self.files.retain(|file| file.strong_count() > 0);
        self.files.len()
    }

    pub fn check_file_limit(&mut self) -> Result<(), HostCallError> {
        let DescriptorLimits { process, files_per_attempt, .. } = DescriptorLimits::read();
        if self.count_open_files() < files_per_attempt {
            return Ok(());
        }
        let mut message = format!(
            "too many open files: the limit is {files_per_attempt} for each attempt. Close files before opening more"
        );
        if files_per_attempt < MAX_FILES_PER_ATTEMPT {
            message += &format!(", or raise the host's `ulimit -n` from {process}");
        }
        Err(HostCallError::Misuse(message))
    }

    /// Reserves the open files and directories, plus `additional_count` descriptors.
    pub fn reserve_descriptors(&mut self, additional_count: usize) -> Result<(), HostCallError> {
        let limits = DescriptorLimits::read();
        let required_count = self.directory_count + self.count_open_files() + additional_count;
        let replace_share =
            |total| Some(total - self.reserved_count + required_count).filter(|total| *total <= limits.all_attempts);
        if !limits.has_free_descriptor() || RESERVED_COUNT.try_update(Relaxed, Relaxed, replace_share).is_err() {
            return Err(HostCallError::Unavailable(format!(
                "the host had no file descriptor available for jobs. Raise its `ulimit -n` from {}, or lower its \
                 --concurrency",
                limits.process
            )));
        }
        self.reserved_count = required_count;
        Ok(())
    }

    /// Keeps only the open files and directories reserved.
    pub fn release_unused(&mut self) {
        let unused_count = self.reserved_count.saturating_sub(self.directory_count + self.count_open_files());
        if unused_count > 0 {
            self.reserved_count -= unused_count;
            RESERVED_COUNT.fetch_sub(unused_count, Relaxed);
        }
    }
}

impl Drop for DescriptorReservation {
    fn drop(&mut self) {
        // Most jobs reserve nothing, and need not contend for the counter.
        if self.reserved_count > 0 {
            RESERVED_COUNT.fetch_sub(self.reserved_count, Relaxed);
        }
    }
}
