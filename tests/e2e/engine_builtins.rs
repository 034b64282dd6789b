//! The engines' standard libraries, through the scripts in `tests/scripts`.

use std::fs;

use crate::support::*;

fn assert_scripts_agree(extension: &str) {
    let mut comparison = Comparison::start();
    for path in list_handlers("tests/scripts", extension) {
        let name = path.file_name().unwrap().display().to_string();
        let server = path.with_file_name(format!("{}.server.js", name.split('.').next().unwrap()));
        let source = (!name.contains(".unsupported.")).then_some(&*path);
        comparison.compare_handler(&name, &fs::read(&path).unwrap(), source, &server);
    }
    comparison.assert_no_differences();
}

#[test]
fn javascript_builtins_give_the_results_of_node_or_a_clear_error() {
    assert_scripts_agree("js");
}

#[test]
fn the_python_library_gives_the_results_of_cpython_or_a_clear_error() {
    assert_scripts_agree("py");
}
