//! The model signatures of the Open Source Security Foundation: a Sigstore bundle around an in-toto
//! statement of each file's digest.

mod keys;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use hive_core::{Error, ErrorKind, Result};
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::keys::{SigningKey, TrustedKey};
use crate::{Bundle, Digest, is_system_litter};

/// The signature's place in a skill's folder.
pub const SIGNATURE_FILE: &str = "skill.oms.sig";

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
const PREDICATE_TYPE: &str = "https://model_signing/signature/v1.0";
/// The reference tool neither signs nor expects these, which no client runs or shows to a model.
const UNSIGNED: [&str; 3] = [SIGNATURE_FILE, ".gitattributes", ".gitignore"];

pub(crate) enum Fault {
    Unsigned,
    Unreadable,
    Untrusted,
    /// A trusted key signed something else.
    Altered(String),
}

#[derive(Deserialize)]
struct Resource {
    name: String,
    algorithm: String,
    digest: String,
}

/// The name of the key that signed exactly these files. Certificates must be valid at `now`, the
/// time since 1970.
pub fn verify(bundle: &Bundle, keys: &[TrustedKey], now: Duration) -> Result<String> {
    check(bundle, keys, now).map_err(|fault| Error::new(ErrorKind::Refused, fault.to_string()))
}

/// Refuses a signature that is not for exactly these files, whoever made it. Having none is no fault.
pub fn verify_files(bundle: &Bundle) -> Result<()> {
    let payload = read(bundle).and_then(|document| decode(&document["dsseEnvelope"]["payload"]));
    match payload.and_then(|payload| compare(bundle, &payload)) {
        Ok(()) | Err(Fault::Unsigned) => Ok(()),
        Err(fault) => {
            Err(Error::new(ErrorKind::Refused, format!("its signature is broken: {fault}"))
                .with_hint(format!("run `hive sign` again, or remove {SIGNATURE_FILE}")))
        }
    }
}

pub(crate) fn check(bundle: &Bundle, keys: &[TrustedKey], now: Duration) -> Result<String, Fault> {
    let document = read(bundle)?;
    let envelope = &document["dsseEnvelope"];
    let (payload, signature) =
        (decode(&envelope["payload"])?, decode(&envelope["signatures"][0]["sig"])?);
    let chain = document["verificationMaterial"]["x509CertificateChain"]["certificates"].as_array();
    let chain = chain.into_iter().flatten().map(|it| decode(&it["rawBytes"]).map(Into::into));
    let (chain, message) = (chain.collect::<Result<Vec<_>, _>>()?, encoded_for_signing(&payload));
    let key = keys.iter().find(|key| key.vouches_for(&message, &signature, &chain, now));
    let key = key.ok_or(Fault::Untrusted)?;
    compare(bundle, &payload)?;
    Ok(key.name().to_owned())
}

fn read(bundle: &Bundle) -> Result<Value, Fault> {
    let document = bundle.read(SIGNATURE_FILE).ok_or(Fault::Unsigned)?;
    serde_json::from_slice(document).map_err(|_| Fault::Unreadable)
}

fn decode(text: &Value) -> Result<Vec<u8>, Fault> {
    text.as_str().and_then(|text| BASE64.decode(text).ok()).ok_or(Fault::Unreadable)
}

fn compare(bundle: &Bundle, payload: &[u8]) -> Result<(), Fault> {
    let statement: Value = serde_json::from_slice(payload).map_err(|_| Fault::Unreadable)?;
    let resources = Vec::<Resource>::deserialize(&statement["predicate"]["resources"]).ok();
    let resources = resources.filter(|_| statement["predicateType"] == PREDICATE_TYPE);
    let resources = resources.ok_or(Fault::Unreadable)?;
    if resources.iter().any(|it| it.algorithm != "sha256") {
        return Err(Fault::Unreadable);
    }
    let mut signed: BTreeMap<_, _> = resources.into_iter().map(|it| (it.name, it.digest)).collect();
    for (path, _) in bundle.files() {
        match signed.remove(path) {
            Some(digest) if bundle.read(path).is_some_and(|it| Digest::of(it).hex() == digest) => {}
            Some(_) => return Err(Fault::Altered(format!("`{path}` has changed"))),
            None if UNSIGNED.contains(&path) => {}
            None => return Err(Fault::Altered(format!("`{path}` was added"))),
        }
    }
    // An install leaves out litter, though it be signed.
    signed
        .into_keys()
        .find(|path| !is_system_litter(path))
        .map_or(Ok(()), |path| Err(Fault::Altered(format!("`{path}` was removed"))))
}

impl SigningKey {
    /// The contents of [`SIGNATURE_FILE`] for the skill of this name.
    pub fn sign(&self, name: &str, bundle: &Bundle) -> Result<String> {
        let mut files: Vec<_> = bundle.files().filter(|it| !UNSIGNED.contains(&it.0)).collect();
        files.sort_by(|a, b| a.0.split('/').cmp(b.0.split('/')));
        let (mut resources, mut digests) = (Vec::new(), Vec::new());
        for (path, file) in files {
            let digest = file.bytes().map(Digest::of).ok_or_else(|| {
                Error::new(ErrorKind::InvalidSkill, format!("the link `{path}` cannot be signed"))
                    .with_hint("put a copy of its target there")
            })?;
            resources.push(json!({ "name": path, "algorithm": "sha256", "digest": digest.hex() }));
            digests.extend(digest.0);
        }
        let ignored: Vec<&str> = UNSIGNED.into_iter().chain([".git", ".github"]).collect();
        let serialization = json!({ "method": "files", "hash_type": "sha256", "allow_symlinks": false, "ignore_paths": ignored });
        let payload = json!({
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{ "name": name, "digest": { "sha256": Digest::of(&digests).hex() } }],
            "predicateType": PREDICATE_TYPE,
            "predicate": { "serialization": serialization, "resources": resources },
        })
        .to_string();
        let signature = self.sign_message(&encoded_for_signing(payload.as_bytes()))?;
        let hint = Digest::of(self.public_pem()?.as_bytes()).hex();
        let document = json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": { "publicKey": { "hint": hint }, "tlogEntries": [] },
            "dsseEnvelope": {
                "payload": BASE64.encode(payload),
                "payloadType": PAYLOAD_TYPE,
                "signatures": [{ "sig": BASE64.encode(signature), "keyid": "" }],
            },
        });
        Ok(document.to_string())
    }
}

/// DSSE's pre-authentication encoding.
fn encoded_for_signing(payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {PAYLOAD_TYPE} {} ", PAYLOAD_TYPE.len(), payload.len()).as_bytes(), payload]
        .concat()
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned => write!(f, "there is no {SIGNATURE_FILE}"),
            Self::Unreadable => {
                write!(f, "{SIGNATURE_FILE} is not a model signature of version 1.0 over SHA-256")
            }
            Self::Untrusted => f.write_str("no trusted key made the signature"),
            Self::Altered(change) => write!(f, "{change} since the skill was signed"),
        }
    }
}
