//! Removes a response's content codings while its body streams.

use std::io;
use std::pin::Pin;
use std::sync::Arc;

use async_compression::tokio::bufread::{BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder};
use async_compression::zstd::DParameter;
use futures_util::{TryStreamExt, stream};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, Response, StatusCode};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, StreamBody};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead};
use tokio_util::io::{ReaderStream, StreamReader};
use wasmtime_wasi_http::{Error, WasiBody};

use crate::capabilities::http::body::MeteredBody;
use crate::capabilities::http::session::Exchange;

const CHUNK_BYTES: usize = 32 << 10;
const MAX_CODINGS: usize = 3;
/// For each attempt. A Brotli or Zstandard decoder holds a window of up to 16 MiB in the host's memory.
const MAX_LARGE_DECODERS: usize = 16;
/// 8 MiB, the maximum that RFC 9659 allows in HTTP.
const MAX_ZSTD_WINDOW_LOG: u32 = 23;
/// The first byte of "large window" Brotli, which RFC 7932 forbids and whose window reaches 1 GiB.
const BROTLI_LARGE_WINDOW: u8 = 0x11;
/// In the low four bits of a zlib stream's first byte.
const ZLIB_METHOD: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// A body with an unknown coding, or a range of the encoded bytes, cannot be decoded and keeps its headers.
pub(super) fn decode_response(
    response: Response<WasiBody>,
    exchange: &Arc<Exchange>,
) -> Result<Response<WasiBody>, Error> {
    let (mut head, mut body) = response.into_parts();
    let codings = parse_codings(&head.headers).unwrap_or_default();
    if codings.is_empty() || body.is_end_stream() || head.status == StatusCode::PARTIAL_CONTENT {
        return Ok(Response::from_parts(head, body));
    }
    if codings.len() > MAX_CODINGS {
        return Err(Error::InternalError(Some(format!("the response has over {MAX_CODINGS} content codings"))));
    }
    head.headers.remove(CONTENT_ENCODING);
    head.headers.remove(CONTENT_LENGTH);
    for coding in codings.into_iter().rev() {
        // Every layer's output counts against `max_bytes`, which bounds a decompression bomb.
        body = MeteredBody::new(decode_body(body, coding, exchange.clone()), exchange, None).boxed_unsync();
    }
    Ok(Response::from_parts(head, body))
}

/// In the order that the server applied them. `None` if one is unknown.
fn parse_codings(headers: &HeaderMap) -> Option<Vec<Coding>> {
    let mut codings = Vec::new();
    for value in headers.get_all(CONTENT_ENCODING) {
        for name in value.to_str().ok()?.to_ascii_lowercase().split(',') {
            codings.push(match name.trim() {
                "" | "identity" => continue,
                "gzip" | "x-gzip" => Coding::Gzip,
                "deflate" => Coding::Deflate,
                "br" => Coding::Brotli,
                "zstd" => Coding::Zstd,
                _ => return None,
            });
        }
    }
    Some(codings)
}

fn decode_body(body: WasiBody, coding: Coding, exchange: Arc<Exchange>) -> WasiBody {
    let mut input = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
    let start_exchange = exchange.clone();
    let start_decoder = async move {
        let Some(&first_byte) = input.fill_buf().await?.first() else { return Ok(None) };
        let decoder_counter = &start_exchange.session.usage.large_decoder_counter;
        let reservation = matches!(coding, Coding::Brotli | Coding::Zstd).then(|| decoder_counter.clone());
        if reservation.is_some() && Arc::strong_count(decoder_counter) > MAX_LARGE_DECODERS + 1 {
            return Err(io::Error::other(start_exchange.deny_request(format!(
                "over {MAX_LARGE_DECODERS} br or zstd responses are being read at once. Read fewer at a time, or \
                 send `accept-encoding: gzip`"
            ))));
        }
        let chunks = ReaderStream::with_capacity(create_decoder(input, coding, first_byte)?, CHUNK_BYTES);
        Ok(Some(chunks.inspect_ok(move |_| _ = &reservation)))
    };
    let chunks = stream::once(start_decoder).try_filter_map(async |chunks| Ok(chunks)).try_flatten();
    let frames = chunks.and_then(async |chunk| {
        // A small input can decompress for seconds without blocking on I/O, and other jobs share this thread.
        tokio::task::yield_now().await;
        Ok(Frame::data(chunk))
    });
    let convert_error = move |error: io::Error| {
        error.downcast().unwrap_or_else(|error| {
            // A JavaScript guest does not receive the cause of a body's error.
            exchange
                .record_error(format!("the response's content-encoding is {coding:?}, and decoding failed: {error}"));
            Error::InternalError(Some("the response's body cannot be decompressed".into()))
        })
    };
    StreamBody::new(frames.map_err(convert_error)).boxed_unsync()
}

fn create_decoder(
    input: impl AsyncBufRead + Send + 'static,
    coding: Coding,
    first_byte: u8,
) -> io::Result<Pin<Box<dyn AsyncRead + Send>>> {
    // Otherwise a decoder would stop after the first of several concatenated members, and lose the rest.
    macro_rules! read_all_members {
        ($decoder:expr) => {{
            let mut decoder = $decoder;
            decoder.multiple_members(true);
            Ok(Box::pin(decoder))
        }};
    }
    match coding {
        Coding::Gzip => read_all_members!(GzipDecoder::new(input)),
        Coding::Deflate if first_byte & 0x0F == ZLIB_METHOD => read_all_members!(ZlibDecoder::new(input)),
        // RFC 9110 notes that some servers omit the zlib wrapper.
        Coding::Deflate => read_all_members!(DeflateDecoder::new(input)),
        Coding::Brotli if first_byte == BROTLI_LARGE_WINDOW => Err(io::Error::other("its window is over 16 MiB")),
        Coding::Brotli => read_all_members!(BrotliDecoder::new(input)),
        Coding::Zstd => {
            read_all_members!(ZstdDecoder::with_params(input, &[DParameter::window_log_max(MAX_ZSTD_WINDOW_LOG)]))
        }
    }
}
