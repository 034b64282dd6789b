//! Host calls, compilation and the microtask queue. `kernel/native.ts` declares these functions.

use rquickjs::context::EvalOptions;
use rquickjs::convert::List;
use rquickjs::function::{Func, Rest};
use rquickjs::{Ctx, Function, Module, Object, Promise, Result, Value, qjs};
use wasmill_abi::Message;

use crate::convert::{Bytes, Text};
use crate::source_map::format_original_position;

/// Leaves room in the 1 MiB stack for native functions, so that deep recursion throws a `RangeError`.
pub const MAX_STACK_BYTES: usize = 896 << 10;
const RESERVE_STACK_BYTES: usize = 32 << 10;

pub fn add_functions(module: &Object<'_>) -> Result<()> {
    module.set("callHost", Func::from(call_host))?;
    module.set("readResource", Func::from(read_resource_text))?;
    module.set("compileBuiltin", Func::from(compile_builtin))?;
    module.set("compileModule", Func::from(compile_module))?;
    module.set("runMicrotasks", Func::from(run_microtasks))?;
    module.set("addStackReserve", Func::from(add_stack_reserve))?;
    module.set("formatOriginalPosition", Func::from(format_original_position))?;
    module.set("seedRandom", Func::from(|seed: Bytes| seed.0.first_chunk().copied().map(seed_random)))?;
    module.set("generateRandom", Func::from(fastrand::f64))
}

fn seed_random(seed: [u8; 8]) {
    fastrand::seed(u64::from_le_bytes(seed));
}

fn call_host(ctx: Ctx<'_>, request: Bytes, payload: Option<Bytes>) -> Result<List<(Option<Value<'_>>, Option<Bytes>)>> {
    let Message { json, bytes } = wasmill_abi::call_host(&request.0, &payload.map_or_default(|payload| payload.0));
    let value = (!json.is_empty()).then(|| ctx.json_parse(json)).transpose()?;
    Ok(List((value, (!bytes.is_empty()).then_some(Bytes(bytes)))))
}

/// Returns no bytes if the resource does not exist.
fn read_resource(name: &str) -> Vec<u8> {
    wasmill_abi::call_host(serde_json::json!({ "resource": name }).to_string().as_bytes(), &[]).bytes
}

fn read_resource_text(name: String) -> Option<String> {
    String::from_utf8(read_resource(&name)).ok().filter(|text| !text.is_empty())
}

fn compile_builtin(ctx: Ctx<'_>, name: String) -> Result<Function<'_>> {
    evaluate_source(&ctx, &name, read_resource(&name))
}

/// `source` is a function expression.
pub fn evaluate_source<'js>(ctx: &Ctx<'js>, name: &str, source: Vec<u8>) -> Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(format!("wasmill:{name}"));
    ctx.eval_with_options(source, options)
}

/// Returns a function that evaluates the module, and returns its completion promise and its namespace.
fn compile_module<'js>(ctx: Ctx<'js>, name: String, code: Text) -> Result<Function<'js>> {
    let module = Module::declare(ctx.clone(), name, code.0)?;
    Function::new(ctx, move || -> Result<List<(Promise<'js>, Object<'js>)>> {
        let (module, completion) = module.clone().eval()?;
        Ok(List((completion, module.namespace()?)))
    })
}

/// Wraps `function` so that it can run when the stack is full, which it is while that error is being created.
fn add_stack_reserve<'js>(ctx: Ctx<'js>, function: Function<'js>) -> Result<Function<'js>> {
    Function::new(ctx, move |ctx: Ctx<'js>, arguments: Rest<Value<'js>>| {
        // SAFETY: `ctx` keeps its runtime alive.
        let set_limit =
            |bytes| unsafe { qjs::JS_SetMaxStackSize(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), bytes as _) };
        set_limit(MAX_STACK_BYTES + RESERVE_STACK_BYTES);
        let result = function.call::<_, Value>((arguments,));
        set_limit(MAX_STACK_BYTES);
        result
    })
}

fn run_microtasks(ctx: Ctx<'_>) -> Result<()> {
    ctx.drain_jobs().map_err(|error| match error.into_value(&ctx) {
        Ok(exception) => ctx.throw(exception),
        Err(error) => error,
    })
}
