//! What Claude Code writes to a hook's standard input.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use countersign_core::json::Json;
use serde::Deserialize;
use serde_json::value::RawValue;
use similar::TextDiff;

use crate::tool_call::{ToolCall, hashed_id};

/// A later hook's input has the tool's output too.
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Event {
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
}

#[derive(Default, Deserialize)]
pub struct Input {
    hook_event_name: Option<Event>,
    session_id: Option<String>,
    cwd: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
    tool_use_id: Option<String>,
    #[serde(skip)]
    is_absent: bool,
}

impl Input {
    /// Input that cannot be read has no event.
    pub async fn read(patience: Duration) -> Self {
        if io::stdin().is_terminal() {
            return Self {
                is_absent: true,
                ..Self::default()
            };
        }
        // The runtime would wait at its end for a thread of its own that is still reading.
        let (sender, text) = tokio::sync::oneshot::channel();
        std::thread::spawn(|| sender.send(crate::input::read(Path::new("-"), MAX_BYTES)));
        match tokio::time::timeout(patience, text).await {
            Ok(Ok(Ok(text))) => serde_json::from_str(&text).unwrap_or(Self {
                is_absent: text.is_empty(),
                ..Self::default()
            }),
            _ => Self::default(),
        }
    }

    pub fn is_absent(&self) -> bool {
        self.is_absent
    }

    pub fn event(&self) -> Option<Event> {
        self.hook_event_name
    }

    pub fn folder(&self) -> &str {
        self.cwd.as_deref().unwrap_or("an unknown folder")
    }

    pub fn call(&self) -> Result<ToolCall> {
        let (tool, arguments) = self
            .tool_name
            .as_ref()
            .zip(self.tool_input.as_ref())
            .context("the input needs tool_name and tool_input")?;
        ToolCall::new(tool, Some(&Json::parse(arguments.get())?))
    }

    /// The request's id, from Claude Code's own id for the call. A permission request has none.
    pub fn id_of_use(&self) -> Option<String> {
        Some(hashed_id(
            "claude",
            &[self.session(), self.tool_use_id.as_ref()?],
        ))
    }

    /// The request's id, from what the call says.
    pub fn id_of(&self, call: &ToolCall) -> String {
        call.id("claude", &[self.session()])
    }

    fn session(&self) -> &str {
        self.session_id.as_deref().unwrap_or_default()
    }
}

/// The input of `Edit` or `MultiEdit` as a unified diff. Its line numbers count within the text that is replaced.
pub fn diff(arguments: &Json) -> Option<String> {
    let path = arguments.text("file_path")?.replace(['\n', '\r'], " ");
    let edits = arguments
        .get("edits")
        .map_or(std::slice::from_ref(arguments), Json::items);
    let mut diff = format!("--- {path}\n+++ {path}\n");
    for edit in edits {
        let (old, new) = edit.text("old_string").zip(edit.text("new_string"))?;
        let changes = TextDiff::configure()
            .timeout(Duration::from_secs(1))
            .diff_lines(old, new);
        diff += &changes
            .unified_diff()
            .context_radius(20)
            .missing_newline_hint(false)
            .to_string();
    }
    // The fields or their attachments have it all anyway.
    Some(diff).filter(|diff| diff.len() < 1 << 20 && !diff.contains('\0'))
}
