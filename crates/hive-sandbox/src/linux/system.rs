//! The parts of the system that every command can read.

use std::path::{Path, PathBuf};

use crate::Policy;
use crate::policy::outermost;

/// What programs need in order to start. Not `/usr` as a whole, where `/usr/src` holds applications.
const PROGRAMS: &str = "\
    /bin /sbin /lib /lib32 /lib64 /nix/store /home/linuxbrew/.linuxbrew/Cellar \
    /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/share /usr/include \
    /usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/libexec /usr/local/share \
    /etc/alternatives /etc/fonts /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/os-release \
    /etc/crypto-policies /etc/ssl/openssl.cnf /etc/pki/tls/openssl.cnf \
    /etc/ImageMagick-6 /etc/ImageMagick-7 /etc/matplotlibrc \
    /etc/chromium /etc/chromium.d /etc/libreoffice /var/lib/libreoffice /var/spool/libreoffice";
const NETWORK: &str = "\
    /etc/resolv.conf /etc/hosts /etc/host.conf /etc/nsswitch.conf /etc/gai.conf /etc/services \
    /etc/ssl/certs /etc/ssl/cert.pem /etc/pki/ca-trust /etc/pki/tls/certs /etc/ca-certificates";

/// Some of these are missing on any one machine.
pub(super) fn paths(policy: &Policy) -> impl Iterator<Item = &'static Path> {
    let network = if policy.network || policy.uses_proxy() { NETWORK } else { "" };
    PROGRAMS.split_whitespace().chain(network.split_whitespace()).map(Path::new)
}

/// What to mount in a file system that is otherwise empty, and whether it is writable.
pub(super) fn mounts(policy: &Policy, grants: Vec<(&Path, bool)>) -> Vec<(PathBuf, bool)> {
    let system = paths(policy).filter(|path| path.exists()).map(|path| (path.to_owned(), false));
    // A granted link must lead somewhere.
    let granted = grants.into_iter().flat_map(|(path, writable)| {
        [path.to_owned()].into_iter().chain(path.canonicalize()).map(move |it| (it, writable))
    });
    outermost(system.chain(granted).collect())
}
