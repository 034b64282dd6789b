use wasmill_sdk::sql;
use wasmill_sdk::testing::{FakeResponse, Test};

use super::*;

fn import_csv(content: impl Into<Vec<u8>>) -> Result<Value, String> {
    import_with_format(content, json!({}))
}

fn import_with_format(content: impl Into<Vec<u8>>, format: Value) -> Result<Value, String> {
    import_response(FakeResponse::new(200, content), format)
}

fn import_response(response: FakeResponse, format: Value) -> Result<Value, String> {
    let test = Test::default().config(json!({ "required": ["email"], "optional": ["full_name", "age"] }));
    let mut test =
        test.http(move |_| Ok(response.clone())).sql(|_, parameters| match parameters.to_string().contains("bad@") {
            true => Err(sql::Error { code: "23514".into(), message: "check violation".into() }),
            false => Ok(Vec::new()),
        });
    test.run(csv_import, json!({ "url": "https://example.com", "format": format }))
        .map_err(|error| error.to_string())?;
    Ok(test.writes().iter().flat_map(|(_, parameters)| parameters["rows"].as_array().unwrap().clone()).collect())
}

#[track_caller]
fn assert_rejected(text: &str, expected_parts: &[&str]) {
    let message = import_csv(text).unwrap_err();
    assert!(expected_parts.iter().all(|part| message.contains(part)), "{text:.200}: {message}");
}

#[test]
fn common_format_variations_import_the_same_rows() {
    let canonical = "email,full_name\na@x,\"Zoë, A;\nB\"\nb@x,\n";
    let expected = json!([{ "email": "a@x", "full_name": "Zoë, A;\nB" }, { "email": "b@x" }]);
    let utf16: Vec<u8> = format!("\u{FEFF}{canonical}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(import_csv(utf16), Ok(expected.clone()));
    for text in [
        canonical,
        canonical.trim_end(),
        &format!("\u{FEFF}{}", canonical.replace('\n', "\r\n")),
        &canonical.replace('\n', "\r"),
        "\n;;\n EMAIL ;\"Full Name\";\n\na@x;\"Zoë, A;\nB\";\n;;\n  \nb@x;;\n\n",
        "sep=|\nEmail|Full-Name\na@x|\"Zoë, A;\nB\"\nb@x|\n",
        "full_name\temail\n\"Zoë, A;\nB\"\ta@x\n\tb@x\n",
        "email, full_name\na@x, \"Zoë, A;\nB\"\nb@x, \n",
        &format!("Contacts\n# Exported: 2027-01-06; page 1\n,\n{canonical}"),
        &format!("```csv\n{canonical}```\n"),
        &canonical.replace("b@x", "\u{FEFF}email,full_name\n\u{A0}b@x\u{A0}"),
        &canonical.replace('ë', "e\u{308}"),
        ",email,full_name\n,a@x,\"Zoë, A;\nB\" \n,b@x,\n",
    ] {
        assert_eq!(import_csv(text), Ok(expected.clone()), "{text:?}");
    }
}

#[test]
fn errors_have_the_line_number_for_every_line_terminator() {
    for terminator in ["\n", "\r\n", "\r"] {
        let get_error = |last_row: &str| {
            import_csv(format!("\nemail,full_name\na@x,\"A\nB\"\n\n{last_row}\nz@x,Z\n").replace('\n', terminator))
                .unwrap_err()
        };
        for (last_row, expected) in [
            ("bad@x,B", "line 6: check violation"),
            ("b@x,B,C", "line 6 has 3 values"),
            ("b@x,\"B", "line 6 opens a quote"),
        ] {
            assert!(get_error(last_row).starts_with(expected), "{terminator:?}: {}", get_error(last_row));
        }
    }
    assert!(import_csv(b"email\n\xE9@x\n").unwrap_err().starts_with("line 2 is not UTF-8"));
}

#[test]
fn an_invalid_header_is_rejected() {
    for (text, expected) in
        [("", "is empty"), ("name\nA", "no column email"), ("email,Email\n", "twice"), ("email,nmae\n", "\"nmae\"")]
    {
        assert!(import_csv(text).unwrap_err().contains(expected), "{text:?}");
    }
}

#[test]
fn an_unmatched_quote_is_reported_on_its_own_line() {
    for (rows, expected) in [
        (
            "a@x,\"Bo Li,1\nb@x,Cy,2\nc@x,\"Di Wu\",3\n",
            "line 2 opens a quote that is not closed before the next quote, on line 4: \"Bo Li,1",
        ),
        ("a@x,\"Bo Li,1\nb@x,\"\",2\n", "line 2 opens a quote that is not closed: \"Bo Li,1"),
        ("a@x,\"Bo\nLi\",\"1\nb@x,Cy,2\n", "line 3 opens a quote that is not closed: \"1"),
        ("a@x,\"Bo \"B\" Li\",1\n", "line 2 opens a quote that is not closed at the end of its value"),
        ("a@x,\"Bo Li,1\nb@x,Cy,2\nc@x,Di 5\",3\n", "line 2 opens a quote that encloses whole rows, up to line 4"),
        ("a@x,\"Bo Li,1\nb@x,Cy,2\"\n", "A quote extends this row to line 3"),
        (&format!("a@x,\"Bo Li,1\n{}", "b@x,Cy,2\n".repeat(200_000)), "line 2 opens a quote that is not closed: \"Bo"),
    ] {
        assert_rejected(&format!("email,full_name,age\n{rows}"), &[expected]);
    }
}

#[test]
fn valid_quoting_keeps_its_values() {
    for (field, expected) in [
        ("5\" nail", "5\" nail"),
        ("\"\"\"Bo\"\" Li\"", "\"Bo\" Li"),
        ("\"Flat 1, Main St\nSoho, London, UK\nEarth, Sun\"", "Flat 1, Main St\nSoho, London, UK\nEarth, Sun"),
        ("\"rows:\nb@x,Cy,2\nend\"", "rows:\nb@x,Cy,2\nend"),
    ] {
        assert_eq!(import_csv(format!("email,full_name,age\na@x,{field},1")).unwrap()[0]["full_name"], expected);
    }
    let rows = import_with_format("email,full_name\na@x,\"A\nb@x,B\nc@x,C\"", json!({ "allow_rows_in_values": true }));
    assert_eq!(rows.unwrap()[0]["full_name"], "A\nb@x,B\nc@x,C");
}

#[test]
fn a_total_is_rejected_or_skipped_as_a_footer() {
    let table = "email,full_name,age\na@x,A,1000\nb@x,B,250\n";
    for footer in [
        "Total,,1250",
        ",TOTAL:,\"1,250.00\"",
        "Grand Total,2,1250",
        "Total (2 rows),,$1250",
        "合計,,1250",
        ",,1250",
        "Summe,1250",
        "Total,,1250\nExported today,,",
    ] {
        let text = format!("{table}{footer}\n,,\n");
        assert_rejected(&text, &["line 4 looks like a total", "`format.footer_rows`"]);
        assert_eq!(import_with_format(text, json!({ "footer_rows": footer.lines().count() })), import_csv(table));
    }
    assert_rejected(&format!("{table}Subtotal,,1250\nc@x,C,1\n"), &["line 4 looks like a total"]);
    let rows = import_with_format(format!("{table}Total,,1250"), json!({ "allow_total_rows": true }));
    assert_eq!(rows.unwrap()[2]["email"], "Total");
    for data in ["Total,,1250\nc@x,C,1", "Total,Paris,1250", "total@x,,1250", "Colgate Total,3,4", "c@x,,1250"] {
        assert_eq!(import_csv(format!("{table}{data}")).unwrap().as_array().unwrap().len(), 2 + data.lines().count());
    }
}

#[test]
fn a_total_is_found_at_any_batch_boundary() {
    let row = format!("a@x,{},1\n", "A".repeat(BATCH_BYTES / 8));
    for row_count in 6..20 {
        let text = format!("email,full_name,age\n{}Total,,{row_count}\n", row.repeat(row_count));
        assert_rejected(&text, &[&format!("line {} looks like a total", row_count + 2)]);
        assert_eq!(import_with_format(text, json!({ "footer_rows": 1 })).unwrap().as_array().unwrap().len(), row_count);
    }
}

#[test]
fn a_short_row_needs_a_setting_and_its_required_columns() {
    let (text, format) = ("email,full_name,age\na@x,Ada\n", json!({ "allow_short_rows": true }));
    assert_rejected(text, &["line 2 has 2 values", "before the column \"age\"", "`format.allow_short_rows`"]);
    assert_eq!(import_with_format(text, format.clone()), import_csv("email,full_name,age\na@x,Ada,\n"));
    assert!(import_with_format("full_name,email\nAda\n", format).unwrap_err().contains("before the column \"email\""));
}

#[test]
fn data_outside_the_table_is_not_skipped() {
    assert_rejected("a@x,Ada\nemail,full_name\nb@x,Bo\n", &["line 1 has as many values as the header on line 2"]);
    assert_rejected("Contacts\nemial,full_name\na@x,Ada\n", &["line 2: the header has no column email", "emial"]);
    assert_rejected(",email\n7,a@x\n", &["line 2 has \"7\" in column 1"]);
}

#[test]
fn a_download_is_decoded_by_its_charset() {
    let import_as = |charset: &str| {
        let response = FakeResponse::new(200, b"email\nzo\xEB@x\n");
        import_response(response.header("Content-Type", &format!("text/csv; charset={charset}")), json!({}))
    };
    assert_eq!(import_as("ISO-8859-1"), Ok(json!([{ "email": "zoë@x" }])));
    assert!(import_as("utf-8").unwrap_err().starts_with("line 2 is not UTF-8"));
}
