//! Checks a handler's SQL calls against the grant and the open step, and forwards them to `Statements`.

use crate::backend::{SqlResult, Statements};
use crate::capabilities::context::CallContext;
use crate::capabilities::steps::Steps;
use crate::error::HostCallError;
use crate::text::quote_toml_string;

pub(crate) async fn execute_statement(
    context: &CallContext,
    steps: &Steps,
    name: &str,
    parameters: &[String],
) -> SqlResult<u64> {
    authorize_statement(context, name)?;
    steps.require_no_open_step("an SQL write")?;
    get_statements(context)?.execute(name, parameters).await
}

pub(crate) async fn open_cursor(context: &CallContext, steps: &Steps, name: &str, parameters: &str) -> SqlResult<u32> {
    let is_write = authorize_statement(context, name)?;
    if is_write {
        steps.require_no_open_step("an SQL write")?;
    }
    get_statements(context)?.query(name, parameters, steps.get_open_name()).await
}

pub(crate) async fn fetch_rows(context: &CallContext, steps: &Steps, cursor: u32) -> SqlResult<Vec<String>> {
    get_statements(context)?.fetch(cursor, steps.get_open_name()).await
}

pub(crate) async fn close_cursor(context: &CallContext, cursor: u32) -> Result<(), HostCallError> {
    get_statements(context)?.close(cursor).await;
    Ok(())
}

fn get_statements(context: &CallContext) -> Result<&dyn Statements, HostCallError> {
    let statements = context.job.statements.as_deref();
    statements.ok_or_else(|| context.create_missing_grant_error("SQL", "[sql]\nuser = \"ROLE\""))
}

/// Fails unless statement `name` is granted. Returns whether it is a write.
fn authorize_statement(context: &CallContext, name: &str) -> Result<bool, HostCallError> {
    context.plugin.grants.statements.as_ref().and_then(|statements| statements.get(name).copied()).ok_or_else(|| {
        let settings = format!("[sql.statements]\n{} = \"…\"", quote_toml_string(name));
        context.create_missing_grant_error("an SQL statement", &settings)
    })
}
