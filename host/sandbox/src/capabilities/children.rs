//! Validates and collects a handler's child jobs. The caller enqueues them if the attempt succeeds.

use serde::{Deserialize, Serialize};

use crate::capabilities::context::CallContext;
use crate::capabilities::steps::Steps;
use crate::error::{HostCallError, require};
use crate::json::validate_json;
use crate::limits::{MAX_JSON_BYTES, clamp_delay};
use crate::text::quote_toml_string;

const MAX_TOTAL_BYTES: usize = 16 << 20;

#[derive(Debug)]
pub struct Child {
    pub kind: String,
    pub args: String,
    pub options: ChildOptions,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChildOptions {
    priority: Option<i32>,
    delay_ms: Option<u64>,
    order_key: Option<String>,
    limit_key: Option<String>,
    after: Vec<usize>,
    regardless: bool,
}

#[derive(Default)]
pub(crate) struct Children {
    pub jobs: Vec<Child>,
    total_bytes: usize,
}

impl Children {
    /// Returns the child's index, which a later child may list in `after`.
    pub fn add_child(
        &mut self,
        context: &CallContext,
        steps: &Steps,
        kind: String,
        args: String,
        options_json: &str,
    ) -> Result<u32, HostCallError> {
        let Some(grant) = context.plugin.grants.children.as_ref().filter(|grant| grant.kinds.contains(&kind)) else {
            let settings = format!("[children]\nkinds = [{}]", quote_toml_string(&kind));
            return Err(context.create_missing_grant_error("a child job", &settings));
        };
        let (index, parent_kind) = (self.jobs.len(), &context.plugin.kind);
        steps.require_no_open_step("a child job")?;
        require!(
            index < grant.max_count,
            "a job has at most {index} children. Raise `max_count` under [children] in {parent_kind}.toml"
        );
        require!(
            context.job.depth < grant.max_depth,
            "jobs nest at most {} deep. Raise `max_depth` under [children] in {parent_kind}.toml",
            grant.max_depth
        );
        let rendered_length = validate_json(&args, MAX_JSON_BYTES).map_err(|error| {
            HostCallError::Misuse(format!("a child's args are not JSON that Postgres can store: {error}"))
        })?;
        self.total_bytes += rendered_length.max(args.len()) + options_json.len();
        require!(
            self.total_bytes <= MAX_TOTAL_BYTES,
            "a job's children store at most 16 MiB in total. Pass references instead"
        );
        context.redactor.require_no_secret(&args, "a child's args")?;
        context.redactor.require_no_secret(options_json, "a child's options")?;

        let options = parse_options(options_json, index, context.job.priority)?;
        self.jobs.push(Child { kind, args, options });
        Ok(index as u32)
    }
}

/// `index` is the child's own. Its priority is capped at `parent_priority`.
fn parse_options(json: &str, index: usize, parent_priority: i32) -> Result<ChildOptions, HostCallError> {
    let mut options: ChildOptions =
        serde_json::from_str(json).map_err(|error| HostCallError::Misuse(format!("a child's options: {error}")))?;
    let is_valid_key = |key: &String| (1..=256).contains(&key.len()) && !key.contains('\0');
    require!(
        options.order_key.iter().chain(&options.limit_key).all(is_valid_key),
        "a child's order_key or limit_key must have 1 to 256 bytes, and no NUL"
    );
    require!(
        options.after.iter().all(|other_index| *other_index < index),
        "`after` takes the indexes of earlier children"
    );
    options.priority = Some(options.priority.unwrap_or(i32::MAX).min(parent_priority));
    options.delay_ms = options.delay_ms.map(|delay_ms| clamp_delay(delay_ms).as_millis() as u64);
    Ok(options)
}
