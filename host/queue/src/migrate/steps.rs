//! The migration files, and which of them a database lacks.
//!
//! Numbered files change tables and run once. The files in `code/` define functions and views, and
//! all run again whenever any of them differs from what the database has. `code_revisions.txt`
//! numbers their versions, so that an older binary never installs its own over a newer one's.

use include_dir::{Dir, File, include_dir};

use crate::connection::wire::Row;
use crate::error::{Error, Result};

static MIGRATIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../migrations");

const CODE_REVISIONS: &str = include_str!("../../../../migrations/code_revisions.txt");
pub(super) const CODE: &str = "code";

/// Increases with every change to the functions and views.
pub fn get_code_revision() -> usize {
    CODE_REVISIONS.lines().filter(|line| !line.starts_with('#')).count()
}

pub(super) struct Step {
    pub name: String,
    pub sql: String,
}

impl Step {
    pub fn get_checksum(&self) -> String {
        let hash = blake3::hash(self.sql.replace('\r', "").as_bytes());
        if self.name == CODE { format!("{} {hash}", get_code_revision()) } else { hash.to_string() }
    }
}

fn list_steps() -> Vec<Step> {
    let read_sorted = |directory: &'static Dir| {
        let mut files: Vec<&File> =
            directory.files().filter(|file| file.path().extension() == Some("sql".as_ref())).collect();
        files.sort_by_key(|file| file.path());
        files.into_iter().map(|file| (file.path().display().to_string(), file.contents_utf8().expect("SQL is UTF-8")))
    };
    let mut steps: Vec<Step> = read_sorted(&MIGRATIONS).map(|(name, sql)| Step { name, sql: sql.into() }).collect();
    let code = read_sorted(MIGRATIONS.get_dir(CODE).expect("migrations/code exists"));
    steps.push(Step { name: CODE.into(), sql: code.map(|(_, sql)| sql).collect() });
    steps
}

pub(super) fn list_pending_steps(applied: &[Row]) -> Result<Vec<Step>> {
    let mut steps = list_steps();
    for row in applied {
        let (name, checksum) = (row.get_text(0)?, row.get_text(1)?);
        let revision: usize = checksum.split_once(' ').and_then(|(revision, _)| revision.parse().ok()).unwrap_or(0);
        let reject_newer = |evidence: String| {
            Err(Error::Schema(format!(
                "the schema is newer than this wasmill understands ({evidence}). Upgrade wasmill"
            )))
        };
        match steps.iter().position(|step| step.name == name) {
            Some(index) if steps[index].get_checksum() == checksum => drop(steps.remove(index)),
            Some(_) if name == CODE && revision > get_code_revision() => {
                return reject_newer(format!("its functions have revision {revision}, not {}", get_code_revision()));
            }
            Some(_) if name == CODE => {}
            Some(_) => {
                return Err(Error::Schema(format!(
                    "the schema comes from a development build whose migration {name} differs from this one. \
                     Use that build, or restore the backup from before it"
                )));
            }
            None => return reject_newer(format!("it has migration {name}")),
        }
    }
    Ok(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_change_to_the_functions_has_its_own_revision() {
        let checksum = list_steps().pop().unwrap().get_checksum();
        let hash = checksum.split_once(' ').unwrap().1;
        assert_eq!(CODE_REVISIONS.lines().last(), Some(hash), "append {hash} to migrations/code_revisions.txt");
    }

    #[test]
    fn the_sql_is_valid_in_every_database_encoding() {
        assert!(list_steps().iter().all(|step| step.sql.is_ascii()));
    }

    #[test]
    fn the_released_migration_is_unchanged() {
        assert_eq!(list_steps()[0].get_checksum(), "0d6569b42a1ea227db3beebafe98f2f394d867367ddba48a4ffae9510bf08cb2");
    }
}
