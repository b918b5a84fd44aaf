//! A hook's answer, in the form that each event needs.

use std::process::ExitCode;

use countersign_core::json::Json;
use countersign_core::text;

use super::input::Event;
use crate::{output, tool_call};

/// It blocks a call before the tool is used. A permission request ignores it, and heeds only JSON.
const BLOCKS: u8 = 2;

pub enum Reply {
    /// `edited` replaces the whole input.
    Allow {
        reason: String,
        edited: Option<Json>,
    },
    Deny(String),
    Failure(anyhow::Error),
    /// For a hook that comes after the call.
    Nothing,
}

impl Reply {
    pub fn give(self, event: Option<Event>) -> ExitCode {
        let is_after = matches!(event, Some(Event::PostToolUse | Event::PostToolUseFailure));
        let (word, reason, edited) = match self {
            Self::Nothing => return ExitCode::SUCCESS,
            Self::Failure(error) if is_after => {
                output::say(format!(
                    "warning: the call's result was not reported: {error:#}"
                ));
                return ExitCode::FAILURE;
            }
            Self::Failure(error) => ("deny", tool_call::why_no_answer(&error), None),
            Self::Deny(reason) => ("deny", reason, None),
            Self::Allow { reason, edited } => ("allow", reason, edited),
        };
        let answer = event.map(|event| {
            let json = Json::object([(
                "hookSpecificOutput",
                specific_output(event, word, &reason, edited),
            )]);
            output::print(&(text::json_for_terminal(&json.to_string()) + "\n"))
        });
        output::say(text::spelled_out(&reason));
        match answer {
            Some(Ok(())) => ExitCode::SUCCESS,
            _ => ExitCode::from(BLOCKS),
        }
    }
}

fn specific_output(event: Event, word: &str, reason: &str, edited: Option<Json>) -> Json {
    let mut decision = match event {
        Event::PermissionRequest if word == "allow" => Json::object([("behavior", word.into())]),
        Event::PermissionRequest => {
            Json::object([("behavior", word.into()), ("message", reason.into())])
        }
        _ => Json::object([
            ("hookEventName", "PreToolUse".into()),
            ("permissionDecision", word.into()),
            ("permissionDecisionReason", reason.into()),
        ]),
    };
    if let Some(input) = edited {
        decision.set("updatedInput", input);
    }
    match event {
        Event::PermissionRequest => Json::object([
            ("hookEventName", "PermissionRequest".into()),
            ("decision", decision),
        ]),
        _ => decision,
    }
}
