//! The session cookie. It counts only on a call from our own page.

use axum::http::{HeaderMap, HeaderName, Uri, header};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use countersign_core::{PublicKey, Seconds};

use crate::token::Token;
use crate::{Server, now};

/// The most that browsers allow. It is the server that ends a session.
const COOKIE_LIFE: Duration = Duration::days(400);
/// Noting each use would cost a write each time.
const NOTE_USE_EVERY: Seconds = 24 * 3600;

pub type SetCookie = [(HeaderName, String); 1];

impl Server {
    /// The token in the caller's cookie, unless another site is making the call.
    pub(crate) fn session_token(&self, headers: &HeaderMap) -> Option<Token> {
        let base_url = self.site.base_url(headers);
        if !is_from(&base_url, headers) {
            return None;
        }
        let name = cookie_name(&base_url);
        let lines = headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok());
        let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
        cookies
            .find(|cookie| cookie.name() == name)
            .map(|cookie| Token::presented(cookie.value()))
    }

    /// The key that opened this session. It may no longer be a member's, or not yet.
    pub(crate) fn session_key(&self, token: &Token) -> rusqlite::Result<Option<PublicKey>> {
        let Some((key, used_at)) = self.read(|tables| tables.session(token, now()))? else {
            return Ok(None);
        };
        if used_at + NOTE_USE_EVERY < now() {
            // A full disk must not keep people from reading.
            let _ = self.write(|tables| tables.note_session_used(token, now()));
        }
        Ok(Some(key))
    }

    pub(crate) fn caller_by_session(
        &self,
        headers: &HeaderMap,
    ) -> rusqlite::Result<Option<PublicKey>> {
        self.session_token(headers)
            .map_or(Ok(None), |token| self.session_key(&token))
    }

    /// It takes the place of any session that this browser had.
    pub(crate) fn open_session(
        &self,
        key: &PublicKey,
        headers: &HeaderMap,
    ) -> rusqlite::Result<SetCookie> {
        self.end_session(headers)?;
        let token = Token::random();
        self.write(|tables| tables.open_session(&token, key, now()))?;
        Ok(self.set_cookie(token.reveal(), COOKIE_LIFE, headers))
    }

    /// Gives the header that removes the cookie, if there was a session to end.
    pub(crate) fn end_session(&self, headers: &HeaderMap) -> rusqlite::Result<Option<SetCookie>> {
        let Some(token) = self.session_token(headers) else {
            return Ok(None);
        };
        self.write(|tables| tables.end_session(&token))?;
        self.intake.recheck_access();
        Ok(Some(self.set_cookie("", Duration::ZERO, headers)))
    }

    fn set_cookie(&self, value: &str, life: Duration, headers: &HeaderMap) -> SetCookie {
        let base_url = self.site.base_url(headers);
        let cookie = Cookie::build((cookie_name(&base_url), value))
            .path("/")
            .http_only(true)
            .same_site(SameSite::Strict)
            .secure(base_url.starts_with("https:"))
            .max_age(life);
        [(header::SET_COOKIE, cookie.to_string())]
    }
}

/// Cookies know nothing of ports, so two servers on one host need two names. With `__Host-`, no sibling host can set it.
fn cookie_name(base_url: &str) -> String {
    let prefix = if base_url.starts_with("https:") {
        "__Host-"
    } else {
        ""
    };
    let hash = Token::presented(base_url).hash();
    format!("{prefix}countersign-{}", faster_hex::hex_string(&hash[..4]))
}

/// `SameSite` still sends the cookie from a sibling host or another port, so the origin must be ours exactly.
fn is_from(base_url: &str, headers: &HeaderMap) -> bool {
    let text = |name| {
        headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    match (text("sec-fetch-site"), text("origin")) {
        (Some("same-origin"), _) => true,
        (_, Some(origin)) => {
            origin_of(origin).is_some() && origin_of(origin) == origin_of(base_url)
        }
        // A browser names the origin of every socket and POST. This is a plain GET, or no browser at all.
        (site, None) => site.is_none_or(|site| site == "none"),
    }
}

/// Whether it has TLS, its host, and its port.
pub fn origin_of(url: &str) -> Option<(bool, String, u16)> {
    let uri: Uri = url.parse().ok()?;
    let has_tls = matches!(uri.scheme_str()?, "https" | "wss");
    let usual_port = if has_tls { 443 } else { 80 };
    Some((
        has_tls,
        uri.host()?.to_ascii_lowercase(),
        uri.port_u16().unwrap_or(usual_port),
    ))
}
