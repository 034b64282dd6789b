//! `wasmill new`.

use std::path::PathBuf;

use anyhow::Result;

use super::output::print_line;
use crate::config::Settings;
use crate::project::{self, Language};

#[derive(clap::Args)]
pub struct NewCommand {
    /// The job kind that the plugin handles
    name: String,
    #[arg(long, default_value = "rust")]
    lang: Language,
    /// The plugins directory [default: plugins]
    #[arg(long, value_name = "DIR", env = "WASMILL_PLUGINS")]
    plugins: Option<PathBuf>,
}

impl NewCommand {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let plugins_directory = self.plugins.unwrap_or_else(|| settings.get_plugins_directory());
        let source_directory = project::scaffold_plugin(&plugins_directory, &self.name, self.lang)?;
        let path = source_directory.display();
        print_line!("Created {path}. Run it with `wasmill dev`, or without a database:");
        print_line!("  wasmill build && wasmill try {path}.wasm '{{\"name\": \"Ada\"}}'");
        Ok(())
    }
}
