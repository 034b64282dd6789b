//! Steps, parents and children.

use std::io::Write;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::error::{Error, Result};
use crate::host::{children, parents, steps, to_milliseconds};
use crate::job::Job;
use crate::json::parse_json;

/// A job that this one was enqueued `after`.
#[derive(Debug)]
pub struct Parent {
    pub id: i64,
    /// `succeeded`, `failed` or `cancelled`.
    pub state: String,
    result: Option<String>,
}

impl Parent {
    /// Deserializes the parent's result, which is null unless the parent succeeded. An error fails the job.
    pub fn result<T: DeserializeOwned>(&self) -> Result<T> {
        parse_json(self.result.as_deref().unwrap_or("null"))
            .map_err(|error| Error::fail(format!("cannot deserialize the result of job {}: {error}", self.id)))
    }
}

/// A handle to a child that this attempt spawned, for use in [`ChildOptions::after`].
#[derive(Clone, Copy, Debug)]
pub struct Child(u32);

/// The options of [`Job::spawn_with`].
#[derive(Clone, Debug, Default)]
pub struct ChildOptions {
    /// Defaults to this job's priority, which is also the maximum.
    pub priority: Option<i32>,
    pub delay: Option<Duration>,
    pub order_key: Option<String>,
    pub limit_key: Option<String>,
    /// The earlier children that must finish before this one runs.
    pub after: Vec<Child>,
    /// Runs the child even if one of `after` fails.
    pub regardless: bool,
}

impl<Args> Job<Args> {
    /// Runs `work` and saves its value, or returns the value that an earlier attempt saved under `name`. If the
    /// host crashes before the save, `work` runs again, so also pass the idempotency key to external services.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use wasmill_sdk::{Error, Job, Result, json, testing::Test};
    /// fn onboard(job: Job) -> Result<u32> {
    ///     let first_attempt = job.step("welcome", || Ok(job.attempt()))?;
    ///     job.sleep("a day", Duration::from_secs(86_400))?;
    ///     Ok(first_attempt)
    /// }
    ///
    /// let mut test = Test::default();
    /// assert!(matches!(test.run(onboard, ()), Err(Error::Snooze(_))));
    /// assert_eq!(test.run(onboard, ()), Ok(json!(1)));
    /// ```
    pub fn step<T: Serialize + DeserializeOwned>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let saved = match steps::begin(name) {
            Some(saved) => saved,
            None => {
                let value = work().and_then(|value| serde_json::to_string(&value).map_err(Error::fail));
                steps::finish(value.as_deref().ok());
                value?
            }
        };
        parse_json(&saved).map_err(|error| Error::retry(format!("cannot deserialize the saved step {name:?}: {error}")))
    }

    /// Ends the attempt inside this call, so no error handling and no destructor runs. After `duration`, the
    /// handler runs again from the start and this call returns `Ok`, so put earlier side effects in steps.
    pub fn sleep(&self, name: &str, duration: Duration) -> Result<()> {
        // `print!` output without a trailing newline would be lost.
        let _ = std::io::stdout().flush();
        steps::sleep(name, to_milliseconds(duration));
        Ok(())
    }

    /// Reports the job's progress. It does not block, so it may be called often.
    pub fn progress(&self, done: u64, total: impl Into<Option<u64>>) {
        steps::progress(done, total.into());
    }

    /// Iterates over the job's parents in id order, and fetches them lazily.
    pub fn parents(&self) -> impl Iterator<Item = Parent> + use<Args> {
        let pages = std::iter::successors(Some(parents::page(0)), |page| Some(parents::page(page.last()?.id)));
        pages.flatten().map(|parent| Parent { id: parent.id, state: parent.state, result: parent.output })
    }

    /// Adds a job that is enqueued if this attempt succeeds. It requires `[children]` in the `.toml`.
    pub fn spawn(&self, kind: &str, args: impl Serialize) -> Result<Child> {
        self.spawn_with(kind, args, &ChildOptions::default())
    }

    /// Like [`Self::spawn`], with `options`.
    pub fn spawn_with(&self, kind: &str, args: impl Serialize, options: &ChildOptions) -> Result<Child> {
        let options = json!({
            "priority": options.priority,
            "delay_ms": options.delay.map(to_milliseconds),
            "order_key": options.order_key,
            "limit_key": options.limit_key,
            "after": options.after.iter().map(|child| child.0).collect::<Vec<_>>(),
            "regardless": options.regardless,
        });
        Ok(Child(children::spawn(kind, &serde_json::to_string(&args).map_err(Error::fail)?, &options.to_string())))
    }
}
