//! Mounts the granted directories. Wasmtime confines a guest's paths to each mount.

use std::io;
use std::os::fd::AsRawFd;

use rustix::fs::{Mode, OFlags};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxBuilder};

use crate::capabilities::context::CallContext;
use crate::error::{HostCallError, require};
use crate::grants::files::DirectoryGrant;
use crate::log::Log;
use crate::text::quote_toml_string;

const MAX_FILE_NAME_BYTES: usize = 255;

/// Fails unless directory `name` is granted to this job.
pub(crate) fn authorize_directory(context: &CallContext, name: &str) -> Result<(), HostCallError> {
    let Some(grant) = context.plugin.grants.files.as_ref().and_then(|files| files.get(name)) else {
        let settings = format!("[files.{}]\npath = \"DIRECTORY\"", quote_toml_string(name));
        return Err(context.create_missing_grant_error("a directory", &settings));
    };
    require!(
        !grant.per_tenant || context.job.tenant.is_some(),
        "directory {name} is per tenant. Enqueue the job with a tenant"
    );
    Ok(())
}

/// The result of mounting an instance's directories.
#[derive(Default)]
pub(crate) struct Mounts {
    pub is_initialized: bool,
    /// The name and error message of each directory that could not be opened.
    errors: Vec<(String, String)>,
}

impl Mounts {
    /// Replaces the file system of `wasi` with the granted directories.
    pub fn mount_all(&mut self, context: &CallContext, wasi: &mut WasiCtx) {
        let mut builder = WasiCtxBuilder::new();
        for (name, grant) in context.plugin.grants.files.iter().flatten() {
            if let Err(error) = mount_directory(grant, name, context.job.tenant.as_deref(), &mut builder) {
                self.errors.push((name.clone(), error.to_string()));
            }
        }
        std::mem::swap(wasi.filesystem(), builder.build().filesystem());
        self.is_initialized = true;
    }

    pub fn get_guest_path(&self, name: &str) -> Result<String, HostCallError> {
        match self.errors.iter().find(|(failed_name, _)| failed_name == name) {
            Some((_, error)) => {
                Err(HostCallError::MissingGrant(format!("cannot open directory {name} for this job: {error}")))
            }
            None => Ok(format!("/{name}")),
        }
    }
}

/// Mounts the directory at `/{name}`.
fn mount_directory(
    grant: &DirectoryGrant,
    name: &str,
    tenant: Option<&str>,
    builder: &mut WasiCtxBuilder,
) -> wasmtime::Result<()> {
    let permissions = if grant.write { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
    if !grant.per_tenant {
        return builder.preopened_dir(&grant.path, format!("/{name}"), permissions).map(drop);
    }
    let path = grant.path.join(encode_tenant_name(tenant.ok_or_else(|| io::Error::other("the job has no tenant"))?));
    if grant.write {
        let _ = std::fs::create_dir(&path);
    }
    // Another plugin that writes to the parent directory could have created a symlink at `path`. Wasmtime
    // would follow it, so it receives a descriptor that was opened with `NOFOLLOW`.
    let descriptor = rustix::fs::open(&path, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
    builder.preopened_dir(format!("/dev/fd/{}", descriptor.as_raw_fd()), format!("/{name}"), permissions).map(drop)
}

/// Returns a file name that is unique to `tenant`, even on a case-insensitive file system.
fn encode_tenant_name(tenant: &str) -> String {
    let escape_byte = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let name: String = tenant.bytes().map(escape_byte).collect();
    if name.len() <= MAX_FILE_NAME_BYTES { name } else { format!("+{}", blake3::hash(tenant.as_bytes())) }
}

/// wasi-libc reports every failed read or write as EIO, so the host records the cause, such as a full disk.
#[derive(Default)]
pub(crate) struct FileErrors {
    pub last_message: Option<String>,
}

impl FileErrors {
    pub fn record_error(&mut self, log: &Log, error: &io::Error) {
        let message = format!("a file read or write failed on the host: {error}");
        if self.last_message.as_ref() != Some(&message) {
            log.append_bytes(format!("{message}\n").as_bytes());
            self.last_message = Some(message);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::encode_tenant_name;

    #[test]
    fn each_tenant_has_a_distinct_file_name_without_path_syntax() {
        assert_eq!(
            ["acme", "Acme", "..", "a/b", "%41"].map(encode_tenant_name),
            ["acme", "%41cme", "%2E%2E", "a%2Fb", "%2541"]
        );
        assert_ne!(encode_tenant_name(&"É".repeat(100)), encode_tenant_name(&"É".repeat(101)));
        assert_eq!(encode_tenant_name(&"É".repeat(100)).len(), 65);
    }
}
