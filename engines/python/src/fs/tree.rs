//! The files and directories that exist only in this instance's memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use wasip1::*;

use super::common::{OpenOptions, Result, create_status, derive_inode, is_within};
use super::contents::{MemoryFile, ReadOnlyFile};
use super::descriptor::{Device, Target};
use crate::host::get_time_ns;

pub const WRITABLE_DIRECTORIES: [&str; 2] = ["/tmp", "/.wasmill/tmp"];
/// 2000-01-01, because `zipfile` rejects a file that is older than 1980.
const READ_ONLY_TIME: Timestamp = 946_684_800_000_000_000;

pub enum Node {
    /// The import system lists a directory again only if this time changes.
    Directory(Timestamp),
    ReadOnly(ReadOnlyFile),
    Writable(Rc<RefCell<MemoryFile>>),
    Device(Device),
}

pub struct Tree {
    nodes: BTreeMap<String, Node>,
    last_inode: Inode,
}

fn get_parent(path: &str) -> &str {
    &path[..path.rfind('/').unwrap_or(0).max(1)]
}

fn require_writable(path: &str) -> Result<()> {
    WRITABLE_DIRECTORIES.iter().any(|directory| is_within(path, directory)).then_some(()).ok_or(ERRNO_ROFS)
}

fn describe_node(path: &str, node: &Node) -> Filestat {
    let (filetype, size, time) = match node {
        Node::Directory(time) => (FILETYPE_DIRECTORY, 0, *time),
        Node::ReadOnly(file) => (FILETYPE_REGULAR_FILE, file.get_size(), READ_ONLY_TIME),
        Node::Device(_) => (FILETYPE_CHARACTER_DEVICE, 0, READ_ONLY_TIME),
        Node::Writable(file) => return file.borrow().get_status(),
    };
    create_status(derive_inode(path), filetype, size as u64, time)
}

impl Tree {
    pub const fn new() -> Self {
        Self { nodes: BTreeMap::new(), last_inode: 0 }
    }

    /// Also creates the parent directories.
    pub fn mount_node(&mut self, path: String, node: Node) {
        if path != "/" && !self.nodes.contains_key(get_parent(&path)) {
            self.mount_directory(get_parent(&path));
        }
        self.nodes.insert(path, node);
    }

    pub fn mount_directory(&mut self, path: &str) {
        self.mount_node(path.into(), Node::Directory(READ_ONLY_TIME));
    }

    fn get_node(&self, path: &str) -> Result<&Node> {
        self.nodes.get(path).ok_or_else(|| match self.nodes.get(get_parent(path)) {
            Some(Node::Directory(_)) | None => ERRNO_NOENT,
            Some(_) => ERRNO_NOTDIR,
        })
    }

    fn is_directory(&self, path: &str) -> Result<bool> {
        Ok(matches!(self.get_node(path)?, Node::Directory(_)))
    }

    fn iterate_descendants(&self, path: &str) -> impl Iterator<Item = (&String, &Node)> {
        let prefix = format!("{}/", path.trim_end_matches('/'));
        self.nodes.range(prefix.clone()..).take_while(move |(path, _)| path.starts_with(&prefix))
    }

    /// Call it before adding or removing the entry at `path`.
    fn update_parent(&mut self, path: &str) -> Result<()> {
        let parent = get_parent(path);
        let Node::Directory(time) = *self.get_node(parent)? else { return Err(ERRNO_NOTDIR) };
        self.set_modified_time(parent, get_time_ns().max(time + 1000))
    }

    pub fn get_status(&self, path: &str) -> Result<Filestat> {
        Ok(describe_node(path, self.get_node(path)?))
    }

    pub fn list_directory(&self, path: &str) -> Vec<(String, Filetype, Inode)> {
        let children = self.iterate_descendants(path).filter(|(child, _)| *child != path && get_parent(child) == path);
        let describe_child = |(child, node): (&String, &Node)| {
            let Filestat { filetype, ino, .. } = describe_node(child, node);
            (child[path.len()..].trim_start_matches('/').into(), filetype, ino)
        };
        children.map(describe_child).collect()
    }

    pub fn open_file(&mut self, path: &str, options: OpenOptions) -> Result<Target> {
        if options.create && !self.nodes.contains_key(path) {
            self.update_parent(path)?;
            self.last_inode += 1;
            let file = MemoryFile { bytes: Vec::new(), inode: self.last_inode, modified_time: get_time_ns() };
            self.nodes.insert(path.into(), Node::Writable(Rc::new(file.into())));
        } else if options.create && options.exclusive {
            return Err(ERRNO_EXIST);
        }
        match self.get_node(path)? {
            Node::Directory(_) if options.write => Err(ERRNO_ISDIR),
            Node::Directory(_) => Ok(Target::Directory(Vec::new())),
            Node::Device(device) => Ok(Target::Device(*device)),
            Node::ReadOnly(_) if options.write => Err(ERRNO_ROFS),
            Node::ReadOnly(file) => {
                let file =
                    MemoryFile { bytes: file.load_bytes()?, inode: derive_inode(path), modified_time: READ_ONLY_TIME };
                Ok(Target::Memory(Rc::new(file.into())))
            }
            Node::Writable(file) => {
                if options.truncate {
                    file.borrow_mut().set_size(0)?;
                }
                Ok(Target::Memory(file.clone()))
            }
        }
    }

    pub fn set_modified_time(&mut self, path: &str, time: Timestamp) -> Result<()> {
        let node = self.nodes.get_mut(path).ok_or(ERRNO_NOENT)?;
        require_writable(path)?;
        match node {
            Node::Writable(file) => file.borrow_mut().modified_time = time,
            _ => *node = Node::Directory(time),
        }
        Ok(())
    }

    pub fn create_directory(&mut self, path: &str) -> Result<()> {
        if self.nodes.contains_key(path) {
            return Err(ERRNO_EXIST);
        }
        self.update_parent(path)?;
        self.nodes.insert(path.into(), Node::Directory(get_time_ns()));
        Ok(())
    }

    fn remove_node(&mut self, path: &str) -> Result<Node> {
        self.update_parent(path)?;
        self.nodes.remove(path).ok_or(ERRNO_NOENT)
    }

    pub fn remove_directory(&mut self, path: &str) -> Result<()> {
        if !self.is_directory(path)? {
            return Err(ERRNO_NOTDIR);
        }
        if self.iterate_descendants(path).next().is_some() {
            return Err(ERRNO_NOTEMPTY);
        }
        self.remove_node(path).map(drop)
    }

    pub fn remove_file(&mut self, path: &str) -> Result<()> {
        if self.is_directory(path)? { Err(ERRNO_ISDIR) } else { self.remove_node(path).map(drop) }
    }

    pub fn rename_path(&mut self, from: &str, to: &str) -> Result<()> {
        let is_directory = self.is_directory(from)?;
        if is_within(to, from) {
            return if from == to { Ok(()) } else { Err(ERRNO_INVAL) };
        }
        self.update_parent(from)?;
        self.update_parent(to)?;
        if self.nodes.contains_key(to) {
            if is_directory { self.remove_directory(to) } else { self.remove_file(to) }?;
        }
        let moved_nodes: Vec<_> = self.nodes.extract_if(from.to_owned().., |path, _| is_within(path, from)).collect();
        self.nodes.extend(moved_nodes.into_iter().map(|(path, node)| (format!("{to}{}", &path[from.len()..]), node)));
        Ok(())
    }
}
