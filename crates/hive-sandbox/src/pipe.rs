//! The host's ends of a child's pipes, as async streams.
#![cfg_attr(windows, expect(clippy::unnecessary_wraps, reason = "on Unix they can fail"))]

use std::io::{self, PipeReader, PipeWriter};

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) fn reader(pipe: PipeReader) -> io::Result<impl AsyncRead + Unpin> {
    #[cfg(unix)]
    return tokio::net::unix::pipe::Receiver::from_owned_fd(pipe.into());
    #[cfg(windows)]
    return Ok(tokio::fs::File::from_std(std::os::windows::io::OwnedHandle::from(pipe).into()));
}

pub(crate) fn writer(pipe: PipeWriter) -> io::Result<impl AsyncWrite + Unpin> {
    #[cfg(unix)]
    return tokio::net::unix::pipe::Sender::from_owned_fd(pipe.into());
    #[cfg(windows)]
    return Ok(tokio::fs::File::from_std(std::os::windows::io::OwnedHandle::from(pipe).into()));
}
