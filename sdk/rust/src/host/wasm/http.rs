//! Sends a request through `wasi:http`.

use std::io::{self, Read};

use url::{Position, Url};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingBody, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme,
};
use wasip2::io::streams::{InputStream, StreamError};

use crate::types::http::{Error, RequestHead, Response};

const MAX_CHUNK_BYTES: usize = 64 << 10;

pub fn send(request: RequestHead, url: &Url, source: Option<&mut dyn Read>) -> Result<Response, Error> {
    let (outgoing, options) = (build_request(&request, url)?, RequestOptions::new());
    let timeout_ns = Some(request.timeout.as_nanos().try_into().unwrap_or(u64::MAX));
    let _ = options.set_first_byte_timeout(timeout_ns).and(options.set_between_bytes_timeout(timeout_ns));
    let body = source.map(|source| (source, outgoing.body().expect("the request body is taken once")));
    let future_response = outgoing_handler::handle(outgoing, Some(options)).map_err(convert_error)?;
    if let Some((source, body)) = body {
        write_body(source, body)?;
    }
    future_response.subscribe().block();
    let incoming = future_response
        .get()
        .and_then(Result::ok)
        .expect("the response is ready, and is taken once")
        .map_err(convert_error)?;
    let headers =
        incoming.headers().entries().into_iter().map(|(name, value)| (name, String::from_utf8_lossy(&value).into()));
    let body = incoming.consume().expect("the response body is taken once");
    let body = Box::new(Body { stream: body.stream().expect("the stream is taken once"), _body: body });
    Ok(Response { status: incoming.status(), headers: headers.collect(), body })
}

fn build_request(request: &RequestHead, url: &Url) -> Result<OutgoingRequest, Error> {
    let headers = Fields::new();
    for (name, value) in &request.headers {
        headers
            .append(name, value.as_bytes())
            .map_err(|_| Error::Invalid(format!("the header {name:?} is malformed or reserved")))?;
    }
    let outgoing = OutgoingRequest::new(headers);
    let scheme = if url.scheme() == "https" { Scheme::Https } else { Scheme::Http };
    outgoing
        .set_method(&Method::Other(request.method.clone()))
        .map_err(|()| Error::Invalid("the method is malformed".into()))?;
    outgoing
        .set_scheme(Some(&scheme))
        .and(outgoing.set_authority(Some(url.authority())))
        .and(outgoing.set_path_with_query(Some(&url[Position::BeforePath..])))
        .map_err(|()| Error::Invalid("the URL is too long, or its host is malformed".into()))?;
    Ok(outgoing)
}

/// A failed write is not an error: if the server stops reading, its response has the cause.
fn write_body(source: &mut dyn Read, body: OutgoingBody) -> io::Result<()> {
    let stream = body.write().expect("the stream is taken once");
    let (writable, mut buffer) = (stream.subscribe(), vec![0; 8 << 10]);
    loop {
        let byte_count = source.read(&mut buffer)?;
        let mut unsent = &buffer[..byte_count];
        while !unsent.is_empty() {
            writable.block();
            let Ok(capacity) = stream.check_write() else { return Ok(()) };
            let (chunk, remainder) = unsent.split_at(unsent.len().min(capacity as usize));
            if stream.write(chunk).is_err() {
                return Ok(());
            }
            unsent = remainder;
        }
        match byte_count {
            0 => break,
            _ if byte_count == buffer.len() => buffer.resize(MAX_CHUNK_BYTES, 0),
            _ => {}
        }
    }
    drop(writable);
    drop(stream);
    let _ = OutgoingBody::finish(body, None);
    Ok(())
}

/// `stream` is declared first, because it must be dropped before its parent resource `_body`.
struct Body {
    stream: InputStream,
    _body: IncomingBody,
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            match self.stream.blocking_read(buffer.len().min(MAX_CHUNK_BYTES) as u64) {
                Ok(bytes) if bytes.is_empty() => {}
                Ok(bytes) => return bytes.as_slice().read(buffer),
                Err(StreamError::Closed) => break,
                Err(StreamError::LastOperationFailed(error)) => return Err(io::Error::other(error.to_debug_string())),
            }
        }
        Ok(0)
    }
}

fn convert_error(code: ErrorCode) -> Error {
    match code {
        ErrorCode::HttpRequestDenied => Error::Denied,
        ErrorCode::HttpRequestUriInvalid => Error::Invalid("the URL is malformed".into()),
        ErrorCode::HttpRequestMethodInvalid => Error::Invalid("the method is not allowed".into()),
        ErrorCode::HttpResponseTimeout | ErrorCode::ConnectionTimeout => Error::Failed("timed out".into()),
        ErrorCode::ConnectionRefused => Error::Failed("the connection was refused".into()),
        ErrorCode::InternalError(Some(message)) => Error::Failed(message),
        other => Error::Failed(other.to_string()),
    }
}
