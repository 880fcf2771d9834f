//! Which addresses a listed host stands for.

use std::net::{IpAddr, SocketAddr};

use crate::Host;

/// The addresses to dial, or else what the list lacks. The name is resolved once, here, so that
/// the addresses which were checked are the ones that are used.
pub(super) async fn permitted(authority: &str, hosts: &[Host]) -> Result<Vec<SocketAddr>, String> {
    let is_listed =
        |name: &str| name.parse().is_ok_and(|it| hosts.iter().any(|host| host.covers(&it)));
    if !is_listed(authority) {
        return Err(authority.to_owned());
    }
    let found: Vec<SocketAddr> =
        tokio::net::lookup_host(authority).await.into_iter().flatten().collect();
    let is_open = |address: &SocketAddr| {
        let is_named = authority.starts_with("localhost:") && address.ip().is_loopback();
        is_named || is_public(address.ip()) || is_listed(&address.to_string())
    };
    match found.iter().copied().partition::<Vec<_>, _>(is_open) {
        (open, closed) if open.is_empty() && !closed.is_empty() => Err(closed[0].to_string()),
        (open, _) => Ok(open),
    }
}

pub(super) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 168, ..]
                | [192, 0, 0, _]
                | [198, 18 | 19, ..]
        ),
        // Global unicast, less the two ranges that wrap an IPv4 address.
        IpAddr::V6(address) => match address.segments() {
            [0x2002, ..] | [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_global_addresses_are_public() {
        let closed = "127.0.0.1 10.1.1.1 169.254.169.254 172.31.0.1 100.64.0.1 0.0.0.0 ::1 fd00::1 ::ffff:10.0.0.1 2002:a00:1::";
        assert!(closed.split(' ').all(|it| !is_public(it.parse().unwrap())));
        assert!(
            "172.32.0.1 203.0.113.7 2001:db8::1"
                .split(' ')
                .all(|it| is_public(it.parse().unwrap()))
        );
    }

    #[tokio::test]
    async fn a_listed_name_does_not_open_the_private_address_behind_it() {
        // The resolver itself reads this name as 127.0.0.1, and asks no server.
        let permitted = async |hosts: &[&str]| {
            permitted("127.1:80", &hosts.iter().map(|it| it.parse().unwrap()).collect::<Vec<_>>())
                .await
        };
        assert_eq!(permitted(&["127.1"]).await, Err("127.0.0.1:80".into()));
        assert_eq!(
            permitted(&["127.1", "127.0.0.1"]).await,
            Ok(vec!["127.0.0.1:80".parse().unwrap()])
        );
    }
}
