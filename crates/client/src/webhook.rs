//! Posts JSON, through the site's proxy and trusting the machine's certificates.

use std::{io, str::FromStr, time::Duration};

use ureq::{
    Agent,
    tls::{RootCerts, TlsConfig},
};

const TIME_LIMIT: Duration = Duration::from_secs(20);

/// Its URL is often a secret, so it is in no message.
#[derive(Clone)]
pub struct Webhook(String);

impl FromStr for Webhook {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = text.trim();
        let is_plain = url.bytes().all(|it| it.is_ascii_graphic() && !b"\"\\".contains(&it));
        let scheme = url.split_once("://").filter(|it| !it.1.is_empty());
        match scheme.map(|it| it.0.to_ascii_lowercase()).as_deref() {
            Some("http" | "https") if is_plain => Ok(Self(url.to_owned())),
            _ => Err("a webhook is an http:// or https:// URL, with no spaces or quotes"),
        }
    }
}

impl Webhook {
    /// Follows no redirect, and gives up within about a minute.
    pub fn post(&self, json: &[u8]) -> io::Result<()> {
        #[expect(deprecated, reason = "gRPC uses this provider too")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
        let config = Agent::config_builder().tls_config(tls.build()).http_status_as_error(false);
        let agent = config.timeout_global(Some(TIME_LIMIT)).max_redirects(0).build().new_agent();
        let mut pauses = [1, 2].map(Duration::from_secs).into_iter();
        loop {
            let (may_pass, problem) = match agent
                .post(&self.0)
                .content_type("application/json")
                .send(json)
            {
                Ok(answer) if answer.status().is_success() => return Ok(()),
                Ok(answer) => {
                    let code = answer.status().as_u16();
                    (matches!(code, 408 | 429 | 500..), format!("it answered with status {code}"))
                }
                Err(ureq::Error::BadUri(_) | ureq::Error::Http(_)) => {
                    (false, "its URL is malformed".into())
                }
                Err(error) => (matches!(error, ureq::Error::Timeout(_)), error.to_string()),
            };
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => std::thread::sleep(pause),
                None => return Err(io::Error::other(problem)),
            }
        }
    }
}
