use std::time::Duration;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_ASN1, ECDSA_P256_SHA256_ASN1_SIGNING, ECDSA_P384_SHA384_ASN1,
    ECDSA_P384_SHA384_ASN1_SIGNING, ECDSA_P521_SHA512_ASN1, ECDSA_P521_SHA512_ASN1_SIGNING,
    EcdsaKeyPair, KeyPair, ParsedPublicKey,
};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use hive_core::{Error, ErrorKind, Result};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{
    CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer, TrustAnchor, UnixTime,
};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage, anchor_from_trusted_cert};

/// 1.3.6.1.5.5.7.3.3
const CODE_SIGNING: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 3];

/// A public key, or the root certificate of a publisher's keys.
#[derive(Debug, Clone)]
pub struct TrustedKey {
    name: String,
    anchor: Anchor,
}

#[derive(Debug, Clone)]
enum Anchor {
    Key(ParsedPublicKey),
    Root(TrustAnchor<'static>),
}

/// A private ECDSA key.
pub struct SigningKey(EcdsaKeyPair);

impl TrustedKey {
    /// Reads an ECDSA public key or a certificate. Judgements give `name` as the signer.
    pub fn from_pem(name: impl Into<String>, pem: &str) -> Result<Self> {
        let key = || parse_public(&SubjectPublicKeyInfoDer::from_pem_slice(pem.as_bytes()).ok()?);
        let root = || {
            let certificate = CertificateDer::from_pem_slice(pem.as_bytes()).ok()?;
            Some(anchor_from_trusted_cert(&certificate).ok()?.to_owned())
        };
        let anchor = key().map(Anchor::Key).or_else(|| root().map(Anchor::Root));
        let anchor = anchor.ok_or_else(|| unusable("an ECDSA public key or a certificate"))?;
        Ok(Self { name: name.into(), anchor })
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn vouches_for(
        &self,
        message: &[u8],
        signature: &[u8],
        chain: &[CertificateDer<'_>],
        now: Duration,
    ) -> bool {
        let key = match &self.anchor {
            Anchor::Key(key) => Some(key.clone()),
            Anchor::Root(root) => certified_key(root, chain, now),
        };
        key.is_some_and(|key| key.verify_sig(message, signature).is_ok())
    }
}

fn certified_key(
    root: &TrustAnchor<'_>,
    chain: &[CertificateDer<'_>],
    now: Duration,
) -> Option<ParsedPublicKey> {
    let (leaf, intermediates) = chain.split_first()?;
    let (leaf, roots) = (EndEntityCert::try_from(leaf).ok()?, std::slice::from_ref(root));
    let now = UnixTime::since_unix_epoch(now);
    let usage = KeyUsage::required_if_present(CODE_SIGNING);
    leaf.verify_for_usage(ALL_VERIFICATION_ALGS, roots, intermediates, now, usage, None, None)
        .ok()?;
    parse_public(&leaf.subject_public_key_info())
}

fn parse_public(der: &[u8]) -> Option<ParsedPublicKey> {
    [&ECDSA_P256_SHA256_ASN1, &ECDSA_P384_SHA384_ASN1, &ECDSA_P521_SHA512_ASN1]
        .into_iter()
        .find_map(|algorithm| ParsedPublicKey::new(algorithm, der).ok())
}

impl SigningKey {
    /// A new key on the curve P-256.
    pub fn generate() -> Result<Self> {
        EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).map(Self).map_err(failed)
    }

    /// Reads a key on P-256, P-384 or P-521, in PKCS #8 or SEC 1.
    pub fn from_pem(pem: &str) -> Result<Self> {
        let read = || {
            let der = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()?;
            [
                &ECDSA_P256_SHA256_ASN1_SIGNING,
                &ECDSA_P384_SHA384_ASN1_SIGNING,
                &ECDSA_P521_SHA512_ASN1_SIGNING,
            ]
            .into_iter()
            .find_map(|algorithm| {
                EcdsaKeyPair::from_private_key_der(algorithm, der.secret_der()).ok()
            })
        };
        read().map(Self).ok_or_else(|| unusable("an ECDSA private key without a password"))
    }

    /// The key itself, which must stay secret.
    pub fn private_pem(&self) -> Result<String> {
        Ok(pem("PRIVATE KEY", self.0.to_pkcs8v1().map_err(failed)?.as_ref()))
    }

    /// What others need to verify its signatures.
    pub fn public_pem(&self) -> Result<String> {
        Ok(pem("PUBLIC KEY", self.0.public_key().as_der().map_err(failed)?.as_ref()))
    }

    pub(super) fn sign_message(&self, message: &[u8]) -> Result<Vec<u8>> {
        Ok(self.0.sign(&SystemRandom::new(), message).map_err(failed)?.as_ref().to_vec())
    }
}

fn pem(label: &str, der: &[u8]) -> String {
    let lines: Vec<String> = der.chunks(48).map(|line| BASE64.encode(line)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

fn unusable(wanted: &str) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("it is not {wanted}, in PEM"))
        .with_hint("`hive keygen` makes a pair of keys")
}

fn failed(_: aws_lc_rs::error::Unspecified) -> Error {
    Error::new(ErrorKind::Io, "the cryptographic library failed")
}
