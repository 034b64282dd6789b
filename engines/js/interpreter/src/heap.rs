//! Arranges the heap so that a job writes to few pages, because the host restores each one afterwards.

use rquickjs::{Ctx, Result, qjs};

/// Rust and QuickJS share one heap.
#[global_allocator]
static ALLOCATOR: libc_alloc::LibcAlloc = libc_alloc::LibcAlloc;

/// `LibcAlloc` calls it, and wasi-libc has only the standard name.
#[cfg(target_family = "wasm")]
#[unsafe(no_mangle)]
extern "C" fn memalign(alignment: usize, size: usize) -> *mut u8 {
    unsafe extern "C" {
        safe fn aligned_alloc(alignment: usize, size: usize) -> *mut u8;
    }
    aligned_alloc(alignment, size)
}

/// Growing the memory costs more than a small job does.
const FREE_HEAP_BYTES: usize = 512 << 10;
/// A collection writes to every object, so a short job should not start one.
const BYTES_BEFORE_COLLECTION: usize = 8 << 20;

pub fn prepare_for_snapshot(ctx: &Ctx<'_>) -> Result<()> {
    ctx.run_gc();
    drop(std::hint::black_box(Vec::<u8>::with_capacity(FREE_HEAP_BYTES)));
    // SAFETY: `ctx` keeps its runtime alive, and `usage` is plain data.
    unsafe {
        let (runtime, mut usage) = (qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), std::mem::zeroed());
        qjs::JS_ComputeMemoryUsage(runtime, &mut usage);
        qjs::JS_SetGCThreshold(runtime, (usage.malloc_size as usize + BYTES_BEFORE_COLLECTION) as _);
    }
    Ok(())
}
