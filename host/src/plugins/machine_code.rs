//! Turns a plugin's file into loaded machine code, and runs the compiler only on a cache miss.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::{Mutex, OnceCell, Semaphore};
use tokio::task::spawn_blocking;
use wasmill_sandbox::{CompiledCode, Interpreter, Layout, Sandbox, ScriptEngine, ScriptFile, SnapshotSettings};

use super::cache::{self, Cache};
use super::cache_directory::CacheDirectory;
use super::compiler::{CompileInput, CompileJob};
use super::plugin_source::PluginSource;
use crate::files;
use crate::logging::LogEvent;

/// More than one, so that a slow component does not block every other deployment.
const MAX_CONCURRENT_COMPILES: usize = 2;

pub struct MachineCode {
    sandbox: Arc<Sandbox>,
    compile_timeout: Duration,
    compile_permits: Semaphore,
    engines: HashMap<ScriptEngine, EngineState>,
}

#[derive(Default)]
struct EngineState {
    /// Makes scripts that load together wait for one compilation.
    compile_lock: Mutex<()>,
    interpreter: OnceCell<Interpreter>,
}

/// Returns the hash that the name of the machine code's file starts with.
pub fn get_code_hash(source: &PluginSource, snapshot_settings: &SnapshotSettings) -> String {
    let Some(script) = ScriptFile::decode(&source.wasm) else { return source.wasm_hash.clone() };
    let inputs = serde_json::json!([source.wasm_hash, script.get_engine().get_version(), snapshot_settings]);
    blake3::hash(inputs.to_string().as_bytes()).to_string()
}

impl MachineCode {
    pub fn new(sandbox: Arc<Sandbox>, compile_timeout: Duration) -> Self {
        let engines = ScriptEngine::ALL.map(|engine| (engine, EngineState::default())).into();
        Self { sandbox, compile_timeout, compile_permits: Semaphore::new(MAX_CONCURRENT_COMPILES), engines }
    }

    pub async fn load_code(
        &self,
        cache: &Cache,
        kind: &str,
        source: &Arc<PluginSource>,
        snapshot_settings: SnapshotSettings,
    ) -> Result<CompiledCode> {
        let directory = Arc::new(cache.open_directory()?);
        let file_name = self.get_file_name(&get_code_hash(source, &snapshot_settings));
        let script = ScriptFile::decode(&source.wasm);
        // Loading an engine deletes its file if it is corrupt, which the compiler process would not do.
        let interpreter = match &script {
            Some(script) => Some(self.get_interpreter(&directory, kind, script.get_engine()).await?),
            None => None,
        };
        if !is_cached(&directory, &file_name) {
            let (wasm_directory, wasm_source) = (directory.clone(), source.clone());
            let wasm = spawn_blocking(move || cache::store_wasm(&wasm_directory, &wasm_source)).await??;
            let input = match &script {
                None => CompileInput::Component { wasm },
                Some(script) => CompileInput::Script {
                    wasm,
                    settings: snapshot_settings,
                    interpreter: self.compile_engine(&directory, kind, script.get_engine()).await?,
                    transpiler: match script.is_typescript() {
                        true => {
                            self.get_interpreter(&directory, kind, ScriptEngine::TypeScript).await?;
                            self.compile_engine(&directory, kind, ScriptEngine::TypeScript).await?
                        }
                        false => String::new(),
                    },
                },
            };
            self.run_compiler(&directory, kind, input, &file_name).await?;
        }
        // SAFETY: only our compiler writes to the private cache, and it never modifies an existing file.
        #[expect(unsafe_code)]
        let load = move |sandbox: &Sandbox, path: &Path| unsafe {
            match interpreter {
                Some(interpreter) => sandbox.load_script(interpreter, path),
                None => sandbox.load_component(path),
            }
        };
        self.load_file(&directory, file_name, load).await
    }

    async fn get_interpreter(
        &self,
        directory: &Arc<CacheDirectory>,
        kind: &str,
        engine: ScriptEngine,
    ) -> Result<Interpreter> {
        // SAFETY: as in `load_code`.
        #[expect(unsafe_code)]
        let load = move |sandbox: &Sandbox, path: &Path| unsafe { sandbox.load_interpreter(engine, path) };
        let compile_and_load =
            || async { self.load_file(directory, self.compile_engine(directory, kind, engine).await?, load).await };
        self.engines[&engine].interpreter.get_or_try_init(compile_and_load).await.cloned()
    }

    async fn load_file<Code: Send + 'static>(
        &self,
        directory: &Arc<CacheDirectory>,
        file_name: String,
        load: impl FnOnce(&Sandbox, &Path) -> Result<Code> + Send + 'static,
    ) -> Result<Code> {
        let (sandbox, directory) = (self.sandbox.clone(), directory.clone());
        spawn_blocking(move || {
            let path = directory.get_path(file_name);
            // The cached file may be corrupt, so the next load recompiles it.
            load(&sandbox, &path).inspect_err(|_| drop(std::fs::remove_file(&path)))
        })
        .await?
    }

    /// Returns the name of the machine code's file.
    async fn compile_engine(&self, directory: &CacheDirectory, kind: &str, engine: ScriptEngine) -> Result<String> {
        let file_name = self.get_file_name(&format!("{}.{engine:?}", engine.get_version()));
        if !is_cached(directory, &file_name) {
            let _compile_guard = self.engines[&engine].compile_lock.lock().await;
            self.run_compiler(directory, kind, CompileInput::Engine(engine), &file_name).await?;
        }
        Ok(file_name)
    }

    async fn run_compiler(
        &self,
        directory: &CacheDirectory,
        kind: &str,
        input: CompileInput,
        output: &str,
    ) -> Result<()> {
        let _permit = self.compile_permits.acquire().await?;
        // Another kind with an identical file may have compiled it during the wait for the permit.
        if is_cached(directory, output) {
            return Ok(());
        }
        match input {
            CompileInput::Engine(engine) => tracing::info!(
                event = ?LogEvent::EngineCompileStarted,
                "compiling the {engine:?} engine, which takes several seconds. Later scripts will share it"
            ),
            _ => tracing::debug!(event = ?LogEvent::CompileStarted, kind, "compiling"),
        }
        let job = CompileJob { input, output: output.into(), is_compact: self.sandbox.get_layout() == Layout::Compact };
        let diagnostics = job.run_in_child(directory, self.compile_timeout).await?;
        if !diagnostics.is_empty() {
            tracing::warn!(event = ?LogEvent::TopLevelCodeReported, kind, "{kind}: {diagnostics}");
        }
        Ok(())
    }

    fn get_file_name(&self, prefix: &str) -> String {
        format!("{prefix}.{:x}.cwasm", self.sandbox.get_code_format())
    }
}

fn is_cached(directory: &CacheDirectory, file_name: &str) -> bool {
    files::is_exclusively_owned(&directory.get_path(file_name))
}
