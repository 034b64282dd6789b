//! An operator's SQL statement, with named parameters such as `$email`.
//!
//! Values are bound in text format with no declared type, so Postgres parses each as the type that
//! its position requires. They never become part of the statement's text, which the server logs.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::handler_sql::lexer::measure_token;

/// The host binds this parameter to the job's tenant, and ignores the handler's value.
const TENANT_PARAMETER: &str = "tenant";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Statement {
    /// With `$1`, `$2` and so on. Each occurrence of a name has its own number, and so its own type.
    pub(super) text: String,
    pub(super) parameter_names: Vec<String>,
    /// Its top-level command is INSERT, UPDATE, DELETE or MERGE.
    pub(super) modifies_rows: bool,
    pub(super) has_returning: bool,
    calls_notify: bool,
}

impl TryFrom<String> for Statement {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (mut statement, mut has_command) = (Self::default(), false);
        let (mut rest, mut depth, mut is_terminated) = (text.as_str(), 0, false);
        while !rest.is_empty() {
            let token;
            (token, rest) = rest.split_at(measure_token(rest).ok_or("a quote or a comment is not closed")?);
            match token {
                _ if token.starts_with("--") || token.starts_with("/*") => statement.text.push(' '),
                ";" => is_terminated = true,
                _ if is_terminated && !token.trim().is_empty() => {
                    return Err("expected one statement for each name, but found several".into());
                }
                _ if token.starts_with('$') && !token.ends_with('$') => {
                    if token[1..].starts_with(|first: char| first.is_ascii_digit()) {
                        return Err(format!("parameters must be named. Replace {token} with a name such as $email"));
                    }
                    statement.parameter_names.push(token[1..].into());
                    statement.text += &format!("(${})", statement.parameter_names.len());
                }
                _ => {
                    depth += i32::from(token == "(") - i32::from(token == ")");
                    match token.to_ascii_lowercase().as_str() {
                        "select" | "values" | "table" | "for" if depth == 0 => has_command = true,
                        "insert" | "update" | "delete" | "merge" if depth == 0 && !has_command => {
                            (statement.modifies_rows, has_command) = (true, true);
                        }
                        "returning" if depth == 0 => statement.has_returning = true,
                        "pg_notify" => statement.calls_notify = true,
                        _ => {}
                    }
                    statement.text.push_str(token);
                }
            }
        }
        Ok(statement)
    }
}

impl Statement {
    /// Whether the syntax shows a write. A statement for which this is false can still write through a function.
    pub fn is_write(&self) -> bool {
        self.modifies_rows || self.calls_notify
    }

    /// A JSON string is passed as its text, null as NULL, and any other value as JSON.
    pub(super) fn bind_parameters(
        &self,
        parameters: &str,
        tenant: Option<&str>,
    ) -> Result<Vec<Option<String>>, String> {
        let values: Option<HashMap<String, &RawValue>> =
            serde_json::from_str(parameters).map_err(|_| "the parameters are not a JSON object".to_owned())?;
        let values = values.unwrap_or_default();
        let get_value = |name: &String| {
            let text = match values.get(name).map(|value| value.get()) {
                _ if name == TENANT_PARAMETER => {
                    tenant.ok_or("the statement uses $tenant, and the job has no tenant")?.into()
                }
                None => return Err(format!("the parameter ${name} is missing")),
                Some("null") => return Ok(None),
                Some(string) if string.starts_with('"') => {
                    serde_json::from_str::<String>(string).map_err(|error| format!("${name}: {error}"))?
                }
                Some(other) => other.into(),
            };
            if text.contains('\0') {
                return Err(format!("${name} contains a NUL character, which Postgres cannot store"));
            }
            Ok(Some(text))
        };
        self.parameter_names.iter().map(get_value).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_statement(text: &str) -> Result<Statement, String> {
        text.to_owned().try_into()
    }

    #[test]
    fn ignores_dollar_signs_in_quotes_comments_and_identifiers() {
        let quoted = r#"'$b''$c', E'\'$d', "$e", $$ $f $$, $t$ $g $t$, x$h, é$i"#;
        let text = format!("select $a, {quoted} /* $j /* $k */ */ from t where y = $a::int; -- $l");
        assert_eq!(
            parse_statement(&text).unwrap().text,
            format!("select ($1), {quoted}   from t where y = ($2)::int  ")
        );
    }

    #[test]
    fn binds_values_verbatim_and_overrides_tenant() {
        let statement = parse_statement("insert into t values ($a, $b, $c, $tenant) returning id").unwrap();
        let bound = statement.bind_parameters(
            r#"{"a": "'); drop table t; --", "b": null, "c": [1.10], "tenant": "other"}"#,
            Some("acme"),
        );
        let expected = [Some("'); drop table t; --"), None, Some("[1.10]"), Some("acme")];
        assert_eq!(bound.unwrap(), expected.map(|value| value.map(str::to_owned)));
        assert_eq!(statement.bind_parameters("{}", None).unwrap_err(), "the parameter $a is missing");
    }

    #[test]
    fn top_level_command_determines_is_write() {
        for (text, expected) in [
            ("with old as (select 1) DELETE from t", true),
            ("insert into t select 1", true),
            ("select pg_notify('a', 'b')", true),
            ("select 'insert', 1 as delete from t for update", false),
            ("(select 1 from t) for update", false),
        ] {
            assert_eq!(parse_statement(text).unwrap().is_write(), expected, "{text}");
        }
    }

    #[test]
    fn rejects_multiple_or_malformed_statements() {
        for text in ["select 1; select 2", "select 'a", "select $1", "select /* a", "select $$ a", r"select e'\'"] {
            assert!(parse_statement(text).is_err(), "{text}");
        }
    }
}
