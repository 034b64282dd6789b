//! Bundles a TypeScript or JavaScript plugin and its packages into one script, with esbuild.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::process::Command;
use wasmill_sandbox::{ScriptEngine, ScriptFile};

use super::toolchain::{ensure_installed, run_tool};

const BUNDLER_PACKAGE: &str = "esbuild@0.28.2";
const INSTALL_HINT: &str = "A TypeScript or JavaScript plugin needs Node.js 26 or later, with npm";
/// npm's own record is in the workspace's root if the plugin is part of one.
const INSTALL_MARKER: &str = "node_modules/.wasmill-installed";

pub async fn build_js_bundle(source_directory: &Path, sdk_directory: &Path) -> Result<Vec<u8>> {
    let mut entry_points = ["handler.ts", "handler.js"].iter().map(|file_name| source_directory.join(file_name));
    let entry_point = entry_points.find(|path| path.is_file()).context("it has no handler.ts or handler.js")?;
    let install_bundler =
        async |directory: PathBuf| run_npm_install(&directory, &["--prefix", ".", BUNDLER_PACKAGE]).await;
    let toolchain_directory = ensure_installed("js", BUNDLER_PACKAGE, "", install_bundler).await?;
    install_dependencies(source_directory).await?;

    let output_file = tempfile::NamedTempFile::new()?;
    let mut node = Command::new("node");
    node.arg(sdk_directory.join("js/bundle.js")).arg(entry_point).arg(output_file.path());
    node.arg(String::from_utf8(ScriptEngine::JavaScript.read_resource("manifest"))?);
    run_tool(node.current_dir(toolchain_directory), INSTALL_HINT).await?;
    Ok(ScriptFile { name: "bundle.js", contents: &fs::read(output_file)? }.encode())
}

async fn install_dependencies(source_directory: &Path) -> Result<()> {
    let get_modified_time = |path: &str| fs::metadata(source_directory.join(path)).ok()?.modified().ok();
    if get_modified_time(INSTALL_MARKER) < get_modified_time("package.json").max(get_modified_time("package-lock.json"))
    {
        // Without `--prefix`, npm finds an enclosing workspace, and links its packages instead of downloading them.
        run_npm_install(source_directory, &[]).await?;
        fs::create_dir_all(source_directory.join("node_modules"))?;
        fs::write(source_directory.join(INSTALL_MARKER), "\n")?;
    }
    Ok(())
}

/// A plugin's dependencies are as untrusted as the plugin, so their install scripts are disabled.
async fn run_npm_install(directory: &Path, arguments: &[&str]) -> Result<()> {
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
    run_tool(npm.args(arguments).current_dir(directory), INSTALL_HINT).await
}
