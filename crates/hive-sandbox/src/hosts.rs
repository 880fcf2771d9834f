use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use hive_core::{Error, ErrorKind};

/// A host that a command may reach: `example.com`, `*.example.com` or an address, with any port
/// unless one follows a colon.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    name: String,
    port: Option<u16>,
}

impl Host {
    #[cfg(target_os = "linux")]
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    #[cfg(all(feature = "secrets", target_os = "linux"))]
    pub(crate) fn has_port(&self) -> bool {
        self.port.is_some()
    }

    /// Whether this allows all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let name_fits = match self.name.strip_prefix('*') {
            Some(domain) => other.name.ends_with(domain),
            None => self.name == other.name,
        };
        name_fits && self.port.is_none_or(|port| other.port == Some(port))
    }
}

impl FromStr for Host {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let wrong = || {
            Error::new(ErrorKind::Config, format!("`{text}` is not a host"))
                .with_hint("write it like example.com, *.example.com or 127.0.0.1:8080")
        };
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => {
                (name, Some(port.parse().map_err(|_| wrong())?))
            }
            _ => (text, None),
        };
        let address =
            name.strip_prefix('[').and_then(|it| it.strip_suffix(']')?.parse::<Ipv6Addr>().ok());
        let name = name.strip_suffix('.').unwrap_or(name);
        let is_label = |it: &str| {
            !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        match address {
            Some(address) => Ok(Self { name: format!("[{address}]"), port }),
            None if name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label) => {
                Ok(Self { name: name.to_ascii_lowercase(), port })
            }
            None => Err(wrong()),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Host;

    #[test]
    fn a_host_covers_only_what_it_names() {
        let covers = |a: &str, b: &str| a.parse::<Host>().unwrap().covers(&b.parse().unwrap());
        assert!(
            covers("Example.com", "example.COM.:443")
                && covers("*.a.org", "x.y.a.org")
                && covers("[::1]", "[0::1]:80")
        );
        assert!(
            !covers("a.org", "x.a.org")
                && !covers("*.a.org", "xa.org")
                && !covers("*.a.org", "a.org")
        );
        assert!(!covers("a.org:443", "a.org:80") && !covers("a.org:443", "a.org"));
        for text in ["", "*", "https://a.org", "a.org/x", "a b", "a.org:99999"] {
            assert!(text.parse::<Host>().is_err(), "{text}");
        }
    }
}
