//! Content codings, charsets and URL forms in handlers' HTTP requests.

use async_compression::tokio::bufread::{BrotliEncoder, DeflateEncoder, GzipEncoder, ZlibEncoder, ZstdEncoder};
use futures_util::FutureExt;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt};
use wasmill_sdk::testing::{FakeResponse, Test};
use wasmill_sdk::{Job, http};

use crate::http::build_get_action;
use crate::support::*;

const TEXT: &str = "Zoë pays 5 €";
const TEXT_IN_WINDOWS_1252: &[u8] = b"Zo\xeb pays 5 \x80";

fn read_all(mut encoder: impl AsyncRead + Unpin) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).now_or_never().unwrap().unwrap();
    bytes
}

fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    read_all(GzipEncoder::new(bytes))
}

/// Runs for each language, with its `capabilities` plugin loaded.
pub fn assert_responses_are_decoded(project: &Project, server: &HttpServer) {
    let utf_16: Vec<u8> = format!("\u{FEFF}{TEXT}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let marked_utf_8 = format!("\u{FEFF}{TEXT}");
    for (content_type, body, expected) in [
        ("text/plain", TEXT.as_bytes(), TEXT),
        ("text/plain; charset=iso-8859-1", TEXT_IN_WINDOWS_1252, TEXT),
        ("text/csv;header=present; Charset=\"Windows-1252\"", TEXT_IN_WINDOWS_1252, TEXT),
        ("text/plain; charset=Shift_JIS", b"\x93\xfa\x96\x7b", "日本"),
        ("text/plain; charset=utf-16", &utf_16, TEXT),
        ("text/plain; charset=iso-8859-1", marked_utf_8.as_bytes(), TEXT),
        ("text/plain; charset=binary", TEXT.as_bytes(), TEXT),
    ] {
        let url =
            server.add_response(&[("content-type", content_type), ("content-encoding", "gzip")], compress_gzip(body));
        assert_eq!(project.run_script(json!([build_get_action(url)])), json!([200, expected]), "{content_type}");
    }

    let body = b"{\"name\": \"Zo\xeb\", \"id\": 9007199254740993, \"x\": 0.10000000000000001}";
    let url = server.add_response(&[("content-type", "application/json; charset=latin1")], body.into());
    let expected = json!({ "name": "Zoë", "id": 9_007_199_254_740_993_i64, "x": 0.1 });
    assert_eq!(project.run_script(json!([{ "get_json": url }])), expected);

    let mut truncated = compress_gzip(TEXT.as_bytes());
    truncated.truncate(truncated.len() - 4);
    let url = server.add_response(&[("content-encoding", "gzip")], truncated);
    assert_contains_all(&project.run_failing_script(json!([build_get_action(url)])), &["decoding failed"]);
}

/// Runs for each language, with its `capabilities` plugin loaded.
pub fn assert_urls_are_normalized(project: &Project, server: &HttpServer) {
    let send = |url: String, headers| {
        project.run_script(json!([{ "http": { "method": "POST", "url": url, "headers": headers, "body": "a" } }]));
        server.list_requests().pop().unwrap()
    };
    let plain = send(format!(" \t{}\n", server.get_url("a b/é%20c?q=d e#fragment")), json!({}));
    assert_eq!((&*plain.path, &*plain.query), ("/a%20b/%C3%A9%20c", "q=d%20e"));
    assert_eq!(plain.headers["user-agent"], concat!("wasmill/", env!("CARGO_PKG_VERSION")));
    assert!(!plain.headers.contains_key("authorization"));

    let add_credentials = |credentials: &str| server.get_url("in").replace("://", &format!("://{credentials}@"));
    for (credentials, expected) in [("ada:p%40ss:é", "YWRhOnBAc3M6w6k="), ("token", "dG9rZW46"), (":key", "OmtleQ==")]
    {
        let received = send(add_credentials(credentials), json!({}));
        assert_eq!(received.headers["authorization"], format!("Basic {expected}"));
        assert_eq!((&*received.headers["host"], &*received.body), (&server.origin["http://".len()..], &b"a"[..]));
    }
    let explicit = send(add_credentials("ada:pass"), json!({ "Authorization": "Bearer t", "User-Agent": "shop" }));
    assert_eq!((&*explicit.headers["authorization"], &*explicit.headers["user-agent"]), ("Bearer t", "shop"));
}

#[test]
fn the_host_decodes_every_content_coding_within_max_bytes() {
    let server = HttpServer::start();
    let project =
        Project::empty().and_capabilities(&format!("[http]\nallow = ['{}']\nmax_bytes = '1MiB'", server.origin));
    let _host = project.start_host("");
    let get_encoded =
        |coding, body| json!([build_get_action(server.add_response(&[("content-encoding", coding)], body))]);
    let text = TEXT.repeat(10_000);
    let bytes = text.as_bytes();
    for (coding, body) in [
        ("GZIP", compress_gzip(bytes)),
        ("x-gzip", [compress_gzip(&bytes[..3]), compress_gzip(&bytes[3..])].concat()),
        ("deflate", read_all(ZlibEncoder::new(bytes))),
        ("deflate", read_all(DeflateEncoder::new(bytes))),
        ("br", read_all(BrotliEncoder::new(bytes))),
        ("zstd", read_all(ZstdEncoder::new(bytes))),
        ("deflate, gzip", compress_gzip(&read_all(ZlibEncoder::new(bytes)))),
        ("identity", bytes.into()),
        ("aws-chunked", bytes.into()),
    ] {
        assert!(project.run_script(get_encoded(coding, body)) == json!([200, text]), "{coding}");
    }
    assert_eq!(project.run_script(get_encoded("gzip", Vec::new())), json!([200, ""]));
    let url = server.add_response(&[("content-encoding", "gzip")], compress_gzip(bytes));
    assert_eq!(project.run_script(json!([{ "http": { "method": "HEAD", "url": url } }])), json!([200, ""]));

    assert_contains_all(
        &project.run_failing_script(get_encoded("gzip", compress_gzip(&vec![0; 2 << 20]))),
        &["max_bytes = "],
    );
    assert_contains_all(&project.run_failing_script(get_encoded("gzip", bytes.into())), &["decoding failed"]);
    assert_contains_all(&project.run_failing_script(get_encoded("br", vec![0x11, 0x1e])), &["over 16 MiB"]);
    assert_contains_all(
        &project.run_failing_script(get_encoded("br, br, br, br", bytes.into())),
        &["over 3 content codings"],
    );
    assert_contains_all(&project.run_failing_script(get_encoded("identity", vec![0xeb])), &["not valid UTF-8"]);

    let url = server.add_response(&[("content-encoding", "br")], read_all(BrotliEncoder::new(&[0; 40_000][..])));
    assert_eq!(project.run_script(json!([{ "hold_responses": [16, url] }])), 16);
    assert_contains_all(
        &project.run_failing_script(json!([{ "hold_responses": [17, url] }])),
        &["over 16 br or zstd responses"],
    );
}

#[test]
fn a_urls_credentials_follow_only_redirects_to_its_own_origin() {
    let (origin_server, other_server) = (HttpServer::start(), HttpServer::start());
    let project = Project::empty()
        .and_capabilities(&format!("http.allow = ['{}', '{}']", origin_server.origin, other_server.origin));
    let _host = project.start_host("");
    let get_authorization_after_redirect = |location: String| {
        let url = origin_server.get_url(&format!("?status=302&location={location}%3Fecho_header=authorization"));
        project.run_script(json!([build_get_action(url.replacen("://", "://ada:pass@", 1))]))[1].clone()
    };
    assert_eq!(get_authorization_after_redirect("/moved".into()), "Basic YWRhOnBhc3M=");
    assert_eq!(get_authorization_after_redirect(other_server.get_url("")), "0");
    assert_eq!(
        get_authorization_after_redirect(other_server.get_url("").replace("://", "://token@")),
        "Basic dG9rZW46"
    );
}

#[test]
fn the_rust_fake_normalizes_urls_and_decodes_responses() {
    let response = FakeResponse::new(200, compress_gzip(TEXT_IN_WINDOWS_1252))
        .header("Content-Encoding", "gzip")
        .header("Content-Type", "text/plain; charset=iso-8859-1");
    let mut test = Test::default().http(move |_| Ok(response.clone()));
    let handler = |job: Job<String>| http::get(job.args).send()?.text();
    assert_eq!(test.run(handler, " https://ada:pass@bücher.test/a b "), Ok(json!(TEXT)));
    assert_eq!(test.requests()[0].url, "https://xn--bcher-kva.test/a%20b");
    assert_eq!(test.requests()[0].headers, [("authorization".into(), "Basic YWRhOnBhc3M=".into())]);
    assert_contains_all(&test.run(handler, "shop.test/a").unwrap_err().to_string(), &["must start with http"]);
}
