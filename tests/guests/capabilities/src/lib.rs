//! Runs the actions in its args, which cover every capability, and returns the last action's result.
//! `capabilities_py` and `capabilities_js` accept the same actions.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use wasmill_sdk::{Child, ChildOptions, Error, Job, Result, Value, config, files, handler, http, json, secrets, sql};

#[derive(Clone, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Echo(Value),
    Context(()),
    Count(()),
    Random(()),
    Log(String),
    Crash(String),
    Fail(String),
    FailAttempts(u32),
    SnoozeOnceMs(u64),
    WaitMs(u64),
    AllocateMib(usize),
    Step(String, Vec<Action>),
    Sleep(String, u64),
    Progress(u64, Option<u64>),
    Parents(()),
    Spawn {
        kind: String,
        args: Value,
        priority: Option<i32>,
        #[serde(default)]
        after: Vec<usize>,
    },
    Config(()),
    Secret(String),
    Http {
        method: String,
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
        body: Option<String>,
    },
    Execute(String, Vec<Value>),
    Query(String, Value),
    /// Returns the SQLSTATE of the action's error.
    Catch(Box<Action>),
    /// Runs the actions as a `try` block whose `catch` and `finally` blocks log.
    Guard(Vec<Action>),
    /// Runs all actions, and returns the first one's result.
    Keep(Vec<Action>),
    GetJson(String),
    Write(String, String, String),
    Read(String, String),

    // Only in Rust.
    Repeat(usize, Vec<Action>),
    /// Returns the result of each action.
    All(Vec<Action>),
    /// Sends this many requests, reads one byte of each response, and keeps them all open.
    HoldResponses(usize, String),
    StepSecret(String),
    LogConfig(()),
    /// Returns an array of copies of this JSON text.
    RepeatValue(usize, String),
    SpawnResult(String, Box<Action>),
    CountRows(String),
    RawPath(String),
    Link(String, String),
    Copy {
        from: String,
        to: String,
    },
}

struct Finalizer;

impl Drop for Finalizer {
    fn drop(&mut self) {
        wasmill_sdk::info!("finalized");
    }
}

#[handler]
fn capabilities(job: Job<Vec<Action>>) -> Result<Value> {
    run_actions(&job, &job.args, &mut Vec::new())
}

fn run_actions(job: &Job<Vec<Action>>, actions: &[Action], children: &mut Vec<Child>) -> Result<Value> {
    actions.iter().try_fold(Value::Null, |_, action| run_action(job, action.clone(), children))
}

fn run_action(job: &Job<Vec<Action>>, action: Action, children: &mut Vec<Child>) -> Result<Value> {
    static CALL_COUNT: AtomicU32 = AtomicU32::new(1);
    Ok(match action {
        Action::Echo(value) => value,
        Action::Context(()) => json!({
            "id": job.id(), "attempt": job.attempt(), "tenant": job.tenant(), "key": job.idempotency_key(), "meta": job.meta(),
        }),
        Action::Count(()) => json!(CALL_COUNT.fetch_add(1, Relaxed)),
        Action::Random(()) => json!({
            "numbers": [wasip2::random::random::get_random_u64().to_string()],
            "now": SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64(),
        }),
        Action::Log(message) => json!(wasmill_sdk::info!("{message}")),
        Action::Crash(message) => panic!("{message}"),
        Action::Fail(message) => return Err(Error::fail(message)),
        Action::FailAttempts(count) if job.attempt() <= count => {
            return Err(Error::retry_after(Duration::ZERO, "not yet"));
        }
        Action::SnoozeOnceMs(ms) if job.attempt() == 1 => return Err(Error::snooze(Duration::from_millis(ms))),
        Action::FailAttempts(_) | Action::SnoozeOnceMs(_) => Value::Null,
        Action::WaitMs(ms) => json!(std::thread::sleep(Duration::from_millis(ms))),
        Action::AllocateMib(mib) => json!(std::hint::black_box(vec![1u8; mib << 20]).leak().len()),
        Action::Step(name, actions) => job.step(&name, || run_actions(job, &actions, children))?,
        Action::Sleep(name, ms) => json!(job.sleep(&name, Duration::from_millis(ms))?),
        Action::Progress(done, total) => json!(job.progress(done, total)),
        Action::Parents(()) => {
            job.parents().map(|parent| Ok(json!([parent.state, parent.result::<Value>()?]))).collect::<Result<_>>()?
        }
        Action::Spawn { kind, args, priority, after } => {
            let after = after.into_iter().map(|index| children[index]).collect();
            children.push(job.spawn_with(&kind, args, &ChildOptions { priority, after, ..ChildOptions::default() })?);
            Value::Null
        }
        Action::Config(()) => config::get()?,
        Action::RepeatValue(count, text) => json!(vec![text.parse::<Value>()?; count]),
        Action::SpawnResult(kind, action) => json!(job.spawn(&kind, run_action(job, *action, children)?).map(drop)?),
        Action::LogConfig(()) => json!(wasmill_sdk::info!("{}", config::get::<Value>()?)),
        Action::Secret(name) => {
            let secret = secrets::get(&name);
            wasmill_sdk::info!("the secret is {secret}");
            json!([secret.len(), secret])
        }
        Action::Http { method, url, headers, body } => {
            let request =
                headers.iter().fold(http::request(&method, url), |request, (name, value)| request.header(name, value));
            let response = if let Some(body) = body { request.body(body) } else { request }.send()?;
            json!([response.status, response.text()?])
        }
        Action::Execute(name, items) => json!(sql::execute_many(&name, items)?),
        Action::Query(name, parameters) => sql::query::<Value>(&name, parameters)?.collect::<Result<_, _>>()?,
        Action::Catch(action) => run_action(job, *action, children).unwrap_or_else(|error| {
            json!(error.to_string().split("SQLSTATE ").nth(1).map(|code| code.trim_end_matches(')')))
        }),
        Action::Guard(actions) => {
            let _finalizer = Finalizer;
            run_actions(job, &actions, children).unwrap_or_else(|_| json!(wasmill_sdk::info!("caught")))
        }
        Action::Keep(actions) => run_action(job, Action::All(actions), children)?[0].take(),
        Action::GetJson(url) => http::get(url).send()?.json()?,
        Action::Write(directory, name, text) => json!(fs::write(files::folder(&directory).join(name), text)?),
        Action::Read(directory, name) => json!(fs::read_to_string(files::folder(&directory).join(name))?),

        Action::Repeat(count, actions) => {
            (0..count).try_fold(Value::Null, |_, _| run_actions(job, &actions, children))?
        }
        Action::All(actions) => {
            actions.into_iter().map(|action| run_action(job, action, children)).collect::<Result<_>>()?
        }
        Action::HoldResponses(count, url) => {
            let mut responses = Vec::new();
            for _ in 0..count {
                responses.push_mut(http::get(&url).send()?).read_exact(&mut [0])?;
            }
            json!(responses.len())
        }
        Action::StepSecret(name) => json!(job.step("leak", || Ok(secrets::get(&name)))?),
        Action::CountRows(name) => {
            json!(sql::query::<Value>(&name, ())?.try_fold(0, |count, row| row.map(|_| count + 1))?)
        }
        Action::RawPath(path) => json!(fs::read_to_string(path)?),
        Action::Link(directory, target) => {
            let directories = wasip2::filesystem::preopens::get_directories();
            let (descriptor, _) =
                directories.iter().find(|(_, name)| name[1..] == directory).ok_or("the directory is not preopened")?;
            json!(descriptor.symlink_at(&target, "link")?)
        }
        Action::Copy { from, to } => {
            let path = files::path("scratch", "copy")?;
            let length = std::io::copy(&mut http::get(from).send()?, &mut File::create(&path)?)?;
            json!(http::put(to).send_from(File::open(path)?, Some(length))?.text()?)
        }
    })
}
