//! The languages that have an SDK.

use std::path::Path;

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    /// TypeScript or JavaScript
    #[value(aliases = ["ts", "typescript", "javascript"])]
    Js,
}

impl Language {
    /// Detects the language by the manifest file in `source_directory`.
    pub(super) fn from_source(source_directory: &Path) -> Option<Self> {
        let has_manifest = |language: &Self| source_directory.join(language.get_manifest_name()).is_file();
        Self::value_variants().iter().copied().find(has_manifest)
    }

    /// Its subdirectory of `sdk/` and of `sdk/templates/`.
    pub(super) fn get_directory_name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
        }
    }

    pub(super) fn get_gitignore(self) -> &'static str {
        match self {
            Self::Rust => "/target\n",
            Self::Python => "__pycache__\n",
            Self::Js => "/node_modules\n",
        }
    }

    fn get_manifest_name(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Js => "package.json",
        }
    }
}
