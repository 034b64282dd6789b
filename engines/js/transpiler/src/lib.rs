//! Converts one TypeScript file to JavaScript. It is separate from the interpreter, which every job instantiates.

use std::path::Path;

use oxc::allocator::Allocator;
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::Parser;
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::transformer::{TransformOptions, Transformer};
use wasmill_abi::{Message, call_host, receive_message};

/// The message's JSON is the file's name, and its bytes are the source. The output ends with an inline source map.
///
/// # Safety
/// `lengths` must describe the host's pending message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn transpile(lengths: u64) {
    wasmill_abi::install_panic_hook();
    // SAFETY: guaranteed by the caller.
    let Message { json, bytes } = unsafe { receive_message(lengths) };
    let file_name: String = serde_json::from_slice(&json).expect("the host passes a string");
    match remove_types(&file_name, &String::from_utf8_lossy(&bytes)) {
        Ok(code) => drop(call_host(br#""succeed""#, code.as_bytes())),
        Err(message) => wasmill_abi::report_error(&message),
    }
}

fn remove_types(file_name: &str, source: &str) -> Result<String, String> {
    let check = |diagnostics: &Diagnostics| check_diagnostics(diagnostics, file_name, source);
    let (allocator, path) = (Allocator::default(), Path::new(file_name));
    let mut parsed = Parser::new(&allocator, source, SourceType::ts().with_module(true)).parse();
    check(&parsed.diagnostics)?;
    let analysis = SemanticBuilder::new_compiler().with_enum_eval(true).build(&parsed.program);
    check(&analysis.diagnostics)?;
    let scoping = analysis.semantic.into_scoping();
    let transformer = Transformer::new(&allocator, path, &TransformOptions::default());
    check(&transformer.build_with_scoping(scoping, &mut parsed.program).diagnostics)?;

    let options = CodegenOptions {
        source_map_path: Some(path.into()),
        comments: CommentOptions::disabled(),
        ..Default::default()
    };
    let output = Codegen::new().with_options(options).build(&parsed.program);
    Ok(format!("{}\n//# sourceMappingURL={}", output.code, output.map.expect("it is requested").to_data_url()))
}

/// Formats the first error as the interpreter formats a syntax error.
fn check_diagnostics(diagnostics: &Diagnostics, file_name: &str, source: &str) -> Result<(), String> {
    let Some(error) = diagnostics.errors().next() else { return Ok(()) };
    let offset = error.labels.last().map_or(0, |label| label.offset() as usize);
    let mut preceding_lines = source[..source.floor_char_boundary(offset)].split('\n');
    let (line, column) =
        (preceding_lines.clone().count(), preceding_lines.next_back().unwrap_or_default().chars().count() + 1);
    Err(format!("SyntaxError: {error}\n    at {file_name}:{line}:{column}"))
}
