//! The URL standard. `builtins/globals/url.ts` declares these functions.

use rquickjs::function::Func;
use rquickjs::{Object, Result};
use url::{Url, form_urlencoded, quirks};

use crate::convert::Text;

pub fn add_functions(module: &Object<'_>) -> Result<()> {
    module.set("parseUrl", Func::from(parse_url))?;
    module.set("setComponent", Func::from(set_component))?;
    module.set("getOrigin", Func::from(|href: Text| Url::parse(&href.0).ok().map(|url| quirks::origin(&url))))?;
    module.set("parseQuery", Func::from(parse_query))?;
    module.set(
        "encodeQueryComponent",
        Func::from(|text: Text| String::from_iter(form_urlencoded::byte_serialize(text.0.as_bytes()))),
    )
}

/// Returns one component per line, because no component can contain a newline.
fn format_components(url: &Url) -> String {
    use quirks::{hash, host, hostname, href, password, pathname, port, protocol, search, username};
    [href, protocol, username, password, host, hostname, port, pathname, search, hash]
        .map(|get_component| get_component(url))
        .join("\n")
}

fn parse_url(input: Text, base: Option<Text>) -> Option<String> {
    let base = base.map(|base| Url::parse(&base.0)).transpose().ok()?;
    Url::options().base_url(base.as_ref()).parse(&input.0).ok().as_ref().map(format_components)
}

/// An invalid `value` leaves the URL unchanged, as the standard specifies.
fn set_component(href: Text, name: Text, Text(value): Text) -> Option<String> {
    let url = &mut Url::parse(&href.0).ok()?;
    match name.0.as_str() {
        "protocol" => quirks::set_protocol(url, &value).unwrap_or_default(),
        "username" => quirks::set_username(url, &value).unwrap_or_default(),
        "password" => quirks::set_password(url, &value).unwrap_or_default(),
        "host" => quirks::set_host(url, &value).unwrap_or_default(),
        "hostname" => quirks::set_hostname(url, &value).unwrap_or_default(),
        "port" => quirks::set_port(url, &value).unwrap_or_default(),
        "pathname" => quirks::set_pathname(url, &value),
        "search" => quirks::set_search(url, &value),
        "hash" => quirks::set_hash(url, &value),
        _ => return None,
    }
    Some(format_components(url))
}

fn parse_query(query: Text) -> Vec<Vec<String>> {
    form_urlencoded::parse(query.0.as_bytes())
        .map(|(name, value)| vec![name.into_owned(), value.into_owned()])
        .collect()
}
