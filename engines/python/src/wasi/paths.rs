//! The functions that take a path relative to an open directory.

use std::slice;

use wasip1::*;

use super::Output;
use crate::fs::{FILE_SYSTEM, OpenOptions, Result};
use crate::host::get_time_ns;

/// # Safety
/// `path` must point to `length` bytes.
unsafe fn resolve_path(directory: Fd, path: *const u8, length: usize) -> Result<String> {
    // SAFETY: guaranteed by the caller.
    let path = str::from_utf8(unsafe { slice::from_raw_parts(path, length) }).or(Err(ERRNO_ILSEQ))?;
    FILE_SYSTEM.with_borrow_mut(|file_system| file_system.resolve_path(directory, path))
}

/// A file has only a modification time.
pub(super) fn set_times(path: &str, modified_time: Timestamp, flags: Fstflags) -> Result<()> {
    let time = match flags & (FSTFLAGS_MTIM | FSTFLAGS_MTIM_NOW) {
        0 => return Ok(()),
        FSTFLAGS_MTIM => modified_time,
        _ => get_time_ns(),
    };
    FILE_SYSTEM.with_borrow_mut(|file_system| file_system.set_modified_time(path, time))
}

define_wasi_functions! {
    fn path_open(
        directory: Fd, _lookup_flags: u32, path: *const u8, length: usize, open_flags: u32, rights: Rights,
        _inherited_rights: Rights, descriptor_flags: u32, fd: Output<Fd>,
    ) {
        // SAFETY: see `define_wasi_functions`.
        let (has_trailing_slash, path) =
            unsafe { (slice::from_raw_parts(path, length).ends_with(b"/"), resolve_path(directory, path, length)?) };
        let has_flag = |flag| open_flags as Oflags & flag != 0;
        if has_trailing_slash && has_flag(OFLAGS_CREAT) {
            return Err(ERRNO_ISDIR);
        }
        let options = OpenOptions {
            read: rights & RIGHTS_FD_READ != 0,
            write: rights & RIGHTS_FD_WRITE != 0,
            append: descriptor_flags as Fdflags & FDFLAGS_APPEND != 0,
            create: has_flag(OFLAGS_CREAT),
            exclusive: has_flag(OFLAGS_EXCL),
            truncate: has_flag(OFLAGS_TRUNC),
            directory: has_flag(OFLAGS_DIRECTORY),
        };
        fd.write(FILE_SYSTEM.with_borrow_mut(|file_system| file_system.open_path(path, options))?);
    }

    fn path_filestat_get(directory: Fd, flags: Lookupflags, path: *const u8, length: usize, status: Output<Filestat>) {
        // SAFETY: see `define_wasi_functions`.
        let path = unsafe { resolve_path(directory, path, length) }?;
        let follow = flags & LOOKUPFLAGS_SYMLINK_FOLLOW != 0;
        status.write(FILE_SYSTEM.with_borrow(|file_system| file_system.get_status(&path, follow))?);
    }

    fn path_filestat_set_times(
        directory: Fd, _lookup_flags: u32, path: *const u8, length: usize, _accessed_time: Timestamp,
        modified_time: Timestamp, flags: u32,
    ) {
        // SAFETY: see `define_wasi_functions`.
        set_times(&unsafe { resolve_path(directory, path, length) }?, modified_time, flags as Fstflags)?;
    }

    fn path_create_directory(directory: Fd, path: *const u8, length: usize) {
        // SAFETY: see `define_wasi_functions`.
        let path = unsafe { resolve_path(directory, path, length) }?;
        FILE_SYSTEM.with_borrow_mut(|file_system| file_system.create_directory(&path))?;
    }

    fn path_remove_directory(directory: Fd, path: *const u8, length: usize) {
        // SAFETY: see `define_wasi_functions`.
        let path = unsafe { resolve_path(directory, path, length) }?;
        FILE_SYSTEM.with_borrow_mut(|file_system| file_system.remove_directory(&path))?;
    }

    fn path_unlink_file(directory: Fd, path: *const u8, length: usize) {
        // SAFETY: see `define_wasi_functions`.
        let path = unsafe { resolve_path(directory, path, length) }?;
        FILE_SYSTEM.with_borrow_mut(|file_system| file_system.remove_file(&path))?;
    }

    fn path_rename(
        from_directory: Fd, from: *const u8, from_length: usize, to_directory: Fd, to: *const u8, to_length: usize,
    ) {
        // SAFETY: see `define_wasi_functions`.
        let (from, to) =
            unsafe { (resolve_path(from_directory, from, from_length)?, resolve_path(to_directory, to, to_length)?) };
        FILE_SYSTEM.with_borrow_mut(|file_system| file_system.rename_path(&from, &to))?;
    }

    // The host has no request that reads or creates a link.
    fn path_readlink(directory: Fd, path: *const u8, length: usize, _buffer: usize, _size: usize, _used: usize) {
        // SAFETY: see `define_wasi_functions`.
        let path = unsafe { resolve_path(directory, path, length) }?;
        let status = FILE_SYSTEM.with_borrow(|file_system| file_system.get_status(&path, false))?;
        return Err(if status.filetype == FILETYPE_SYMBOLIC_LINK { ERRNO_NOTSUP } else { ERRNO_INVAL });
    }

    fn path_symlink(_target: usize, _target_length: usize, _directory: Fd, _path: usize, _length: usize) {
        return Err(ERRNO_NOTSUP);
    }

    fn path_link(
        _from_directory: Fd, _flags: u32, _from: usize, _from_length: usize, _to_directory: Fd, _to: usize,
        _to_length: usize,
    ) {
        return Err(ERRNO_NOTSUP);
    }
}
