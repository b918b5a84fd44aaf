//! Which proxy leads to a relay, by the variables that curl reads.

use std::fmt;

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

#[derive(Clone)]
pub struct Proxy {
    variable: &'static str,
    pub(super) intercept: Intercept,
}

/// The variable that holds something else than a proxy's address. Its value may have a password.
#[derive(Debug)]
pub struct ProxyError(&'static str);

impl fmt::Display for ProxyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} must be a proxy's address, with http, https, socks4, socks4a, socks5 or socks5h",
            self.0
        )
    }
}

impl std::error::Error for ProxyError {}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "through the proxy in {}", self.variable)
    }
}

impl Proxy {
    pub fn choose(
        relay: &Uri,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, ProxyError> {
        let first_set = |names: &[&'static str]| {
            names.iter().find_map(|&name| {
                let value = environment(name)?.trim().to_owned();
                (!value.is_empty()).then_some((name, value))
            })
        };
        let for_scheme: &[&str] = match relay.scheme_str() {
            Some("https") => &["https_proxy", "HTTPS_PROXY"],
            // In a CGI program, any visitor can set HTTP_PROXY.
            _ if environment("REQUEST_METHOD").is_some() => &["http_proxy"],
            _ => &["http_proxy", "HTTP_PROXY"],
        };
        let Some((variable, address)) =
            first_set(&[for_scheme, &["all_proxy", "ALL_PROXY"]].concat())
        else {
            return Ok(None);
        };
        let (_, exempt) = first_set(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
        // The matcher's own `*` leaves out IP addresses.
        if exempt == "*" {
            return Ok(None);
        }
        // The matcher takes an address that it cannot read for none, and would connect directly.
        let matcher = || Matcher::builder().all(&address);
        let is_readable = matcher().build().intercept(relay).is_some();
        if !is_readable {
            return Err(ProxyError(variable));
        }
        let intercept = matcher().no(exempt).build().intercept(relay);
        Ok(intercept.map(|intercept| Self {
            variable,
            intercept,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variable_for(relay: &str, set: &[(&str, &str)]) -> Option<&'static str> {
        let environment = |name: &str| {
            let (_, value) = set.iter().find(|(key, _)| *key == name)?;
            Some((*value).to_owned())
        };
        let proxy = Proxy::choose(&relay.parse().unwrap(), environment).unwrap();
        proxy.map(|proxy| proxy.variable)
    }

    #[test]
    fn the_scheme_picks_the_variable_and_lower_case_goes_first() {
        let set = [
            ("HTTPS_PROXY", "a:1"),
            ("https_proxy", "b:1"),
            ("http_proxy", ""),
            ("ALL_PROXY", "socks5://c"),
        ];
        assert_eq!(
            variable_for("https://relay.test", &set),
            Some("https_proxy")
        );
        assert_eq!(variable_for("http://relay.test", &set), Some("ALL_PROXY"));
        assert_eq!(variable_for("http://relay.test", &set[..2]), None);
    }

    #[test]
    fn no_proxy_exempts_domains_networks_and_everything() {
        let with =
            |relay, exempt| variable_for(relay, &[("ALL_PROXY", "a:1"), ("NO_PROXY", exempt)]);
        assert_eq!(
            with("https://eu.relay.test", "other.test, relay.test"),
            None
        );
        assert_eq!(with("http://127.0.0.1:80", "127.0.0.0/8"), None);
        assert_eq!(with("http://127.0.0.1:80", "*"), None);
        assert_eq!(
            with("https://myrelay.test", "relay.test"),
            Some("ALL_PROXY")
        );
    }
}
