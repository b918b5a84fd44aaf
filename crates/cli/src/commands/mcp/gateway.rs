//! Where each gated call stands. Everything happens here in turn, so a call is either cancelled or passed on, never both.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::{Arc, mpsc as blocking};
use std::time::Duration;

use anyhow::Result;
use countersign_agent::Run;
use glob::Pattern;
use rmcp::model::RequestId;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::approval::{Approvals, Decided};
use super::message::{self, Call, FromClient};
use crate::{output, tool_call};

/// How long the last results may hold up the exit.
const LAST_WAIT: Duration = Duration::from_secs(5);

pub enum News {
    /// A line, or nothing at the end.
    FromClient(Option<Vec<u8>>),
    FromServer(Option<Vec<u8>>),
    /// Its approval is used. This is the line for the server.
    Approved(RequestId, Vec<u8>, Box<Run>),
    NotApproved(RequestId, String),
}

enum Stage {
    /// Dropping the sender ends the wait, and leaves the request open for the next call.
    Waiting {
        _cancel: oneshot::Sender<()>,
    },
    Running(Box<Run>),
}

pub struct Gateway {
    allowed: Vec<Pattern>,
    approvals: Arc<Approvals>,
    news: mpsc::UnboundedSender<News>,
    /// Nothing once the client has gone.
    to_server: Option<blocking::Sender<Vec<u8>>>,
    calls: HashMap<RequestId, Stage>,
    reports: JoinSet<()>,
}

impl Gateway {
    pub fn new(
        allowed: Vec<Pattern>,
        approvals: Arc<Approvals>,
        news: mpsc::UnboundedSender<News>,
        to_server: blocking::Sender<Vec<u8>>,
    ) -> Self {
        Self {
            allowed,
            approvals,
            news,
            to_server: Some(to_server),
            calls: HashMap::new(),
            reports: JoinSet::new(),
        }
    }

    /// Breaks once the server has ended.
    pub fn hear(&mut self, news: News) -> ControlFlow<()> {
        match news {
            News::FromClient(Some(line)) => self.hear_client(line),
            News::FromClient(None) => self.stop_asking(),
            News::FromServer(Some(line)) => self.hear_server(&line),
            News::FromServer(None) => return ControlFlow::Break(()),
            News::Approved(id, line, run) if self.is_waiting(&id) => {
                self.calls.insert(id, Stage::Running(run));
                self.tell_server(line);
            }
            News::Approved(_, _, run) => {
                self.report(*run, false, "The client gave up, and the call did not run")
            }
            News::NotApproved(id, words) if self.is_waiting(&id) => {
                self.calls.remove(&id);
                tell_client(&message::error_result(id, &words));
            }
            News::NotApproved(..) => {}
        }
        ControlFlow::Continue(())
    }

    fn is_waiting(&self, id: &RequestId) -> bool {
        matches!(self.calls.get(id), Some(Stage::Waiting { .. }))
    }

    fn hear_client(&mut self, line: Vec<u8>) {
        if line.trim_ascii().is_empty() {
            return;
        }
        match FromClient::read(&line) {
            Err(refusal) => tell_client(&refusal),
            Ok(FromClient::Call(id, call))
                if !self
                    .allowed
                    .iter()
                    .any(|pattern| pattern.matches(&call.tool_call.tool)) =>
            {
                self.ask(id, call)
            }
            // The server has never heard of a call that is still waiting.
            Ok(FromClient::Cancellation(id)) if self.is_waiting(&id) => _ = self.calls.remove(&id),
            // One that is running may still finish, so only the server can say how it ended.
            Ok(_) => self.tell_server(line),
        }
    }

    fn hear_server(&mut self, line: &[u8]) {
        tell_client(line);
        if let Some((id, has_succeeded)) =
            message::read_answer(line).filter(|(id, _)| !self.is_waiting(id))
            && let Some(Stage::Running(run)) = self.calls.remove(&id)
        {
            self.report(*run, has_succeeded, "");
        }
    }

    fn ask(&mut self, id: RequestId, call: Call) {
        if self.calls.contains_key(&id) || self.to_server.is_none() {
            return tell_client(&message::error_result(
                id,
                "This call did not run: its id is in use, or the server is stopping.",
            ));
        }
        let (cancel, cancelled) = oneshot::channel();
        self.calls
            .insert(id.clone(), Stage::Waiting { _cancel: cancel });
        let (approvals, news) = (self.approvals.clone(), self.news.clone());
        tokio::spawn(async move {
            let decided = tokio::select! {
                biased;
                _ = cancelled => return,
                decided = approvals.decide(&call.tool_call) => decided,
            };
            let outcome = use_approval(&id, &call, decided).await;
            let _ =
                news.send(outcome.unwrap_or_else(|error| {
                    News::NotApproved(id, tool_call::why_no_answer(&error))
                }));
        });
    }

    fn tell_server(&self, line: Vec<u8>) {
        if let Some(server) = &self.to_server {
            let _ = server.send(line);
        }
    }

    fn report(&mut self, run: Run, has_succeeded: bool, summary: &'static str) {
        while self.reports.try_join_next().is_some() {}
        self.reports.spawn(async move {
            let reported = if has_succeeded {
                run.succeeded(summary).await
            } else {
                run.failed(summary).await
            };
            if let Err(cause) = reported {
                output::say(format!("countersign: warning: {cause}"));
            }
        });
    }

    /// Closes the server's input. The calls that it has may still finish.
    pub fn stop_asking(&mut self) {
        self.to_server = None;
        self.calls
            .retain(|_, stage| matches!(stage, Stage::Running(_)));
    }

    pub async fn finish(mut self) {
        for stage in std::mem::take(&mut self.calls).into_values() {
            if let Stage::Running(run) = stage {
                self.report(*run, false, "The server ended before it answered");
            }
        }
        let _ = tokio::time::timeout(LAST_WAIT, self.reports.join_all()).await;
    }
}

async fn use_approval(id: &RequestId, call: &Call, decided: Result<Decided>) -> Result<News> {
    Ok(match decided? {
        Decided::Approved(mut asked, approved) => News::Approved(
            id.clone(),
            call.line_with(id, &approved)?,
            Box::new(asked.start().await?),
        ),
        Decided::NotNow(words) => News::NotApproved(id.clone(), words),
    })
}

/// A client that has gone closes our input too, and that ends the gateway.
fn tell_client(line: &[u8]) {
    let mut stdout = io::stdout().lock();
    let _ = stdout
        .write_all(&[line, b"\n"].concat())
        .and_then(|()| stdout.flush());
}
