//! Calls the statement `insert_rows`.

use serde::{Serialize, Serializer};
use wasmill_sdk::{Error, Result, Value, json, sql};

use crate::header::Header;
use crate::records::Record;

const STATEMENT: &str = "insert_rows";
/// Invalid as a date and as a number. A statement that edits its separators parses the column itself.
const PROBE_VALUE: &str = "probe 1.2,3/4-5";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColumnType {
    Date,
    Number,
    Other,
}

/// A JSON array of objects. An empty value is omitted, and so becomes null.
#[derive(Clone, Copy)]
pub struct Rows<'a>(pub &'a [Record], pub &'a Header);

struct Row<'a>(&'a Record, &'a Header);

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|record| Row(record, self.1)))
    }
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let columns = self.1.columns.iter().enumerate();
        let values = columns.filter_map(|(index, column)| Some((column.as_ref()?, self.0.get_value(index))));
        serializer.collect_map(values.filter(|(_, value)| !value.is_empty()))
    }
}

fn is_data_error(error: &sql::Error) -> bool {
    ["21", "22", "23"].iter().any(|class| error.code.starts_with(class))
}

/// If Postgres rejects the data, bisects the batch to find the invalid row.
pub fn insert_rows(rows: Rows<'_>) -> Result<()> {
    #[derive(Serialize)]
    struct Parameters<'a> {
        rows: Rows<'a>,
    }
    match (sql::execute(STATEMENT, Parameters { rows }), rows.0) {
        (Ok(_), _) => Ok(()),
        (Err(error), _) if !is_data_error(&error) => Err(error.into()),
        (Err(error), [record]) => {
            let has_nul = record.get_text().contains('\0');
            let cause = if has_nul { "Postgres cannot store the NUL character \\0" } else { &error.message };
            let (line, excerpt) = (record.line, record.format_excerpt());
            Err(Error::fail(format!("line {line}: {cause}. Correct or delete the row {excerpt}. Nothing was imported")))
        }
        (Err(_), records) => {
            records.chunks(records.len().div_ceil(2)).try_for_each(|half| insert_rows(Rows(half, rows.1)))
        }
    }
}

/// Finds the type that the statement gives to the column at `index`. The plugin cannot read the catalog, so it sends
/// `record` with an invalid value there, and reads the type's name in the error.
pub fn probe_column_type(
    header: &Header,
    record: &Record,
    index: usize,
    may_be_invalid: fn(&str) -> bool,
) -> Result<ColumnType> {
    let Some(name) = &header.columns[index] else { return Ok(ColumnType::Other) };
    // The other values can cause an error first: by their notation if they are present, or as nulls if they are not.
    let full_row = json!(Row(record, header));
    let mut reduced_row = full_row.clone();
    if let Some(values) = reduced_row.as_object_mut() {
        values.retain(|key, value| key == name || !value.as_str().is_some_and(may_be_invalid));
    }
    let mut rows = vec![reduced_row, full_row];
    rows.dedup();
    for mut row in rows {
        let mut send_value = |value: &str| {
            row[name] = value.into();
            execute_and_roll_back(&row)
        };
        let message = send_value(PROBE_VALUE)?;
        if !message.contains(PROBE_VALUE) {
            continue;
        }
        // Translated messages keep the type's name.
        let mentions_type = |names: &[&str]| {
            message
                .split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
                .any(|word| names.contains(&word))
        };
        if mentions_type(&["date", "timestamp"]) {
            return Ok(ColumnType::Date);
        }
        // `money` follows `lc_monetary`, and accepts canonical numbers only if the comma is the group separator.
        let is_number = mentions_type(&["numeric", "smallint", "integer", "bigint", "real", "double"])
            || mentions_type(&["money"]) && !send_value("1,2,3")?.contains("1,2,3");
        return Ok(if is_number { ColumnType::Number } else { ColumnType::Other });
    }
    Ok(ColumnType::Other)
}

/// Returns the error message. A call is atomic, so its second parameter set, which is not JSON, rolls back the first.
fn execute_and_roll_back(row: &Value) -> Result<String> {
    match sql::execute_many(STATEMENT, [json!({ "rows": [row] }), json!({ "rows": "[probe" })]) {
        Err(error) if is_data_error(&error) || error.code.starts_with("P0") => Ok(error.message),
        Err(error) => Err(error.into()),
        Ok(_) => Err(Error::retry("the statement `insert_rows` must use $rows as json or jsonb")),
    }
}
