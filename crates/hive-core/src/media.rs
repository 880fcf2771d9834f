use std::fmt;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const EXTENSIONS: &[&str] =
    &["avif", "bmp", "gif", "heic", "jpeg", "jpg", "pdf", "png", "tif", "tiff", "webp"];
const SIGNATURES: &[&[u8]] = &[b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"];

/// An image or a PDF for a model to look at. Clones share the bytes.
///
/// A tool gives a file as it is. Before a model gets it, Hive checks it and scales a large image down.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Media {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    tokens: u32,
    #[serde(rename = "data", serialize_with = "to_base64", deserialize_with = "from_base64")]
    bytes: Arc<[u8]>,
}

impl Media {
    /// The most bytes of a file that are read to make one.
    pub const MAX_BYTES: usize = 64 * 1024 * 1024;

    /// A file's name and its content, which says what format it has.
    pub fn new(name: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        let kind = "application/octet-stream".into();
        Self { name: name.into(), kind, tokens: 0, bytes: bytes.into() }
    }

    /// Records what a check found: the media type, and about how many tokens a model spends on it.
    #[must_use]
    pub fn checked(self, media_type: &str, tokens: u32) -> Self {
        Self { kind: media_type.into(), tokens, ..self }
    }

    /// Whether a file with this name, which starts with these bytes, is meant as an image or a PDF.
    pub fn is_meant(name: &Path, start: &[u8]) -> bool {
        let extension = name.extension().unwrap_or_default();
        EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
            || SIGNATURES.iter().any(|signature| start.starts_with(signature))
            || start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP")
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// In a prompt, `image/png`, `image/jpeg` or `application/pdf`.
    pub fn media_type(&self) -> &str {
        &self.kind
    }

    /// Whether its format has been found.
    pub fn is_checked(&self) -> bool {
        self.is_image() || self.kind == "application/pdf"
    }

    /// Whether it has been found to be an image.
    pub fn is_image(&self) -> bool {
        self.kind.starts_with("image/")
    }

    /// The content.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The content in base64, as most APIs take it.
    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.bytes)
    }

    /// About how many tokens a model spends on it.
    pub fn tokens(&self) -> usize {
        self.tokens as usize
    }
}

impl fmt::Debug for Media {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Media({:?}, {}, {} bytes)", self.name, self.kind, self.bytes.len())
    }
}

fn to_base64<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(from: D) -> Result<Arc<[u8]>, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(from)?);
    bytes.map(Arc::from).map_err(serde::de::Error::custom)
}
