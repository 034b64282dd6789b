//! `wasmill plugins`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::json;

use super::invocation::Invocation;
use super::output::{OutputFormat, print_json, print_line};
use crate::config::Settings;
use crate::plugins::{Loader, PluginSettings, PluginSource, get_kind};
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum PluginsCommand {
    /// List each running host's plugins, and the files that it rejected
    List(OutputFormat),
    /// Show a component's imports, and the grants that are missing from its .toml
    Inspect {
        #[arg(value_name = "FILE")]
        file: PathBuf,
        /// The directory for compiled code [default: the user's cache directory]
        #[arg(long, value_name = "DIR", env = "WASMILL_CACHE_DIR")]
        cache_dir: Option<PathBuf>,
        #[command(flatten)]
        format: OutputFormat,
    },
}

impl PluginsCommand {
    pub async fn run(self, invocation: &Invocation) -> Result<()> {
        match self {
            Self::List(format) => list_plugins(invocation, &format).await,
            Self::Inspect { file, cache_dir, format } => {
                let settings = Settings { cache_dir, ..Settings::default() }.merge(invocation.settings.clone());
                inspect_component(&settings, &file, &format).await
            }
        }
    }
}

async fn list_plugins(invocation: &Invocation, format: &OutputFormat) -> Result<()> {
    let plugins = invocation.with_database(async |database| Ok(database.list_plugins().await?)).await?;
    if plugins.is_empty() && !format.json {
        print_line!("No running host has a plugin.");
        return Ok(());
    }
    format.print_list(&plugins, ["KIND", "HOST", "VERSION", "STATUS"], |plugin| {
        let status = match (&plugin.status.version, &plugin.status.error) {
            (Some(_), None) => "serving",
            (Some(_), Some(_)) => "serving its last good version",
            (None, _) => "rejected",
        };
        [&*plugin.status.kind, &plugin.host, plugin.status.version.as_deref().unwrap_or("-"), status].map(Into::into)
    })?;
    for plugin in plugins.iter().filter(|_| !format.json) {
        if let Some(error) = &plugin.status.error {
            print_line!("\n{}", terminal::escape_line(&format!("{} on {}: {error}", plugin.status.kind, plugin.host)));
        }
    }
    Ok(())
}

async fn inspect_component(host_settings: &Settings, file: &Path, format: &OutputFormat) -> Result<()> {
    let (kind, source) = (get_kind(file), Arc::new(PluginSource::read(file)?));
    let settings = PluginSettings::parse(&source.settings).with_context(|| format!("{kind}.toml"))?;
    let interface =
        Loader::for_one_job(host_settings, None)?.compile_source(&kind, &source, &settings).await?.interface;
    let grants = settings.get_grants();
    let (granted, missing_grants) = (grants.list_granted(), grants.list_missing(&interface));
    if format.json {
        return print_json(&json!({
            "kind": kind,
            "version": source.get_version_id(),
            "imports": interface.imports,
            "exports": interface.exports,
            "interpreter": interface.is_interpreter(),
            "settings": settings.get_summary(),
            "lacking": missing_grants.iter().map(|(name, _)| name).collect::<Vec<_>>(),
        }));
    }
    print_line!("{}, version {}", terminal::escape_line(&kind), source.get_version_id());
    for (title, names) in [("exports", &interface.exports), ("imports", &interface.imports)] {
        print_line!("{title}:\n{}", terminal::indent_block(&names.join("\n"), "  "));
    }
    print_line!("granted: {}", if granted.is_empty() { "nothing".into() } else { granted.join(", ") });
    let label =
        if interface.is_interpreter() { "not granted, and needed only if its script uses it" } else { "missing grant" };
    for (name, toml_line) in &missing_grants {
        print_line!("{label}: {name}. Grant it at the top of the .toml with: {toml_line}");
    }
    Ok(())
}
