//! Sends a file to a client.

use std::path::PathBuf;

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_util::io::ReaderStream;
use utoipa::ToSchema;

use crate::failure::{Answer, Failure};
use crate::folder;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(crate) struct Binary(#[expect(dead_code, reason = "it only describes a body")] Vec<u8>);

/// As an attachment, so that no browser runs a page that a script wrote.
pub(crate) async fn send(folder: PathBuf, path: String) -> Answer<Response> {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " .-_()".contains(c);
    let plain_name: String = name.chars().map(|c| if is_plain(c) { c } else { '_' }).collect();
    let true_name = utf8_percent_encode(name, ESCAPED);
    let headers = [
        (header::CONTENT_TYPE, media_type(name)),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{plain_name}\"; filename*=UTF-8''{true_name}"),
        ),
    ];
    let file = hive_io::blocking(move || folder::open(&folder, &path)).await;
    let file = tokio::fs::File::from_std(file.map_err(|_| Failure::missing("file"))?);
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(file, 64 << 10))).into_response())
}

pub(crate) fn media_type(name: &str) -> String {
    mime_guess::from_path(name).first_or_octet_stream().to_string()
}
