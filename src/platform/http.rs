//! Calls that give JSON, and what their failures mean.

use std::fmt;

use countersign_core::json::Json;
use countersign_core::text;
use gloo_net::http::Request;
use web_sys::AbortSignal;

const TIMEOUT_MILLIS: u32 = 20_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HttpError {
    Unreachable,
    NotFound,
    NotJson,
    /// Any other status, with the `error` in the reply.
    Status(u16, Option<String>),
}

impl fmt::Display for HttpError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (status, said) = match self {
            Self::Unreachable => {
                return f.write_str(
                    "The API could not be reached. It may be down, or it may not allow this page's origin (CORS).",
                );
            }
            Self::NotFound => {
                return f.write_str("The server has no such record, or does not offer this.");
            }
            Self::NotJson => {
                return f.write_str("The API's answer is not JSON. Check the api setting.");
            }
            Self::Status(status, said) => (status, said),
        };
        match status {
            400 => f.write_str("The API did not accept the input"),
            401 => f.write_str("The API did not accept the signature. Check your clock, and approve the prompt within a minute"),
            403 => f.write_str("The API does not allow your key to do this"),
            429 => f.write_str("The API has had too many calls. Wait a minute, and try again"),
            other => write!(f, "The API failed with status {other}"),
        }?;
        match said {
            Some(words) => write!(f, " (it said: {words})."),
            None => f.write_str("."),
        }
    }
}

impl HttpError {
    /// For a route of our own server, whose errors are written for people.
    pub fn in_its_own_words(&self) -> String {
        match self {
            Self::Status(_, Some(said)) => format!("The server says: {said}."),
            Self::Unreachable => "The server could not be reached.".into(),
            other => other.to_string(),
        }
    }
}

/// A POST where there is a body, and else a GET.
pub async fn send(
    url: &str,
    headers: &[(&str, &str)],
    body: Option<&str>,
) -> Result<Json, HttpError> {
    let mut request = if body.is_some() {
        Request::post(url)
    } else {
        Request::get(url)
    };
    for (name, value) in headers {
        request = request.header(name, value);
    }
    let request = request.abort_signal(Some(&AbortSignal::timeout_with_u32(TIMEOUT_MILLIS)));
    let request = match body {
        Some(body) => request.body(body),
        None => request.build(),
    };
    let request = request.map_err(|_| HttpError::Unreachable)?;
    let response = request.send().await.map_err(|_| HttpError::Unreachable)?;

    let reply = Json::parse(&response.text().await.unwrap_or_default());
    match response.status() {
        200..300 => reply.map_err(|_| HttpError::NotJson),
        404 => Err(HttpError::NotFound),
        status => {
            let reply = reply.unwrap_or_default();
            let said = reply.text("error").map(|words| text::shorten(words, 200));
            Err(HttpError::Status(status, said))
        }
    }
}

/// The array under a key of a reply.
pub fn rows<'a>(reply: &'a Json, key: &str) -> &'a [Json] {
    reply.get(key).map_or(&[], Json::items)
}
