//! A private certificate authority, and an HTTPS mock with a certificate that it signed.

use std::path::Path;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_rustls::rustls::{ServerConfig, pki_types::PrivateKeyDer};

pub struct Certificates {
    pub authority: String,
    pub server: rcgen::Certificate,
    pub key: KeyPair,
}

pub fn generate_certificates(names: &[&str]) -> Certificates {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let (key, names) = (KeyPair::generate().unwrap(), names.iter().map(|name| name.to_string()).collect::<Vec<_>>());
    let server = CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
    Certificates { authority: authority.pem(), server, key }
}

/// Writes `authority.pem` into the directory, and returns the port. After a CONNECT request, it acts as
/// the origin server too. `respond` maps a request line to a response body.
pub fn serve_tls(directory: &Path, names: &[&str], respond: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> u16 {
    let certificates = generate_certificates(names);
    std::fs::write(directory.join("authority.pem"), certificates.authority).unwrap();
    let key = PrivateKeyDer::try_from(certificates.key.serialize_der()).unwrap();
    wasmill_sandbox::install_tls_provider();
    #[allow(deprecated, reason = "the provider is installed above")]
    let tls = ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![certificates.server.der().clone()], key)
        .unwrap();
    let port = super::find_free_port();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind(("127.0.0.1", port))).unwrap();
    let serve = async move {
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
        while let Ok((mut client, _)) = listener.accept().await {
            let mut first_byte = [0];
            if client.peek(&mut first_byte).await.is_ok() && first_byte == *b"C" {
                read_request_line(&mut client).await;
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            }
            let Ok(mut client) = acceptor.accept(client).await else { continue };
            let body = respond(&read_request_line(&mut client).await);
            let head = format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            client.write_all(&[head.as_bytes(), &body].concat()).await.unwrap();
            let _ = client.shutdown().await;
        }
    };
    std::thread::spawn(move || runtime.block_on(serve));
    port
}

async fn read_request_line(stream: impl tokio::io::AsyncRead + Unpin) -> String {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).await.unwrap() > 2 {}
    head.lines().next().unwrap().into()
}
