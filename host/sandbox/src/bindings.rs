//! The types and `Host` traits that Wasmtime generates from `wit/handler.wit`.
//!
//! An interface needs `trappable` to return a `HostCallError`, and `async` to wait for I/O.

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "plugin",
    imports: {
        "wasmill:job/steps": async | trappable,
        "wasmill:job/parents": async | trappable,
        "wasmill:job/sql": async | trappable,
        "wasmill:job/children": trappable,
        "wasmill:job/secrets": trappable,
        "wasmill:job/files": trappable,
    },
    exports: { default: async },
});
