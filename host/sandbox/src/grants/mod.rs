//! What the operator allows a plugin to do, as plain data that is deserialized from its TOML file.
//!
//! A grant has no run-time state. `capabilities` enforces it, and lists the steps for adding one.

pub mod address_policy;
pub mod children;
pub mod files;
pub mod http;
pub mod secrets;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;

use crate::grants::children::ChildrenGrant;
use crate::grants::files::DirectoryGrant;
use crate::grants::http::HttpGrant;
use crate::grants::secrets::SecretSource;
use crate::interface::ComponentInterface;

#[derive(Debug, Default)]
pub struct Grants {
    pub http: Option<Arc<HttpGrant>>,
    pub secrets: Option<BTreeMap<String, SecretSource>>,
    pub files: Option<BTreeMap<String, DirectoryGrant>>,
    pub children: Option<ChildrenGrant>,
    /// For each statement's name, whether its syntax shows a write.
    pub statements: Option<BTreeMap<String, bool>>,
    /// A JSON object.
    pub config: String,
    pub reuse: bool,
    /// Loads the plugin even if a secret is missing. A job fails only when it reads that secret.
    pub defers_secrets: bool,
}

/// A capability that a plugin may import only with a grant.
struct Capability {
    name: &'static str,
    wit_interface: &'static str,
    /// One line of TOML that would grant it.
    example_setting: &'static str,
    is_granted: fn(&Grants) -> bool,
}

const CAPABILITIES: &[Capability] = &[
    Capability {
        name: "http",
        wit_interface: "wasi:http/outgoing-handler",
        example_setting: r#"http.allow = ["https://api.example.com"]"#,
        is_granted: |grants| grants.http.is_some(),
    },
    Capability {
        name: "secrets",
        wit_interface: "wasmill:job/secrets",
        example_setting: r#"secrets.NAME.env = "VARIABLE""#,
        is_granted: |grants| grants.secrets.is_some(),
    },
    Capability {
        name: "files",
        wit_interface: "wasmill:job/files",
        example_setting: r#"files.NAME.path = "DIRECTORY""#,
        is_granted: |grants| grants.files.is_some(),
    },
    Capability {
        name: "children",
        wit_interface: "wasmill:job/children",
        example_setting: r#"children.kinds = ["KIND"]"#,
        is_granted: |grants| grants.children.is_some(),
    },
    Capability {
        name: "sql",
        wit_interface: "wasmill:job/sql",
        example_setting: r#"sql = { user = "ROLE", statements.NAME = "SQL" }"#,
        is_granted: |grants| grants.statements.is_some(),
    },
];

impl Grants {
    /// Returns the names of the granted capabilities.
    pub fn list_granted(&self) -> Vec<&'static str> {
        let granted = CAPABILITIES.iter().filter(|capability| (capability.is_granted)(self));
        granted.map(|capability| capability.name).collect()
    }

    /// Returns the name of each capability that `interface` imports without a grant, and a line that would grant it.
    pub fn list_missing(&self, interface: &ComponentInterface) -> Vec<(&'static str, &'static str)> {
        CAPABILITIES
            .iter()
            .filter(|capability| !(capability.is_granted)(self) && interface.has_import(capability.wit_interface))
            .map(|capability| (capability.name, capability.example_setting))
            .collect()
    }

    /// Checks that the secrets and directories are readable on this machine.
    ///
    /// A missing one is reported as an `io::Error`, which tells the caller that a later load may succeed.
    pub(crate) fn check_resources(&self) -> anyhow::Result<()> {
        for (name, source) in self.secrets.iter().flatten().filter(|_| !self.defers_secrets) {
            source.read().with_context(|| format!("secret {name}"))?;
        }
        for (name, directory) in self.files.iter().flatten() {
            directory.check_directory(name).with_context(|| format!("[files.{name}]"))?;
        }
        self.http.iter().filter(|_| !self.defers_secrets).try_for_each(|http| http.check_credentials())
    }
}
