//! The contents of the files outside the granted directories.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use wasip1::*;

use super::common::{Result, create_status};
use crate::host::{get_time_ns, read_resource};

/// A file that is loaded each time that it is opened, so that unused files do not enlarge a snapshot.
pub enum ReadOnlyFile {
    Resource { name: &'static str, offset: usize, size: usize },
    Stored(&'static [u8]),
    Deflated { data: &'static [u8], size: usize },
}

impl ReadOnlyFile {
    pub fn get_size(&self) -> usize {
        match *self {
            Self::Stored(data) => data.len(),
            Self::Resource { size, .. } | Self::Deflated { size, .. } => size,
        }
    }

    pub fn load_bytes(&self) -> Result<Vec<u8>> {
        match *self {
            Self::Resource { name, offset, size } => {
                Ok(read_resource(name).get(offset..offset + size).ok_or(ERRNO_IO)?.to_vec())
            }
            Self::Stored(data) => Ok(data.to_vec()),
            Self::Deflated { data, size } => {
                let mut bytes = Vec::new();
                resize_buffer(&mut bytes, size as u64)?;
                DeflateDecoder::new(data).read_exact(&mut bytes).or(Err(ERRNO_IO))?;
                Ok(bytes)
            }
        }
    }
}

fn resize_buffer(buffer: &mut Vec<u8>, size: u64) -> Result<()> {
    let size = usize::try_from(size).or(Err(ERRNO_FBIG))?;
    buffer.try_reserve(size.saturating_sub(buffer.len())).or(Err(ERRNO_NOSPC))?;
    buffer.resize(size, 0);
    Ok(())
}

pub struct MemoryFile {
    pub bytes: Vec<u8>,
    pub inode: Inode,
    pub modified_time: Timestamp,
}

impl MemoryFile {
    pub fn get_status(&self) -> Filestat {
        create_status(self.inode, FILETYPE_REGULAR_FILE, self.bytes.len() as u64, self.modified_time)
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> usize {
        let remaining = &self.bytes[offset.min(self.bytes.len() as u64) as usize..];
        let length = remaining.len().min(buffer.len());
        buffer[..length].copy_from_slice(&remaining[..length]);
        length
    }

    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.set_size(offset.saturating_add(bytes.len() as u64).max(self.bytes.len() as u64))?;
        self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    pub fn set_size(&mut self, size: u64) -> Result<()> {
        self.modified_time = get_time_ns();
        resize_buffer(&mut self.bytes, size)
    }
}
