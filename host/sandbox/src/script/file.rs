//! A script as a `.wasm` file: an empty component with the script in a custom section.
//!
//! `wasmill build` writes this format, so users store it and it must remain readable.

use wasm_encoder::{Component, CustomSection};
use wasmparser::{Parser, Payload};

use crate::script::assets::ScriptEngine;

/// Its contents are the script's file name, a NUL character and the script's contents.
const SECTION_NAME: &str = "wasmill:script@1";

#[derive(Debug, PartialEq)]
pub struct ScriptFile<'a> {
    /// It appears in stack traces, and its extension gives the language.
    pub name: &'a str,
    /// Source text in UTF-8, or a zip archive of Python files if `name` ends in `.pyz`.
    pub contents: &'a [u8],
}

impl<'a> ScriptFile<'a> {
    /// Returns `None` for any other file.
    pub fn decode(wasm: &'a [u8]) -> Option<Self> {
        let Payload::CustomSection(section) = Parser::new(0).parse_all(wasm).nth(1)?.ok()? else { return None };
        let mut parts = (section.name() == SECTION_NAME).then_some(section.data())?.splitn(2, |byte| *byte == 0);
        Some(Self { name: str::from_utf8(parts.next()?).ok()?, contents: parts.next()? })
    }

    pub fn encode(&self) -> Vec<u8> {
        let data = [self.name.as_bytes(), self.contents].join(&0).into();
        let mut component = Component::new();
        component.section(&CustomSection { name: SECTION_NAME.into(), data });
        component.finish()
    }

    /// Returns the engine that runs the script's jobs.
    pub fn get_engine(&self) -> ScriptEngine {
        if self.name.ends_with(".py") || self.name.ends_with(".pyz") {
            ScriptEngine::Python
        } else {
            ScriptEngine::JavaScript
        }
    }

    pub fn is_typescript(&self) -> bool {
        self.name.ends_with("ts")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_format_is_stable_and_a_truncated_file_is_no_script() {
        let (script, stored) =
            (ScriptFile { name: "a.js", contents: b"1\0" }, b"\0asm\r\0\x01\0\0\x18\x10wasmill:script@1a.js\x001\0");
        assert_eq!(script.encode(), stored);
        assert_eq!(ScriptFile::decode(stored), Some(script));
        assert!((0..stored.len()).all(|length| ScriptFile::decode(&stored[..length]).is_none()));
    }
}
