//! Runs a script's top-level code, and saves the engine's memory.
//!
//! The code gets no capability, so a snapshot contains no secret. Only the caller bounds the time.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use serde_json::json;
use wasm_encoder::{ConstExpr, DataSection, ExportKind, ExportSection, MemorySection};
use wasmtime::{Caller, Engine, Instance, Linker, Memory, MemoryType, Store, StoreLimits, StoreLimitsBuilder, Trap};
use wasmtime_wasi::p2::bindings::random::random;
use wasmtime_wasi::random::WasiRandomCtx;

use crate::compile::{Layout, create_engine_config, load_module};
use crate::limits::Limits;
use crate::log::Log;
use crate::redaction::Redactor;
use crate::script::assets::ScriptEngine;
use crate::script::file::ScriptFile;
use crate::script::message::{Mailbox, Message, add_common_imports, read_request};
use crate::script::request::Request;
use crate::text::truncate_text;

const PAGE_BYTES: usize = 64 << 10;
/// An engine's stack is at the start of its memory, and holds nothing between calls.
const STACK_BYTES: usize = 1 << 20;
const MAX_SEED_BYTES: u32 = 4096;
const MAX_MESSAGE_BYTES: usize = 4 << 10;

/// Everything besides the script that a snapshot depends on.
#[derive(Serialize, Deserialize)]
pub struct SnapshotSettings {
    pub memory: ByteSize,
    pub environment: Environment,
}

/// The script's environment variables, and the names that its grants define.
#[derive(Serialize, Deserialize)]
pub struct Environment {
    pub values: BTreeMap<String, String>,
    pub secret_names: Vec<String>,
    pub directory_names: Vec<String>,
}

/// The output of `compile_engine_module`, with the same safety requirements as for `Sandbox::load_component`.
pub struct EnginePaths<'a> {
    pub interpreter: &'a Path,
    /// Only TypeScript needs it to exist.
    pub transpiler: &'a Path,
}

pub struct Snapshot {
    pub machine_code: Vec<u8>,
    /// What the top-level code logged, or why it must run in every job.
    pub diagnostics: Option<String>,
}

/// A call's result, or the reason that the script is invalid.
type Outcome = Result<Vec<u8>, String>;

struct SnapshotState {
    mailbox: Mailbox,
    limits: StoreLimits,
    log: Log,
    outcome: Option<Outcome>,
    deferral: Option<String>,
    /// Whether the code requested a capability, and so could not finish.
    is_stopped: bool,
}

impl AsMut<Mailbox> for SnapshotState {
    fn as_mut(&mut self) -> &mut Mailbox {
        &mut self.mailbox
    }
}

impl SnapshotState {
    fn answer_request(&mut self, request: Request, payload: Vec<u8>) -> wasmtime::Result<Message> {
        match request {
            Request::Resource(name) => return Ok(self.mailbox.read_resource(&name)),
            // For seeding hash tables. An engine defers the script's own use of random values.
            Request::Random(length @ ..=MAX_SEED_BYTES) => {
                let bytes = random::Host::get_random_bytes(&mut WasiRandomCtx::default(), length.into())?;
                return Ok(Message::from_bytes(bytes));
            }
            Request::Log => self.log.append_bytes(&payload),
            Request::Wait { timeout_ms } => std::thread::sleep(Duration::from_millis(timeout_ms.unwrap_or(0).into())),
            Request::Succeed => self.outcome = Some(Ok(payload)),
            Request::Retry { message, .. } | Request::Fail(message) => self.outcome = Some(Err(message)),
            // The code continues, so that an error after a random value still rejects the script.
            Request::Defer { action, stack } => self.record_deferral(&action, &stack),
            request => {
                let is_file = matches!(request, Request::File(_));
                self.record_deferral(if is_file { "accesses a granted directory" } else { "uses a capability" }, "");
                self.is_stopped = true;
                wasmtime::bail!("it uses a capability before its top-level code starts");
            }
        }
        Ok(Message::default())
    }

    /// The first line of `stack` is not a frame.
    fn record_deferral(&mut self, action: &str, stack: &str) {
        let frames: String = stack.lines().skip(1).take(4).flat_map(|frame| ["\n", frame]).collect();
        self.deferral.get_or_insert(format!(
            "top-level code {action}, so it runs again in every job, which is slower. To run it only once, move that \
             call into the handler{frames}"
        ));
    }
}

struct EngineInstance {
    store: Store<SnapshotState>,
    instance: Instance,
    memory: Memory,
    memory_limit: ByteSize,
}

impl EngineInstance {
    /// # Safety
    /// As for `load_module`.
    #[expect(unsafe_code)]
    unsafe fn new(engine: &Engine, script_engine: ScriptEngine, path: &Path, memory_limit: ByteSize) -> Result<Self> {
        // SAFETY: guaranteed by the caller.
        let module = unsafe { load_module(engine, path) }?;
        let memory_type = module.imports().find_map(|import| import.ty().memory().cloned());
        let page_count = memory_type.expect("an engine imports its memory").minimum();
        let limit_bytes = (memory_limit.as_u64() as usize).max(page_count as usize * PAGE_BYTES);
        let limits = StoreLimitsBuilder::new().memory_size(limit_bytes).trap_on_grow_failure(true).build();
        let (mailbox, log) = Default::default();
        let mut store = Store::new(
            engine,
            SnapshotState { mailbox, limits, log, outcome: None, deferral: None, is_stopped: false },
        );
        store.limiter(|state| &mut state.limits);
        store.set_fuel(Limits::default().fuel)?;
        // Nothing advances this engine's epoch.
        store.set_epoch_deadline(1);

        let memory = Memory::new(&mut store, MemoryType::new(page_count as u32, None)?)?;
        memory.write(&mut store, 0, &script_engine.read_initial_memory())?;
        let mailbox = &mut store.data_mut().mailbox;
        (mailbox.memory, mailbox.engine) = (Some(memory), Some(script_engine));
        let mut linker = Linker::new(engine);
        add_common_imports(&mut linker)?;
        linker.define(&store, "env", "memory", memory)?;
        linker.func_wrap(
            "wasmill",
            "call",
            |mut caller: Caller<'_, SnapshotState>, a: u32, b: u32, c: u32, d: u32| {
                let (request, payload) = read_request(&mut caller, (a, b, c, d))?;
                let reply = caller.data_mut().answer_request(request, payload)?;
                wasmtime::Result::Ok(caller.data_mut().mailbox.post_message(reply))
            },
        )?;
        // A dependency of the transpiler declares imports for browsers, which it never calls.
        linker.define_unknown_imports_as_traps(&module)?;
        let instance = linker.instantiate(&mut store, &module)?;
        Ok(Self { store, instance, memory, memory_limit })
    }

    fn call_export(&mut self, name: &str, input: Message) -> Result<Vec<u8>> {
        let lengths = self.store.data_mut().mailbox.post_message(input);
        let call_result =
            self.instance.get_typed_func::<u64, ()>(&mut self.store, name)?.call(&mut self.store, lengths);
        call_result.map_err(|error| match (error.downcast_ref(), error.root_cause().to_string()) {
            (Some(Trap::OutOfFuel), _) => anyhow!("top-level code ran out of fuel. Move the work into the handler"),
            (_, cause) if cause.contains("growing memory") => anyhow!(
                "the script needs over {} of memory before its handler starts. Raise `memory` in its .toml",
                self.memory_limit
            ),
            (_, cause) => anyhow!("the script cannot be loaded: {}", truncate_text(cause, MAX_MESSAGE_BYTES)),
        })?;
        match self.store.data_mut().outcome.take() {
            Some(Ok(output)) => Ok(output),
            Some(Err(message)) => bail!(truncate_text(message, MAX_MESSAGE_BYTES)),
            None => bail!("top-level code stopped without a result"),
        }
    }

    /// Returns a module that exports a copy of the memory.
    fn encode_memory(&self) -> Vec<u8> {
        let memory = self.memory.data(&self.store);
        let used_length = memory.iter().rposition(|byte| *byte != 0).map_or(0, |index| index + 1).max(STACK_BYTES);
        let minimum = (memory.len() / PAGE_BYTES) as u64;
        let memory_type =
            wasm_encoder::MemoryType { minimum, maximum: None, memory64: false, shared: false, page_size_log2: None };
        let (offset, data) = (ConstExpr::i32_const(STACK_BYTES as i32), &memory[STACK_BYTES..used_length]);
        let mut module = wasm_encoder::Module::new();
        module.section(MemorySection::new().memory(memory_type));
        module.section(ExportSection::new().export("memory", ExportKind::Memory, 0));
        module.section(DataSection::new().active(0, &offset, data.iter().copied()));
        module.finish()
    }
}

/// An error names the problem with the script, and its position.
///
/// # Safety
/// See `EnginePaths`.
#[expect(unsafe_code)]
pub unsafe fn create_snapshot(
    script: &ScriptFile,
    settings: &SnapshotSettings,
    paths: &EnginePaths,
    layout: Layout,
) -> Result<Snapshot> {
    let engine = Engine::new(&create_engine_config(layout))?;
    let mut code = script.contents.to_vec();
    if script.is_typescript() {
        // SAFETY: guaranteed by the caller.
        let mut transpiler =
            unsafe { EngineInstance::new(&engine, ScriptEngine::TypeScript, paths.transpiler, settings.memory) }?;
        code = transpiler.call_export("transpile", Message { bytes: code, ..Message::from_value(script.name) })?;
    }
    // SAFETY: as above.
    let mut interpreter =
        unsafe { EngineInstance::new(&engine, script.get_engine(), paths.interpreter, settings.memory) }?;
    let script_settings = Message::from_value(json!({ "file_name": script.name, "environment": settings.environment }));
    interpreter.call_export("prepare", Message { bytes: code, ..script_settings })?;

    ensure!(
        interpreter.store.data().deferral.is_none(),
        "a value for one job was requested before top-level code started"
    );

    let unevaluated_wasm = interpreter.encode_memory();
    let evaluation = interpreter.call_export("evaluate", Message::default());
    if !interpreter.store.data().is_stopped {
        evaluation?;
    }
    let (wasm, diagnostics) = match interpreter.store.data_mut().deferral.take() {
        Some(reason) => (unevaluated_wasm, Some(reason)),
        None => {
            let logs = interpreter.store.data().log.take_text(&Redactor::default());
            (interpreter.encode_memory(), logs.map(|logs| format!("top-level code logged: {logs}")))
        }
    };
    let diagnostics = diagnostics.map(|text| truncate_text(text, MAX_MESSAGE_BYTES));
    Ok(Snapshot { machine_code: engine.precompile_module(&wasm)?, diagnostics })
}
