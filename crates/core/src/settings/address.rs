//! The address of a relay or a web server.

use std::fmt;

use crate::keys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressError {
    /// Holds the schemes that are allowed.
    WrongScheme([&'static str; 2]),
    NotOneAddress,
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
    Ok(scheme + &host.to_ascii_lowercase() + path.trim_end_matches('/'))
}
