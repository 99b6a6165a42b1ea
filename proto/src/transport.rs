//! Connections, and the token that every call carries.

use std::{net::IpAddr, time::Duration};

use tonic::{
    Request, Status,
    metadata::{AsciiMetadataValue, MetadataMap},
    service::{Interceptor, interceptor::InterceptedService},
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Server},
};

use crate::{
    PROTOCOL,
    error::root_cause,
    limits::MESSAGE_BYTES,
    v1::{agents_client::AgentsClient, blobs_client::BlobsClient, runs_client::RunsClient},
};

const PROTOCOL_HEADER: &str = "archsweep-protocol";
const TRANSIENT_HEADER: &str = "archsweep-transient";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// HTTP/2 pings end the calls to a peer that vanished without closing its socket.
const PING_EVERY: Duration = Duration::from_secs(15);
const PING_TIMEOUT: Duration = Duration::from_secs(30);
/// Several chunks in flight, so that a transfer does not wait a round trip for each.
const STREAM_WINDOW: u32 = 4 << 20;
const CONNECTION_WINDOW: u32 = 16 << 20;
const FRAME_BYTES: u32 = 256 << 10;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DialError {
    #[error(
        "`{0}` is not a coordinator's address: give https://HOST:PORT, http://HOST:PORT or unix:PATH"
    )]
    Address(String),
    #[error("the token is empty or has characters that no token has: copy it again")]
    Token,
    #[error(
        "cannot reach the coordinator at {address}: {cause}. Check the address, and that \
         `archsweep coordinator` runs there"
    )]
    Unreachable { address: String, cause: String },
    #[error(
        "cannot trust the coordinator at {address}: {cause}. ARCHSWEEP_CA must name the authority \
         that signed its certificate, which must be in date and for this host name"
    )]
    Certificate { address: String, cause: String },
}

/// Who may have signed the coordinator's certificate.
#[derive(Debug, Clone, Default)]
pub enum Trust {
    /// Any authority that this machine trusts.
    #[default]
    System,
    /// Only those in this PEM text.
    Authority(String),
}

/// A channel whose calls carry the token.
pub type Authorized = InterceptedService<Channel, Bearer>;

#[derive(Debug, Clone)]
pub struct Bearer {
    header: AsciiMetadataValue,
    is_transient: bool,
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.header.clone());
        request.metadata_mut().insert(PROTOCOL_HEADER, PROTOCOL.into());
        if self.is_transient {
            request.metadata_mut().insert(TRANSIENT_HEADER, 1.into());
        }
        Ok(request)
    }
}

/// The token that a call carries.
pub fn bearer_token(metadata: &MetadataMap) -> Option<&str> {
    let (scheme, token) = metadata.get("authorization")?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

/// Whether a call came by [`Connection::transient`].
pub fn is_transient(metadata: &MetadataMap) -> bool {
    metadata.contains_key(TRANSIENT_HEADER)
}

/// Refuses a caller that says it speaks another protocol. Other gRPC tools need not say.
pub fn check_protocol(metadata: &MetadataMap) -> Result<(), Status> {
    match metadata.get(PROTOCOL_HEADER).and_then(|it| it.to_str().ok()?.parse::<u32>().ok()) {
        Some(spoken) if spoken != PROTOCOL => Err(Status::failed_precondition(format!(
            "the caller speaks protocol {spoken} and the coordinator (archsweep {}) speaks \
             {PROTOCOL}: run the same release on both",
            env!("CARGO_PKG_VERSION")
        ))),
        _ => Ok(()),
    }
}

/// One HTTP/2 connection to a coordinator, which clones share. After a break, the next call
/// connects again.
#[derive(Debug, Clone)]
pub struct Connection(Channel, Bearer);

impl Connection {
    /// The same connection, for the blobs of a hunt's steps, which the coordinator does not keep.
    pub fn transient(&self) -> Self {
        Self(self.0.clone(), Bearer { is_transient: true, ..self.1.clone() })
    }

    fn authorized(&self) -> Authorized {
        InterceptedService::new(self.0.clone(), self.1.clone())
    }

    pub fn agents(&self) -> AgentsClient<Authorized> {
        AgentsClient::new(self.authorized()).max_decoding_message_size(MESSAGE_BYTES)
    }

    pub fn blobs(&self) -> BlobsClient<Authorized> {
        BlobsClient::new(self.authorized()).max_decoding_message_size(MESSAGE_BYTES)
    }

    pub fn runs(&self) -> RunsClient<Authorized> {
        RunsClient::new(self.authorized()).max_decoding_message_size(MESSAGE_BYTES)
    }
}

/// `dial_trusting` the system's authorities.
pub async fn dial(address: &str, token: &str) -> Result<Connection, DialError> {
    dial_trusting(address, token, &Trust::System).await
}

/// Connects to `https://HOST:PORT`, `http://HOST:PORT`, `HOST:PORT` or `unix:PATH`. The first call
/// checks the token.
pub async fn dial_trusting(
    address: &str,
    token: &str,
    trust: &Trust,
) -> Result<Connection, DialError> {
    let (address, token) = (address.trim(), token.trim());
    let mut endpoint = endpoint(address).ok_or_else(|| DialError::Address(address.to_owned()))?;
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(DialError::Token);
    }
    let mut header =
        AsciiMetadataValue::try_from(format!("Bearer {token}")).map_err(|_| DialError::Token)?;
    header.set_sensitive(true);
    let untrusted = |cause| DialError::Certificate { address: address.to_owned(), cause };
    if endpoint.uri().scheme_str() == Some("https") {
        let tls = ClientTlsConfig::new().timeout(CONNECT_TIMEOUT);
        let tls = match trust {
            Trust::System => tls.with_native_roots(),
            Trust::Authority(pem) => tls.ca_certificate(Certificate::from_pem(pem)),
        };
        endpoint = endpoint.tls_config(tls).map_err(|error| untrusted(root_cause(&error)))?;
    }
    let channel = endpoint
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_EVERY)
        .keep_alive_timeout(PING_TIMEOUT)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_frame_size(FRAME_BYTES)
        .connect()
        .await
        .map_err(|error| match root_cause(&error) {
            // The transport passes on only the words of rustls.
            cause if cause.contains("peer certificate") => untrusted(cause),
            cause if cause.contains("corrupt message") => untrusted("it does not speak TLS".into()),
            cause => DialError::Unreachable { address: address.to_owned(), cause },
        })?;
    Ok(Connection(channel, Bearer { header, is_transient: false }))
}

/// An address with no scheme is encrypted unless it is this machine's.
fn endpoint(address: &str) -> Option<Endpoint> {
    if let Some(path) = address.strip_prefix("unix:") {
        return Endpoint::from_shared(address.to_owned()).ok().filter(|_| !path.is_empty());
    }
    let (scheme, authority) = match address.split_once("://") {
        Some((scheme, rest)) => (scheme.to_ascii_lowercase(), rest),
        None if is_loopback(address) => ("http".to_owned(), address),
        None => ("https".to_owned(), address),
    };
    let endpoint = Endpoint::from_shared(format!("{scheme}://{authority}")).ok()?;
    let uri = endpoint.uri();
    let has_port = uri.port().is_some();
    let is_served = scheme == "http" && has_port
        || scheme == "https" && (has_port || address.contains("://") && !authority.contains(':'));
    (is_served && uri.host() != Some("") && uri.path() == "/").then_some(endpoint)
}

/// To end a message about a broken call with. A server that wants TLS just hangs up on plain text.
pub fn scheme_hint(address: &str) -> &'static str {
    let is_plain = !address.starts_with("unix:")
        && endpoint(address).is_some_and(|it| it.uri().scheme_str() == Some("http"));
    if is_plain { " (if it uses TLS, its URL starts with https://)" } else { "" }
}

fn is_loopback(authority: &str) -> bool {
    let host = authority.rsplit_once(':').map_or(authority, |it| it.0).trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

/// A server with the same windows and pings as `dial`. A caller that accepts TCP connections
/// itself must set `TCP_NODELAY` on them, or small answers wait 40 ms.
pub fn server() -> Server {
    Server::builder()
        .http2_keepalive_interval(Some(PING_EVERY))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_frame_size(FRAME_BYTES)
}

#[test]
fn only_this_machine_is_dialled_in_plain_text_unasked() {
    for (address, scheme) in [
        ("127.0.0.1:7411", "http"),
        ("[::1]:7411", "http"),
        ("LocalHost:7411", "http"),
        ("localhost.example:7411", "https"),
        ("192.0.2.1:7411", "https"),
        ("HTTP://192.0.2.1:7411", "http"),
        ("https://127.0.0.1:7411/", "https"),
        ("https://fleet.example", "https"),
    ] {
        assert_eq!(endpoint(address).unwrap().uri().scheme_str(), Some(scheme), "{address}");
    }
}
