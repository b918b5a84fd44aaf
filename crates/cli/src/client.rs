//! An agent's line to its relays: the page's own connection logic, on native sockets.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use countersign_core::relay::{
    Connection, Filter, Frame, Output, Phase, Query, RelayStatus, Reply,
};
use countersign_core::{Event, EventId, Keys, Millis, Seconds, text};
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use crate::clock;

/// How long a command tries to reach a relay before it gives up.
pub const PATIENCE: Duration = Duration::from_secs(15);
/// Once one relay has answered, the others get this much longer.
const STRAGGLERS: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const RESEND_AFTER: Millis = 1000;
/// The page waits for a person before it signs in again. Here the key is at hand.
const SIGN_IN_AGAIN_AFTER: Millis = 3000;

type Replies = mpsc::UnboundedSender<(String, Reply)>;

/// The way to one relay's task, and how that relay stands.
type Handle = (
    mpsc::UnboundedSender<(Event, Replies)>,
    watch::Receiver<RelayStatus>,
);

pub struct Client {
    lines: Vec<Handle>,
    /// Not verified.
    pub events: mpsc::UnboundedReceiver<Event>,
}

impl Client {
    /// Follows `filter` on each relay, through reconnects, until it is dropped.
    pub fn connect(urls: &[String], keys: &Keys, filter: Filter) -> Self {
        Self::resume(urls, keys, &[filter], 0)
    }

    /// The same for several filters, with only the history since about `checkpoint`.
    pub fn resume(urls: &[String], keys: &Keys, filters: &[Filter], checkpoint: Seconds) -> Self {
        let queries: Vec<Query> = filters.iter().cloned().map(Query::all_of).collect();
        let (heard, events) = mpsc::unbounded_channel();
        let line = |url: &String| {
            let (outgoing, to_send) = mpsc::unbounded_channel();
            let (status, statuses) = watch::channel(RelayStatus::default());
            let mut connection = Connection::new(url, false);
            connection.follow(&queries, &|_| checkpoint);
            let line = Line {
                url: url.clone(),
                keys: keys.clone(),
                connection,
                socket: None,
                unanswered: Vec::new(),
                sign_in_at: None,
                heard: heard.clone(),
                status,
            };
            tokio::spawn(line.run(to_send));
            (outgoing, statuses)
        };
        Self {
            lines: urls.iter().map(line).collect(),
            events,
        }
    }

    /// Starts sending at once. The outcome is a success once any relay has taken the event.
    pub fn publish(
        &self,
        event: &Event,
        patience: Duration,
    ) -> impl Future<Output = Result<()>> + use<> {
        self.send(event, patience, STRAGGLERS)
    }

    /// The same, for a caller that stays connected, and so need not wait for the other relays.
    pub fn publish_and_stay(
        &self,
        event: &Event,
        patience: Duration,
    ) -> impl Future<Output = Result<()>> + use<> {
        self.send(event, patience, Duration::ZERO)
    }

    fn send(
        &self,
        event: &Event,
        patience: Duration,
        stragglers: Duration,
    ) -> impl Future<Output = Result<()>> + use<> {
        let (sender, mut replies) = mpsc::unbounded_channel();
        self.lines
            .iter()
            .for_each(|(outgoing, _)| _ = outgoing.send((event.clone(), sender.clone())));
        let statuses: Vec<_> = self
            .lines
            .iter()
            .map(|(_, status)| status.clone())
            .collect();
        async move {
            let mut deadline = Instant::now() + patience;
            let mut taken = false;
            let mut failure = None;
            while let Ok(Some((url, reply))) = timeout_at(deadline, replies.recv()).await {
                match reply {
                    Reply::Accepted => {
                        (taken, deadline) = (true, deadline.min(Instant::now() + stragglers))
                    }
                    Reply::Refused(words) => {
                        failure = Some(format!("{url} refused it: {}", text::spelled_out(&words)))
                    }
                    Reply::Later(words) => {
                        failure = Some(format!(
                            "{url} has not taken it: {}",
                            text::spelled_out(&words)
                        ))
                    }
                }
            }
            if taken {
                Ok(())
            } else {
                Err(anyhow!(failure.unwrap_or_else(|| trouble(statuses.iter()))))
            }
        }
    }

    /// Waits until history is in, and gives what has been heard since the last call.
    pub async fn history(&mut self, patience: Duration) -> Result<Vec<Event>> {
        let mut deadline = Instant::now() + patience;
        let live = || {
            self.lines
                .iter()
                .filter(|(_, status)| status.borrow().phase == Phase::Live)
                .count()
        };
        while live() < self.lines.len() && Instant::now() < deadline {
            deadline = if live() > 0 {
                deadline.min(Instant::now() + STRAGGLERS)
            } else {
                deadline
            };
            sleep(Duration::from_millis(10)).await;
        }
        if live() == 0 {
            bail!(trouble(self.lines.iter().map(|(_, status)| status)));
        }
        Ok(self.heard())
    }

    pub fn heard(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.events.try_recv().ok()).collect()
    }
}

fn trouble<'a>(statuses: impl Iterator<Item = &'a watch::Receiver<RelayStatus>>) -> String {
    let describe = |status: &RelayStatus| {
        format!(
            "{}: {}",
            status.url,
            text::spelled_out(status.trouble.as_deref().unwrap_or("no answer"))
        )
    };
    format!(
        "no relay could be reached ({})",
        statuses
            .map(|status| describe(&status.borrow()))
            .collect::<Vec<_>>()
            .join("; ")
    )
}

struct Unanswered {
    event: Event,
    replies: Replies,
    /// Nothing while an `OK` is awaited.
    send_at: Option<Millis>,
}

struct Line {
    url: String,
    keys: Keys,
    connection: Connection,
    socket: Option<WebSocketStream<MaybeTlsStream<TcpStream>>>,
    unanswered: Vec<Unanswered>,
    sign_in_at: Option<Millis>,
    heard: mpsc::UnboundedSender<Event>,
    status: watch::Sender<RelayStatus>,
}

impl Line {
    async fn run(mut self, mut to_send: mpsc::UnboundedReceiver<(Event, Replies)>) {
        loop {
            if self
                .sign_in_at
                .take_if(|at| *at <= clock::millis())
                .is_some()
            {
                self.connection.retry(clock::millis(), true);
            }
            self.act().await;
            let now = clock::millis();
            let status = self.connection.status();
            if status.auth_failure.is_some() {
                self.sign_in_at.get_or_insert(now + SIGN_IN_AGAIN_AFTER);
            }
            self.status.send_replace(status);
            let resends = self
                .unanswered
                .iter()
                .filter_map(|entry| entry.send_at)
                .filter(|_| self.socket.is_some());
            let due = resends
                .chain(self.sign_in_at)
                .fold(self.connection.deadline(now), Millis::min);
            tokio::select! {
                Some(message) = async { Some(self.socket.as_mut()?.next().await) } => match message {
                    Some(Ok(Message::Text(frame))) => self.receive(&frame),
                    Some(Ok(_)) => {}
                    Some(Err(_)) | None => self.connection.closed(clock::millis(), "the connection was closed"),
                },
                next = to_send.recv() => match next {
                    Some((event, replies)) => self.unanswered.push(Unanswered { event, replies, send_at: Some(0) }),
                    None => return,
                },
                () = sleep(Duration::from_millis(due.saturating_sub(now))) => {}
            }
        }
    }

    fn receive(&mut self, text: &str) {
        let Ok(frame) = Frame::parse(text) else {
            return;
        };
        self.connection.receive(clock::millis(), &frame, false);
        if let Frame::Event { event, .. } = frame {
            let _ = self.heard.send(event);
        }
    }

    async fn act(&mut self) {
        loop {
            let now = clock::millis();
            for entry in self.unanswered.iter_mut().filter(|_| self.socket.is_some()) {
                if entry.send_at.take_if(|at| *at <= now).is_some() {
                    self.connection.publish(&entry.event);
                }
            }
            match self.connection.poll(now) {
                None => return,
                Some(Output::Open) => self.open().await,
                Some(Output::Close) => self.socket = None,
                Some(Output::Send(frame)) => {
                    if let Some(socket) = &mut self.socket {
                        let _ = socket.send(frame.into()).await;
                    }
                }
                Some(Output::Sign(draft)) => self
                    .connection
                    .authenticate(now, Ok(draft.sign(&self.keys))),
                Some(Output::Published(id, reply)) => self.answered(id, reply, now),
                Some(Output::Fetched { .. }) => {}
            }
        }
    }

    async fn open(&mut self) {
        match timeout(
            CONNECT_TIMEOUT,
            connect_async_with_config(&self.url, None, true),
        )
        .await
        {
            Ok(Ok((socket, _))) => {
                self.socket = Some(socket);
                self.connection.opened(clock::millis());
            }
            Ok(Err(error)) => self.connection.closed(clock::millis(), &error.to_string()),
            Err(_) => self.connection.closed(clock::millis(), "no answer"),
        }
    }

    fn answered(&mut self, id: EventId, reply: Reply, now: Millis) {
        self.unanswered.retain_mut(|entry| {
            if entry.event.id == id {
                let _ = entry.replies.send((self.url.clone(), reply.clone()));
                entry.send_at = Some(now + RESEND_AFTER);
            }
            entry.event.id != id || matches!(reply, Reply::Later(_))
        });
    }
}
