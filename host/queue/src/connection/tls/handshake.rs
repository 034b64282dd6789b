//! Negotiates TLS on a new connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::BytesMut;
use postgres_protocol::message::frontend;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, ClientConfig, SignatureScheme};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsConnector;

use crate::connection::tls::channel_binding::hash_certificate;
use crate::connection::tls::files::{read_client_key, read_trust_store};
use crate::connection::tls::settings::TlsSettings;
use crate::connection::tls::verifier::ServerVerifier;
use crate::connection::wire::Stream;
use crate::error::{Error, Result};

pub(crate) enum NegotiationResult {
    Encrypted {
        stream: Box<dyn Stream>,
        certificate_hash: Option<Vec<u8>>,
    },
    /// The server has TLS disabled.
    Declined(Box<dyn Stream>),
    UntrustedCertificate(String),
}

pub(crate) async fn negotiate_tls(
    mut stream: Box<dyn Stream>,
    host: &str,
    settings: &TlsSettings,
) -> Result<NegotiationResult> {
    if !settings.is_direct {
        let mut request = BytesMut::new();
        frontend::ssl_request(&mut request);
        stream.write_all(&request).await?;
        // Unbuffered, so that plaintext after this byte cannot be read as part of the encrypted stream.
        match stream.read_u8().await? {
            b'S' => {}
            b'N' => return Ok(NegotiationResult::Declined(stream)),
            _ => return Err(Error::Connect("the response to SSLRequest is not valid. Check the port".into())),
        }
    }
    let (config, client_certificate) = build_client_config(host, settings)?;
    // This name is only for SNI, which is omitted for an IP address.
    let name = ServerName::try_from(host.to_owned()).unwrap_or(std::net::Ipv4Addr::UNSPECIFIED.into());
    let stream = match TlsConnector::from(Arc::new(config)).connect(name, stream).await {
        Ok(stream) => stream,
        Err(error) => return classify_handshake_error(error),
    };

    let session = stream.get_ref().1;
    if settings.is_direct && session.alpn_protocol().is_none() {
        return Err(Error::Connect("the server did not negotiate ALPN. Remove sslnegotiation=direct".into()));
    }
    if settings.requires_client_certificate && !client_certificate.was_sent.load(Relaxed) {
        let message = "sslcertmode=require, but no client certificate was sent. Set sslcert and sslkey, and \
                       ssl_ca_file on the server";
        return Err(Error::Connect(message.into()));
    }
    let certificate_hash = session.peer_certificates().and_then(|chain| hash_certificate(chain.first()?));
    Ok(NegotiationResult::Encrypted { stream: Box::new(stream), certificate_hash })
}

fn build_client_config(host: &str, settings: &TlsSettings) -> Result<(ClientConfig, Arc<ClientCertificate>)> {
    #[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = ServerVerifier {
        trust_store: read_trust_store(settings)?,
        expected_host: (settings.mode == "verify-full").then(|| host.to_owned()),
        algorithms: provider.signature_verification_algorithms,
    };
    let client_certificate =
        Arc::new(ClientCertificate { key: read_client_key(settings)?, was_sent: AtomicBool::new(false) });
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&settings.versions)
        .map_err(|error| Error::Connect(error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_client_cert_resolver(client_certificate.clone());
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    config.enable_sni = settings.sends_sni;
    Ok((config, client_certificate))
}

fn classify_handshake_error(error: std::io::Error) -> Result<NegotiationResult> {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(CertificateError::Other(reason))) => {
            Ok(NegotiationResult::UntrustedCertificate(reason.to_string()))
        }
        _ => Err(Error::Connect(format!(
            "the TLS handshake failed: {error}. The server needs TLS 1.2 or 1.3 within ssl_min_protocol_version, \
             and a P-256, P-384, Ed25519 or RSA key of at least 2048 bits"
        ))),
    }
}

#[derive(Debug)]
struct ClientCertificate {
    key: Option<Arc<CertifiedKey>>,
    was_sent: AtomicBool,
}

impl ResolvesClientCert for ClientCertificate {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.was_sent.store(self.key.is_some(), Relaxed);
        self.key.clone()
    }

    fn has_certs(&self) -> bool {
        self.key.is_some()
    }
}
