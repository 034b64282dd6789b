//! The files in granted directories, which the host accesses.

use serde_json::{Value, json};
use wasip1::*;

use super::common::{OpenOptions, Result, derive_inode};
use crate::host::send_request;

/// The host limits the size of a payload.
const MAX_WRITE_BYTES: usize = 1 << 20;

const ERROR_NAMES: [(&str, Errno); 17] = [
    ("EACCES", ERRNO_ACCES),
    ("EBADF", ERRNO_BADF),
    ("EBUSY", ERRNO_BUSY),
    ("EDQUOT", ERRNO_DQUOT),
    ("EEXIST", ERRNO_EXIST),
    ("EFBIG", ERRNO_FBIG),
    ("EINVAL", ERRNO_INVAL),
    ("EISDIR", ERRNO_ISDIR),
    ("ELOOP", ERRNO_LOOP),
    ("ENAMETOOLONG", ERRNO_NAMETOOLONG),
    ("ENOENT", ERRNO_NOENT),
    ("ENOSPC", ERRNO_NOSPC),
    ("ENOTDIR", ERRNO_NOTDIR),
    ("ENOTEMPTY", ERRNO_NOTEMPTY),
    ("EPERM", ERRNO_PERM),
    ("EROFS", ERRNO_ROFS),
    ("EXDEV", ERRNO_XDEV),
];

fn exchange_messages(request: Value, payload: &[u8]) -> Result<(Value, Vec<u8>)> {
    let reply = send_request(&json!({ "file": request }), payload);
    let mut result: Value = serde_json::from_slice(&reply.json).or(Err(ERRNO_IO))?;
    match result["Err"].as_str() {
        Some(error) => Err(ERROR_NAMES.iter().find(|(name, _)| *name == error).map_or(ERRNO_IO, |(_, errno)| *errno)),
        None => Ok((result["Ok"].take(), reply.bytes)),
    }
}

fn send_file_request(request: Value) -> Result<Value> {
    Ok(exchange_messages(request, &[])?.0)
}

fn parse_type(name: &Value) -> Filetype {
    match name.as_str() {
        Some("file") => FILETYPE_REGULAR_FILE,
        Some("directory") => FILETYPE_DIRECTORY,
        Some("symlink") => FILETYPE_SYMBOLIC_LINK,
        _ => FILETYPE_UNKNOWN,
    }
}

fn parse_status(status: &Value, path: &str) -> Filestat {
    let get_time = |key: &str| (status[key].as_f64().unwrap_or(0.0) * 1e3).round() as u64 * 1000;
    Filestat {
        dev: 2,
        ino: derive_inode(path),
        filetype: parse_type(&status["type"]),
        nlink: 1,
        size: status["size"].as_u64().unwrap_or(0),
        atim: get_time("accessed_ms"),
        mtim: get_time("modified_ms"),
        ctim: get_time("changed_ms"),
    }
}

pub fn open_file(path: &str, options: OpenOptions) -> Result<u32> {
    let OpenOptions { read, write, create, exclusive, truncate, .. } = options;
    let request = json!({
        "path": path, "read": read, "write": write, "create": create, "exclusive": exclusive, "truncate": truncate,
    });
    Ok(send_file_request(json!({ "open": request }))?.as_u64().ok_or(ERRNO_IO)? as u32)
}

pub fn close_file(file: u32) -> Result<()> {
    send_file_request(json!({ "close": file })).map(drop)
}

pub fn sync_file(file: u32) -> Result<()> {
    send_file_request(json!({ "sync": file })).map(drop)
}

pub fn read_file(file: u32, offset: u64, buffer: &mut [u8]) -> Result<usize> {
    let request = json!({ "read": { "file": file, "offset": offset, "length": buffer.len() } });
    let (_, bytes) = exchange_messages(request, &[])?;
    buffer[..bytes.len()].copy_from_slice(&bytes);
    Ok(bytes.len())
}

/// Without an `offset`, it appends.
pub fn write_file(file: u32, offset: Option<u64>, bytes: &[u8]) -> Result<usize> {
    let request = json!({ "write": { "file": file, "offset": offset } });
    let (length, _) = exchange_messages(request, &bytes[..bytes.len().min(MAX_WRITE_BYTES)])?;
    Ok(length.as_u64().ok_or(ERRNO_IO)? as usize)
}

pub fn truncate_file(file: u32, size: u64) -> Result<()> {
    send_file_request(json!({ "truncate": { "file": file, "size": size } })).map(drop)
}

pub fn get_file_status(file: u32, path: &str) -> Result<Filestat> {
    Ok(parse_status(&send_file_request(json!({ "stat_file": file }))?, path))
}

pub fn get_status(path: &str, follow: bool) -> Result<Filestat> {
    Ok(parse_status(&send_file_request(json!({ "stat": { "path": path, "follow": follow } }))?, path))
}

pub fn list_directory(path: &str) -> Result<Vec<(String, Filetype, Inode)>> {
    let parse_entry = |entry: &Value| {
        let name = entry[0].as_str().ok_or(ERRNO_IO)?;
        Ok((name.into(), parse_type(&entry[1]), derive_inode(&format!("{path}/{name}"))))
    };
    send_file_request(json!({ "list": path }))?.as_array().ok_or(ERRNO_IO)?.iter().map(parse_entry).collect()
}

pub fn create_directory(path: &str) -> Result<()> {
    send_file_request(json!({ "create_directory": path })).map(drop)
}

pub fn remove_directory(path: &str) -> Result<()> {
    send_file_request(json!({ "remove_directory": path })).map(drop)
}

pub fn remove_file(path: &str) -> Result<()> {
    send_file_request(json!({ "unlink": path })).map(drop)
}

pub fn rename_path(from: &str, to: &str) -> Result<()> {
    send_file_request(json!({ "rename": { "from": from, "to": to } })).map(drop)
}
