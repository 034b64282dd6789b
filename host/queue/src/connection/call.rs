//! Formats a call of a `wasmill` SQL function as one statement.
//!
//! A statement with literal arguments is one protocol message, so a suspended host cannot leave it partially
//! executed. Every argument is a quoted literal, which prevents SQL injection.

use std::time::Duration;

use postgres_protocol::escape::escape_literal;

/// With more or shorter runs, planning one `array_fill` per run costs more than parsing every element.
const MAX_RUN_COUNT: usize = 8;
const MIN_MEAN_RUN_LENGTH: usize = 50;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// A builder. Each method that is named after a type of argument appends one such argument.
pub(crate) struct Call {
    function: &'static str,
    arguments: String,
    pub timeout: Duration,
}

impl Call {
    pub fn new(function: &'static str) -> Self {
        Self { function, arguments: String::new(), timeout: DEFAULT_TIMEOUT }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn arg(self, value: impl SqlValue) -> Self {
        let mut text = String::new();
        let is_non_null = value.write_text(&mut text, false);
        self.append_literal(is_non_null.then_some(&text))
    }

    /// Omits trailing nulls, because `unnest` and subscripts return null past the end of an array.
    pub fn array(self, values: impl IntoIterator<Item = impl SqlValue>) -> Self {
        let mut text = String::from("{");
        let mut non_null_length = text.len();
        for value in values {
            if value.write_text(&mut text, true) {
                non_null_length = text.len();
            } else {
                text.push_str("null");
            }
            text.push(',');
        }
        text.truncate(non_null_length);
        text.push('}');
        self.append_literal(Some(&text))
    }

    /// Like `array`, but run-length encoded if `values` has few runs, so that Postgres parses each run once.
    pub fn run_length_array<T: SqlValue + PartialEq>(
        mut self,
        sql_type: &str,
        values: impl Iterator<Item = T>,
    ) -> Self {
        let values: Vec<T> = values.collect();
        if values.is_empty() || values.chunk_by(T::eq).count() > MAX_RUN_COUNT.min(values.len() / MIN_MEAN_RUN_LENGTH) {
            return self.array(values);
        }
        for (index, run) in values.chunk_by(T::eq).enumerate() {
            self.arguments.push_str(if index == 0 { "array_fill(" } else { "||array_fill(" });
            self = self.arg(&run[0]).append_sql(&format!("::{sql_type},'{{{}}}')", run.len()));
        }
        self.arguments.push(',');
        self
    }

    /// Each text must be exactly one JSON value. One document parses faster than many, and needs fewer escapes.
    pub fn jsonb_array<'a>(mut self, values: impl Iterator<Item = &'a str>) -> Self {
        let document = format!("[{}]", values.collect::<Vec<_>>().join(","));
        self.arguments.push_str("array(select jsonb_array_elements(");
        self.arg(document).append_sql(")),")
    }

    pub fn nullable_array(self, values: Option<impl IntoIterator<Item = impl SqlValue>>) -> Self {
        match values {
            Some(values) => self.array(values),
            None => self.append_literal(None),
        }
    }

    pub fn named_arg(self, name: &'static str, value: impl SqlValue) -> Self {
        self.named(name).arg(value)
    }

    /// Names the argument that follows.
    pub fn named(mut self, name: &'static str) -> Self {
        self.arguments.extend([name, " => "]);
        self
    }

    fn append_literal(mut self, text: Option<&str>) -> Self {
        match text {
            Some(text) => self.arguments.push_str(&escape_literal(text)),
            None => self.arguments.push_str("null"),
        }
        self.arguments.push(',');
        self
    }

    /// Replaces the comma after the last literal with `sql`.
    fn append_sql(mut self, sql: &str) -> Self {
        self.arguments.pop();
        self.arguments.push_str(sql);
        self
    }

    pub fn to_sql(&self, prefix: &str, suffix: &str) -> String {
        [prefix, "wasmill.", self.function, "(", self.arguments.trim_end_matches(','), ")", suffix].concat()
    }

    pub fn to_rows_query(&self) -> String {
        self.to_sql("select * from ", "")
    }

    pub fn to_json_query(&self) -> String {
        self.to_sql("select to_json(result) from ", " as result")
    }
}

pub(crate) trait SqlValue {
    /// Appends the value in Postgres's text format. Appends nothing and returns false for null.
    fn write_text(&self, output: &mut String, is_array_element: bool) -> bool;
}

impl SqlValue for str {
    fn write_text(&self, output: &mut String, is_array_element: bool) -> bool {
        let quote = if is_array_element { "\"" } else { "" };
        output.push_str(quote);
        let mut copied_length = 0;
        for (index, byte) in self.bytes().enumerate() {
            let replacement = match byte {
                // Postgres text cannot contain NUL, which would also terminate the statement early.
                0 => "\u{FFFD}",
                b'"' if is_array_element => "\\\"",
                b'\\' if is_array_element => "\\\\",
                _ => continue,
            };
            output.push_str(&self[copied_length..index]);
            output.push_str(replacement);
            copied_length = index + 1;
        }
        output.push_str(&self[copied_length..]);
        output.push_str(quote);
        true
    }
}

impl SqlValue for String {
    fn write_text(&self, output: &mut String, is_array_element: bool) -> bool {
        self.as_str().write_text(output, is_array_element)
    }
}

impl SqlValue for bool {
    fn write_text(&self, output: &mut String, _: bool) -> bool {
        output.push(if *self { 't' } else { 'f' });
        true
    }
}

impl SqlValue for Duration {
    fn write_text(&self, output: &mut String, is_array_element: bool) -> bool {
        format!("{}.{:06} seconds", self.as_secs(), self.subsec_micros()).write_text(output, is_array_element)
    }
}

macro_rules! impl_for_integers {
    ($($integer:ty),*) => {$(
        impl SqlValue for $integer {
            fn write_text(&self, output: &mut String, _: bool) -> bool {
                output.push_str(itoa::Buffer::new().format(*self));
                true
            }
        }
    )*};
}
impl_for_integers!(i32, u32, i64, u64, u128, usize);

impl<T: SqlValue + ?Sized> SqlValue for &T {
    fn write_text(&self, output: &mut String, is_array_element: bool) -> bool {
        (**self).write_text(output, is_array_element)
    }
}

impl<T: SqlValue> SqlValue for Option<T> {
    fn write_text(&self, output: &mut String, is_array_element: bool) -> bool {
        self.as_ref().is_some_and(|value| value.write_text(output, is_array_element))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_quotes_backslashes_and_nul() {
        let call = Call::new("f").arg("it's").arg(None::<i64>).array([Some("a\"\\\0"), None, Some("null"), None]);
        assert_eq!(call.to_rows_query(), r#"select * from wasmill.f('it''s',null, E'{"a\\"\\\\�",null,"null"}')"#);
    }

    #[test]
    fn run_length_encodes_only_long_runs() {
        let format_call = |run_length| {
            let values = [Some("it's"), None].into_iter().flat_map(|value| std::iter::repeat_n(value, run_length));
            Call::new("f").run_length_array("text", values).to_sql("", "")
        };
        assert_eq!(format_call(2), r#"wasmill.f('{"it''s","it''s"}')"#);
        assert_eq!(format_call(60), "wasmill.f(array_fill('it''s'::text,'{60}')||array_fill(null::text,'{60}'))");
    }
}
