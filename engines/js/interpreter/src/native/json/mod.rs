//! Faster versions of the one-argument forms of `JSON.parse` and `JSON.stringify`. QuickJS's own copy text one
//! character at a time, and each of those calls checks fuel and preemption.

mod parse;
mod stringify;

use rquickjs::function::Func;
use rquickjs::{Ctx, Function, Object, Result, Value};

pub fn add_functions(module: &Object<'_>) -> Result<()> {
    module.set("parse", Func::from(parse::parse_json))?;
    let test_text = |text: rquickjs::String<'_>| Result::Ok(may_lose_digits(text.to_cstring()?.as_bytes()));
    module.set("mayLoseDigits", Func::from(test_text))?;
    module.set("tryReportResult", Func::from(try_report_result))?;
    module.set("stringify", Func::from(stringify::stringify_value))
}

/// Parses a job's args without copying them to a string first. Returns `None` if they need the SDK's `parseJson`.
pub fn try_parse_args<'js>(ctx: Ctx<'js>, text: &str) -> Option<Value<'js>> {
    if may_lose_digits(text.as_bytes()) { None } else { parse::parse_text(ctx, text) }
}

/// Sends a job's result without copying it to a string first. Returns false if it needs the SDK's `toJson`, which
/// describes an error and replaces an unpaired surrogate.
fn try_report_result<'js>(ctx: Ctx<'js>, value: Value<'js>, stringify_other: Function<'js>) -> bool {
    match stringify::stringify_value(ctx.clone(), value, stringify_other) {
        Ok(Some(text)) if text.contains("\\ud") => false,
        Ok(text) => {
            wasmill_abi::call_host(br#""succeed""#, text.as_deref().unwrap_or("null").as_bytes());
            true
        }
        Err(_) => {
            ctx.catch();
            false
        }
    }
}

/// Equals the SDK's `MAY_LOSE_DIGITS`, which would take longer than parsing `text`.
fn may_lose_digits(bytes: &[u8]) -> bool {
    let mut run_length = 0;
    bytes.iter().enumerate().any(|(index, byte)| {
        let has_long_exponent = run_length > 0 && byte.eq_ignore_ascii_case(&b'e') && {
            let sign_length = usize::from(matches!(bytes.get(index + 1), Some(b'+' | b'-')));
            bytes[index + 1 + sign_length..].iter().take(3).take_while(|byte| byte.is_ascii_digit()).count() == 3
        };
        run_length = if byte.is_ascii_digit() || *byte == b'.' { run_length + 1 } else { 0 };
        has_long_exponent || run_length == 16
    })
}
