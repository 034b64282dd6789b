//! The programs that `tests/install` provides.

use std::process::Command;

use super::{get_repository_root, remove_inherited_settings};

/// A program of the tests' Python environment.
pub fn build_python_command(name: &str) -> Command {
    let path = get_repository_root().join("target/test-tools/bin").join(name);
    assert!(path.exists(), "{name} is missing. Run tests/install");
    remove_inherited_settings(Command::new(path))
}

pub fn build_node_command(script: &str) -> Command {
    let mut node = remove_inherited_settings(Command::new("node"));
    node.arg(get_repository_root().join(script));
    node
}

pub fn read_source(path: &str) -> String {
    std::fs::read_to_string(get_repository_root().join(path)).unwrap()
}
