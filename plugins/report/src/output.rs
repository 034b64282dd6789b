//! Prints a number with the digits that Postgres returned, and null as an empty string, or as `null` in JSON.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Kwargs, Object, ObjectRepr, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Value, escape_formatter};
use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;

use crate::rewrite::EXACT_FILTER;
use crate::variables::DigitTable;

pub fn configure_output(environment: &mut Environment, digits: DigitTable) {
    environment.add_filter(EXACT_FILTER, move |value: &Value| convert_to_literals(value, &digits));
    environment.add_filter("tojson", encode_html_safe_json);
    environment.set_formatter(|output, state, value| match state.auto_escape() {
        AutoEscape::Json if !value.is_safe() => Ok(output.write_str(&encode_json(value, None)?)?),
        _ if value.is_none() => Ok(()),
        _ => escape_formatter(output, state, value),
    });
}

/// The digits of a number, or none for null.
#[derive(Debug)]
struct Literal(Option<Arc<str>>);

impl Object for Literal {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.0.as_ref().is_some_and(|text| text.parse() != Ok(0.0))
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.as_deref().unwrap_or_default())
    }
}

fn convert_to_literals(value: &Value, digits: &DigitTable) -> Result<Value, Error> {
    Ok(match value.kind() {
        ValueKind::None => Value::from_object(Literal(None)),
        ValueKind::Number => {
            digits.get_text(value).map_or_else(|| value.clone(), |text| Value::from_object(Literal(Some(text))))
        }
        ValueKind::Seq | ValueKind::Iterable => {
            value.try_iter()?.map(|item| convert_to_literals(&item, digits)).collect::<Result<Vec<_>, _>>()?.into()
        }
        ValueKind::Map => {
            let convert_member = |key: Value| Ok((key.clone(), convert_to_literals(&value.get_item(&key)?, digits)?));
            Value::from_pairs(value.try_iter()?.map(convert_member).collect::<Result<Vec<_>, Error>>()?)
        }
        _ => value.clone(),
    })
}

struct Json(Value);

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(Literal(text)) = self.0.downcast_object_ref() {
            let json = RawValue::from_string(text.as_deref().unwrap_or("null").into());
            return json.map_err(S::Error::custom)?.serialize(serializer);
        }
        let list_items = || self.0.try_iter().map_err(S::Error::custom);
        match self.0.kind() {
            ValueKind::Seq | ValueKind::Iterable => serializer.collect_seq(list_items()?.map(Json)),
            ValueKind::Map => serializer
                .collect_map(list_items()?.map(|key| (key.clone(), Json(self.0.get_item(&key).unwrap_or_default())))),
            _ => self.0.serialize(serializer),
        }
    }
}

fn encode_json(value: &Value, indent: Option<usize>) -> Result<String, Error> {
    let (json, mut bytes) = (Json(value.clone()), Vec::new());
    let outcome = match indent.map(|width| " ".repeat(width)) {
        None => serde_json::to_writer(&mut bytes, &json),
        Some(indent) => json.serialize(&mut serde_json::Serializer::with_formatter(
            &mut bytes,
            PrettyFormatter::with_indent(indent.as_bytes()),
        )),
    };
    outcome.map_err(|error| Error::new(ErrorKind::BadSerialization, "cannot serialize to JSON").with_source(error))?;
    Ok(String::from_utf8_lossy_owned(bytes))
}

/// Replaces the built-in `tojson`, which would write a `Literal` as a string.
fn encode_html_safe_json(value: &Value, indent: Option<Value>, options: Kwargs) -> Result<Value, Error> {
    let indent = match indent.or(options.get("indent")?) {
        Some(indent) if indent.kind() == ValueKind::Bool => indent.is_true().then_some(2),
        indent => indent.map(usize::try_from).transpose()?,
    };
    options.assert_all_used()?;
    let escape = |json: String, character: char| json.replace(character, &format!("\\u{:04x}", u32::from(character)));
    Ok(Value::from_safe_string("<>&'".chars().fold(encode_json(value, indent)?, escape)))
}
