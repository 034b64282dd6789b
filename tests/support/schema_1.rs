//! Databases and a plugin of the released schema 1, from `tests/fixtures/schema_1`.

use super::{Postgres, Project, Sql, get_repository_root, read_source};

pub const SCHEMA_1_FIXTURES: &str = "tests/fixtures/schema_1";

impl<'a> Project<'a> {
    /// `data_files` are loaded after the schema.
    pub fn with_schema_1(postgres: &'a Postgres, data_files: &[&str]) -> Self {
        let project = Self::in_database(postgres, postgres.create_database(""));
        // A dump changes its session's settings.
        let session = Sql::connect(&project.url);
        for file in ["schema.sql"].iter().chain(data_files) {
            session.fetch_rows(&read_source(&format!("{SCHEMA_1_FIXTURES}/{file}")));
        }
        project
    }

    pub fn and_schema_1_plugin(self) -> Self {
        std::fs::write(self.get_path("secret"), super::SECRET).unwrap();
        for file in ["able.toml", "able.wasm"] {
            self.deploy(file, std::fs::read(get_repository_root().join(SCHEMA_1_FIXTURES).join(file)).unwrap());
        }
        self
    }
}
