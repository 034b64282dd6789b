//! Single-file scripts, their top-level code, and the engines that they share.

use std::collections::HashSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// A host with no tool on its PATH.
struct ScriptHost {
    project: Project<'static>,
    host: Process,
}

impl ScriptHost {
    fn start() -> Self {
        let project = Project::empty();
        let host = spawn_ready_host(project.build_command("run --compile-timeout 10m").env("PATH", ""));
        Self { project, host }
    }

    /// Returns the message of the rejection, if the host rejects the file.
    fn try_deploy(&self, file_name: &str, contents: impl AsRef<[u8]>) -> Result<(), String> {
        deploy_and_wait(&self.project, &self.host, file_name, contents.as_ref())
    }

    #[track_caller]
    fn deploy(&self, file_name: &str, contents: impl AsRef<[u8]>) {
        self.try_deploy(file_name, contents).unwrap();
    }

    fn run_job(&self, kind: &str, args: Value) -> Value {
        self.project.sql.wait_for_result(self.project.sql.enqueue(kind, args, "max_attempts => 1"))
    }

    fn run_failing_job(&self, kind: &str, args: Value, options: &str) -> String {
        self.project.sql.wait_for_failure(self.project.sql.enqueue(kind, args, &format!("max_attempts => 1{options}")))
    }

    /// `source` returns a random value and the variables `key` and `colour`, all of which it has read at its top level.
    fn assert_top_level_is_deferred(&self, file_name: &str, source: &str, position: &str) {
        let kind = file_name.split('.').next().unwrap();
        fs::write(self.project.get_path("secret"), SECRET).unwrap();
        self.project.deploy(&format!("{kind}.toml"), "config.colour = 'grün'\nsecrets.key.file = 'secret'");
        self.deploy(file_name, source);
        let warning = self.host.wait_for_event(LogEvent::TopLevelCodeReported, |record| record["kind"] == kind);
        assert_contains_all(get_message(&warning), &["every job", position]);
        let results = [0; 3].map(|_| self.run_job(kind, json!({})));
        assert_eq!(results.iter().map(|result| result[0].to_string()).collect::<HashSet<_>>().len(), 3);
        assert_eq!((&results[0][1], &results[0][2]), (&json!(SECRET.len()), &json!("grün")));

        let cache_directory = self.project.get_path("cache").read_dir().unwrap().next().unwrap().unwrap().path();
        for contents in cache_directory.read_dir().unwrap().flat_map(|entry| fs::read(entry?.path())) {
            assert!(!String::from_utf8_lossy(&contents).contains(SECRET), "a cached file contains the secret");
        }
    }
}

const TYPESCRIPT: &str = r#"import type { Job } from "wasmill";

enum Level { Low, High }
interface Args { action?: string }
let jobCount: number = 0;
const loadedAt = await new Promise<number>((resolve) => setTimeout(() => resolve(performance.now()), 1));

function recurse(): number {
  return recurse() + 1;
}
export default function handle({ args }: Job<Args>): unknown {
  jobCount++;
  if (args.action === "throw") throw new RangeError("it broke");
  if (args.action === "recurse") return recurse();
  if (args.action === "loop") for (;;);
  if (args.action === "truncate") return "😀\\ud83d😀".slice(0, -1);
  if (args.action === "large") return "x".repeat(9 << 20);
  return [Level.High, jobCount, loadedAt];
}
"#;

#[test]
fn a_typescript_file_is_a_plugin_whose_jobs_start_from_one_snapshot() {
    let scripts = ScriptHost::start();
    scripts.deploy("greet.ts", TYPESCRIPT);
    let first_result = scripts.run_job("greet", json!({}));
    assert_eq!((&first_result[0], &first_result[1]), (&json!(1), &json!(1)));
    assert_eq!(scripts.run_job("greet", json!({})), first_result);
    assert_eq!(scripts.run_job("greet", json!({ "action": "truncate" })), "😀\\ud83d\u{FFFD}");

    let fail = |action: &str, options: &str| scripts.run_failing_job("greet", json!({ "action": action }), options);
    assert_contains_all(&fail("throw", ", fuel => 20000000"), &["error|RangeError: it broke", "handle (greet.ts:13:"]);
    assert_contains_all(&fail("recurse", ""), &["error|RangeError: Maximum call stack", "recurse (greet.ts:9:"]);
    assert_contains_all(&fail("loop", ", fuel => 20000000"), &["out of fuel"]);
    assert_contains_all(&fail("loop", ", timeout => '100 ms'"), &["timed out"]);
    assert_contains_all(&fail("large", ""), &["8 MiB"]);

    assert_eq!(scripts.run_job("greet", json!({})), first_result);

    // A BOM and CRLF do not change a position.
    scripts.deploy("greet.ts", format!("\u{FEFF}{}", TYPESCRIPT.replace('\n', "\r\n").replace("it broke", "edited")));
    assert_contains_all(&fail("throw", ""), &["edited", "greet.ts:13:"]);

    for (addition, expected) in [
        ("const a: = 1;", ["SyntaxError", "greet.ts:20:"]),
        ("JSON.parse('{');", ["SyntaxError", "greet.ts:20:"]),
        ("Math.random(); missing();", ["missing is not defined", "greet.ts:20:"]),
        ("import { z } from 'zod'; z.string();", ["zod", "wasmill build"]),
        ("import 'node:dgram';", ["node:dgram", "does not provide"]),
        ("await new Promise(() => {});", ["promise", "never"]),
        ("new Uint8Array(300 << 20);", ["256", "Raise `memory`"]),
    ] {
        assert_contains_all(&scripts.try_deploy("greet.ts", [TYPESCRIPT, addition].concat()).unwrap_err(), &expected);
    }
    assert_contains_all(&scripts.try_deploy("greet.ts", "export const a = 1;").unwrap_err(), &["export default"]);
    assert_contains_all(&fail("throw", ""), &["edited"]);

    let source =
        "const values = [Math.random(), process.env.key.length, process.env.colour];\nexport default () => values;";
    scripts.assert_top_level_is_deferred("random.js", source, "random.js:1:");
    let source = "const { key } = process.env;\nexport default () => [Math.random(), key.length, process.env.colour];";
    scripts.assert_top_level_is_deferred("secret.js", source, "secret.js:1:");
    let source = "import { secret, config } from 'wasmill';\nconst key = secret('key');\n\
                  export default () => [Math.random(), key.length, config().colour];";
    scripts.assert_top_level_is_deferred("sdk.js", source, "sdk.js:2:");

    scripts.project.deploy("greet.test.ts", "not a plugin");
    scripts.project.deploy("greet.JS", "export default () => 'js';");
    let warning = scripts.host.wait_for_events(LogEvent::PluginFileIgnored, 1);
    assert_contains_all(get_message(&warning), &["greet.JS", "greet.ts has precedence"]);
    let load_count = scripts.host.count_events(LogEvent::PluginLoaded);
    fs::remove_file(scripts.project.get_path("plugins/greet.ts")).unwrap();
    scripts.host.wait_for_events(LogEvent::PluginLoaded, load_count + 1);
    assert_eq!(scripts.run_job("greet", json!({})), "js");
    assert_eq!(
        scripts.project.sql.fetch_rows("select kind from wasmill.plugins order by 1"),
        ["greet", "random", "sdk", "secret"]
    );
    // One for the interpreter, and one for the transpiler.
    assert_eq!(scripts.host.count_events(LogEvent::EngineCompileStarted), 2);
}

const FILE_SCRIPT: &str = r#"import fs from "node:fs";
fs.existsSync(".env");
export default ({ args: [name, ...parameters] }) => {
  try {
    return String(fs[name](...parameters));
  } catch (error) {
    return error.code;
  }
};"#;

const HTTP_SCRIPT: &str = r#"export default async ({ args: { url, count = 1, method = "POST", headers, abortCount = 0 } }) => {
  const send = async (signal) => (await fetch(url, { method, headers, signal })).text();
  for (let index = 0; index < abortCount; index++) {
    const controller = new AbortController();
    const aborted = send(controller.signal).catch(() => {});
    controller.abort();
    await aborted;
  }
  const results = await Promise.allSettled(Array.from({ length: count }, () => send()));
  return results.filter(({ status }) => status === "fulfilled").length;
};"#;

#[test]
fn a_script_reaches_only_what_is_granted() {
    let (scripts, server, other_server) = (ScriptHost::start(), HttpServer::start(), HttpServer::start());
    let project = &scripts.project;
    fs::create_dir(project.get_path("data")).unwrap();
    fs::write(project.get_path("data/inside"), "inside").unwrap();
    fs::write(project.get_path("outside"), "outside").unwrap();
    std::os::unix::fs::symlink("../outside", project.get_path("data/link")).unwrap();
    project.deploy("files.toml", "files.data.path = 'data'");
    scripts.deploy("files.js", FILE_SCRIPT);
    assert_eq!(scripts.host.list_warnings(), [] as [Value; 0]);
    for (call, expected) in [
        (json!(["readFileSync", "/data/inside"]), "inside"),
        (json!(["readFileSync", "/data/link"]), "EPERM"),
        (json!(["readFileSync", "/data/../outside"]), "ENOENT"),
        (json!(["readFileSync", project.get_path("outside")]), "ENOENT"),
        (json!(["readFileSync", "/datainside"]), "ENOENT"),
        (json!(["writeFileSync", "/data/inside", "changed"]), "EPERM"),
        (json!(["unlinkSync", "/data/inside"]), "EPERM"),
    ] {
        assert_eq!(scripts.run_job("files", call.clone()), expected, "{call}");
    }

    project.deploy("requests.toml", format!("http.allow = ['{}']", server.origin));
    scripts.deploy("requests.js", HTTP_SCRIPT);
    let headers = json!({ "content-length": "5", "host": "other", "transfer-encoding": "chunked" });
    assert_eq!(scripts.run_job("requests", json!({ "url": server.get_url(""), "headers": headers })), 1);
    let headers = &server.list_requests()[0].headers;
    assert_eq!((&*headers["content-length"], headers.get("transfer-encoding")), ("0", None));
    assert!(server.origin.ends_with(&headers["host"]));
    assert_eq!(scripts.run_job("requests", json!({ "url": server.get_url(""), "count": 150 })), 128);
    assert_eq!(scripts.run_job("requests", json!({ "url": server.get_url(""), "abortCount": 200 })), 1);
    assert_eq!(scripts.run_job("requests", json!({ "url": server.get_url(""), "method": "A".repeat(40_000) })), 0);
    let redirect = server.get_url(&format!("?status=307&location={}", other_server.get_url("")));
    for url in [other_server.get_url(""), redirect] {
        assert_eq!(scripts.run_job("requests", json!({ "url": url })), 0);
    }
    assert_eq!(other_server.get_connection_count(), 0);
}

const PYTHON: &str = r#"import time
from wasmill import handler

LOADED_AT, job_ids = time.time(), []

@handler
async def handle(job):
    if job.args.get("action") == "raise":
        raise ValueError("it broke")
    while job.args.get("action") == "loop":
        pass
    job_ids.append(job.id)
    return [len(job_ids), LOADED_AT]
"#;

#[test]
fn a_python_file_is_a_plugin_whose_jobs_start_from_one_snapshot() {
    let scripts = ScriptHost::start();
    scripts.deploy("greet.py", PYTHON);
    let first_result = scripts.run_job("greet", json!({}));
    assert_eq!(first_result[0], 1);
    assert_eq!(scripts.run_job("greet", json!({})), first_result);

    let fail = |action: &str, options: &str| scripts.run_failing_job("greet", json!({ "action": action }), options);
    assert_contains_all(&fail("raise", ""), &["error|ValueError: it broke", "greet.py\", line 9"]);
    assert_contains_all(&fail("loop", ", fuel => 20000000"), &["out of fuel"]);
    scripts.deploy("greet.py", format!("\u{FEFF}{}", PYTHON.replace('\n', "\r\n").replace("it broke", "edited")));

    for (addition, expected) in [
        ("def (", ["SyntaxError", "line 14"]),
        ("import random; random.random() / 0", ["ZeroDivisionError", "line 14"]),
        ("import jinja2", ["jinja2", "line 14"]),
        ("data = bytearray(300 << 20)", ["256", "Raise `memory`"]),
    ] {
        assert_contains_all(&scripts.try_deploy("greet.py", [PYTHON, addition].concat()).unwrap_err(), &expected);
    }
    assert_contains_all(&fail("raise", ""), &["edited", "greet.py\", line 9"]);

    let source = "import os, uuid, wasmill\nVALUES = [str(uuid.uuid4()), len(os.environ['key']), os.environ['colour']]\n\
                  wasmill.handler(lambda job: VALUES)";
    scripts.assert_top_level_is_deferred("unique.py", source, "unique.py");
    // The name is also that of a standard module.
    let source = "import os, random, wasmill\nKEY = os.environ['key']\n\
                  wasmill.handler(lambda job: [random.random(), len(KEY), os.environ['colour']])";
    scripts.assert_top_level_is_deferred("random.py", source, "random.py");

    let source = "import contextlib, importlib, wasmill\n@wasmill.handler\ndef start(job):\n \
                  with contextlib.suppress(RuntimeError): importlib.import_module('threading').Thread().start()";
    scripts.deploy("background.py", source);
    let id = scripts.project.sql.enqueue("background", json!({}), "");
    scripts.project.sql.wait_for_result(id);
    assert_contains_all(&scripts.project.sql.list_attempts(id, "logs")[0], &["cannot start the thread"]);
    assert_eq!(scripts.host.count_events(LogEvent::EngineCompileStarted), 1);
}

#[test]
fn a_build_uses_the_current_code_of_local_dependencies() {
    let directory = ProjectDirectory(create_temp_directory());
    let write_file = |path: &str, contents: &str| {
        fs::create_dir_all(directory.path().join(path).parent().unwrap()).unwrap();
        fs::write(directory.path().join(path), contents).unwrap();
    };
    write_file("package.json", r#"{ "workspaces": ["shared_js", "plugins/js"] }"#);
    write_file("shared_js/package.json", r#"{ "name": "@wasmill-test/shared", "version": "1.0.0", "type": "module" }"#);
    write_file("plugins/js/package.json", r#"{ "dependencies": { "@wasmill-test/shared": "*" } }"#);
    write_file("plugins/js/handler.js", "import { value } from '@wasmill-test/shared'; export default () => value;");
    write_file("shared_py/pyproject.toml", "project = { name = 'wasmill-test-shared', version = '1' }");
    write_file("plugins/py/pyproject.toml", "project.dependencies = ['wasmill-test-shared @ file:../../shared_py']");
    write_file("plugins/py/handler.py", "import shared, wasmill\nwasmill.handler(lambda job: shared.VALUE)");
    for value in ["1", "22"] {
        write_file("shared_js/index.js", &format!("export const value = {value};"));
        write_file("shared_py/shared.py", &format!("VALUE = {value}"));
        directory.build_command("build").expect_success();
        for kind in ["js", "py"] {
            assert_eq!(directory.build_command(&format!("try plugins/{kind}.wasm")).expect_success(), value);
        }
    }
}
