//! A relay's address, with what it takes to get there. Its password is never part of what is shown.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use countersign_core::settings::{self, normal_address};
use hyper::Uri;
use hyper::header::HeaderValue;
use hyper::http::uri::PathAndQuery;
use percent_encoding::percent_decode_str;

use super::proxy::{Proxy, ProxyError};

#[derive(Clone)]
pub struct RelayAddress {
    /// Without `user:password@`.
    pub url: String,
    /// The same with `http` or `https`, and with a path.
    pub(super) http: Uri,
    pub(super) authorization: Option<HeaderValue>,
    pub(super) proxy: Option<Proxy>,
}

impl fmt::Display for RelayAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.proxy {
            Some(proxy) => write!(f, "{} ({proxy})", self.url),
            None => f.write_str(&self.url),
        }
    }
}

#[derive(Debug)]
pub enum AddressError {
    Form(settings::AddressError),
    HostOrPort,
}

impl fmt::Display for AddressError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Form(error) => error.fmt(f),
            Self::HostOrPort => f.write_str(
                "the host or the port is not valid. In a password, write / ? # , and spaces as %2F %3F %23 %2C and %20",
            ),
        }
    }
}

impl std::error::Error for AddressError {}

impl From<settings::AddressError> for AddressError {
    fn from(error: settings::AddressError) -> Self {
        match error {
            // A password that is cut short reads as a port.
            settings::AddressError::BadHost | settings::AddressError::BadPort => Self::HostOrPort,
            other => Self::Form(other),
        }
    }
}

impl RelayAddress {
    /// It is reached directly, unless [`Self::through_proxy`] follows.
    pub fn parse(text: &str) -> Result<Self, AddressError> {
        let (url, credentials) = split_credentials(text);
        let url = normal_address(&url, ["wss://", "ws://"])?;
        Ok(Self {
            http: http_uri(&url).ok_or(AddressError::HostOrPort)?,
            url,
            authorization: credentials.and_then(basic_auth),
            proxy: None,
        })
    }

    /// Any web address, as it is written, for an HTTP call.
    pub fn of_web(text: &str) -> Option<Self> {
        let (url, credentials) = split_credentials(text);
        let http = http_uri(&format!("ws{}", url.strip_prefix("http")?))
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))?;
        Some(Self {
            http,
            url,
            authorization: credentials.and_then(basic_auth),
            proxy: None,
        })
    }

    pub fn path(&self) -> Option<&PathAndQuery> {
        self.http.path_and_query()
    }

    /// Uses the proxy that the environment names for this address, if it names one.
    pub fn through_proxy(self) -> Result<Self, ProxyError> {
        let proxy = Proxy::choose(&self.http, |name| std::env::var(name).ok())?;
        Ok(Self { proxy, ..self })
    }
}

/// The address without its `user:password@`, and that part.
fn split_credentials(text: &str) -> (String, Option<&str>) {
    let Some((scheme, rest)) = text.split_once("://") else {
        return (text.to_owned(), None);
    };
    let authority = rest.split(['/', '?']).next().unwrap_or_default();
    match authority.rfind('@') {
        Some(at) => (format!("{scheme}://{}", &rest[at + 1..]), Some(&rest[..at])),
        None => (text.to_owned(), None),
    }
}

fn http_uri(url: &str) -> Option<Uri> {
    let uri: Uri = url.replacen("ws", "http", 1).parse().ok()?;
    let authority = uri.authority()?;
    // `Uri` takes a port that is no number for no port.
    if authority.port().is_none() && authority.as_str() != authority.host() {
        return None;
    }
    // This adds the slash to `https://host?query`.
    uri.to_string().parse().ok()
}

fn basic_auth(credentials: &str) -> Option<HeaderValue> {
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let pair: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
    let mut header =
        HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair))).ok()?;
    header.set_sensitive(true);
    Some(header)
}
