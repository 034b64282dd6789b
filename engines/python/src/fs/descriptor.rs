//! An open file or directory.

use std::cell::RefCell;
use std::rc::Rc;

use wasip1::*;

use super::common::{OpenOptions, Result};
use super::contents::MemoryFile;
use super::granted;
use crate::host::{fill_random, write_log};

#[derive(Clone, Copy)]
pub enum Device {
    Null,
    Random,
    Log,
}

pub enum Target {
    Device(Device),
    Directory(Vec<(String, Filetype, Inode)>),
    Memory(Rc<RefCell<MemoryFile>>),
    /// The host's handle.
    Granted(u32),
}

pub struct Descriptor {
    pub path: String,
    pub options: OpenOptions,
    pub(super) target: Target,
    position: u64,
}

impl Descriptor {
    pub(super) fn new(path: String, target: Target, options: OpenOptions) -> Self {
        Self { path, options, target, position: 0 }
    }

    pub fn get_type(&self) -> Filetype {
        match self.target {
            Target::Device(_) => FILETYPE_CHARACTER_DEVICE,
            Target::Directory(_) => FILETYPE_DIRECTORY,
            Target::Memory(_) | Target::Granted(_) => FILETYPE_REGULAR_FILE,
        }
    }

    /// Returns `None` unless the target is a regular file.
    pub(super) fn get_file_status(&self) -> Result<Option<Filestat>> {
        match &self.target {
            Target::Memory(file) => Ok(Some(file.borrow().get_status())),
            Target::Granted(file) => granted::get_file_status(*file, &self.path).map(Some),
            _ => Ok(None),
        }
    }

    fn get_size(&self) -> Result<u64> {
        Ok(self.get_file_status()?.map_or(0, |status| status.size))
    }

    /// Without an `offset`, it reads at the position and advances it.
    pub fn read_bytes(&mut self, offset: Option<u64>, buffer: &mut [u8]) -> Result<usize> {
        let start = offset.unwrap_or(self.position);
        let length = match &self.target {
            Target::Directory(_) => return Err(ERRNO_ISDIR),
            _ if !self.options.read => return Err(ERRNO_BADF),
            Target::Device(Device::Null | Device::Log) => 0,
            Target::Device(Device::Random) => {
                fill_random(buffer);
                buffer.len()
            }
            Target::Memory(file) => file.borrow().read_at(start, buffer),
            Target::Granted(file) => granted::read_file(*file, start, buffer)?,
        };
        if offset.is_none() {
            self.position += length as u64;
        }
        Ok(length)
    }

    /// Without an `offset`, it writes at the position, or appends, and advances the position.
    pub fn write_bytes(&mut self, offset: Option<u64>, bytes: &[u8]) -> Result<usize> {
        if !self.options.write {
            return Err(ERRNO_BADF);
        }
        let start = offset.or((!self.options.append).then_some(self.position));
        let mut length = bytes.len();
        match &self.target {
            Target::Device(Device::Log) => write_log(bytes),
            Target::Device(_) | Target::Directory(_) => {}
            Target::Memory(file) => {
                let start = start.map_or_else(|| self.get_size(), Ok)?;
                file.borrow_mut().write_at(start, bytes)?;
            }
            Target::Granted(file) => length = granted::write_file(*file, start, bytes)?,
        }
        if offset.is_none() {
            self.position = start.map_or_else(|| self.get_size(), |start| Ok(start + length as u64))?;
        }
        Ok(length)
    }

    pub fn set_position(&mut self, distance: i64, whence: Whence) -> Result<u64> {
        let origin = match whence {
            _ if matches!(self.target, Target::Device(Device::Log)) => return Err(ERRNO_SPIPE),
            WHENCE_SET => 0,
            WHENCE_CUR => self.position,
            WHENCE_END => self.get_size()?,
            _ => return Err(ERRNO_INVAL),
        };
        self.position = origin.checked_add_signed(distance).ok_or(ERRNO_INVAL)?;
        Ok(self.position)
    }

    pub fn set_size(&self, size: u64) -> Result<()> {
        match &self.target {
            Target::Memory(file) if self.options.write => file.borrow_mut().set_size(size),
            Target::Granted(file) => granted::truncate_file(*file, size),
            _ => Err(ERRNO_INVAL),
        }
    }

    pub fn sync_file(&self) -> Result<()> {
        if let Target::Granted(file) = self.target { granted::sync_file(file) } else { Ok(()) }
    }
}
