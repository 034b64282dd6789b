//! The SDKs that are embedded in the binary, and the project's copy of them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::{Dir, DirEntry, include_dir};

use super::language::Language;
use crate::files;

static SDK_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../sdk");
const SDK_DIRECTORY: &str = ".sdk";

pub fn get_template(language: Language) -> &'static Dir<'static> {
    let path = Path::new("templates").join(language.get_directory_name());
    SDK_FILES.get_dir(path).expect("every language has a template")
}

/// Extracts the SDK for `language` into a sibling of `source_directory`, and returns that directory.
pub fn update_sdk(source_directory: &Path, language: Language) -> Result<PathBuf> {
    let sdk_directory = source_directory.with_file_name(SDK_DIRECTORY);
    let sdk_files = SDK_FILES.get_dir(language.get_directory_name()).expect("every language has an SDK");
    if !matches!(language, Language::Rust)
        || fs::read_to_string(source_directory.join("Cargo.toml"))?.contains(SDK_DIRECTORY)
    {
        extract_files(sdk_files, &sdk_directory)?;
    }
    Ok(sdk_directory)
}

/// Unlike `Dir::extract`, this does not rewrite unchanged files, which would make Cargo rebuild the SDK.
fn extract_files(embedded_directory: &Dir, output_directory: &Path) -> Result<()> {
    fs::create_dir_all(output_directory.join(embedded_directory.path()))?;
    embedded_directory.entries().iter().try_for_each(|entry| match entry {
        DirEntry::Dir(subdirectory) => extract_files(subdirectory, output_directory),
        DirEntry::File(file) => files::write_if_changed(&output_directory.join(file.path()), file.contents()),
    })
}
