//! From a changed file to the new code serving.

use std::fs;

use crate::drain;
use crate::measure::{measure_median, measure_medians, measure_seconds, print_metric};
use crate::support::{
    ExpectExit, LogEvent, Postgres, ProjectDirectory, build_guest, create_temp_directory, sleep_ms, spawn_ready_host,
};

pub fn measure_deployment(postgres: &Postgres) {
    let project = drain::create_project(postgres);
    let (host, mut version) = (project.start_host(""), 0);
    let [compiling, serving] = measure_medians(&[()], |()| {
        version += 1;
        // A custom section makes it another file.
        let component = [build_guest("hello"), vec![0, 3, 1, b'v', version]].concat();
        fs::write(project.get_path("next.wasm"), &component).unwrap();
        // It compiles into a cache that the host does not read.
        let compiling = measure_seconds(|| project.build_command("plugins inspect next.wasm").expect_success());
        [
            compiling,
            measure_seconds(|| {
                (
                    project.deploy("hello.wasm", component),
                    host.wait_for_events(LogEvent::PluginLoaded, 1 + usize::from(version)),
                )
            }),
        ]
    })[0];
    print_metric("compiling a Rust plugin", compiling * 1e3, "ms");
    print_metric("from deploying it until it is loaded", serving * 1e3, "ms");
}

pub fn measure_rebuild(_: &Postgres) {
    for (language, file) in [("rust", "src/lib.rs"), ("python", "handler.py"), ("js", "handler.ts")] {
        let directory = ProjectDirectory(create_temp_directory());
        directory.build_command(&format!("new greet --lang {language}")).expect_success();
        let dev = spawn_ready_host(&mut directory.build_command("dev"));
        dev.wait_for_events(LogEvent::JobResult, 1);
        let (source, mut saves) = (directory.path().join("plugins/greet").join(file), 0);
        let original = fs::read_to_string(&source).unwrap();
        let elapsed_seconds = measure_median(|| {
            saves += 1;
            sleep_ms(500);
            fs::write(&source, original.replace("Hello, ", &format!("Hi {saves}, "))).unwrap();
            let elapsed_seconds = measure_seconds(|| dev.wait_for_events(LogEvent::PluginLoaded, 1 + saves));
            assert_eq!(
                directory.build_command("enqueue greet {\"name\":\"Ada\"} --wait").expect_success(),
                format!("\"Hi {saves}, Ada!\"")
            );
            elapsed_seconds
        });
        print_metric(&format!("from saving to serving under dev: {language}"), elapsed_seconds, "s");
        dev.stop();
    }
}
