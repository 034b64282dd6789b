//! The engines' files, which the `build` scripts in `engines/` generate and the binary embeds.

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};

static JS_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../engines/js/dist");
static PYTHON_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../engines/python/dist");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ScriptEngine {
    JavaScript,
    /// Converts TypeScript to JavaScript, and runs no job.
    TypeScript,
    Python,
}

impl ScriptEngine {
    pub const ALL: [Self; 3] = [Self::JavaScript, Self::TypeScript, Self::Python];

    /// Returns a hash of all of the engine's files.
    pub fn get_version(self) -> &'static str {
        self.read_text("version")
    }

    /// Returns an uncompressed file of `dist`.
    pub fn read_text(self, path: &str) -> &'static str {
        self.get_files().get_file(path).and_then(|file| file.contents_utf8()).expect("the build generates it")
    }

    pub fn read_wasm(self) -> Vec<u8> {
        self.decompress_file(&format!("{}.wasm", self.get_module_name()))
    }

    /// Returns the memory before the first call, or no bytes if the module initializes it.
    pub(crate) fn read_initial_memory(self) -> Vec<u8> {
        self.decompress_file(&format!("{}.memory", self.get_module_name()))
    }

    /// Returns no bytes if there is no resource `name`.
    pub fn read_resource(self, name: &str) -> Vec<u8> {
        self.decompress_file(&format!("resources/{name}"))
    }

    fn get_module_name(self) -> &'static str {
        if self == Self::TypeScript { "transpiler" } else { "interpreter" }
    }

    fn get_files(self) -> &'static Dir<'static> {
        if self == Self::Python { &PYTHON_FILES } else { &JS_FILES }
    }

    fn decompress_file(self, path: &str) -> Vec<u8> {
        let file = self.get_files().get_file(format!("{path}.zst"));
        file.map_or_default(|file| zstd::decode_all(file.contents()).expect("the build compresses each file"))
    }
}
