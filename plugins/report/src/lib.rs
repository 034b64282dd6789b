//! Runs queries, renders their rows with a template, and posts the result.

mod output;
mod rewrite;
mod variables;

use std::collections::BTreeMap;

use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use variables::DigitTable;
use wasmill_sdk::{Job, Result, Value, config, handler, http, json, sql};

const TEMPLATE_NAME: &str = "template";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    url: String,
    /// It also determines how values are escaped.
    content_type: String,
    /// Statement names. Each statement's rows become a template variable of the same name.
    queries: Vec<String>,
    template: String,
}

/// The job's args are the statements' parameters, and the template's variables. So is `tick`, the
/// scheduled time of a cron job, so that a delayed report still covers the correct period.
#[handler]
fn report(job: Job<BTreeMap<String, Box<RawValue>>>) -> Result<Value> {
    let config: Config = config::get()?;
    // Saved, so that a retried delivery sends the same report.
    let body = job.step("render", || {
        let mut parameters = job.args.clone();
        parameters.entry("tick".into()).or_insert(to_raw_value(&job.meta()["tick"])?);
        let mut variables = parameters.clone();
        for name in &config.queries {
            let rows: Vec<Box<RawValue>> = sql::query(name, &parameters)?.collect::<Result<_, _>>()?;
            variables.insert(name.clone(), to_raw_value(&rows)?);
        }
        render_template(&config, &to_raw_value(&variables)?)
    })?;
    let request = http::post(&config.url).header("content-type", format!("{}; charset=utf-8", config.content_type));
    let response = request.header("idempotency-key", job.idempotency_key()).body(body.as_str()).send()?.success()?;
    Ok(json!({ "status": response.status, "bytes": body.len() }))
}

fn render_template(config: &Config, variables: &RawValue) -> Result<String> {
    let escaping = match config.content_type.as_str() {
        "text/html" => AutoEscape::Html,
        "application/json" => AutoEscape::Json,
        "text/plain" => AutoEscape::None,
        _ => Err("`content_type` under [config] must be text/html, application/json or text/plain")?,
    };
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(move |_| escaping.clone());
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let digits = DigitTable::default();
    output::configure_output(&mut environment, digits.clone());
    let template = rewrite::insert_exact_filters(TEMPLATE_NAME, &config.template)?;
    Ok(environment.render_named_str(TEMPLATE_NAME, &template, digits.parse_variables(variables)?)?)
}

#[cfg(test)]
mod tests {
    use wasmill_sdk::testing::{FakeResponse, Test};

    use super::*;

    #[test]
    fn values_stay_text_and_a_retry_sends_the_same_report() {
        for (content_type, expected) in [("text/html", "&lt;b&gt;&quot;1"), ("application/json", r#""<b>\"1""#)] {
            let config = json!({ "url": "https://example.com", "content_type": content_type, "queries": ["q"], "template": "{{ q[0].a }}" });
            let (mut statuses, mut query_numbers) = ([503, 200].into_iter(), 1..);
            let mut test = Test::default()
                .config(config)
                .sql(move |_, _| Ok(vec![json!({ "a": format!("<b>\"{}", query_numbers.next().unwrap()) })]))
                .http(move |_| Ok(FakeResponse::new(statuses.next().unwrap(), "")));
            assert_eq!([0, 1].map(|_| test.run(report, json!({})).is_ok()), [false, true]);
            assert_eq!(test.requests()[1].body, expected.as_bytes());
        }
    }

    fn render_rows(content_type: &str, template: &str) -> Result<String> {
        let rows = r#"[
            {"price": 22.50, "rate": 22.5, "big": 12345678901234567.89, "note": null, "list": [1.50, 1.5, null]},
            {"price": 3.00, "rate": 0.000, "big": 12345678901234567.88, "note": "<b>", "list": [1e+30, 123456789012345678901234567890]}
        ]"#;
        let template = format!("{{% set row = rows[0] %}}{template}");
        let config = Config { url: String::new(), content_type: content_type.into(), queries: Vec::new(), template };
        render_template(&config, &RawValue::from_string(format!(r#"{{"rows": {rows}}}"#)).unwrap())
    }

    #[track_caller]
    fn assert_rendered(content_type: &str, cases: &[(&str, &str)]) {
        for (template, expected) in cases {
            assert_eq!(render_rows(content_type, template).as_deref(), Ok(*expected), "{template}");
        }
    }

    #[test]
    fn numbers_keep_their_digits_and_null_is_empty() {
        let cases = [
            ("{{ row.price }}|{{ row.rate }}|{{ row['big'] }}|{{ row.note }}|", "22.50|22.5|12345678901234567.89||"),
            ("{{ [row.price, row.rate, row.note]|join(';') }}", "22.50;22.5;"),
            ("é{{ 'é' ~ row.price ~ row.note ~ (row.rate) }}", "éé22.5022.5"),
            ("{{ row.list|join(';') }} {{ rows[1].list|join(';') }}", "1.50;1.5; 1e+30;123456789012345678901234567890"),
            (
                "{{ rows|map(attribute='price')|join(' ') }} {{ rows|join(' ', attribute='price') }}",
                "22.50 3.00 22.50 3.00",
            ),
            (
                "{{ row.price|string|replace('.', ',') }} {{ row.price|replace('.', ',') }}{{ row.note|upper }}",
                "22,50 22,50",
            ),
            (
                "{{ row.note or row.price }} {{ rows[1].rate or '-' }} {{ row.price if true else 0 }}{{ 1 if false }}",
                "22.50 - 22.50",
            ),
            (
                "{% macro pair(a, b) %}{{ a }} {{ b }}{% endmacro %}{{ pair(row.big, rows[1].big) }}",
                "12345678901234567.89 12345678901234567.88",
            ),
            (
                "{% for key, value in row|items %}{{ value if key != 'list' }};{% endfor %}",
                "12345678901234567.89;;;22.50;22.5;",
            ),
        ];
        assert_rendered("text/html", &cases);
        assert_rendered("text/plain", &cases);
    }

    #[test]
    fn json_has_the_same_digits_and_null() {
        assert_rendered(
            "application/json",
            &[
                (
                    "{{ row }}",
                    r#"{"big":12345678901234567.89,"list":[1.50,1.5,null],"note":null,"price":22.50,"rate":22.5}"#,
                ),
                (
                    "[{{ row.price }},{{ row.note }},{{ {'a': row.price} }},{{ row.price * 2 }}]",
                    r#"[22.50,null,{"a":22.50},45.0]"#,
                ),
                ("{{ [row.price, rows[1].note]|tojson }}", r#"[22.50,"\u003cb\u003e"]"#),
                ("{{ [row.price]|tojson(indent=1) }}", "[\n 22.50\n]"),
            ],
        );
    }

    #[test]
    fn templates_still_compute_with_numbers_and_test_for_null() {
        assert_rendered(
            "text/html",
            &[
                ("{{ row.price * 2 }} {{ -row.price }} {{ rows|sum(attribute='price') }}", "45.0 -22.5 25.5"),
                ("{{ row.price|round(1) }} {{ row.price|int }} {{ '%.3f'|format(row.price) }}", "22.5 22 22.500"),
                ("{% if row.price == row.rate and row.price > 10 and row.big > rows[1].big %}yes{% endif %}", "yes"),
                ("{% for item in rows|sort(attribute='price') %}{{ item.price }} {% endfor %}", "3.00 22.50 "),
                ("{{ (rows|selectattr('price', 'lt', 10)|first).price }} {{ rows[-1].note }}", "3.00 &lt;b&gt;"),
                (
                    "{% if row.note is none %}null{% endif %} {{ row.note|default('-', true) }} {{ rows|length }}",
                    "null - 2",
                ),
            ],
        );
        for template in ["{{ row.missing }}", "{{ missing ~ 'a' }}", "{{ row.price"] {
            assert!(render_rows("text/html", template).unwrap_err().to_string().contains("template:1"), "{template}");
        }
    }
}
