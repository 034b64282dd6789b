//! Real npm and PyPI packages, through the handlers in `tests/packages` and `tests/packages_py`.

use std::fs;
use std::path::Path;

use crate::support::*;

/// `write_plugin` receives a handler's path and the plugin's directory.
fn assert_packages_agree(suite: &str, extension: &str, write_plugin: impl Fn(&Path, &Path)) {
    let (directory, mut comparison) = (ProjectDirectory(create_temp_directory()), Comparison::start());
    // One plugin is built again for each handler, so that its tools are set up only once.
    let plugin = directory.path().join("plugins/package");
    fs::create_dir_all(&plugin).unwrap();
    let build = |source: &Path| {
        write_plugin(source, &plugin);
        let output = directory.build_command("build").output().unwrap();
        let name = source.file_stem().unwrap().display().to_string();
        let bundle = output.status.success().then(|| fs::read(plugin.with_extension("wasm")).unwrap());
        (name, bundle.ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned()))
    };

    let server = get_repository_root().join(suite).join("server.js");
    for source in list_handlers(&format!("{suite}/handlers"), extension) {
        match build(&source) {
            (name, Ok(bundle)) => comparison.compare_handler(&format!("{name}.wasm"), &bundle, Some(&source), &server),
            (name, Err(error)) => comparison.differences.push(format!("{name} does not build: {error}")),
        }
    }
    comparison.assert_no_differences();

    for entry in get_repository_root().join(suite).join("unsupported").read_dir().into_iter().flatten() {
        let (name, result) = build(&entry.unwrap().path());
        let error = result.err().unwrap_or_else(|| panic!("{name} now builds, so move it to the handlers"));
        assert_contains_all(&error.to_lowercase(), &[name.split(['-', '_']).next().unwrap()]);
    }
}

#[test]
fn npm_packages_give_the_results_of_node() {
    assert!(get_repository_root().join("tests/packages/node_modules").exists(), "run tests/install first");
    assert_packages_agree("tests/packages", "js", |source, plugin| {
        if fs::remove_file(plugin.join("handler.js")).is_err() {
            fs::write(plugin.join("package.json"), r#"{ "type": "module" }"#).unwrap();
        }
        // The bundler finds the packages from the link's target.
        std::os::unix::fs::symlink(source, plugin.join("handler.js")).unwrap();
    });
}

#[test]
fn pypi_packages_give_the_results_of_cpython() {
    assert_packages_agree("tests/packages_py", "py", |source, plugin| {
        let text = fs::read_to_string(source).unwrap();
        let dependencies = text.lines().find_map(|line| line.strip_prefix("# dependencies")).unwrap();
        fs::write(plugin.join("pyproject.toml"), format!("project.dependencies{dependencies}")).unwrap();
        fs::write(plugin.join("handler.py"), &text).unwrap();
    });
}
