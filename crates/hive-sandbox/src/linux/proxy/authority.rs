//! The certificate authority with which the proxy answers for a secret's host.
//!
//! Its key is made when first needed and never leaves this process. Only confined commands trust it.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::{fs, io};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hive_core::{Error, Result};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

/// Each names a file of trusted certificates to some common program.
const VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "DENO_CERT",
    "AWS_CA_BUNDLE",
];

static AUTHORITY: LazyLock<Result<Authority, String>> =
    LazyLock::new(|| Authority::new().map_err(|cause| cause.to_string()));

pub(super) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// Its own certificate and those that the host trusts, as PEM.
    bundle: String,
    pub(super) connector: TlsConnector,
}

impl Authority {
    pub(super) fn get() -> io::Result<&'static Self> {
        AUTHORITY.as_ref().map_err(|cause| io::Error::other(cause.clone()))
    }

    fn new() -> Result<Self, Box<dyn std::error::Error>> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Hive's proxy");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;

        let trusted = rustls_native_certs::load_native_certs().certs;
        let mut bundle = String::new();
        for certificate in [issuer.der()].into_iter().chain(&trusted) {
            bundle.push_str("-----BEGIN CERTIFICATE-----\n");
            for line in certificate.chunks(48) {
                writeln!(bundle, "{}", BASE64_STANDARD.encode(line))?;
            }
            bundle.push_str("-----END CERTIFICATE-----\n");
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted);
        let config = ClientConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self { issuer, bundle, connector: Arc::new(config).into() })
    }

    /// What answers a client as this host.
    pub(super) fn acceptor(
        &self,
        host: &str,
    ) -> Result<TlsAcceptor, Box<dyn std::error::Error + Send + Sync>> {
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, "A host behind Hive's proxy");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python insists on it since 3.13.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.issuer)?;
        let config = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.into()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )?;
        Ok(Arc::new(config).into())
    }
}

/// Writes the trusted certificates into a folder, and gives the variables that lead there.
pub(super) fn variables(folder: &Path) -> Result<[(&'static str, OsString); VARIABLES.len()]> {
    let file = folder.join("certificates.pem");
    Authority::get()
        .and_then(|authority| fs::write(&file, &authority.bundle))
        .map_err(|cause| Error::io("write", &file, &cause))?;
    Ok(VARIABLES.map(|name| (name, file.clone().into())))
}
