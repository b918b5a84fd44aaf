//! The address of a relay or a web server.

use std::fmt;

use url::{ParseError, Url};

use crate::keys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressError {
    /// Holds the schemes that are allowed.
    WrongScheme([&'static str; 2]),
    NotOneAddress,
    Malformed(ParseError),
    NoOrigin,
}

impl fmt::Display for AddressError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::WrongScheme([one, other]) => {
                write!(f, "the address must start with {one} or {other}")
            }
            Self::NotOneAddress => {
                f.write_str("this must be one address, with a host name and no spaces, commas or #")
            }
            Self::Malformed(error) => write!(f, "this is no address: {error}"),
            Self::NoOrigin => {
                f.write_str("give only a scheme, a host and a port, such as https://example.org, with no path or *")
            }
        }
    }
}

impl std::error::Error for AddressError {}

/// One spelling for each address: a lower-case scheme and host, and no slash at the end.
pub fn normal_address(text: &str, schemes: [&'static str; 2]) -> Result<String, AddressError> {
    let text = keys::trim_pasted(text);
    let scheme_length = text.find("://").map_or(0, |at| at + "://".len());
    let (scheme, rest) = text.split_at(scheme_length);
    let host_length = rest.find(['/', '?']).unwrap_or(rest.len());
    let (host, path) = rest.split_at(host_length);

    let scheme = scheme.to_ascii_lowercase();
    if !schemes.contains(&scheme.as_str()) {
        return Err(AddressError::WrongScheme(schemes));
    }
    if host.is_empty() || text.contains(char::is_whitespace) || text.contains(['#', ',']) {
        return Err(AddressError::NotOneAddress);
    }
    match Url::parse(text) {
        // Unicode's tables are left out of the page, so only the browser can judge such a name.
        Err(ParseError::IdnaError) if !host.is_ascii() => {}
        Err(error) => return Err(AddressError::Malformed(error)),
        Ok(_) => {}
    }
    Ok(scheme + &host.to_ascii_lowercase() + path.trim_end_matches('/'))
}

/// An origin, spelled as browsers report it.
pub(super) fn origin(address: &str) -> Result<String, AddressError> {
    let url = Url::parse(address).map_err(AddressError::Malformed)?;
    if url.path() != "/" || url.query().is_some() || address.contains('*') {
        return Err(AddressError::NoOrigin);
    }
    Ok(url.origin().ascii_serialization())
}
