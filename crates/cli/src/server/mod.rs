//! `countersign serve`: the page, a relay and the governance API, on one port.

mod api;
mod cases;
mod door;
mod gate;
mod ledger;
mod page;
mod relay;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow};
use axum::Router;
use axum::http::{HeaderMap, header};
use axum::routing::get;
use axum::serve::ListenerExt;
use clap::Args;
use countersign_core::settings::{Trusted, normal_address};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tower_http::cors::{Any, CorsLayer};

pub use ledger::Registration;
pub use page::{PAGE_PATH, Site};

use crate::input::{self, Admins};
use ledger::Ledger;

#[derive(Args)]
pub struct Options {
    /// The address to listen on. Anyone who can reach it can read everything
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The folder for the data. It is made if it is missing
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    #[command(flatten)]
    admins: Admins,
    /// Agents to register, unless they are already registered or revoked
    #[arg(long = "agent", value_name = "KEY", num_args = 1..)]
    agents: Vec<String>,
    /// The address that people use, behind a proxy, such as https://approvals.example.org
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The page's title
    #[arg(long, default_value = "Governance")]
    title: String,
}

pub struct Server {
    site: Site,
    relay: relay::Relay,
    ledger: Mutex<Ledger>,
}

pub async fn run(options: Options) -> Result<()> {
    let (admins, agents) = (options.admins.keys()?, input::public_keys("--agent", &options.agents)?);
    let public_url = options
        .public_url
        .map(|url| normal_address(&url, ["https://", "http://"]).map_err(|cause| anyhow!("--public-url: {cause}")));
    let site = Site { title: options.title, public_url: public_url.transpose()?, ..Site::default() };
    let (listener, address) = listen(&options.listen).await?;
    let server = Server::open(&options.data, Trusted::Keys(admins), site).await?;
    for agent in agents {
        let mut ledger = server.ledger();
        if ledger.registration(&agent).is_none() {
            ledger.register(Registration::new(agent, ""))?;
        }
    }
    println!("Page:  http://{address}{PAGE_PATH}\nRelay: ws://{address}");
    if !address.ip().is_loopback() {
        eprintln!("This address is not loopback. Anyone who can reach it can read every request and decision.");
    }
    server.serve(listener, Router::new()).await
}

pub async fn listen(address: &str) -> Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(address.trim()).await.with_context(|| format!("cannot listen on {address}"))?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

impl Server {
    pub async fn open(data: &Path, admins: Trusted, site: Site) -> Result<Arc<Self>> {
        let opened = async {
            std::fs::create_dir_all(data)?;
            let mut ledger = Ledger::open(&data.join("ledger.redb"), admins)?;
            let relay = relay::Relay::open(&data.join("relay"))?;
            // A crash may have come between the relay's write and the ledger's.
            ledger.record(relay.lasting_events().await?)?;
            anyhow::Ok(Arc::new(Self { site, relay, ledger: Mutex::new(ledger) }))
        };
        opened.await.with_context(|| format!("cannot open the data in {}", data.display()))
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Serves until Ctrl-C or SIGTERM. Everything acknowledged is on disk already, so there is nothing to flush.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, more_routes: Router) -> Result<()> {
        // Every route is either public or signed for, and none uses cookies, so any origin may call.
        let cors = CorsLayer::new().allow_origin(Any).allow_methods(Any).allow_headers([
            header::AUTHORIZATION,
            header::CONTENT_TYPE,
            header::ACCEPT,
        ]);
        let routes = Router::new().route("/", get(door::enter)).merge(api::routes()).layer(cors).merge(page::routes());
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            served = axum::serve(listener, routes.with_state(self).merge(more_routes)).into_future() => Ok(served?),
            _ = tokio::signal::ctrl_c() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    }

    /// The scheme and host by which the caller reached us, through any proxy.
    fn origin(&self, headers: &HeaderMap) -> String {
        let first = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
        let host = first("x-forwarded-host").or(first("host")).unwrap_or("localhost");
        self.site
            .public_url
            .clone()
            .unwrap_or_else(|| format!("{}://{host}", first("x-forwarded-proto").unwrap_or("http")))
    }
}
