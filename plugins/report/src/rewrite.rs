//! Inserts a filter wherever a template converts a value to text, since MiniJinja has no hook for `~` or `join`.

use std::collections::BTreeSet;

use minijinja::machinery;
use serde_json::Value;
use wasmill_sdk::Result;

pub const EXACT_FILTER: &str = "_exact";
/// These filters read their input as text.
const TEXT_FILTERS: &[&str] = &[
    "capitalize",
    "e",
    "escape",
    "indent",
    "join",
    "lower",
    "replace",
    "safe",
    "string",
    "title",
    "tojson",
    "trim",
    "upper",
];
/// These filters return a new number, which may equal one from a row without having its digits.
const COMPUTING_FILTERS: &[&str] = &["float", "round"];

/// `{{ "$" ~ row.total }}` becomes `{{ "$" ~ row.total|_exact }}`. Line numbers do not change.
pub fn insert_exact_filters(name: &str, template: &str) -> Result<String> {
    let tree = serde_json::to_value(machinery::parse(template, name, Default::default())?)?;
    let (mut offsets, mut rewritten) = (BTreeSet::new(), template.to_owned());
    find_text_conversions(&tree, &mut offsets);
    offsets.into_iter().rev().for_each(|offset| rewritten.insert_str(offset, &format!("|{EXACT_FILTER}")));
    Ok(rewritten)
}

/// A serialized node has its kind in `stmt` or `expr`, and its fields and its span in `inner`.
fn find_text_conversions(node: &Value, offsets: &mut BTreeSet<usize>) {
    let fields = &node["inner"][0];
    let converted_fields: &[&str] = match node["stmt"].as_str().or(node["expr"].as_str()) {
        Some("EmitExpr") => &["expr"],
        Some("BinOp") if fields["op"] == "Concat" => &["left", "right"],
        Some("Filter") if TEXT_FILTERS.iter().any(|name| fields["name"] == *name) => &["expr"],
        _ => &[],
    };
    converted_fields.iter().for_each(|field| mark_expression(&fields[field], offsets));
    match node {
        Value::Array(children) => children.iter().for_each(|child| find_text_conversions(child, offsets)),
        Value::Object(children) => children.values().for_each(|child| find_text_conversions(child, offsets)),
        _ => {}
    }
}

/// Adds the end of each subexpression whose value `expression` may return unchanged, alone or in a collection.
fn mark_expression(expression: &Value, offsets: &mut BTreeSet<usize>) {
    if let Value::Array(items) = expression {
        return items.iter().for_each(|item| mark_expression(item, offsets));
    }
    let (fields, span) = (&expression["inner"][0], &expression["inner"][1]);
    let branches: &[&str] = match expression["expr"].as_str() {
        Some("List" | "Tuple") => &["items"],
        Some("Map") => &["values"],
        Some("IfExpr") => &["true_expr", "false_expr"],
        Some("BinOp") if fields["op"] == "ScOr" || fields["op"] == "ScAnd" => &["left", "right"],
        Some("Filter") if COMPUTING_FILTERS.iter().any(|name| fields["name"] == *name) => &[],
        Some("Var" | "GetAttr" | "GetItem" | "Slice" | "Filter") => {
            offsets.extend(span["end_offset"].as_u64().map(|offset| offset as usize));
            &[]
        }
        _ => &[],
    };
    branches.iter().for_each(|branch| mark_expression(&fields[branch], offsets));
}
