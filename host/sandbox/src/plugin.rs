//! Loads a compiled component or script, validates it against the host and its grants, and links it.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use crate::bindings::PluginPre;
use crate::capabilities::context::PluginState;
use crate::compile::load_module;
use crate::engine::{ProcessState, Sandbox};
use crate::grants::Grants;
use crate::guest::code::LinkedCode;
use crate::guest::script::ScriptPre;
use crate::guest::state::Guest;
use crate::interface::ComponentInterface;
use crate::limits::Limits;
use crate::script::assets::ScriptEngine;

const HANDLER_EXPORT: &str = "wasmill:job/handler@1.0.0";
const PROVIDED_PACKAGES: [&str; 8] = [
    "wasmill:job/",
    "wasi:cli/",
    "wasi:clocks/",
    "wasi:filesystem/",
    "wasi:http/",
    "wasi:io/",
    "wasi:random/",
    "wasi:sockets/",
];
/// The interfaces that `Journal` backs.
const JOURNAL_IMPORTS: [&str; 2] = ["wasmill:job/steps", "wasmill:job/parents"];

/// An engine's machine code, which all scripts in its language share.
#[derive(Clone)]
pub struct Interpreter {
    engine: ScriptEngine,
    module: Module,
}

enum Code {
    Component(Component),
    Script { interpreter: Interpreter, snapshot: Module },
}

/// A component or a script that is loaded but not validated.
pub struct CompiledCode {
    code: Code,
    pub interface: ComponentInterface,
}

/// One version of one kind's handler, ready to instantiate.
pub struct Plugin {
    pub(crate) state: Arc<PluginState>,
    pub(crate) process: Arc<ProcessState>,
    pub(crate) limits: Limits,
    pub(crate) engine: Engine,
    pub(crate) code: LinkedCode,
    needs_journal: bool,
}

impl Plugin {
    /// Whether `JobContext::journal` is required.
    pub fn needs_journal(&self) -> bool {
        self.needs_journal
    }
}

impl Sandbox {
    /// # Safety
    /// The file at `path` must contain the output of `compile_component`, and must not be modified while the
    /// component is loaded, because it is mapped and executed without validation.
    #[expect(unsafe_code)]
    pub unsafe fn load_component(&self, path: &Path) -> Result<CompiledCode> {
        // SAFETY: the caller guarantees the file's contents.
        let mapped = unsafe { Component::deserialize_file(&self.engine, path) };
        let component = mapped
            // A `noexec` mount forbids executing a mapping of the file, but not a copy in anonymous memory.
            // SAFETY: as above.
            .or_else(|_| unsafe { Component::deserialize(&self.engine, std::fs::read(path)?) })
            .map_err(|error| anyhow!("the component cannot run on this host: {error:#}"))?;
        let signature = component.component_type();
        let imports = signature.imports(&self.engine).map(|(name, _)| name.to_owned()).collect();
        let exports = signature.exports(&self.engine).map(|(name, _)| name.to_owned()).collect();
        Ok(CompiledCode { code: Code::Component(component), interface: ComponentInterface { imports, exports } })
    }

    /// # Safety
    /// As for `load_component`, but the file is the output of `compile_engine_module`.
    #[expect(unsafe_code)]
    pub unsafe fn load_interpreter(&self, engine: ScriptEngine, path: &Path) -> Result<Interpreter> {
        // SAFETY: guaranteed by the caller.
        unsafe { load_module(&self.engine, path) }.map(|module| Interpreter { engine, module })
    }

    /// # Safety
    /// As for `load_component`, but the file is the output of `create_snapshot`.
    #[expect(unsafe_code)]
    pub unsafe fn load_script(&self, interpreter: Interpreter, path: &Path) -> Result<CompiledCode> {
        // SAFETY: guaranteed by the caller.
        let snapshot = unsafe { load_module(&self.engine, path) }?;
        let code = Code::Script { interpreter, snapshot };
        Ok(CompiledCode { code, interface: ComponentInterface::for_script() })
    }

    /// An error names the problem with the component or its settings, and its fix.
    pub fn link_plugin(
        &self,
        kind: &Arc<str>,
        compiled: CompiledCode,
        limits: Limits,
        grants: Grants,
    ) -> Result<Plugin> {
        let CompiledCode { code, interface } = compiled;
        let (resources, code) = match code {
            Code::Component(component) => {
                let instance_pre = self.resolve_imports(&component, &interface)?;
                component.initialize_copy_on_write_image()?;
                (component.resources_required(), LinkedCode::Component(instance_pre))
            }
            Code::Script { interpreter, snapshot } => {
                let resources = snapshot.resources_required();
                let script =
                    ScriptPre::new(self.script_linker.clone(), interpreter.engine, interpreter.module, snapshot)?;
                (Some(resources), LinkedCode::Script(script.into()))
            }
        };
        check_grants(kind, &interface, &grants)?;
        check_initial_memory(kind, resources.and_then(|required| required.max_initial_memory_size), limits.memory)?;
        Ok(Plugin {
            state: Arc::new(PluginState { kind: kind.clone(), grants, http_clients: Arc::default() }),
            process: self.process.clone(),
            limits,
            engine: self.engine.clone(),
            code,
            needs_journal: JOURNAL_IMPORTS.iter().any(|name| interface.has_import(name)),
        })
    }

    fn resolve_imports(&self, component: &Component, interface: &ComponentInterface) -> Result<PluginPre<Guest>> {
        ensure!(
            interface.exports.iter().any(|name| name.starts_with("wasmill:job/handler@")),
            "the component is of the wrong world: it exports [{}], and a plugin exports {HANDLER_EXPORT}. In Rust, \
             mark a function with #[wasmill_sdk::handler] and run `wasmill build`",
            interface.exports.join(", ")
        );
        let instance_pre = self.linker.instantiate_pre(component).map_err(|error| {
            let imports = interface.imports.iter().map(String::as_str);
            let unknown_imports: Vec<&str> =
                imports.filter(|name| !PROVIDED_PACKAGES.iter().any(|package| name.starts_with(package))).collect();
            let details = if unknown_imports.is_empty() { format!("{error:#}") } else { unknown_imports.join(", ") };
            anyhow!(
                "the component has imports that this host does not provide: {details}. Remove the code that uses \
                 them, or upgrade wasmill"
            )
        })?;
        PluginPre::new(instance_pre).map_err(|error| {
            anyhow!("the component's handler is not {HANDLER_EXPORT} ({error:#}). Build it with this wasmill's SDK")
        })
    }
}

fn check_grants(kind: &str, interface: &ComponentInterface, grants: &Grants) -> Result<()> {
    let (missing_names, settings): (Vec<_>, Vec<_>) = grants.list_missing(interface).into_iter().unzip();
    ensure!(
        missing_names.is_empty() || interface.is_interpreter(),
        "the component needs a grant for {}. At the top of {kind}.toml, add a line for each: `{}`",
        missing_names.join(" and "),
        settings.join("`, `")
    );
    grants.check_resources().with_context(|| format!("{kind}.toml"))
}

fn check_initial_memory(kind: &str, page_count: Option<u64>, limit: ByteSize) -> Result<()> {
    let initial_size = ByteSize::kib(64 * page_count.unwrap_or(0));
    ensure!(
        initial_size <= limit,
        "the component starts with {initial_size} of memory, over its limit of {limit}. Raise `memory` in {kind}.toml"
    );
    Ok(())
}
