//! Removes the installed functions that a new version of `code/` does not define.

use crate::connection::pool::decode_json;
use crate::connection::wire::Connection;
use crate::error::{Error, Result};

const FUNCTIONS: &str = "pg_proc where pronamespace = 'wasmill'::regnamespace";

/// Everything about a function that CREATE OR REPLACE may refuse to change.
const SIGNATURE: &str = "format('%s(%s) %s %s %s', proname, pg_get_function_identity_arguments(oid),
    pg_get_function_result(oid), pronargdefaults, prokind)";

/// Frees the names of the installed functions.
const RENAME_FUNCTIONS: &str = "
    do $$ declare installed regprocedure; begin
        for installed in select oid from pg_proc where pronamespace = 'wasmill'::regnamespace loop
            execute format('alter routine %s rename to %I', installed, 'replaced ' || installed::oid);
        end loop;
    end $$;";

/// Installs `code` in a savepoint to learn its signatures. The functions that match are later replaced in
/// place, so that calls in progress, grants and users' dependent objects survive.
///
/// A call in progress may need the old private functions, so those are only marked, for
/// `wasmill.drop_obsolete_objects`. Entry points are dropped at once, so that no old host runs old logic.
pub(super) async fn remove_outdated_functions(connection: &mut Connection, code: &str) -> Result<()> {
    let trial = format!(
        "savepoint trial; {RENAME_FUNCTIONS} {code}
         select json_agg(array[proname::text, {SIGNATURE}]) from {FUNCTIONS} and proname not like 'replaced %';
         rollback to trial"
    );
    let rows = connection.fetch_rows(&trial).await?;
    let row = rows.last().ok_or_else(|| Error::Decode("the list of function signatures is missing".into()))?;
    let (names, signatures): (Vec<String>, Vec<String>) =
        decode_json::<Vec<(String, String)>>(row, 0)?.into_iter().unzip();

    let installed = format!("select proname, {SIGNATURE}, oid::regprocedure, prosecdef from {FUNCTIONS}");
    let mut statements = Vec::new();
    for function in connection.fetch_rows(&installed).await? {
        let (identity, is_entry_point) = (function.get_text(2)?, function.get_text(3)? == "t");
        statements.push(if signatures.contains(&function.parse_column(1)?) {
            format!("comment on routine {identity} is null;")
        } else if is_entry_point || names.contains(&function.parse_column(0)?) {
            format!("drop routine {identity};")
        } else {
            format!("comment on routine {identity} is 'obsolete';")
        });
    }
    connection.fetch_rows(&statements.concat()).await.map(drop)
}
