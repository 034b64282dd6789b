//! Plugins that use capabilities, and the logins and secrets that they need.

use serde_json::Value;

use super::{Project, build_guest};

pub const SECRET: &str = "correct horse/battery";

impl Project<'_> {
    /// A role for handlers' SQL, with `SECRET` as its password and in the file `secret`.
    pub fn create_handler_role(&self) -> String {
        let role = format!("handler_{}", self.database);
        if !self.get_path("secret").exists() {
            std::fs::write(self.get_path("secret"), format!("{SECRET}\r\n")).unwrap();
            self.sql.fetch_rows(&format!(
                "create role {role} login password '{SECRET}';
                 alter default privileges in schema public grant select, insert, update on tables to {role};
                 select wasmill.grant_access('{role}', 'sql')"
            ));
        }
        role
    }

    /// Grants that allow nothing, overridden by the keys of `settings`.
    pub fn build_capabilities_settings(&self, settings: &str) -> String {
        let defaults = format!(
            "[http]\n[secrets]\n[files]\n[children]\n[sql]\nuser = '{}'\npassword = {{ file = 'secret' }}\nstatements = {{}}",
            self.create_handler_role()
        );
        let mut merged: toml::Table = defaults.parse().unwrap();
        for (key, value) in settings.parse::<toml::Table>().unwrap() {
            match (merged.get_mut(&key), value) {
                (Some(toml::Value::Table(table)), toml::Value::Table(overrides)) => table.extend(overrides),
                (_, value) => drop(merged.insert(key, value)),
            }
        }
        merged.to_string()
    }

    pub fn and_capabilities(self, settings: &str) -> Self {
        self.deploy("capabilities.toml", self.build_capabilities_settings(settings));
        self.deploy("capabilities.wasm", build_guest("capabilities"));
        self
    }

    /// Runs a script of the `capabilities` plugin until it succeeds.
    #[track_caller]
    pub fn run_script(&self, script: Value) -> Value {
        self.sql.wait_for_result(self.sql.enqueue("capabilities", script, "max_attempts => 1"))
    }

    #[track_caller]
    pub fn run_failing_script(&self, script: Value) -> String {
        self.sql.wait_for_failure(self.sql.enqueue("capabilities", script, "max_attempts => 1"))
    }

    /// Returns the error of a first attempt that was released, which does not count towards `max_attempts`.
    #[track_caller]
    pub fn run_until_released(&self, kind: &str, script: Value) -> String {
        let id = self.sql.enqueue(kind, script, "max_attempts => 1");
        self.sql.wait_until(&format!("exists (select from wasmill.attempts where job_id = {id})"));
        assert_eq!(self.sql.list_attempts(id, "outcome")[0], "released", "{}", self.sql.get_job(id, "error"));
        assert_ne!(self.sql.get_job(id, "state"), "failed");
        self.sql.list_attempts(id, "error").remove(0)
    }
}
