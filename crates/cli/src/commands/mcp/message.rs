//! Reading as much of a message as the gateway needs, and writing its own answers.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use countersign_core::json::Json;
use rmcp::model::{CallToolResult, ContentBlock, ErrorData, JsonRpcMessage, RequestId};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::tool_call::ToolCall;

const CALL: &str = "tools/call";
const CANCELLED: &str = "notifications/cancelled";

/// A key that is there twice is an error.
#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<IgnoredAny>,
}

pub enum FromClient {
    Call(RequestId, Call),
    Cancellation(RequestId),
    Other,
}

pub struct Call {
    pub tool_call: ToolCall,
    params: Json,
}

impl FromClient {
    /// The error is the answer to a line that the server might read in another way than we do. That includes a batch.
    pub fn read(line: &[u8]) -> Result<Self, Vec<u8>> {
        let refusal = |id, cause: anyhow::Error| {
            write(JsonRpcMessage::error(
                ErrorData::invalid_request(
                    format!("Countersign did not pass this on: {cause:#}"),
                    None,
                ),
                id,
            ))
        };
        let envelope = envelope(line).map_err(|cause| refusal(None, cause))?;
        let params = || Json::parse(envelope.params.as_deref().map_or("{}", RawValue::get));
        let call = || {
            let params = params()?;
            check_spelling(
                params.entries().iter().map(|(key, _)| key),
                &["name", "arguments"],
            )?;
            let tool = params
                .only("name")
                .and_then(Json::as_str)
                .context("a tool call needs one name")?;
            ensure!(
                !params.repeated_keys().contains(&"arguments"),
                "a tool call has its arguments twice"
            );
            let tool_call = ToolCall::new(tool, params.get("arguments"))?;
            Ok(Self::Call(
                envelope.id.clone().context("a tool call needs an id")?,
                Call { tool_call, params },
            ))
        };
        let cancelled = || serde_json::from_str(&params().ok()?.get("requestId")?.to_string()).ok();
        match envelope.method.as_deref() {
            Some(CALL) => call().map_err(|cause| refusal(envelope.id.clone(), cause)),
            Some(CANCELLED) => Ok(cancelled().map_or(Self::Other, Self::Cancellation)),
            _ => Ok(Self::Other),
        }
    }
}

fn envelope(line: &[u8]) -> Result<Envelope> {
    // Some servers end a line at a carriage return too, and would find further messages in this one.
    ensure!(
        !line.trim_ascii_end().contains(&b'\r'),
        "it has a line break"
    );
    let keys: HashMap<String, IgnoredAny> = serde_json::from_slice(line)?;
    check_spelling(keys.keys(), &["id", "method", "params"])?;
    Ok(serde_json::from_slice(line)?)
}

/// Some servers read keys in any letter case.
fn check_spelling<'a>(keys: impl Iterator<Item = &'a String>, known: &[&str]) -> Result<()> {
    for key in keys {
        let folded = key.to_uppercase().to_lowercase();
        ensure!(
            *key == folded || !known.contains(&folded.as_str()),
            "the key {key:?} must be in lower case"
        );
    }
    Ok(())
}

impl Call {
    pub fn line_with(&self, id: &RequestId, approved: &ToolCall) -> Result<Vec<u8>> {
        let mut params = self.params.clone();
        if params.get("arguments").is_some() {
            params.set("arguments", approved.arguments().clone());
        }
        let id = Json::parse(&serde_json::to_string(id)?)?;
        let message = Json::object([
            ("jsonrpc", "2.0".into()),
            ("id", id),
            ("method", CALL.into()),
            ("params", params),
        ]);
        Ok(message.to_string().into_bytes())
    }
}

/// The call that a server's line answers, and whether that says it succeeded.
pub fn read_answer(line: &[u8]) -> Option<(RequestId, bool)> {
    #[derive(Deserialize)]
    struct Outcome {
        #[serde(rename = "isError")]
        is_error: Option<bool>,
    }
    let envelope: Envelope = serde_json::from_slice(line)
        .ok()
        .filter(|envelope: &Envelope| envelope.method.is_none())?;
    let outcome: Option<Outcome> = envelope
        .result
        .and_then(|result| serde_json::from_str(result.get()).ok());
    Some((
        envelope.id?,
        envelope.error.is_none() && outcome.is_some_and(|outcome| outcome.is_error != Some(true)),
    ))
}

/// A model reads this, where a JSON-RPC error may never reach it.
pub fn error_result(id: RequestId, words: &str) -> Vec<u8> {
    write(JsonRpcMessage::response(
        CallToolResult::error(vec![ContentBlock::text(words)]),
        id,
    ))
}

fn write(message: JsonRpcMessage<(), CallToolResult, ()>) -> Vec<u8> {
    countersign_core::json::serialize(&message).into_bytes()
}
