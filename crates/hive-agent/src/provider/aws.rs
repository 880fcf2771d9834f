//! Signs Bedrock's requests with credentials from the AWS chain.

pub(super) use self::signer::Signer;

const DEFAULT_REGION: &str = "us-east-1";

pub(super) fn endpoint(region: Option<&str>) -> String {
    format!("https://bedrock-runtime.{}.amazonaws.com/", region.unwrap_or(DEFAULT_REGION))
}

#[cfg(feature = "aws")]
mod signer {
    use std::time::{Duration, SystemTime};

    use aws_config::{BehaviorVersion, SdkConfig};
    use aws_credential_types::Credentials;
    use aws_credential_types::provider::ProvideCredentials;
    use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
    use aws_sigv4::sign::v4::SigningParams;
    use reqwest::Request;
    use reqwest::header::HeaderValue;
    use tokio::sync::{Mutex, OnceCell};

    use crate::provider::Failure;

    /// Credentials are fetched again this long before they expire.
    const MARGIN: Duration = Duration::from_mins(5);

    type BoxError = Box<dyn std::error::Error + Send + Sync>;

    #[derive(Default)]
    pub(crate) struct Signer {
        config: OnceCell<SdkConfig>,
        credentials: Mutex<Option<Credentials>>,
    }

    impl Signer {
        /// With `follows_region`, the request goes to the chain's region, which a profile may set.
        pub(crate) async fn sign(
            &self,
            request: &mut Request,
            follows_region: bool,
        ) -> Result<(), Failure> {
            let signed = Box::pin(self.try_sign(request, follows_region)).await;
            signed.map_err(|cause| Failure::no_credentials(&cause.to_string()))
        }

        async fn try_sign(
            &self,
            request: &mut Request,
            follows_region: bool,
        ) -> Result<(), BoxError> {
            let config =
                self.config.get_or_init(|| aws_config::load_defaults(BehaviorVersion::latest()));
            let config = config.await;
            let region = config.region().map_or(super::DEFAULT_REGION, AsRef::as_ref);
            if follows_region {
                let endpoint = url::Url::parse(&super::endpoint(Some(region)))?;
                request.url_mut().set_host(endpoint.host_str())?;
            }
            let identity = self.credentials(config).await?.into();
            let params = SigningParams::builder()
                .identity(&identity)
                .region(region)
                .name("bedrock")
                .time(SystemTime::now())
                .settings(SigningSettings::default())
                .build()?;
            let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
            let headers = [("content-type", "application/json")].into_iter();
            let url = request.url().as_str();
            let signable = SignableRequest::new("POST", url, headers, SignableBody::Bytes(body))?;
            let (instructions, _) = sign(signable, &params.into())?.into_parts();
            for header in instructions.into_parts().0 {
                let mut value = HeaderValue::from_str(header.value())?;
                value.set_sensitive(true);
                request.headers_mut().insert(header.name(), value);
            }
            Ok(())
        }

        async fn credentials(&self, config: &SdkConfig) -> Result<Credentials, BoxError> {
            let mut cached = self.credentials.lock().await;
            let is_fresh = |credentials: &&Credentials| {
                credentials.expiry().is_none_or(|expiry| expiry > SystemTime::now() + MARGIN)
            };
            if let Some(credentials) = cached.as_ref().filter(is_fresh) {
                return Ok(credentials.clone());
            }
            let provider = config.credentials_provider().ok_or("there is no provider of them")?;
            Ok(cached.insert(provider.provide_credentials().await?).clone())
        }
    }
}

#[cfg(not(feature = "aws"))]
mod signer {
    use crate::provider::Failure;

    #[derive(Default)]
    pub(crate) struct Signer(());

    impl Signer {
        #[expect(clippy::unused_async, reason = "it waits with the feature")]
        pub(crate) async fn sign(&self, _: &mut reqwest::Request, _: bool) -> Result<(), Failure> {
            Err(Failure::no_credentials("this build of Hive lacks the feature `aws`"))
        }
    }
}
