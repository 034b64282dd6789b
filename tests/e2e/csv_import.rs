//! `csv_import` into typed columns. The plugin's unit tests cover the structure of files.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const COLUMNS: &str = "full_name, born, seen_at, amount, quantity, price, note";

struct Importer {
    project: Project<'static>,
    _host: Process,
}

impl Importer {
    /// `select_list` is that of the statement `insert_rows`, and `config` has more lines for `[config]`.
    fn start(select_list: &str, config: &str) -> Self {
        let project = Project::empty();
        project.sql.fetch_rows(
            "create table sales (full_name text not null, born date, seen_at timestamp, amount numeric, quantity integer,
                                 price money, note text);
             grant insert on sales to public",
        );
        let optional = format!("['born', 'seen_at', 'amount', 'quantity', 'price', 'note']\n{config}");
        let replacements = [
            (r#"["full_name", "age"]"#, &*optional),
            (r#"["email"]"#, "['full_name']"),
            ("(email, full_name, age)", &format!("({COLUMNS})")),
            ("email, full_name, age", select_list),
            ("contacts", "sales"),
        ];
        Self { _host: project.start_example_host("csv_import", &replacements, ""), project }
    }

    fn enqueue_file(&self, text: &str, format: Value) -> i64 {
        self.project.sql.fetch_rows("delete from sales");
        fs::write(self.project.get_path("uploads/sales.csv"), text).unwrap();
        self.project.sql.enqueue("csv_import", json!({ "file": "sales.csv", "format": format }), "max_attempts => 1")
    }

    /// Returns each row's values that are not null.
    #[track_caller]
    fn import_rows(&self, text: &str, format: Value) -> Vec<String> {
        self.project.sql.wait_for_result(self.enqueue_file(text, format));
        let columns = COLUMNS.replace("price", "price::numeric");
        self.project.sql.fetch_rows(&format!("select concat_ws('|', {columns}) from sales order by full_name"))
    }

    #[track_caller]
    fn assert_rejected(&self, text: &str, format: Value, expected_parts: &[&str]) {
        assert_contains_all(&self.project.sql.wait_for_failure(self.enqueue_file(text, format)), expected_parts);
        assert_eq!(self.project.sql.fetch_int("select count(*) from sales"), 0);
    }
}

#[test]
fn ambiguous_dates_and_numbers_need_a_setting() {
    let importer = Importer::start(COLUMNS, "");
    let text = "full_name;born;amount\nAda;03.04.2027;1.250\n";
    importer.assert_rejected(text, json!({}), &["line 2", "\"03.04.2027\"", "date_order", "\"dmy\" for 2027-04-03"]);
    importer.assert_rejected(text, json!({ "date_order": "dmy" }), &["line 2", "\"1.250\"", "decimal_separator"]);
    let import_as =
        |order, separator| importer.import_rows(text, json!({ "date_order": order, "decimal_separator": separator }));
    assert_eq!(import_as("dmy", ","), ["Ada|2027-04-03|1250"]);
    assert_eq!(import_as("mdy", "."), ["Ada|2027-03-04|1.250"]);

    for (column, value) in [
        ("born", "3/4/2027"),
        ("born", "25-12-26"),
        ("born", "Sat 03/04/2027"),
        ("seen_at", "03/04/2027 10:15"),
        ("seen_at", "10:15 03/04/2027"),
        ("amount", "1,250"),
        ("quantity", "1.000"),
        ("price", "1,250"),
    ] {
        let text = format!("full_name\t{column}\nAda\t\nBo\t{value}\n");
        importer.assert_rejected(&text, json!({}), &["line 3", value, column, "is ambiguous"]);
    }
}

#[test]
fn a_column_that_shows_its_notation_needs_no_setting() {
    let importer = Importer::start(COLUMNS, "");
    let expected =
        ["Ada|2027-04-03|2027-04-03 22:15:00|1250|1000|12.50", "Bo|2026-12-25|2026-12-25 08:00:00|-12.50|1234567"];
    for rows in [
        "Ada;2027-04-03;2027-04-03T22:15;1250;1000;12.50\nBo;2026-12-25;2026-12-25 08:00;-12.50;1234567;",
        "Ada;03.04.2027;3.4.2027 22:15;1.250;1.000;12,50\nBo;25.12.2026;Fri 25.12.2026 8:00;-12,50;1.234.567;",
        "Ada;4/3/27;4/3/2027, 10:15 PM;1,250;1,000;$12.50\nBo;12/25/26;08:00 12/25/2026;(12.50);1,234,567;",
    ] {
        let text = format!("full_name;born;seen_at;amount;quantity;price\n{rows}\n");
        assert_eq!(importer.import_rows(&text, json!({})), expected, "{rows}");
    }
    assert_eq!(importer.import_rows("full_name,amount\nAda,1.250\n", json!({})), ["Ada|1.250"]);

    let rows = "Ada;25.12.2026;12,50\n".repeat(30_000);
    let text = format!("full_name;born;amount\n{rows}Bo;03.04.2027;1.250\n");
    assert_eq!(importer.import_rows(&text, json!({})).last().unwrap(), "Bo|2027-04-03|1250");
    for (row, expected) in [("Bo;12/25/2026;1", "\"25.12.2026\" on line 2"), ("Bo;;12.5", "\"12,50\" on line 2")] {
        let text = format!("full_name;born;amount\nAda;25.12.2026;12,50\n{row}\n");
        importer.assert_rejected(&text, json!({}), &["line 3", "contradicts", expected]);
    }
}

#[test]
fn text_columns_keep_values_that_look_like_dates_and_numbers() {
    let importer = Importer::start(COLUMNS, "format = { date_order = 'dmy', decimal_separator = ',' }");
    let text = "full_name;note;born;amount\n1.250;03.04.2027;03.04.2027;1.250\n12,50;12.5;2027-04-03;12,50\n";
    let mut rows = importer.import_rows(text, json!({}));
    rows.sort();
    assert_eq!(rows, ["1.250|2027-04-03|1250|03.04.2027", "12,50|2027-04-03|12.50|12.5"]);
    assert_eq!(
        importer.import_rows("full_name;born\nAda;03.04.2027\n", json!({ "date_order": "mdy" })),
        ["Ada|2027-03-04"]
    );
    importer.assert_rejected(
        "full_name;amount\nAda;12.5\n",
        json!({}),
        &["line 2", "contradicts `format.decimal_separator`"],
    );
}

#[test]
fn a_statement_that_parses_values_itself_gets_them_unchanged() {
    let select_list =
        "full_name, to_date(note, 'DD.MM.YYYY'), null, replace(replace(full_name, '.', ''), ',', '.')::numeric,
                       null, null, null";
    let importer = Importer::start(select_list, "");
    assert_eq!(importer.import_rows("full_name;note\n1.250;03.04.2027\n", json!({})), ["1.250|2027-04-03|1250"]);
}

#[test]
fn malformed_rows_import_nothing_and_a_title_is_skipped() {
    let importer = Importer::start(COLUMNS, "");
    let header = "full_name,note,amount\n";
    for (rows, expected) in [
        ("Ada,\"Bo Li,1\nBo,Cy,2\nCy,\"Di Wu\",3\n", "line 2 opens a quote"),
        ("Ada,A,1000\nBo,B,250\nTotal,,1250\n", "line 4 looks like a total"),
        ("Ada,A,1\nBo,B\n", "line 3 has 2 values"),
        ("Ada,A\0,1\n", "line 2: Postgres cannot store the NUL character"),
    ] {
        importer.assert_rejected(&format!("{header}{rows}"), json!({}), &[expected]);
    }
    let text = format!("Sales in 2027,,\n,,\n{header}Ada,A,1250\nBo,B\nTotal,,1250\n");
    assert_eq!(
        importer.import_rows(&text, json!({ "footer_rows": 1, "allow_short_rows": true })),
        ["Ada|1250|A", "Bo|B"]
    );
}
