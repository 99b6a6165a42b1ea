//! The socket that a coordinator serves on.

use std::{
    fs, io,
    net::SocketAddr,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use tokio::net::{TcpListener, TcpSocket, UnixListener, UnixStream};
use tokio_stream::wrappers::UnixListenerStream;
use tonic::transport::server::{Router, TcpIncoming};

use crate::{CoordinatorError, Listen};

/// A whole fleet dials at once after a restart. The kernel cuts this to `net.core.somaxconn`.
const BACKLOG: u32 = 65_535;

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixListener, SocketFile),
}

/// Removes the socket's file when dropped.
pub struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        // One that stays behind is replaced at the next start.
        let _ = fs::remove_file(&self.0);
    }
}

impl Listener {
    /// Also gives the URL to dial.
    pub async fn bind(listen: &Listen, scheme: &str) -> Result<(Self, String), CoordinatorError> {
        match listen {
            Listen::Tcp(address) => {
                let error =
                    |cause| CoordinatorError::Listen { address: address.to_string(), cause };
                let listener = bind_tcp(*address).map_err(error)?;
                let url = format!("{scheme}://{}", listener.local_addr().map_err(error)?);
                Ok((Self::Tcp(listener), url))
            }
            Listen::Unix(path) => {
                let url = format!("unix:{}", path.display());
                match bind_unix(path).await {
                    Ok(listener) => Ok((Self::Unix(listener, SocketFile(path.clone())), url)),
                    Err(cause) => Err(CoordinatorError::Listen { address: url, cause }),
                }
            }
        }
    }

    /// Once `stop` is ready it accepts no more, and returns when the open calls have ended.
    pub async fn serve(
        self,
        router: Router,
        stop: impl Future<Output = ()>,
    ) -> Result<(), tonic::transport::Error> {
        match self {
            Self::Tcp(listener) => {
                let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
                router.serve_with_incoming_shutdown(incoming, stop).await
            }
            Self::Unix(listener, _file) => {
                router.serve_with_incoming_shutdown(UnixListenerStream::new(listener), stop).await
            }
        }
    }
}

fn bind_tcp(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Takes the place of a socket that a killed process left, but of no other file.
async fn bind_unix(path: &Path) -> io::Result<UnixListener> {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|it| it.file_type().is_socket());
    let is_refusal = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    if is_socket && UnixStream::connect(path).await.is_err_and(is_refusal) {
        fs::remove_file(path)?;
    }
    UnixListener::bind(path)
}
