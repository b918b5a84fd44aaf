//! A deployment's settings, read as people really write them.

use std::fmt;

use crate::json::Json;
use crate::protocol::flaw::closest;
use crate::{PublicKey, Seconds, keys, text};

pub const KEYS: [&str; 10] = [
    "relays",
    "admins",
    "former_admins",
    "agents",
    "owners",
    "channels",
    "timeouts",
    "api",
    "title",
    "frame_origins",
];
const MAX_BYTES: usize = 1 << 20;
const YEAR_3000: Seconds = 32_503_680_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trusted {
    Keys(Vec<PublicKey>),
    /// Whatever the relay serves has passed its own gate.
    Relay,
}

/// Nobody.
impl Default for Trusted {
    fn default() -> Self {
        Self::Keys(Vec::new())
    }
}

impl Trusted {
    pub fn admits(&self, key: &PublicKey) -> bool {
        *self == Self::Relay || self.listed().contains(key)
    }

    pub fn listed(&self) -> &[PublicKey] {
        if let Self::Keys(keys) = self {
            keys
        } else {
            &[]
        }
    }
}

/// The settings that decide what a set of events means.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    pub admins: Trusted,
    /// `(key, the last second in which their decisions count)`.
    pub former_admins: Vec<(PublicKey, Seconds)>,
    pub agents: Trusted,
    /// `(agent, owner)`.
    pub owners: Vec<(PublicKey, PublicKey)>,
    /// `(category, time to decide)`.
    pub timeouts: Vec<(String, Seconds)>,
}

impl Trust {
    pub fn new(admins: Trusted, agents: Trusted) -> Self {
        Self {
            admins,
            agents,
            ..Self::default()
        }
    }

    pub fn was_admin_at(&self, key: &PublicKey, second: Seconds) -> bool {
        self.admins.admits(key)
            || self
                .former_admins
                .iter()
                .any(|(former, until)| former == key && second <= *until)
    }

    pub fn is_former_admin(&self, key: &PublicKey) -> bool {
        !self.admins.admits(key) && self.former_admins.iter().any(|(former, _)| former == key)
    }

    /// The admins that the settings name, and then the former ones.
    pub(crate) fn deciders(&self) -> Vec<PublicKey> {
        let former = self.former_admins.iter().map(|(key, _)| key);
        self.admins.listed().iter().chain(former).copied().collect()
    }

    /// Changes whenever other authors' events would count.
    pub(crate) fn fingerprint(&self) -> String {
        let spell = |trusted: &Trusted| match trusted {
            Trusted::Keys(keys) => keys.iter().map(PublicKey::to_hex).collect(),
            Trusted::Relay => "relay".to_owned(),
        };
        let owners: String = self
            .owners
            .iter()
            .map(|(_, owner)| owner.to_hex())
            .collect();
        let mut parts = vec![spell(&self.admins), spell(&self.agents), owners];
        parts.extend(
            self.former_admins
                .iter()
                .map(|(key, until)| format!("{key}:{until}")),
        );
        faster_hex::hex_string(&crate::event::sha256(&parts.join(" ")))
    }

    pub fn read(settings: &Json) -> Result<Self, SettingsError> {
        let owner = |agent: &str, owner: &Json| {
            Ok((
                keys::parse(agent).map_err(|error| mistake("owners", error))?,
                key("owners", owner)?,
            ))
        };
        Ok(Self {
            admins: trusted(settings, "admins")?,
            former_admins: map(settings, "former_admins")?
                .iter()
                .map(former_admin)
                .collect::<Result<_, _>>()?,
            agents: trusted(settings, "agents")?,
            owners: map(settings, "owners")?
                .iter()
                .map(|(a, o)| owner(a, o))
                .collect::<Result<_, SettingsError>>()?,
            timeouts: map(settings, "timeouts")?
                .iter()
                .map(|(c, s)| timeout(c, s))
                .collect::<Result<_, _>>()?,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub relays: Vec<String>,
    pub trust: Trust,
    pub channels: Vec<String>,
    pub api: Option<String>,
    pub title: String,
    /// Other origins inside whose frames the page may sign.
    pub frame_origins: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingsError {
    /// The key at fault, or nothing where the whole text is.
    pub key: String,
    pub cause: String,
}

impl fmt::Display for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.key.is_empty() {
            f.write_str(&self.cause)
        } else {
            write!(f, "{}: {}", self.key, self.cause)
        }
    }
}

impl std::error::Error for SettingsError {}

impl Settings {
    pub fn parse(text: &str) -> Result<Self, SettingsError> {
        let json = read_object(text)?;
        let settings = Self {
            relays: distinct(list(&json, "relays", |name, url| {
                address(name, url, ["wss://", "ws://"])
            })?),
            trust: Trust::read(&json)?,
            channels: distinct(list(&json, "channels", string)?),
            api: given(&json, "api")
                .map(|url| address("api", url, ["https://", "http://"]))
                .transpose()?,
            title: given(&json, "title")
                .map_or(Ok("Governance".into()), |title| string("title", title))?,
            frame_origins: list(&json, "frame_origins", |name, url| {
                address(name, url, ["https://", "http://"])
            })?,
        };
        if settings.relays.is_empty() {
            return Err(mistake(
                "relays",
                "give at least one relay, such as [\"wss://relay.example.org\"]",
            ));
        }
        for (name, trusted) in [
            ("admins", &settings.trust.admins),
            ("agents", &settings.trust.agents),
        ] {
            if *trusted == Trusted::Relay && settings.relays.len() > 1 {
                return Err(mistake(
                    name,
                    "\"relay\" is allowed only with exactly one relay. List the keys instead",
                ));
            }
        }
        Ok(settings)
    }
}

/// The settings' JSON, with its keys checked and its values not yet.
pub fn read_object(text: &str) -> Result<Json, SettingsError> {
    if text.len() > MAX_BYTES {
        return Err(mistake("", "the settings are larger than 1 MiB"));
    }
    let json = Json::parse_file(text)
        .map_err(|error| mistake("", format!("the settings are not valid JSON: {error}")))?;
    check_keys(&json)?;
    Ok(json)
}

fn mistake(key: &str, cause: impl fmt::Display) -> SettingsError {
    SettingsError {
        key: key.to_owned(),
        cause: cause.to_string(),
    }
}

/// A near miss of a known key is a typing mistake. Other keys, such as comments, are left alone.
fn check_keys(json: &Json) -> Result<(), SettingsError> {
    if !json.is_object() {
        return Err(mistake("", "the settings must be a JSON object"));
    }
    if let Some(key) = json.first_repeated_key() {
        let name = if keys::holds_secret(key) {
            "owners"
        } else {
            key
        };
        return Err(mistake(name, "this key is given twice. Keep one"));
    }
    for (key, _) in json
        .entries()
        .iter()
        .filter(|(key, _)| !KEYS.contains(&key.as_str()))
    {
        if let Some(meant) = closest(key, &KEYS) {
            return Err(mistake(
                key,
                format!("there is no such setting. Did you mean \"{meant}\"?"),
            ));
        }
    }
    Ok(())
}

/// `null` and empty text stand for a setting that is left out.
pub fn given<'a>(json: &'a Json, name: &str) -> Option<&'a Json> {
    json.get(name).filter(|value| {
        **value != Json::Null && value.as_str().is_none_or(|text| !text.trim().is_empty())
    })
}

/// One value stands for a list of one.
fn list<T>(
    json: &Json,
    name: &str,
    read: fn(&str, &Json) -> Result<T, SettingsError>,
) -> Result<Vec<T>, SettingsError> {
    match given(json, name) {
        None => Ok(Vec::new()),
        Some(Json::Array(items)) => items
            .iter()
            .enumerate()
            .map(|(at, item)| read(&format!("{name}[{at}]"), item))
            .collect(),
        Some(single) => Ok(vec![read(name, single)?]),
    }
}

fn map<'a>(json: &'a Json, name: &str) -> Result<&'a [(String, Json)], SettingsError> {
    match given(json, name) {
        Some(value) if !value.is_object() => Err(mistake(name, "this must be an object, in { }")),
        value => Ok(value.map_or(&[], Json::entries)),
    }
}

fn distinct<T: PartialEq>(items: Vec<T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}

fn string(name: &str, value: &Json) -> Result<String, SettingsError> {
    match value.as_str().map(keys::trim_pasted) {
        Some(text) if keys::holds_secret(text) => Err(mistake(name, keys::KeyError::Secret)),
        Some(text) if !text.is_empty() => Ok(text.to_owned()),
        _ => Err(mistake(name, "this must be text, in quotes, and not empty")),
    }
}

fn key(name: &str, value: &Json) -> Result<PublicKey, SettingsError> {
    keys::parse(&string(name, value)?).map_err(|error| mistake(name, error))
}

fn trusted(json: &Json, name: &str) -> Result<Trusted, SettingsError> {
    match given(json, name) {
        None => Err(mistake(
            name,
            "this is required. Give a list of public keys, or \"relay\" if the relay has its own gate",
        )),
        Some(Json::String(word)) if word.trim().eq_ignore_ascii_case("relay") => Ok(Trusted::Relay),
        Some(_) => Ok(Trusted::Keys(distinct(list(json, name, key)?))),
    }
}

fn former_admin((key, until): &(String, Json)) -> Result<(PublicKey, Seconds), SettingsError> {
    let key = keys::parse(key).map_err(|error| mistake("former_admins", error))?;
    // A time in milliseconds would let their decisions count for ever.
    let until = whole_seconds(until).filter(|until| *until < YEAR_3000).ok_or_else(|| {
        let cause = "give the last second in which their decisions count, in unix time, such as 1790000000";
        mistake(&format!("former_admins.{}", keys::short_npub(&key)), cause)
    })?;
    Ok((key, until))
}

fn whole_seconds(value: &Json) -> Option<Seconds> {
    value.plain().trim().trim_end_matches(".0").parse().ok()
}

fn timeout(category: &str, seconds: &Json) -> Result<(String, Seconds), SettingsError> {
    let whole = whole_seconds(seconds).filter(|&seconds| seconds > 0);
    let cause = || {
        mistake(
            &format!("timeouts.{}", text::shorten(category, 24)),
            "this must be a whole number of seconds, above 0",
        )
    };
    Ok((category.trim().to_owned(), whole.ok_or_else(cause)?))
}

fn address(name: &str, value: &Json, schemes: [&str; 2]) -> Result<String, SettingsError> {
    normal_address(&string(name, value)?, schemes).map_err(|cause| mistake(name, cause))
}

/// One spelling for each address: a lower-case scheme and host, and no slash at the end.
pub fn normal_address(text: &str, schemes: [&str; 2]) -> Result<String, String> {
    let text = keys::trim_pasted(text);
    let host_from = text.find("://").map_or(0, |at| at + 3);
    let host_to = text[host_from..]
        .find(['/', '?'])
        .map_or(text.len(), |length| host_from + length);
    let origin = text[..host_to].to_ascii_lowercase();
    if !schemes.contains(&&origin[..host_from]) {
        return Err(format!(
            "the address must start with {} or {}",
            schemes[0], schemes[1]
        ));
    }
    if host_from == host_to || text.contains(char::is_whitespace) || text.contains(['#', ',']) {
        return Err("this must be one address, with a host name and no spaces, commas or #".into());
    }
    Ok(origin + text[host_to..].trim_end_matches('/'))
}
