//! Splits a libpq connection string, in URL or `key=value` form, into its parameters.
//!
//! Errors never quote a value: any of them could be a misplaced password.

use percent_encoding::percent_decode_str;

use crate::connection::parameters::Parameters;

pub(super) fn parse_connection_string(text: &str) -> Result<Parameters, String> {
    let text = text.trim();
    match text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
        Some(rest) => parse_url(rest),
        None => parse_pairs(text),
    }
}

fn parse_url(url: &str) -> Result<Parameters, String> {
    let (credentials, url) = match url.find(['@', '/']) {
        Some(index) if url[index..].starts_with('@') => (&url[..index], &url[index + 1..]),
        _ => ("", url),
    };
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    if url.contains('@') {
        return Err("the user or password contains @ or /; encode them as %40 and %2F".into());
    }
    let (servers, dbname) = url.split_once('/').unwrap_or((url, ""));
    let (hosts, ports): (Vec<&str>, Vec<&str>) = servers.split(',').map(split_server).unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let mut pairs =
        vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", dbname)];
    pairs.retain(|(_, value)| !value.is_empty());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        // libpq accepts this JDBC parameter too.
        let pair = if pair == "ssl=true" { "sslmode=require" } else { pair };
        pairs.push(pair.split_once('=').ok_or("a URL parameter has no `=`")?);
    }
    pairs.into_iter().map(|(key, value)| Ok((decode_percent_escapes(key)?, decode_percent_escapes(value)?))).collect()
}

fn split_server(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((ipv6, rest)) => (ipv6, rest.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn decode_percent_escapes(text: &str) -> Result<String, String> {
    percent_decode_str(text).decode_utf8().map(Into::into).map_err(|_| "a %-escape in the URL is not UTF-8".into())
}

fn parse_pairs(mut text: &str) -> Result<Parameters, String> {
    let mut parameters = Parameters::new();
    while !text.is_empty() {
        let (key, rest) = text
            .split_once('=')
            .filter(|(key, _)| {
                key.trim_end().chars().all(|character| character.is_ascii_alphabetic() || character == '_')
            })
            .ok_or("write it as postgres://user@host/database, or as host=… dbname=… user=…")?;
        let (value, rest) = parse_value(rest.trim_start())?;
        parameters.insert(key.trim_end().to_owned(), value);
        text = rest.trim_start();
    }
    Ok(parameters)
}

/// Returns the value at the start of `text`, and the remaining text.
fn parse_value(text: &str) -> Result<(String, &str), String> {
    let is_quoted = text.starts_with('\'');
    let mut characters = text[usize::from(is_quoted)..].chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            None if is_quoted => return Err("a quoted value has no closing quote".into()),
            None => break,
            Some('\'') if is_quoted => break,
            Some(space) if space.is_whitespace() && !is_quoted => break,
            Some('\\') => value.extend(characters.next()),
            Some(other) => value.push(other),
        }
    }
    Ok((value, characters.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn url_and_key_value_forms_parse_to_equal_parameters() {
        let url = parse_connection_string(
            "postgresql://app:p%40ss%20'x@[::1]:5433,db2/shop?sslmode=verify-full&options=-c%20a%3Db",
        );
        let pairs = parse_connection_string(
            r"user=app password = 'p@ss \'x' host=::1,db2 port=5433, dbname=shop sslmode=verify-full options=-c\ a=b",
        );
        assert_eq!(url, pairs);
        assert_eq!(url.unwrap()["password"], "p@ss 'x");
    }

    #[test]
    fn accepts_socket_directory_as_parameter_or_host() {
        assert_eq!(
            parse_connection_string("postgres:///shop?host=/run/pg"),
            parse_connection_string("postgres://%2Frun%2Fpg/shop")
        );
    }

    #[test]
    fn errors_omit_the_password() {
        for text in ["mysql://a:secret@db/x?a=b", "postgres://a:se/secret@db/x", "password='secret", "secret"] {
            assert!(!parse_connection_string(text).unwrap_err().contains("secret"), "{text}");
        }
    }
}
