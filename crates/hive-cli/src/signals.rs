use hive_facade::{Error, ErrorKind, Result};

/// Waits for Ctrl-C or a request to end. It is listening as soon as this returns.
#[cfg(unix)]
pub(crate) fn interruption() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let listen = |kind| {
        signal(kind).map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start: {cause}")))
    };
    let mut interrupt = listen(SignalKind::interrupt())?;
    let (mut terminate, mut hangup) =
        (listen(SignalKind::terminate())?, listen(SignalKind::hangup())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub(crate) fn interruption() -> Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start: {cause}")))?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
