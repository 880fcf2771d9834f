//! Accepts connections, and bounds their number and their idleness.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::failure::Failure;
use crate::guards::PATIENCE;

const MAX_CONNECTIONS: usize = 4096;

/// It never returns. Dropping it closes the port, and leaves the connections to `open`.
pub(crate) async fn accept(
    listener: TcpListener,
    router: Router,
    open: &TaskTracker,
    draining: &CancellationToken,
) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let Ok((mut stream, _)) = listener.accept().await else {
            // Most likely it is out of descriptors, until some connection ends.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let (place, router, draining) =
            (Arc::clone(&room).try_acquire_owned(), router.clone(), draining.clone());
        open.spawn(async move {
            match place {
                Ok(_place) => serve(&mut stream, router, &draining).await,
                Err(_) => {
                    refuse(
                        &mut stream,
                        StatusCode::SERVICE_UNAVAILABLE,
                        "there are too many connections",
                    )
                    .await;
                }
            }
            linger(stream).await;
        });
    }
}

async fn serve(stream: &mut TcpStream, router: Router, draining: &CancellationToken) {
    stream.set_nodelay(true).ok();
    // Ends a connection whose client has read nothing for a minute.
    #[cfg(target_os = "linux")]
    rustix::net::sockopt::set_tcp_user_timeout(&*stream, 60_000).ok();
    let ending = {
        let mut settings = http1::Builder::new();
        settings.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
        let connection =
            settings.serve_connection(TokioIo::new(&mut *stream), TowerToHyperService::new(router));
        let mut connection = std::pin::pin!(connection);
        if let Some(ending) = draining.run_until_cancelled(connection.as_mut()).await {
            ending
        } else {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if ending.is_err_and(|it| it.is_timeout()) {
        refuse(stream, StatusCode::REQUEST_TIMEOUT, "the request's head came too slowly").await;
    }
}

async fn refuse(stream: &mut TcpStream, status: StatusCode, reason: &str) {
    let body = serde_json::json!(Failure::new(status, reason)).to_string();
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {}\r\nconnection: close",
        body.len()
    );
    timeout(PATIENCE, stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())).await.ok();
}

/// Closing on unread bytes resets the connection, and a client that is still sending would lose its answer.
async fn linger(mut stream: TcpStream) {
    stream.shutdown().await.ok();
    let mut bytes = vec![0; 1 << 14];
    let discard = async { while stream.read(&mut bytes).await.is_ok_and(|length| length > 0) {} };
    timeout(Duration::from_secs(1), discard).await.ok();
}
