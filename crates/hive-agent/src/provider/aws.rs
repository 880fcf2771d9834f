//! Requests that are signed with credentials from the AWS chain.

use genai::ServiceTarget;
use genai::adapter::AdapterKind;
use genai::resolver::AuthData;
use hive_core::Result;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::JoinError;

#[cfg(feature = "aws")]
#[expect(clippy::unnecessary_wraps, reason = "it fails without the feature")]
pub(super) fn adapter() -> Result<AdapterKind> {
    Ok(AdapterKind::BedrockSigv4)
}

#[cfg(not(feature = "aws"))]
pub(super) fn adapter() -> Result<AdapterKind> {
    Err(hive_core::Error::new(
        hive_core::ErrorKind::Config,
        "this build cannot use AWS credentials",
    )
    .with_hint("set AWS_BEARER_TOKEN_BEDROCK, or build Hive with `--features aws`"))
}

pub(super) fn signs(target: &ServiceTarget) -> bool {
    matches!(target.auth, AuthData::None)
}

/// genai blocks while it fetches credentials, and panics if that is on a runtime's only thread. So a
/// signed request gets a thread of its own, which ends when the caller stops waiting.
pub(super) async fn drive<T: Send + 'static>(
    signs: bool,
    request: impl Future<Output = T> + Send + 'static,
) -> T {
    if !signs {
        return request.await;
    }
    let (runtime, (mut sender, response)) = (Handle::current(), oneshot::channel());
    let thread = tokio::task::spawn_blocking(move || {
        runtime.block_on(async {
            tokio::select! {
                response = request => drop(sender.send(response)),
                () = sender.closed() => {}
            }
        });
    });
    if let Ok(response) = response.await {
        return response;
    }
    match thread.await.map_err(JoinError::try_into_panic) {
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        _ => std::future::pending().await,
    }
}
