//! From what a user types to a store.

use hive_core::{Error, ErrorKind, Result};
use url::Url;

use crate::Store;

pub(crate) async fn open(address: &str) -> Result<Store> {
    // `s3:/hive` is a mistyped URL, and `C:/hive` a folder.
    let scheme = address
        .split_once(':')
        .map(|it| it.0)
        .filter(|it| it.len() > 1 && !it.contains(['/', '\\']));
    if scheme.is_none() && !address.is_empty() {
        return Store::folder(address.as_ref()).await;
    }
    let url = Url::parse(address).map_err(|fault| wrong(&fault.to_string()))?;
    match url.scheme() {
        "file" => Store::folder(&url.to_file_path().map_err(|()| wrong("it has a host"))?).await,
        "s3" if !url.username().is_empty() || url.password().is_some() => {
            Err(wrong("it has a key")
                .with_hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead"))
        }
        "s3" if !url.has_host() => Err(wrong("it needs two slashes, and a bucket")),
        "s3" => bucket(&url),
        other => Err(wrong(&format!("Hive knows no `{other}://`"))),
    }
}

#[cfg(feature = "s3")]
fn bucket(url: &Url) -> Result<Store> {
    use std::time::Duration;

    use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
    use object_store::{ClientConfigKey, RetryConfig};

    let mut builder = AmazonS3Builder::from_env();
    for (name, value) in url.query_pairs() {
        builder = match &*name {
            "endpoint" => builder.with_config(Key::S3Endpoint, value),
            "region" => builder.with_region(value),
            _ => return Err(wrong("only `endpoint` and `region` may follow its `?`")),
        };
    }
    let endpoint =
        [Key::S3Endpoint, Key::Endpoint].iter().find_map(|it| builder.get_config_value(it));
    if endpoint
        .as_ref()
        .is_some_and(|it| !Url::parse(it).is_ok_and(|it| it.scheme().starts_with("http")))
    {
        return Err(wrong("its endpoint must start with http:// or https://"));
    }
    // Without keys, the client would fetch this machine's AWS role and show it to that endpoint.
    let may_use_role = endpoint.as_ref().is_none_or(|it| it.contains(".amazonaws.com"));
    let has_no_role = std::env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|it| it == "true")
        && builder.get_config_value(&Key::WebIdentityTokenFile).is_none();
    if builder.get_config_value(&Key::AccessKeyId).is_none() && (!may_use_role || has_no_role) {
        return Err(Error::new(ErrorKind::Config, "the store needs keys")
            .with_hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
    }
    // Callers have caches to fall back on, so they should not wait the default three minutes.
    let retry = RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(10),
        ..RetryConfig::default()
    };
    let objects = builder
        .with_bucket_name(url.host_str().ok_or_else(|| wrong("it names no bucket"))?)
        .with_allow_http(endpoint.is_some_and(|it| it.starts_with("http://")))
        .with_config(Key::Client(ClientConfigKey::Timeout), "1h")
        .with_config(Key::Client(ClientConfigKey::ReadTimeout), "30s")
        .with_retry(retry)
        .build()
        .map_err(|fault| wrong(&fault.to_string()))?;
    let store = Store { objects: std::sync::Arc::new(objects), prefix: String::new() };
    let prefix = object_store::path::Path::from_url_path(url.path());
    Ok(match prefix.map_err(|fault| wrong(&fault.to_string()))?.as_ref() {
        "" => store,
        prefix => store.under(prefix),
    })
}

#[cfg(not(feature = "s3"))]
fn bucket(_: &Url) -> Result<Store> {
    Err(Error::new(ErrorKind::Config, "this build has no S3")
        .with_hint("use the release archive, or build with the feature `s3`"))
}

fn wrong(why: &str) -> Error {
    Error::new(ErrorKind::Config, format!("cannot use the store's address: {why}"))
        .with_hint("give a folder, or s3://BUCKET/PREFIX")
}
