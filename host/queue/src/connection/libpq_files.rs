//! libpq's password file and connection service file.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::connection::parameters::Parameters;

/// Returns the path only if the file exists.
pub(super) fn find_home_file(relative_path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(relative_path)).filter(|path| path.exists())
}

/// `key` is the host, port, database and user.
pub(super) fn read_password(path: &Path, key: [&str; 4]) -> Option<String> {
    if path.metadata().ok()?.permissions().mode() & 0o077 != 0 {
        tracing::warn!(
            "ignoring the password file {}, which other users can access. Set its mode to 0600",
            path.display()
        );
        return None;
    }
    find_password(&String::from_utf8_lossy(&std::fs::read(path).ok()?), key)
}

fn find_password(text: &str, key: [&str; 4]) -> Option<String> {
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let (mut fields, mut characters) = (vec![String::new()], line.chars());
        while let Some(character) = characters.next() {
            match character {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.push(characters.next().unwrap_or('\\')),
                other => fields.last_mut()?.push(other),
            }
        }
        let is_match = fields.iter().zip(key).all(|(field, value)| field == "*" || field == value);
        fields.into_iter().nth(4).filter(|_| is_match)
    })
}

/// The user's file takes precedence over the system's.
pub(super) fn read_service(name: &str) -> Result<Parameters, String> {
    let user_file = std::env::var_os("PGSERVICEFILE").map(PathBuf::from).or_else(|| find_home_file(".pg_service.conf"));
    // libpq's default directory is chosen at build time. These are those of Debian and Red Hat.
    let directories = std::env::var("PGSYSCONFDIR")
        .map_or(vec!["/etc/postgresql-common".into(), "/etc/sysconfig/pgsql".into(), "/etc".into()], |name| vec![name]);
    let system_files = directories.iter().map(|directory| Path::new(directory).join("pg_service.conf"));
    for path in user_file.into_iter().chain(system_files.filter(|path| path.exists())) {
        let text =
            std::fs::read_to_string(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if let Some(parameters) = find_service(&text, name) {
            return parameters
                .map_err(|line_number| format!("line {line_number} of {} is not key=value", path.display()));
        }
    }
    Err(format!("service {name:?} is not defined. Add [{name}] to ~/.pg_service.conf, or set PGSERVICEFILE"))
}

/// The error is a line number, because the line could contain a password.
fn find_service(text: &str, name: &str) -> Option<Result<Parameters, usize>> {
    let mut lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    lines.find(|(line, _)| line.starts_with(&format!("[{name}]")))?;
    let pairs = lines.take_while(|(line, _)| !line.starts_with('[')).map(|(line, line_number)| {
        line.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or(line_number)
    });
    // In libpq, the first value of a repeated key applies.
    Some(pairs.collect::<Result<Vec<_>, _>>().map(|pairs| pairs.into_iter().rev().collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uses_password_of_first_matching_line() {
        let text = "#*:*:*:*:comment\ndb:5432\n\\:\\:1:*:shop:app:a\\:b\\\\c\r\n*:*:*:app:fallback\n";
        assert_eq!(find_password(text, ["::1", "5432", "shop", "app"]).unwrap(), r"a:b\c");
        assert_eq!(find_password(text, ["db", "5432", "shop", "app"]).unwrap(), "fallback");
        assert_eq!(find_password(text, ["db", "5432", "shop", "other"]), None);
    }

    #[test]
    fn reads_only_the_section_of_the_named_service() {
        let text = "[shop2]\nport=1\n[shop]\n# comment\n host=db\nhost=other\noptions=-c a=b\n[broken]\nsecret\n";
        let expected = crate::connection::conninfo::parse_connection_string("host=db options='-c a=b'").unwrap();
        assert_eq!(find_service(text, "shop"), Some(Ok(expected)));
        assert_eq!((find_service(text, "broken"), find_service(text, "sho")), (Some(Err(9)), None));
    }
}
