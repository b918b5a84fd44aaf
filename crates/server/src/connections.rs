//! Taking connections, within limits, so that no client can use up the server by opening them or by stalling.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tower::ServiceExt;

use crate::Server;
use crate::token::network_of;

pub const MAX_CONNECTIONS: usize = 8192;
/// A proxy on this machine speaks for everyone, so it has no such limit.
const MAX_PER_ADDRESS: usize = 2048;
/// For a request's head, and so also for an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HEAD_BYTES: usize = 32 * 1024;
/// After this long, a connection that is no WebSocket takes no further request. It has as long again to finish.
const HTTP_LIFE: Duration = Duration::from_secs(120);

/// How many each address has.
#[derive(Clone, Default)]
pub struct Connections(Arc<Mutex<HashMap<IpAddr, usize>>>);

/// One connection's place. A WebSocket holds on to it.
pub struct Seat(Connections, IpAddr);

impl Connections {
    fn counts(&self) -> MutexGuard<'_, HashMap<IpAddr, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn count(&self) -> usize {
        self.counts().values().sum()
    }

    fn seat(&self, from: IpAddr) -> Option<Seat> {
        let network = network_of(from);
        let is_full = self.count() >= MAX_CONNECTIONS;
        let mut counts = self.counts();
        if is_full
            || (!from.to_canonical().is_loopback()
                && counts.get(&network) >= Some(&MAX_PER_ADDRESS))
        {
            return None;
        }
        *counts.entry(network).or_default() += 1;
        Some(Seat(self.clone(), network))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut counts = self.0.counts();
        match counts.get_mut(&self.1) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = counts.remove(&self.1),
        }
    }
}

/// Ends when the server is stopping.
pub async fn accept(
    server: Arc<Server>,
    listener: TcpListener,
    connections: Connections,
    routes: Router,
) {
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = server.stopping() => return,
        };
        let (stream, from) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                server.note_refusal("connection", "a connection", &error.to_string());
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let Some(seat) = connections.seat(from.ip()).map(Arc::new) else {
            server.note_refusal(
                "connection",
                &format!("a connection from {}", from.ip()),
                "there are too many",
            );
            continue;
        };
        let _ = stream.set_nodelay(true);
        let routes = routes.clone();
        let service = service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(ConnectInfo(from));
            request.extensions_mut().insert(seat.clone());
            routes.clone().oneshot(request)
        });
        let server = server.clone();
        tokio::spawn(async move {
            let mut builder = http1::Builder::new();
            builder
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_TIMEOUT)
                .max_buf_size(MAX_HEAD_BYTES);
            let mut connection = std::pin::pin!(
                builder
                    .serve_connection(TokioIo::new(stream), service)
                    .with_upgrades()
            );
            tokio::select! {
                _ = &mut connection => return,
                _ = timeout(HTTP_LIFE, server.stopping()) => connection.as_mut().graceful_shutdown(),
            }
            let _ = timeout(HTTP_LIFE, connection).await;
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_take_every_seat_and_a_seat_comes_back() {
        let connections = Connections::default();
        let take = |from: &str, count| {
            (0..count)
                .filter_map(|_| connections.seat(from.parse().unwrap()))
                .collect::<Vec<_>>()
        };
        let remote = take("192.0.2.1", MAX_CONNECTIONS);
        let proxy = take("127.0.0.1", MAX_CONNECTIONS);
        assert_eq!(
            (remote.len(), proxy.len()),
            (MAX_PER_ADDRESS, MAX_CONNECTIONS - MAX_PER_ADDRESS)
        );
        assert!(take("192.0.2.2", 1).is_empty());
        drop((remote, proxy));
        assert_eq!(connections.count(), 0);
    }
}
