//! The names that a component imports and exports.

#[derive(Debug)]
pub struct ComponentInterface {
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl ComponentInterface {
    /// A script can reach every capability.
    pub(crate) fn for_script() -> Self {
        let names =
            ["context", "log", "steps", "parents", "children", "config", "secrets", "files", "sql", "interpreter"];
        let mut imports: Vec<String> = names.iter().map(|name| format!("wasmill:job/{name}")).collect();
        imports.push("wasi:http/outgoing-handler".into());
        Self { imports, exports: vec!["wasmill:job/handler".into()] }
    }

    /// `name` has no version.
    pub(crate) fn has_import(&self, name: &str) -> bool {
        self.imports.iter().any(|import| import.split('@').next() == Some(name))
    }

    /// An interpreter imports every capability, whichever ones its script uses.
    pub fn is_interpreter(&self) -> bool {
        self.has_import("wasmill:job/interpreter")
    }
}
