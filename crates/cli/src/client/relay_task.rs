//! The task that talks to one relay: the page's own connection logic, on a native socket.

use std::time::Duration;

use countersign_core::relay::{Connection, Frame, Output, Query, RelayStatus, Reply};
use countersign_core::{Event, EventId, Keys, Millis, Seconds};
use futures_util::{SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async_with_config};

use crate::clock;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const RESEND_AFTER: Millis = 1000;
/// The page waits for a person before it signs in again. Here the key is at hand.
const SIGN_IN_AGAIN_AFTER: Millis = 3000;

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// What a relay said to an event that was published.
pub struct RelayReply {
    pub url: String,
    pub reply: Reply,
}

/// An event that the relay has neither taken nor refused yet.
struct Outgoing {
    event: Event,
    replies: mpsc::UnboundedSender<RelayReply>,
    /// Nothing while an `OK` is awaited.
    send_at: Option<Millis>,
}

/// The task ends when this is dropped.
pub struct RelayHandle {
    outgoing: mpsc::UnboundedSender<Outgoing>,
    pub status: watch::Receiver<RelayStatus>,
}

impl RelayHandle {
    pub fn publish(&self, event: Event, replies: mpsc::UnboundedSender<RelayReply>) {
        let _ = self.outgoing.send(Outgoing {
            event,
            replies,
            send_at: Some(0),
        });
    }
}

/// Starts following the queries on a relay. Each event that it sends goes to `heard`.
pub fn spawn(
    url: &str,
    keys: &Keys,
    queries: &[Query],
    checkpoint: Seconds,
    heard: mpsc::UnboundedSender<Event>,
) -> RelayHandle {
    let (outgoing, to_send) = mpsc::unbounded_channel();
    let (status_sender, status) = watch::channel(RelayStatus::default());
    let mut connection = Connection::new(url, false);
    connection.follow(queries, &|_| checkpoint);
    let task = RelayTask {
        url: url.to_owned(),
        keys: keys.clone(),
        connection,
        socket: None,
        unanswered: Vec::new(),
        sign_in_at: None,
        heard,
        status: status_sender,
    };
    tokio::spawn(task.run(to_send));
    RelayHandle { outgoing, status }
}

struct RelayTask {
    url: String,
    keys: Keys,
    connection: Connection,
    socket: Option<Socket>,
    unanswered: Vec<Outgoing>,
    sign_in_at: Option<Millis>,
    heard: mpsc::UnboundedSender<Event>,
    status: watch::Sender<RelayStatus>,
}

impl RelayTask {
    async fn run(mut self, mut to_send: mpsc::UnboundedReceiver<Outgoing>) {
        loop {
            self.sign_in_again_if_due(clock::millis());
            self.carry_out_outputs().await;
            let now = clock::millis();
            self.share_status(now);
            let idle = Duration::from_millis(self.deadline(now).saturating_sub(now));
            tokio::select! {
                message = next_message(&mut self.socket) => match message {
                    Some(Ok(Message::Text(frame))) => self.receive(&frame),
                    Some(Ok(_)) => {}
                    Some(Err(_)) | None => self.closed("the connection was closed"),
                },
                next = to_send.recv() => match next {
                    Some(outgoing) => self.unanswered.push(outgoing),
                    None => return,
                },
                () = sleep(idle) => {}
            }
        }
    }

    fn sign_in_again_if_due(&mut self, now: Millis) {
        if self.sign_in_at.is_some_and(|at| at <= now) {
            self.sign_in_at = None;
            self.connection.retry(now, true);
        }
    }

    fn share_status(&mut self, now: Millis) {
        let status = self.connection.status();
        if status.auth_failure.is_some() && self.sign_in_at.is_none() {
            self.sign_in_at = Some(now + SIGN_IN_AGAIN_AFTER);
        }
        self.status.send_replace(status);
    }

    /// When there is next something to do, if nothing arrives before.
    fn deadline(&self, now: Millis) -> Millis {
        let mut deadline = self.connection.deadline(now);
        if let Some(at) = self.sign_in_at {
            deadline = deadline.min(at);
        }
        if self.socket.is_some() {
            for at in self.unanswered.iter().filter_map(|entry| entry.send_at) {
                deadline = deadline.min(at);
            }
        }
        deadline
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

    /// Does what the connection asks for, until it asks for nothing more.
    async fn carry_out_outputs(&mut self) {
        loop {
            let now = clock::millis();
            if self.socket.is_some() {
                self.publish_due(now);
            }
            let Some(output) = self.connection.poll(now) else {
                return;
            };
            match output {
                Output::Open => self.open().await,
                Output::Close => self.socket = None,
                Output::Send(frame) => {
                    if let Some(socket) = &mut self.socket {
                        let _ = socket.send(frame.into()).await;
                    }
                }
                Output::Sign(draft) => {
                    let signed = draft.sign(&self.keys);
                    self.connection.authenticate(now, Ok(signed));
                }
                Output::Published(id, reply) => self.answered(id, reply, now),
                Output::Fetched { .. } => {}
            }
        }
    }

    fn publish_due(&mut self, now: Millis) {
        for entry in &mut self.unanswered {
            if entry.send_at.is_some_and(|at| at <= now) {
                entry.send_at = None;
                self.connection.publish(&entry.event);
            }
        }
    }

    async fn open(&mut self) {
        let connecting = connect_async_with_config(&self.url, None, true);
        match timeout(CONNECT_TIMEOUT, connecting).await {
            Ok(Ok((socket, _))) => {
                self.socket = Some(socket);
                self.connection.opened(clock::millis());
            }
            Ok(Err(error)) => self.closed(&error.to_string()),
            Err(_) => self.closed("no answer"),
        }
    }

    fn closed(&mut self, cause: &str) {
        self.connection.closed(clock::millis(), cause);
    }

    fn answered(&mut self, id: EventId, reply: Reply, now: Millis) {
        for entry in &mut self.unanswered {
            if entry.event.id == id {
                let _ = entry.replies.send(RelayReply {
                    url: self.url.clone(),
                    reply: reply.clone(),
                });
                entry.send_at = Some(now + RESEND_AFTER);
            }
        }
        let is_final = !matches!(reply, Reply::Later(_));
        if is_final {
            self.unanswered.retain(|entry| entry.event.id != id);
        }
    }
}

/// Never ends while there is no socket.
async fn next_message(socket: &mut Option<Socket>) -> Option<tungstenite::Result<Message>> {
    match socket {
        Some(socket) => socket.next().await,
        None => std::future::pending().await,
    }
}
