//! A script's file requests. They use Wasmtime's WASI functions, which confine each path to its granted directory.

use serde_json::{Value, json};
use wasmtime::component::Resource;
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, HostDescriptor, HostDirectoryEntryStream, OpenFlags,
    PathFlags,
};
use wasmtime_wasi::p2::{FsError, FsResult};

use crate::error::HostCallError;
use crate::guest::state::Guest;
use crate::guest::wasi_overrides::open_file;
use crate::limits::MAX_JSON_BYTES;
use crate::script::message::Message;
use crate::script::request::{FileRequest, OpenRequest};

const MAX_READ_BYTES: u64 = 64 << 10;

pub(super) async fn answer_file_request(
    guest: &mut Guest,
    request: FileRequest,
    payload: Vec<u8>,
) -> wasmtime::Result<Message> {
    let mut bytes = Vec::new();
    let result = match run_request(guest, request, payload, &mut bytes).await {
        Ok(value) => Ok(value),
        Err(error) => Err(get_error_name(error.downcast()?)),
    };
    Ok(Message { bytes, ..Message::from_value(result) })
}

async fn run_request(
    guest: &mut Guest,
    request: FileRequest,
    payload: Vec<u8>,
    output: &mut Vec<u8>,
) -> FsResult<Value> {
    match request {
        FileRequest::Open(request) => return Ok(open_path(guest, request, OpenFlags::empty()).await?.rep().into()),
        FileRequest::Close(file) => {
            get_file(guest, file)?;
            HostDescriptor::drop(&mut guest.filesystem(), Resource::new_own(file)).map_err(FsError::trap)?;
        }
        FileRequest::Sync(file) => {
            let file = get_file(guest, file)?;
            guest.filesystem().sync(file).await?;
        }
        FileRequest::Read { file, offset, length } => {
            let file = get_file(guest, file)?;
            *output = guest.filesystem().read(file, length.min(MAX_READ_BYTES), offset).await?.0;
        }
        FileRequest::Write { file, offset } => return Ok(write_file(guest, file, offset, payload).await?.into()),
        FileRequest::Truncate { file, size } => {
            let file = get_file(guest, file)?;
            guest.filesystem().set_size(file, size).await?;
        }
        FileRequest::StatFile(file) => {
            let file = get_file(guest, file)?;
            return Ok(describe_status(guest.filesystem().stat(file).await?));
        }
        FileRequest::Stat { path, follow } => {
            let (directory, path) = resolve_path(guest, &path)?;
            let flags = if follow { PathFlags::SYMLINK_FOLLOW } else { PathFlags::empty() };
            return Ok(describe_status(guest.filesystem().stat_at(directory, flags, path).await?));
        }
        FileRequest::List(path) => return list_directory(guest, path).await,
        FileRequest::CreateDirectory(path) => {
            let (directory, path) = resolve_path(guest, &path)?;
            guest.filesystem().create_directory_at(directory, path).await?;
        }
        FileRequest::RemoveDirectory(path) => {
            let (directory, path) = resolve_path(guest, &path)?;
            guest.filesystem().remove_directory_at(directory, path).await?;
        }
        FileRequest::Unlink(path) => {
            let (directory, path) = resolve_path(guest, &path)?;
            guest.filesystem().unlink_file_at(directory, path).await?;
        }
        FileRequest::Rename { from, to } => {
            let (source, target) = (resolve_path(guest, &from)?, resolve_path(guest, &to)?);
            guest.filesystem().rename_at(source.0, source.1, target.0, target.1).await?;
        }
    }
    Ok(Value::Null)
}

/// Returns the granted directory that `path` starts with, and the rest of `path`.
fn resolve_path(guest: &mut Guest, path: &str) -> FsResult<(Resource<Descriptor>, String)> {
    guest.mount_directories().map_err(FsError::trap)?;
    if guest.get_wasi().directory_handles.is_empty() {
        let directories = preopens::Host::get_directories(&mut guest.filesystem()).map_err(FsError::trap)?;
        guest.get_wasi().directory_handles =
            directories.into_iter().map(|(handle, path)| (path, handle.rep())).collect();
    }
    let split_path = |(mount_path, handle): &(String, u32)| match path.strip_prefix(mount_path)? {
        rest if rest.is_empty() || rest.starts_with('/') => Some((Resource::new_borrow(*handle), format!(".{rest}"))),
        _ => None,
    };
    Ok(guest.get_wasi().directory_handles.iter().find_map(split_path).ok_or(ErrorCode::NoEntry)?)
}

/// Rejects a handle that the script has closed or never opened.
fn get_file(guest: &mut Guest, handle: u32) -> FsResult<Resource<Descriptor>> {
    let is_mount = guest.get_wasi().directory_handles.iter().any(|(_, mount_handle)| *mount_handle == handle);
    let file = Resource::<Descriptor>::new_borrow(handle);
    if is_mount || guest.filesystem().table.get(&file).is_err() {
        return Err(ErrorCode::BadDescriptor.into());
    }
    Ok(file)
}

async fn open_path(
    guest: &mut Guest,
    request: OpenRequest,
    mut open_flags: OpenFlags,
) -> FsResult<Resource<Descriptor>> {
    let OpenRequest { path, read, write, create, exclusive, truncate } = request;
    for (is_set, flag) in
        [(create, OpenFlags::CREATE), (exclusive, OpenFlags::EXCLUSIVE), (truncate, OpenFlags::TRUNCATE)]
    {
        if is_set {
            open_flags |= flag;
        }
    }
    let flags = match (read, write) {
        (true, true) => DescriptorFlags::READ | DescriptorFlags::WRITE,
        (false, true) => DescriptorFlags::WRITE,
        (_, false) => DescriptorFlags::READ,
    };
    let (directory, path) = resolve_path(guest, &path)?;
    let result = open_file(guest, (directory, PathFlags::SYMLINK_FOLLOW, path, open_flags, flags)).await;
    Ok(result.map_err(FsError::trap)??)
}

async fn write_file(guest: &mut Guest, handle: u32, offset: Option<u64>, bytes: Vec<u8>) -> FsResult<u64> {
    let file = get_file(guest, handle)?;
    if let Some(offset) = offset {
        return guest.filesystem().write(file, bytes, offset).await;
    }
    // Only a stream appends atomically, which matters when several jobs write to one file.
    let (length, filesystem) = (bytes.len() as u64, &mut guest.filesystem());
    let stream = filesystem.append_via_stream(file)?;
    match filesystem.table.delete(stream)?.blocking_write_and_flush(bytes.into()).await {
        Ok(()) => Ok(length),
        Err(wasmtime_wasi::p2::StreamError::LastOperationFailed(error)) => {
            Err(error.downcast::<std::io::Error>().map_or(ErrorCode::Io.into(), FsError::from))
        }
        Err(_) => Err(ErrorCode::Io.into()),
    }
}

async fn list_directory(guest: &mut Guest, path: String) -> FsResult<Value> {
    let directory = open_path(guest, OpenRequest { path, ..OpenRequest::default() }, OpenFlags::DIRECTORY).await?;
    let filesystem = &mut guest.filesystem();
    let stream = filesystem.read_directory(Resource::new_borrow(directory.rep())).await;
    filesystem.table.delete(directory)?;
    let (stream, mut entries, mut byte_count) = (stream?, Vec::new(), 0);
    let result = loop {
        match filesystem.read_directory_entry(Resource::new_borrow(stream.rep())).await {
            Ok(Some(entry)) => {
                byte_count += entry.name.len();
                entries.push(json!([entry.name, get_type_name(entry.type_)]));
            }
            Ok(None) => break Ok(entries.into()),
            Err(error) => break Err(error),
        }
        if byte_count > MAX_JSON_BYTES {
            break Err(FsError::trap(HostCallError::Misuse("the names in a directory total over 8 MiB".into())));
        }
    };
    filesystem.table.delete(stream)?;
    result
}

fn describe_status(status: DescriptorStat) -> Value {
    let to_ms =
        |time: Option<Datetime>| time.map_or(0.0, |time| time.seconds as f64 * 1e3 + f64::from(time.nanoseconds) / 1e6);
    json!({
        "type": get_type_name(status.type_),
        "size": status.size,
        "accessed_ms": to_ms(status.data_access_timestamp),
        "modified_ms": to_ms(status.data_modification_timestamp),
        "changed_ms": to_ms(status.status_change_timestamp),
    })
}

fn get_type_name(descriptor_type: DescriptorType) -> &'static str {
    match descriptor_type {
        DescriptorType::RegularFile => "file",
        DescriptorType::Directory => "directory",
        DescriptorType::SymbolicLink => "symlink",
        _ => "other",
    }
}

fn get_error_name(code: ErrorCode) -> &'static str {
    match code {
        ErrorCode::Access => "EACCES",
        ErrorCode::BadDescriptor => "EBADF",
        ErrorCode::Busy => "EBUSY",
        ErrorCode::CrossDevice => "EXDEV",
        ErrorCode::Exist => "EEXIST",
        ErrorCode::FileTooLarge => "EFBIG",
        ErrorCode::IllegalByteSequence => "EILSEQ",
        ErrorCode::InsufficientSpace => "ENOSPC",
        ErrorCode::Invalid => "EINVAL",
        ErrorCode::IsDirectory => "EISDIR",
        ErrorCode::Loop => "ELOOP",
        ErrorCode::NameTooLong => "ENAMETOOLONG",
        ErrorCode::NoEntry => "ENOENT",
        ErrorCode::NotDirectory => "ENOTDIR",
        ErrorCode::NotEmpty => "ENOTEMPTY",
        ErrorCode::NotPermitted => "EPERM",
        ErrorCode::Quota => "EDQUOT",
        ErrorCode::ReadOnly => "EROFS",
        _ => "EIO",
    }
}
