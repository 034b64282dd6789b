//! Compiles a component to machine code. Wasmtime bounds neither the time nor the memory that this
//! takes, so the host calls it in a child process.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{anyhow, bail};
use wasmtime::{Config, Engine, Module};

const WASM_STACK_BYTES: usize = 2 << 20;
/// The stack space for host functions, in addition to `WASM_STACK_BYTES`.
const HOST_STACK_BYTES: usize = 512 << 10;

/// How guest memories are mapped in the address space. Machine code is compiled for one layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// Slots of 4 GiB, reserved at start. Instances are cheap and need no bounds checks.
    Pooled,
    /// For machines that limit address space.
    Compact,
}

pub(crate) fn create_engine_config(layout: Layout) -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        // Fuel cannot time-slice guests, because a long host call consumes only one unit.
        .epoch_interruption(true)
        .max_wasm_stack(WASM_STACK_BYTES)
        .async_stack_size(WASM_STACK_BYTES + HOST_STACK_BYTES)
        .wasm_backtrace_max_frames(NonZeroUsize::new(48))
        .wasm_memory64(false);
    if layout == Layout::Compact {
        config.memory_reservation(0).memory_guard_size(64 << 10).memory_reservation_for_growth(16 << 20);
    }
    config
}

/// Returns serialized machine code for the result of `ScriptEngine::read_wasm`.
pub fn compile_engine_module(wasm: &[u8], layout: Layout) -> anyhow::Result<Vec<u8>> {
    Ok(Engine::new(&create_engine_config(layout))?.precompile_module(wasm)?)
}

/// # Safety
/// The file at `path` must contain machine code from this crate, and must not be modified while the module is loaded.
#[expect(unsafe_code)]
pub(crate) unsafe fn load_module(engine: &Engine, path: &Path) -> anyhow::Result<Module> {
    // SAFETY: the caller guarantees the file's contents.
    let mapped = unsafe { Module::deserialize_file(engine, path) };
    // A `noexec` mount forbids executing a mapping of the file, but not a copy in anonymous memory.
    // SAFETY: as above.
    let module = mapped.or_else(|_| unsafe { Module::deserialize(engine, std::fs::read(path)?) });
    module.map_err(|error| anyhow!("the script cannot run on this host: {error:#}"))
}

/// Returns serialized machine code. An error names the problem with `wasm`, and its fix.
pub fn compile_component(wasm: &[u8], layout: Layout) -> anyhow::Result<Vec<u8>> {
    match wasm {
        [] => bail!("the file is empty. If it is still being written, it will load when it is complete"),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => bail!(
            "the file is a core WebAssembly module, not a component. Build it with `wasmill build`, or for the \
             target wasm32-wasip2"
        ),
        _ if !wasm.starts_with(&b"\0asm"[..wasm.len().min(4)]) => {
            bail!("the file is not WebAssembly. Deploy the .wasm file that `wasmill build` makes")
        }
        _ => {}
    }
    Engine::new(&create_engine_config(layout))?.precompile_component(wasm).map_err(|error| {
        let cause = error.root_cause().to_string();
        if cause.contains("unexpected end") || cause.contains("out of bounds") || cause.contains("too large") {
            anyhow!("the file is truncated ({cause}). Copy it again, under another name first, then rename it")
        } else {
            anyhow!("the file is not a valid component ({cause}). Build it again with `wasmill build`")
        }
    })
}
