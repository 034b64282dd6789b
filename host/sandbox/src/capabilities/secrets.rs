//! Reads granted secrets, and registers each for redaction.

use crate::capabilities::context::CallContext;
use crate::error::HostCallError;
use crate::text::quote_toml_string;

pub(crate) fn read_secret(context: &CallContext, name: &str) -> Result<String, HostCallError> {
    let Some(source) = context.plugin.grants.secrets.as_ref().and_then(|secrets| secrets.get(name)) else {
        let settings = format!("[secrets]\n{} = {{ env = \"VARIABLE\" }}", quote_toml_string(name));
        return Err(context.create_missing_grant_error("a secret", &settings));
    };
    let secret = source.read().map_err(|error| HostCallError::MissingGrant(format!("secret {name}: {error}")))?;
    context.redactor.add_secret(&secret);
    Ok(secret)
}
