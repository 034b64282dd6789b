//! Components for hosts to run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::{ExpectExit, build_wasmill_command};

pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Where plugins are compiled, so that runs share their dependencies.
pub fn get_guest_target_directory() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("guests")
}

pub fn get_toolchain_variables() -> [(&'static str, PathBuf); 2] {
    [
        ("CARGO_TARGET_DIR", get_guest_target_directory()),
        ("WASMILL_TOOLS_DIR", get_guest_target_directory().join("tools")),
    ]
}

/// A plugin of `tests/guests` or `plugins`, compiled once by `wasmill build`.
pub fn build_guest(name: &str) -> Vec<u8> {
    static CACHE: LazyLock<Mutex<HashMap<String, Vec<u8>>>> = LazyLock::new(Mutex::default);
    let build = || {
        let directories = ["tests/guests", "plugins"].map(|directory| get_repository_root().join(directory));
        let directory = directories.iter().find(|directory| directory.join(name).is_dir()).unwrap();
        build_wasmill_command()
            .args(["build", name, "--plugins"])
            .arg(directory)
            .envs(get_toolchain_variables())
            .env("WASMILL_CACHE_DIR", get_guest_target_directory().join("cache"))
            .expect_success();
        std::fs::read(directory.join(name).with_extension("wasm")).unwrap()
    };
    CACHE.lock().entry(name.into()).or_insert_with(build).clone()
}

/// A plugin that always returns this text, JSON or not.
pub fn build_constant_guest(result: &str) -> Vec<u8> {
    build_wat_guest(result, "", "")
}

/// `fields` go into the core module, and `body` runs before the result is returned.
pub fn build_wat_guest(result: &str, fields: &str, body: &str) -> Vec<u8> {
    let data: String = result.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    wat::parse_str(format!(
        r#"(component
            (core module $code
                (memory (export "memory") 4)
                {fields}
                (data (i32.const 64) "{data}")
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 131072)
                (func (export "run") (param i32 i32) (result i32)
                    {body}
                    (i32.store (i32.const 8) (i32.const 64))
                    (i32.store (i32.const 12) (i32.const {length}))
                    i32.const 0))
            (core instance $core (instantiate $code))
            (type $retry' (record (field "message" string) (field "delay-ms" (option u64))))
            (export $retry "retry" (type $retry'))
            (type $stop' (variant (case "retry" $retry) (case "fail" string) (case "snooze" u64)))
            (export $stop "stop" (type $stop'))
            (func $run (param "args" string) (result (result string (error $stop)))
                (canon lift (core func $core "run") (memory (core memory $core "memory")) (realloc (core func $core "realloc"))))
            (instance $handler (export "run" (func $run)))
            (export "wasmill:job/handler@1.0.0" (instance $handler)))"#,
        length = result.len()
    ))
    .unwrap()
}
