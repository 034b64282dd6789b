//! Compiles `c/` and the CPython modules whose libraries come from crates, and links the libraries that `build` made.

use std::env;
use std::path::PathBuf;

fn get_path(variable: &str) -> PathBuf {
    println!("cargo::rerun-if-env-changed={variable}");
    env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set. Run engines/python/build")).into()
}

fn main() {
    println!("cargo::rerun-if-changed=c");
    // Clippy checks the native target, which needs no CPython.
    if env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("wasi") {
        return;
    }
    let (cpython, packages) = (get_path("CPYTHON_DIRECTORY"), get_path("PACKAGES_LIBRARY_DIRECTORY"));
    let modules = cpython.join("source/Modules");
    let sqlite_files =
        ["blob", "connection", "cursor", "microprotocols", "module", "prepare_protocol", "row", "statement", "util"];
    cc::Build::new()
        .files(["c/interpreter.c", "c/module.c", "c/snapshot.c"])
        .files(["zlibmodule.c", "_bz2module.c", "_lzmamodule.c"].map(|name| modules.join(name)))
        .files(sqlite_files.map(|name| modules.join(format!("_sqlite/{name}.c"))))
        .includes(["build", "source/Include", "source/Include/internal"].map(|path| cpython.join(path)))
        .includes(["Z", "BZIP2", "LZMA", "SQLITE3"].map(|name| get_path(&format!("DEP_{name}_INCLUDE"))))
        .define("NDEBUG", None)
        .define("PY_SQLITE_HAVE_SERIALIZE", None)
        .flag("-fwrapv")
        .warnings(false)
        .compile("modules");

    for directory in [cpython.join("lib"), packages] {
        println!("cargo::rustc-link-search=native={}", directory.display());
    }
    println!("cargo::rerun-if-changed={}", cpython.join("fingerprint").display());
    println!(
        "cargo::rerun-if-changed={}/libwasmill_python_packages.a",
        get_path("PACKAGES_LIBRARY_DIRECTORY").display()
    );
    for library in ["python3.13", "mpdec", "expat", "Hacl_Hash_SHA2", "wasmill_python_packages", "dl"] {
        println!("cargo::rustc-link-arg=-l{library}");
    }
    for feature in ["getpid", "mman", "process-clocks", "signal"] {
        println!("cargo::rustc-link-arg=-lwasi-emulated-{feature}");
    }
}
