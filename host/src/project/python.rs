//! Archives a Python plugin with the packages that pip installs for it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;
use wasmill_sandbox::{ScriptEngine, ScriptFile};

use super::fingerprint::read_source_fingerprint;
use super::toolchain::{ensure_installed, run_tool};
use crate::text::{decode_text, parse_toml};

const INSTALL_HINT: &str = "A Python plugin needs Python 3.9 or later, with its venv module";
const PIP_INSTALL_ARGS: [&str; 6] = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"];

/// The fields of `pyproject.toml` that a build reads.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Manifest {
    project: ProjectTable,
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct ProjectTable {
    dependencies: Vec<String>,
}

pub async fn build_python_bundle(source_directory: &Path, sdk_directory: &Path) -> Result<Vec<u8>> {
    ensure!(source_directory.join("handler.py").is_file(), "it has no handler.py");
    let manifest_text = decode_text(&fs::read(source_directory.join("pyproject.toml"))?)?;
    let manifest: Manifest = parse_toml(&manifest_text).context("pyproject.toml")?;
    let python_path = install_venv().await?.join("bin/python");
    let packages_directory =
        install_dependencies(&python_path, source_directory, &manifest.project.dependencies).await?;

    let output_file = tempfile::NamedTempFile::new()?;
    let mut python = Command::new(python_path);
    python.arg("-I").arg(sdk_directory.join("python/bundle.py"));
    run_tool(python.args([source_directory, &packages_directory, output_file.path()]), INSTALL_HINT).await?;
    Ok(ScriptFile { name: "bundle.pyz", contents: &fs::read(output_file)? }.encode())
}

/// A virtual environment has pip even where the system's Python does not.
async fn install_venv() -> Result<PathBuf> {
    ensure_installed("python", "pip", "", async |directory| {
        let mut python = Command::new("python3");
        run_tool(python.args(["-m", "venv"]).arg(&directory), INSTALL_HINT).await.context(INSTALL_HINT)
    })
    .await
}

/// Returns the directory that contains the packages.
async fn install_dependencies(python_path: &Path, source_directory: &Path, dependencies: &[String]) -> Result<PathBuf> {
    // The engine has these versions' native code, so no other version would work.
    let constraints = ScriptEngine::Python.read_text("provided-packages.txt");
    let (mut requirements, mut cache_key) = (Vec::new(), ScriptEngine::Python.get_version().to_owned());
    for dependency in dependencies {
        let Some(path) = get_local_path(dependency, source_directory) else {
            requirements.push(dependency.clone());
            continue;
        };
        let path = path.canonicalize().with_context(|| format!("cannot find the dependency {dependency:?}"))?;
        // A local package changes without a new version.
        cache_key += &format!("{:?}", read_source_fingerprint(&path, is_pip_output));
        let extras = dependency.split('@').next().and_then(|name| name.find('[').map(|start| name[start..].trim()));
        requirements.push(format!("{}{}", path.display(), extras.unwrap_or_default()));
    }
    let mut pip = Command::new(python_path);
    pip.args(PIP_INSTALL_ARGS).current_dir(source_directory);
    let description = if requirements.is_empty() { "no packages".into() } else { requirements.join(" ") };
    let install = async move |directory: PathBuf| {
        let constraints_path = directory.join(".constraints.txt");
        fs::write(&constraints_path, constraints)?;
        pip.arg("--constraint").arg(constraints_path).arg("--target").arg(&directory).arg("--").args(&requirements);
        if requirements.is_empty() {
            return Ok(());
        }
        run_tool(&mut pip, INSTALL_HINT).await?;
        remove_provided_packages(&directory, constraints)?;
        compile_bytecode(&directory).await
    };
    ensure_installed("packages", &description, &cache_key, install).await
}

/// Without bytecode, each load would compile the packages that it imports, and so would each job for a lazy import.
async fn compile_bytecode(packages_directory: &Path) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let (script_path, path) =
        (directory.path().join("precompile.py"), packages_directory.to_string_lossy().into_owned());
    let settings = toml::toml! {
        fuel = 100_000_000_000_000_i64
        memory = "1GiB"
        timeout = "1h"
        files.packages = { path = path, write = true }
    };
    fs::write(&script_path, include_str!("../../../sdk/python/precompile.py"))?;
    fs::write(script_path.with_extension("toml"), settings.to_string())?;
    let mut wasmill = Command::new("/proc/self/exe");
    wasmill.arg("try").arg(script_path).arg("--plugins").arg(directory.path());
    let output = wasmill.kill_on_drop(true).output().await?;
    ensure!(output.status.success(), "cannot compile the packages: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}

/// Accepts `NAME @ file:///absolute`, `NAME @ file:relative`, and either of those without `file:` or `NAME @`.
fn get_local_path(dependency: &str, source_directory: &Path) -> Option<PathBuf> {
    let location = dependency.split_once('@').map_or(dependency, |(_, location)| location).trim();
    let path = location.strip_prefix("file://").or(location.strip_prefix("file:"));
    let path = path.or(location.starts_with(['.', '/']).then_some(location))?;
    Some(source_directory.join(&*percent_encoding::percent_decode_str(path).decode_utf8_lossy()))
}

/// Installing a local package writes these into its directory.
fn is_pip_output(file_name: &str) -> bool {
    file_name == "build" || file_name.ends_with(".egg-info")
}

fn remove_provided_packages(packages_directory: &Path, constraints: &str) -> Result<()> {
    let names = constraints.lines().filter_map(|line| Some(line.split_once("==")?.0.replace('-', "_")));
    for path in names.map(|name| packages_directory.join(name)).filter(|path| path.is_dir()) {
        fs::remove_dir_all(path)?;
    }
    Ok(())
}
