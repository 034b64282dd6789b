//! Runs a script's job: instantiates its snapshot and the interpreter, and answers the interpreter's requests.

mod files;
mod requests;

use wasmtime::error::Context;
use wasmtime::{Caller, Engine, Extern, Instance, Linker, Module, ModuleExport, Result, Store, TypedFunc};

use crate::bindings::exports::wasmill::job::handler::Stop;
use crate::guest::script::requests::answer_request;
use crate::guest::state::Guest;
use crate::script::assets::ScriptEngine;
use crate::script::message::{CallParameters, Message, add_common_imports, read_request};
use crate::script::restore::OriginalPages;

/// The interpreter's `run` export.
pub(crate) type RunFunction = TypedFunc<u64, ()>;

/// Defines every import of the interpreter except its memory.
pub(crate) fn create_script_linker(engine: &Engine) -> Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    add_common_imports(&mut linker)?;
    linker.func_wrap_async("wasmill", "call", |mut caller: Caller<'_, Guest>, parameters: CallParameters| {
        Box::new(async move {
            let (request, payload) = read_request(&mut caller, parameters)?;
            let reply = answer_request(caller.data_mut(), request, payload).await?;
            Ok(caller.data_mut().mailbox.post_message(reply))
        })
    })?;
    Ok(linker)
}

pub(crate) struct ScriptPre {
    linker: Linker<Guest>,
    engine: ScriptEngine,
    interpreter: Module,
    snapshot: Module,
    memory_export: ModuleExport,
    run_export: ModuleExport,
    original_pages: OriginalPages,
}

impl ScriptPre {
    pub fn new(linker: Linker<Guest>, engine: ScriptEngine, interpreter: Module, snapshot: Module) -> Result<Self> {
        let memory_export = snapshot.get_export_index("memory").context("the snapshot exports no memory")?;
        let run_export = interpreter.get_export_index("run").context("the interpreter does not export `run`")?;
        snapshot.initialize_copy_on_write_image()?;
        let original_pages = OriginalPages::new(snapshot.clone());
        Ok(Self { linker, engine, interpreter, snapshot, memory_export, run_export, original_pages })
    }

    /// The last call in `store` must have returned. Returns false if the instance must be dropped instead.
    pub fn restore_snapshot(&self, store: &mut Store<Guest>) -> bool {
        let memory = store.data().mailbox.memory;
        memory.and_then(|memory| self.original_pages.restore_memory(memory.data_mut(store))).is_some()
    }

    pub async fn instantiate(&self, store: &mut Store<Guest>) -> Result<RunFunction> {
        let snapshot = Instance::new_async(&mut *store, &self.snapshot, &[]).await?;
        let memory = snapshot.get_module_export(&mut *store, &self.memory_export).and_then(Extern::into_memory);
        let mailbox = &mut store.data_mut().mailbox;
        (mailbox.memory, mailbox.engine) = (memory, Some(self.engine));
        // An `InstancePre` cannot have the memory as an import, because it belongs to this store.
        let imports = self.interpreter.imports().map(|import| match import.name() {
            "memory" => memory.map(Extern::from).context("the snapshot exports no memory"),
            name => self.linker.get(&mut *store, import.module(), name),
        });
        let imports = imports.collect::<Result<Vec<Extern>>>()?;
        let interpreter = Instance::new_async(&mut *store, &self.interpreter, &imports).await?;
        let run = interpreter.get_module_export(&mut *store, &self.run_export).and_then(Extern::into_func);
        run.context("the interpreter does not export `run`")?.typed(store)
    }
}

pub(crate) async fn call_script(
    store: &mut Store<Guest>,
    run: &RunFunction,
    args: &str,
) -> Result<Result<String, Stop>> {
    let lengths = store.data_mut().mailbox.post_message(Message { json: args.into(), bytes: Vec::new() });
    run.call_async(&mut *store, lengths).await?;
    store.data_mut().script_outcome.take().context("the script stopped without a result")
}
