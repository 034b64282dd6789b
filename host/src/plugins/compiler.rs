//! Compiles, and runs scripts' top-level code, in a child process where time and memory can be bounded.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use wasmill_sandbox::{EnginePaths, Layout, ScriptEngine, ScriptFile, SnapshotSettings};

use super::cache_directory::CacheDirectory;
use crate::files;

const MAX_MEMORY_BYTES: u64 = 4 << 30;
/// Distinguishes an invalid plugin from an I/O error, which exits with code 1.
const INVALID_PLUGIN_EXIT_CODE: u8 = 3;

/// The hidden `compile` subcommand reads it from stdin. Its files are named relative to the cache directory.
#[derive(Serialize, Deserialize)]
pub struct CompileJob {
    pub input: CompileInput,
    pub output: String,
    pub is_compact: bool,
}

#[derive(Serialize, Deserialize)]
pub enum CompileInput {
    Component { wasm: String },
    Engine(ScriptEngine),
    Script { wasm: String, settings: SnapshotSettings, interpreter: String, transpiler: String },
}

/// The working directory passes the checked directory to the child without resolving its path again.
fn get_child_path(file_name: &str) -> PathBuf {
    Path::new("/proc/self/cwd").join(file_name)
}

impl CompileJob {
    /// Returns a script's diagnostics. Dropping the future kills the child. An `io::Error` means that a retry may succeed.
    pub(super) async fn run_in_child(&self, directory: &CacheDirectory, timeout: Duration) -> Result<String> {
        // This link still resolves to the running executable after an upgrade has replaced its file.
        let mut command = tokio::process::Command::new("/proc/self/exe");
        command.arg("compile").current_dir(directory.get_path("")).process_group(0).kill_on_drop(true);
        let run_child = async {
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
            child.stdin.take().expect("it is piped").write_all(&serde_json::to_vec(self)?).await?;
            child.wait_with_output().await
        };
        let describe_timeout =
            |task, fix| format!("{task} timed out after {timeout:?}. {fix}, or increase --compile-timeout");
        let output = match self.input {
            // An engine is part of wasmill, so on a slow machine it may take as long as it needs.
            CompileInput::Engine(_) => run_child.await,
            CompileInput::Component { .. } => (tokio::time::timeout(timeout, run_child).await.ok())
                .with_context(|| describe_timeout("compilation", "Reduce the component's size"))?,
            CompileInput::Script { .. } => (tokio::time::timeout(timeout, run_child).await.ok())
                .with_context(|| describe_timeout("top-level code", "Move the work into the handler"))?,
        };
        let output = output.context("cannot start the compiler")?;
        let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        match output.status.code() {
            Some(0) => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
            Some(1) => Err(io::Error::other(message))
                .with_context(|| format!("in the cache directory {}", directory.display_path.display())),
            Some(code) if code == i32::from(INVALID_PLUGIN_EXIT_CODE) => bail!(message),
            _ => bail!(
                "the compiler terminated ({}), probably at its memory limit of 4 GiB. Reduce the plugin's size",
                output.status
            ),
        }
    }

    /// The entry point of the child process.
    pub fn run_from_stdin() -> Result<ExitCode> {
        // These calls fail only if a stricter limit is already set.
        let _ = setrlimit(Resource::Data, Rlimit { current: Some(MAX_MEMORY_BYTES), maximum: Some(MAX_MEMORY_BYTES) });
        let _ = rustix::process::nice(5);
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;

        let job: Self = serde_json::from_reader(io::stdin().lock())?;
        let wasm = match &job.input {
            CompileInput::Component { wasm } | CompileInput::Script { wasm, .. } => {
                std::fs::read(get_child_path(wasm))?
            }
            CompileInput::Engine(engine) => engine.read_wasm(),
        };
        match job.compile_wasm(&wasm) {
            Ok(machine_code) => {
                files::write_atomically(&get_child_path(&job.output), &machine_code).map(|()| ExitCode::SUCCESS)
            }
            Err(error) => {
                eprintln!("{error:#}");
                Ok(INVALID_PLUGIN_EXIT_CODE.into())
            }
        }
    }

    fn compile_wasm(&self, wasm: &[u8]) -> Result<Vec<u8>> {
        let layout = if self.is_compact { Layout::Compact } else { Layout::Pooled };
        match &self.input {
            CompileInput::Component { .. } => wasmill_sandbox::compile_component(wasm, layout),
            CompileInput::Engine(_) => wasmill_sandbox::compile_engine_module(wasm, layout),
            CompileInput::Script { settings, interpreter, transpiler, .. } => {
                let script = ScriptFile::decode(wasm).context("the file is not a script")?;
                let paths =
                    EnginePaths { interpreter: &get_child_path(interpreter), transpiler: &get_child_path(transpiler) };
                // SAFETY: the parent names files that this compiler has written to the private cache.
                #[expect(unsafe_code)]
                let snapshot = unsafe { wasmill_sandbox::create_snapshot(&script, settings, &paths, layout) }?;
                print!("{}", snapshot.diagnostics.unwrap_or_default());
                Ok(snapshot.machine_code)
            }
        }
    }
}
