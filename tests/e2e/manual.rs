//! The documentation agrees with the code.

use std::fs;

use crate::support::*;

fn read_files(directory: &str) -> Vec<String> {
    let files = fs::read_dir(get_repository_root().join(directory)).unwrap();
    files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap_or_default()).collect()
}

#[test]
fn every_sql_example_runs() {
    let project = Project::empty();
    project.sql.fetch_rows("create table customers as select 'Ada' as name");
    let pages = read_files("docs");
    let blocks: Vec<&str> = pages.iter().flat_map(|page| page.split("```sql").skip(1)).collect();
    assert!(blocks.len() >= 5);
    blocks.iter().for_each(|block| drop(project.sql.fetch_rows(block.split("```").next().unwrap())));
}

#[test]
fn every_security_claim_names_a_test() {
    let (tests, page) = (read_files("tests/e2e").concat(), read_source("docs/security.md"));
    let named: Vec<&str> = page.lines().filter_map(|line| line.strip_suffix("` |")?.rsplit('`').next()).collect();
    assert_eq!(named.len(), page.lines().filter(|line| line.starts_with("| ")).count() - 1);
    named.iter().for_each(|name| assert!(tests.contains(&format!("#[test]\nfn {name}()")), "{name}"));
}
