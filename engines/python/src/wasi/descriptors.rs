//! The functions that take an open file or directory.

use std::slice;

use wasip1::*;

use super::Output;
use super::paths::set_times;
use crate::fs::{Descriptor, FILE_SYSTEM, FileSystem, ROOT_DESCRIPTOR, Result};

fn with_descriptor<T>(fd: Fd, action: impl FnOnce(&mut Descriptor) -> Result<T>) -> Result<T> {
    FILE_SYSTEM.with_borrow_mut(|file_system| action(file_system.get_descriptor(fd)?))
}

/// Calls `transfer` for each buffer until one call is partial, and returns the total length.
///
/// # Safety
/// `vectors` must point to `count` valid buffers.
unsafe fn transfer_vectors(
    fd: Fd,
    vectors: *const Iovec,
    count: usize,
    offset: Option<u64>,
    transfer: unsafe fn(&mut Descriptor, Option<u64>, &Iovec) -> Result<usize>,
) -> Result<usize> {
    with_descriptor(fd, |descriptor| {
        let mut total_length = 0;
        // SAFETY: guaranteed by the caller.
        for vector in unsafe { slice::from_raw_parts(vectors, count) }.iter().filter(|vector| vector.buf_len > 0) {
            // SAFETY: as above.
            let length = unsafe { transfer(descriptor, offset.map(|offset| offset + total_length as u64), vector) }?;
            total_length += length;
            if length < vector.buf_len {
                break;
            }
        }
        Ok(total_length)
    })
}

unsafe fn read_vector(descriptor: &mut Descriptor, offset: Option<u64>, vector: &Iovec) -> Result<usize> {
    // SAFETY: see `transfer_vectors`.
    descriptor.read_bytes(offset, unsafe { slice::from_raw_parts_mut(vector.buf, vector.buf_len) })
}

unsafe fn write_vector(descriptor: &mut Descriptor, offset: Option<u64>, vector: &Iovec) -> Result<usize> {
    // SAFETY: see `transfer_vectors`.
    descriptor.write_bytes(offset, unsafe { slice::from_raw_parts(vector.buf, vector.buf_len) })
}

/// Encodes the entries from index `start`. As WASI specifies, the last one is truncated at `max_length`.
fn encode_entries(file_system: &mut FileSystem, fd: Fd, start: usize, max_length: usize) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    for (index, (name, filetype, inode)) in file_system.list_directory(fd, start == 0)?.iter().enumerate().skip(start) {
        output.extend((index as u64 + 1).to_le_bytes());
        output.extend(inode.to_le_bytes());
        output.extend((name.len() as u32).to_le_bytes());
        output.extend(u32::from(filetype.raw()).to_le_bytes());
        output.extend(name.as_bytes());
        if output.len() >= max_length {
            break;
        }
    }
    output.truncate(max_length);
    Ok(output)
}

fn describe_descriptor(descriptor: &mut Descriptor) -> Result<Fdstat> {
    let options = descriptor.options;
    let missing_read_rights = if options.read { 0 } else { RIGHTS_FD_READ | RIGHTS_FD_READDIR };
    let missing_write_rights = if options.write { 0 } else { RIGHTS_FD_WRITE };
    Ok(Fdstat {
        fs_filetype: descriptor.get_type(),
        fs_flags: if options.append { FDFLAGS_APPEND } else { 0 },
        fs_rights_base: !(missing_read_rights | missing_write_rights),
        fs_rights_inheriting: Rights::MAX,
    })
}

define_wasi_functions! {
    fn fd_read(fd: Fd, vectors: *const Iovec, count: usize, length: Output<usize>) {
        // SAFETY: see `define_wasi_functions`.
        length.write(unsafe { transfer_vectors(fd, vectors, count, None, read_vector) }?);
    }

    fn fd_pread(fd: Fd, vectors: *const Iovec, count: usize, offset: u64, length: Output<usize>) {
        // SAFETY: see `define_wasi_functions`.
        length.write(unsafe { transfer_vectors(fd, vectors, count, Some(offset), read_vector) }?);
    }

    fn fd_write(fd: Fd, vectors: *const Iovec, count: usize, length: Output<usize>) {
        // SAFETY: see `define_wasi_functions`.
        length.write(unsafe { transfer_vectors(fd, vectors, count, None, write_vector) }?);
    }

    fn fd_pwrite(fd: Fd, vectors: *const Iovec, count: usize, offset: u64, length: Output<usize>) {
        // SAFETY: see `define_wasi_functions`.
        length.write(unsafe { transfer_vectors(fd, vectors, count, Some(offset), write_vector) }?);
    }

    fn fd_readdir(fd: Fd, buffer: *mut u8, max_length: usize, cookie: u64, length: Output<usize>) {
        let entries = FILE_SYSTEM.with_borrow_mut(|files| encode_entries(files, fd, cookie as usize, max_length))?;
        // SAFETY: `buffer` has room for `max_length` bytes.
        unsafe { buffer.copy_from(entries.as_ptr(), entries.len()) };
        length.write(entries.len());
    }

    fn fd_seek(fd: Fd, distance: i64, whence: u32, position: Output<u64>) {
        let whence = *[WHENCE_SET, WHENCE_CUR, WHENCE_END].get(whence as usize).ok_or(ERRNO_INVAL)?;
        position.write(with_descriptor(fd, |descriptor| descriptor.set_position(distance, whence))?);
    }

    fn fd_tell(fd: Fd, position: Output<u64>) {
        position.write(with_descriptor(fd, |descriptor| descriptor.set_position(0, WHENCE_CUR))?);
    }

    fn fd_close(fd: Fd) {
        // `os.closerange` must not make every path unreachable.
        if fd == ROOT_DESCRIPTOR {
            return Err(ERRNO_BADF);
        }
        FILE_SYSTEM.with_borrow_mut(|file_system| file_system.close_descriptor(fd))?;
    }

    fn fd_sync(fd: Fd) {
        with_descriptor(fd, |descriptor| descriptor.sync_file())?;
    }

    fn fd_datasync(fd: Fd) {
        with_descriptor(fd, |descriptor| descriptor.sync_file())?;
    }

    fn fd_advise(fd: Fd, _offset: u64, _length: u64, _advice: u32) {
        with_descriptor(fd, |_| Ok(()))?;
    }

    fn fd_allocate(_fd: Fd, _offset: u64, _length: u64) {
        return Err(ERRNO_NOTSUP);
    }

    fn fd_fdstat_get(fd: Fd, status: Output<Fdstat>) {
        status.write(with_descriptor(fd, describe_descriptor)?);
    }

    fn fd_fdstat_set_flags(fd: Fd, flags: u32) {
        with_descriptor(fd, |descriptor| {
            descriptor.options.append = flags as Fdflags & FDFLAGS_APPEND != 0;
            Ok(())
        })?;
    }

    fn fd_filestat_get(fd: Fd, status: Output<Filestat>) {
        status.write(FILE_SYSTEM.with_borrow_mut(|file_system| file_system.get_descriptor_status(fd))?);
    }

    fn fd_filestat_set_size(fd: Fd, size: u64) {
        with_descriptor(fd, |descriptor| descriptor.set_size(size))?;
    }

    fn fd_filestat_set_times(fd: Fd, _accessed_time: Timestamp, modified_time: Timestamp, flags: u32) {
        set_times(&with_descriptor(fd, |descriptor| Ok(descriptor.path.clone()))?, modified_time, flags as Fstflags)?;
    }

    fn fd_prestat_get(fd: Fd, description: Output<Prestat>) {
        if fd != ROOT_DESCRIPTOR {
            return Err(ERRNO_BADF);
        }
        description.write(Prestat { tag: PREOPENTYPE_DIR.raw(), u: PrestatU { dir: PrestatDir { pr_name_len: 1 } } });
    }

    fn fd_prestat_dir_name(_fd: Fd, name: Output<u8>, _length: usize) {
        name.write(b'/');
    }
}
