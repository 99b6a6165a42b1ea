//! Posts JSON with `curl`, which knows the site's proxies and certificates.

use std::{
    io::{
        Write, {self},
    },
    process::{Command, Stdio},
    str::FromStr,
};

/// Its URL is often a secret, so it is in no message and on no child's command line.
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
        let mut body = tempfile::NamedTempFile::new()?;
        body.write_all(json)?;
        let mut curl = Command::new("curl")
            .args(["--disable", "--silent", "--show-error", "--globoff", "--config", "-"])
            .args(["--max-time", "20", "--retry", "2", "--output", "/dev/null"])
            .args(["--write-out", "%{http_code}", "--header", "Expect:"])
            .args(["--header", "Content-Type: application/json", "--data-binary"])
            .arg(format!("@{}", body.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| io::Error::other(format!("cannot start curl: {error}")))?;
        let sent = curl.stdin.take().map(|mut it| writeln!(it, "url = \"{}\"", self.0));
        let output = curl.wait_with_output()?;
        sent.transpose()?;
        let [code, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        match output.status.success() {
            true if code.starts_with('2') => Ok(()),
            true => Err(io::Error::other(format!("it answered with status {code}"))),
            false => {
                Err(io::Error::other(errors.lines().last().unwrap_or("curl failed").to_owned()))
            }
        }
    }
}
