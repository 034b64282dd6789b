//! Creates the initial contents of the file system.

use std::error::Error;

use rawzip::{CompressionMethod, ZipArchive};

use super::contents::ReadOnlyFile;
use super::descriptor::{Descriptor, Device, Target};
use super::tree::{Node, Tree, WRITABLE_DIRECTORIES};
use super::{FILE_SYSTEM, FileSystem, OpenOptions};
use crate::host::read_resource;

/// `plugin` is the source of `file_name`, or a zip archive. Only an invalid archive is an error.
pub fn mount_all(file_name: &str, plugin: Vec<u8>, directory_names: &[String]) -> Result<(), Box<dyn Error>> {
    let mut tree = Tree::new();
    let granted_paths: Vec<String> = directory_names.iter().map(|name| format!("/{name}")).collect();
    for path in granted_paths.iter().map(String::as_str).chain(WRITABLE_DIRECTORIES) {
        tree.mount_directory(path);
    }
    tree.mount_directory("/.wasmill/app");
    tree.mount_directory("/.wasmill/packages");
    // SQLite seeds its generator from `urandom`.
    for (name, device) in
        [("null", Device::Null), ("urandom", Device::Random), ("stdout", Device::Log), ("stderr", Device::Log)]
    {
        tree.mount_node(format!("/dev/{name}"), Node::Device(device));
    }
    mount_library(&mut tree);
    if file_name.ends_with(".py") {
        tree.mount_node(format!("/.wasmill/app/{file_name}"), Node::ReadOnly(ReadOnlyFile::Stored(plugin.leak())));
    } else {
        mount_archive(&mut tree, plugin.leak())?;
    }

    let standard_descriptors = [
        ("/dev/null", Target::Device(Device::Null)),
        ("/dev/stdout", Target::Device(Device::Log)),
        ("/dev/stderr", Target::Device(Device::Log)),
        ("/", Target::Directory(Vec::new())),
    ];
    let options = OpenOptions { read: true, write: true, ..OpenOptions::default() };
    let descriptors = standard_descriptors.map(|(path, target)| Some(Descriptor::new(path.into(), target, options)));
    FILE_SYSTEM.set(FileSystem { tree, granted_paths, descriptors: descriptors.into() });
    Ok(())
}

/// `tools/build_library.py` writes the manifest.
fn mount_library(tree: &mut Tree) {
    let manifest = String::from_utf8(read_resource("manifest")).expect("the manifest is UTF-8").leak();
    for line in manifest.lines() {
        let mut fields = line.split('\t');
        let [path, name, offset, size] = std::array::from_fn(|_| fields.next().expect("a line has four fields"));
        let [offset, size] = [offset, size].map(|field| field.parse().expect("offsets and sizes are integers"));
        tree.mount_node(format!("/.wasmill/lib/{path}"), Node::ReadOnly(ReadOnlyFile::Resource { name, offset, size }));
    }
}

fn mount_archive(tree: &mut Tree, bytes: &'static [u8]) -> Result<(), Box<dyn Error>> {
    let archive = &*Box::leak(Box::new(ZipArchive::from_slice(bytes)?));
    let mut entries = archive.entries();
    while let Some(entry) = entries.next_entry()? {
        let path: String = entry.file_path().try_normalize()?.into();
        if entry.is_dir() || !(path.starts_with("app/") || path.starts_with("packages/")) {
            continue;
        }
        let data = archive.get_entry(entry.wayfinder())?.data();
        let file = match entry.compression_method() {
            CompressionMethod::STORE => ReadOnlyFile::Stored(data),
            CompressionMethod::DEFLATE => {
                ReadOnlyFile::Deflated { data, size: entry.uncompressed_size_hint().try_into()? }
            }
            _ => return Err(format!("{path} is neither stored nor deflated").into()),
        };
        tree.mount_node(format!("/.wasmill/{path}"), Node::ReadOnly(file));
    }
    Ok(())
}
