//! `wasmill new`: creates a source directory with an example handler.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::language::Language;
use super::sdk::{get_template, update_sdk};

/// Returns the new source directory.
pub fn scaffold_plugin(plugins_directory: &Path, kind: &str, language: Language) -> Result<PathBuf> {
    ensure!(
        wasmill_queue::is_valid_kind(kind) && !kind.contains(':'),
        "{kind:?} is not a valid plugin name. Use up to 128 letters, digits and _ . -, and start with a letter"
    );
    let directory = plugins_directory.join(kind);
    ensure!(!directory.exists(), "{} already exists. Choose another name", directory.display());
    fs::create_dir_all(&directory)?;
    let package_name = kind.replace('.', "-").to_lowercase();
    for file in get_template(language).files() {
        // Without the suffix, Cargo would treat the template's directory as a package.
        let file_name = file.path().file_name().unwrap_or_default().to_string_lossy().replace(".template", "");
        fs::write(directory.join(file_name), String::from_utf8_lossy(file.contents()).replace("NAME", &package_name))?;
    }
    if let Language::Rust = language {
        fs::create_dir(directory.join("src"))?;
        fs::write(directory.join("src/lib.rs"), include_str!("../../../plugins/hello/src/lib.rs"))?;
    }
    fs::write(directory.join("first-job.json"), include_str!("../../../plugins/hello/first-job.json"))?;
    fs::write(directory.join(".gitignore"), language.get_gitignore())?;
    update_sdk(&directory, language)?;
    Ok(directory)
}
