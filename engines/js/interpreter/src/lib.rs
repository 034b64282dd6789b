//! QuickJS as a core WebAssembly module. Each export calls the function of the same name in `kernel/main.ts`.
//!
//! The host calls `prepare` and `evaluate` once, saves the memory as a snapshot, and calls `run` on a copy of it for
//! each job.

mod convert;
mod heap;
mod module_loader;
mod native;
mod source_map;

use std::cell::OnceCell;

use rquickjs::{CatchResultExt, Context, Ctx, Function, Object, Persistent, Result, Runtime, Value};
use wasmill_abi::{Message, call_host, receive_message};

use crate::module_loader::BuiltinLoader;

struct Interpreter {
    context: Context,
    kernel: Persistent<Object<'static>>,
}

thread_local! {
    static INTERPRETER: OnceCell<Interpreter> = const { OnceCell::new() };
}

fn create_interpreter() -> Result<Interpreter> {
    let runtime = Runtime::new()?;
    runtime.set_max_stack_size(native::kernel::MAX_STACK_BYTES);
    let context = Context::full(&runtime)?;
    let kernel = context.with(|ctx| {
        let source = call_host(br#"{"resource":"kernel"}"#, &[]).bytes;
        let module = Object::new(ctx.clone())?;
        let load_kernel = native::kernel::evaluate_source(&ctx, "kernel", source).and_then(|factory| {
            factory.call::<_, ()>((module.clone(), Function::new(ctx.clone(), native::create_module)))
        });
        load_kernel.catch(&ctx).unwrap_or_else(|error| panic!("cannot load the kernel: {error}"));
        Result::Ok(Persistent::save(&ctx, module.get::<_, Object>("exports")?))
    })?;
    runtime.set_loader(BuiltinLoader(kernel.clone()), BuiltinLoader(kernel.clone()));
    let tracker_kernel = kernel.clone();
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, is_handled| {
        if track_rejection(&ctx, &tracker_kernel, promise, reason, is_handled).is_err() {
            // Only a full stack makes the call throw, and QuickJS expects no exception from this callback.
            ctx.catch();
        }
    })));
    Ok(Interpreter { context, kernel })
}

fn track_rejection<'js>(
    ctx: &Ctx<'js>,
    kernel: &Persistent<Object<'static>>,
    promise: Value<'js>,
    reason: Value<'js>,
    is_handled: bool,
) -> Result<()> {
    kernel.clone().restore(ctx)?.get::<_, Function>("trackRejection")?.call((promise, reason, is_handled))
}

/// Reports an exception that `call` returns, which the kernel itself could not handle.
fn call_kernel(call: impl for<'js> FnOnce(&Ctx<'js>, Object<'js>) -> Result<()>) {
    INTERPRETER.with(|cell| {
        let Interpreter { context, kernel } = cell.get_or_init(|| create_interpreter().expect("QuickJS starts"));
        context.with(|ctx| {
            let result = kernel.clone().restore(&ctx).and_then(|kernel| call(&ctx, kernel));
            if let Err(error) = result.catch(&ctx) {
                wasmill_abi::report_error(&error.to_string());
            }
        });
    });
}

/// Compiles the script, which is the message's bytes. Its JSON is the kernel's `ScriptSettings`.
///
/// # Safety
/// `lengths` must describe the host's pending message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn prepare(lengths: u64) {
    // SAFETY: guaranteed by the caller.
    let Message { json, bytes } = unsafe { receive_message(lengths) };
    wasmill_abi::install_panic_hook();
    call_kernel(|ctx, kernel| {
        let source = String::from_utf8_lossy(&bytes);
        let code = source_map::extract_source_map(&source);
        kernel.get::<_, Function>("prepare")?.call((ctx.json_parse(json)?, code))
    });
    drop(bytes);
    call_kernel(|ctx, _| heap::prepare_for_snapshot(ctx));
}

/// Runs the script's top-level code.
#[unsafe(no_mangle)]
pub extern "C" fn evaluate(_: u64) {
    call_kernel(|ctx, kernel| {
        kernel.get::<_, Function>("evaluate")?.call::<_, ()>(())?;
        heap::prepare_for_snapshot(ctx)
    });
}

/// Runs one attempt. The message's JSON is the job's args.
///
/// # Safety
/// `lengths` must describe the host's pending message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn run(lengths: u64) {
    // SAFETY: guaranteed by the caller.
    let args = String::from_utf8(unsafe { receive_message(lengths) }.json).expect("the host passes UTF-8");
    call_kernel(|ctx, kernel| {
        let run: Function = kernel.get("run")?;
        match native::json::try_parse_args(ctx.clone(), &args) {
            Some(parsed_args) => run.call((parsed_args,)),
            None => run.call((rquickjs::Undefined, args)),
        }
    });
}
