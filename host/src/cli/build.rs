//! `wasmill build`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use wasmill_sandbox::ScriptFile;

use super::output::print_line;
use crate::config::Settings;
use crate::plugins::{Loader, PluginSettings, PluginSource, get_kind};
use crate::{files, project};

#[derive(clap::Args)]
pub struct BuildCommand {
    /// The kinds to build [default: all]
    kinds: Vec<String>,
    /// The plugins directory [default: plugins]
    #[arg(long, value_name = "DIR", env = "WASMILL_PLUGINS")]
    plugins: Option<PathBuf>,
}

impl BuildCommand {
    pub async fn run(self, settings: &Settings) -> Result<()> {
        let plugins_directory = self.plugins.unwrap_or_else(|| settings.get_plugins_directory());
        let mut sources = project::list_sources(&plugins_directory)?;
        ensure!(
            !sources.is_empty(),
            "{} contains no plugin sources. Create one with `wasmill new NAME`",
            plugins_directory.display()
        );
        if !self.kinds.is_empty() {
            let requested_sources: Vec<PathBuf> = self.kinds.iter().map(|kind| plugins_directory.join(kind)).collect();
            for source in &requested_sources {
                ensure!(sources.contains(source), "there is no plugin source in {}", source.display());
            }
            sources = requested_sources;
        }
        for source in sources {
            let (path, wasm) = project::build_plugin(&source).await?;
            if ScriptFile::decode(&wasm).is_some() {
                let result = validate_script(settings, &path, wasm.clone()).await;
                result.with_context(|| format!("{} does not build", source.display()))?;
            }
            files::write_if_changed(&path, &wasm)?;
            print_line!("Built {}", path.display());
        }
        Ok(())
    }
}

/// Runs the top-level code in the sandbox, so that the build fails where a host would reject the script.
async fn validate_script(host_settings: &Settings, path: &Path, wasm: Vec<u8>) -> Result<()> {
    let (kind, source) = (get_kind(path), Arc::new(PluginSource::new(wasm, PluginSource::read_settings(path)?)));
    let settings = PluginSettings::parse(&source.settings).with_context(|| format!("{kind}.toml"))?;
    Loader::for_one_job(host_settings, None)?.compile_source(&kind, &source, &settings).await.map(drop)
}
