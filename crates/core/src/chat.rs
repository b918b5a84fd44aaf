//! A chat's transcript: the agent's messages, and the replies that admins have signed.
//!
//! An agent may copy a reply into its messages, or it may not. Either way the reply shows once.

use crate::json::Json;
use crate::protocol::decision::Decision;
use crate::{PublicKey, Seconds};

/// The names that agents give to the parts of a message.
const FROM: &[&str] = &["from", "role", "author", "sender"];
const TEXT: &[&str] = &["text", "content", "message", "body"];
const AT: &[&str] = &["at", "created_at", "timestamp", "time"];

/// How far an agent's clock may lag an admin's, for its copy of a reply to be known as one.
const CLOCK_LAG: Seconds = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub from: Option<String>,
    pub text: Option<String>,
    pub at: Option<Seconds>,
    /// All else that it holds.
    pub rest: Option<Json>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub signer: PublicKey,
    pub at: Seconds,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    Message(Message),
    Reply(Reply),
    /// A message in which the agent repeats a reply.
    Echo(Message, Reply),
}

impl Message {
    fn read(value: &Json) -> Self {
        let mut rest = value.entries().to_vec();
        let mut take = |names: &[&str], fits: fn(&Json) -> bool| {
            let is_part = |(key, part): &(String, Json)| names.contains(&&**key) && fits(part);
            let at = rest.iter().position(is_part)?;
            Some(rest.remove(at).1)
        };
        let from = take(FROM, |part| part.as_str().is_some());
        let text = take(TEXT, |part| part.as_str().is_some());
        let at = take(AT, |part| part.as_f64().is_some());
        let rest = match value {
            Json::Object(_) if rest.is_empty() && text.is_some() => None,
            Json::Object(_) => Some(Json::Object(rest)),
            Json::String(_) => None,
            other => Some(other.clone()),
        };
        Self {
            from: from.map(|from| from.plain()),
            text: text.as_ref().unwrap_or(value).as_str().map(str::to_owned),
            at: at.and_then(|at| at.as_f64()).map(|at| at as Seconds),
            rest,
        }
    }

    fn repeats(&self, reply: &Reply, published_at: Seconds) -> bool {
        let at = self.at.unwrap_or(published_at);
        self.text.as_deref().map(str::trim) == Some(reply.text.trim())
            && at.saturating_add(CLOCK_LAG) >= reply.at
    }
}

impl Reply {
    /// Nothing for a press that came with no typed text.
    pub fn in_press(press: &Decision) -> Option<Self> {
        let text = press.proposal().reason;
        (!text.trim().is_empty()).then_some(Self {
            signer: press.signer,
            at: press.created_at,
            text,
        })
    }
}

/// Oldest first, as `messages` and `replies` are. `published_at` is when the agent last set its messages.
pub fn transcript(messages: &[Json], published_at: Seconds, replies: &[Reply]) -> Vec<Line> {
    let messages: Vec<Message> = messages.iter().map(Message::read).collect();
    let mut echoed: Vec<Option<&Reply>> = vec![None; messages.len()];
    let mut others = Vec::new();
    for reply in replies.iter().rev() {
        let is_echo =
            |at: &usize| echoed[*at].is_none() && messages[*at].repeats(reply, published_at);
        match (0..messages.len()).rfind(is_echo) {
            Some(at) => echoed[at] = Some(reply),
            None => others.push(reply),
        }
    }

    let count = messages.len();
    let mut lines = Vec::new();
    for (place, (message, echoed)) in messages.into_iter().zip(echoed).enumerate() {
        // Of messages that have no time, only the last can be dated.
        let dated = message.at.or((place + 1 == count).then_some(published_at));
        let said_at = echoed.map(|reply| reply.at).or(dated);
        while let Some(reply) = others.pop_if(|reply| Some(reply.at) < said_at) {
            lines.push(Line::Reply(reply.clone()));
        }
        lines.push(match echoed {
            Some(reply) => Line::Echo(message, reply.clone()),
            None => Line::Message(message),
        });
    }
    lines.extend(others.into_iter().rev().cloned().map(Line::Reply));
    lines
}
