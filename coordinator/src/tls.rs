//! The coordinator's certificate, and a small site's own authority that signs it.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use tonic::transport::{Identity, Server, ServerTlsConfig};

use crate::CoordinatorError;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const DAY: Duration = Duration::from_secs(24 * 3600);
const AUTHORITY_DAYS: u32 = 20 * 365;
/// The longest that every browser accepts from a private authority.
pub const CERTIFICATE_DAYS: u32 = 825;

/// PEM files. The certificate's may go on with those of intermediate authorities.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Tls {
    /// The files that `issue` writes.
    pub fn in_folder(folder: &Path) -> Self {
        Self { certificate: folder.join("coordinator.pem"), key: folder.join("coordinator.key") }
    }

    /// The certificate that clients and agents must trust, among the files that `issue` writes.
    pub fn authority_in(folder: &Path) -> PathBuf {
        folder.join("ca.pem")
    }

    /// Writes a certificate for these host names and addresses. The folder's authority signs it,
    /// and is made first if there is none, so renewing changes nothing for those who trust it.
    pub fn issue(folder: &Path, hosts: &[String]) -> Result<Self, CoordinatorError> {
        if let Some(host) = hosts.iter().find(|host| !is_host(host)) {
            return Err(CoordinatorError::NotAHost(host.clone()));
        }
        fs::create_dir_all(folder).map_err(|cause| CoordinatorError::file(folder, cause))?;
        let authority = authority(folder)?;
        let failed = CoordinatorError::failed::<rcgen::Error>;
        let mut params = params("archsweep coordinator", hosts, CERTIFICATE_DAYS)?;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().map_err(failed)?;
        let certificate = params.signed_by(&key, &authority).map_err(failed)?;
        let files = Self::in_folder(folder);
        write(&files.key, &key.serialize_pem(), 0o600)?;
        write(&files.certificate, &certificate.pem(), 0o644)?;
        Ok(files)
    }

    pub(crate) fn secure(&self, server: Server) -> Result<Server, CoordinatorError> {
        let identity = Identity::from_pem(read(&self.certificate)?, read(&self.key)?);
        let config = ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_TIMEOUT);
        server.tls_config(config).map_err(|error| {
            let (key, cause) = (self.key.display(), archsweep_proto::root_cause(&error));
            let why = format!("it must be a PEM certificate whose key is in {key} ({cause})");
            CoordinatorError::file(&self.certificate, why)
        })
    }
}

fn authority(folder: &Path) -> Result<Issuer<'static, KeyPair>, CoordinatorError> {
    let (certificate, key_file) = (Tls::authority_in(folder), folder.join("ca.key"));
    let mut params = params("archsweep site authority", &[], AUTHORITY_DAYS)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    if certificate.exists() {
        let key = KeyPair::from_pem(&read(&key_file)?);
        return Ok(Issuer::new(params, key.map_err(|it| CoordinatorError::file(&key_file, it))?));
    }
    let key = KeyPair::generate().map_err(CoordinatorError::failed)?;
    write(&key_file, &key.serialize_pem(), 0o600)?;
    write(&certificate, &params.self_signed(&key).map_err(CoordinatorError::failed)?.pem(), 0o644)?;
    Ok(Issuer::new(params, key))
}

fn params(name: &str, hosts: &[String], days: u32) -> Result<CertificateParams, CoordinatorError> {
    let mut params = CertificateParams::new(hosts).map_err(CoordinatorError::failed)?;
    params.distinguished_name.push(DnType::CommonName, name);
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    // From yesterday, for nodes whose clocks are behind.
    params.not_before = rcgen::date_time_ymd(1970, 1, 1) + since_epoch - DAY;
    params.not_after = params.not_before + DAY * days;
    Ok(params)
}

fn is_host(text: &str) -> bool {
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
    };
    text.parse::<std::net::IpAddr>().is_ok()
        || text.strip_prefix("*.").unwrap_or(text).split('.').all(is_label)
}

fn read(path: &Path) -> Result<String, CoordinatorError> {
    let text = fs::read_to_string(path).map_err(|cause| CoordinatorError::file(path, cause))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn write(path: &Path, text: &str, mode: u32) -> Result<(), CoordinatorError> {
    Ok(archsweep_store::replace_file(path, text.as_bytes(), Some(mode))?)
}
