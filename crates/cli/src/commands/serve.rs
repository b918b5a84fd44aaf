//! `countersign serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::Router;
use clap::Args;
use countersign_core::json::Json;
use countersign_core::settings::{Settings, Trust, Trusted, normal_address};
use countersign_server::{PAGE_PATH, Registration, Server, Site};
use nix::sys::signal::Signal::{SIGINT, SIGTERM};
use tokio::net::TcpListener;

use crate::signals::{self, Signals};
use crate::{clock, input, output, page};

#[derive(Args)]
pub struct Options {
    /// The address to listen on. Anyone who can reach it can read everything
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8080")]
    listen: String,
    /// The folder for the data. It is made if it is missing
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The public keys of those who may decide
    #[arg(long = "admin", value_name = "KEY", env = "COUNTERSIGN_ADMIN", hide_env_values = true, num_args = 1..)]
    #[arg(required_unless_present = "settings")]
    admins: Vec<String>,
    /// Agents to register, unless they are already registered or revoked
    #[arg(long = "agent", value_name = "KEY", num_args = 1..)]
    agents: Vec<String>,
    /// The address that people use, behind a proxy, such as https://approvals.example.org
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The page's title [default: Governance]
    #[arg(long)]
    title: Option<String>,
    /// A JSON file with any of the page's settings, such as timeouts or owners. --admin and --title beat it
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl Options {
    fn site(&self) -> Result<Site> {
        let mut settings = match &self.settings {
            Some(path) => input::settings(path)?,
            None => Json::object([]),
        };
        if let Some(title) = &self.title {
            settings.set("title", title.as_str().into());
        }
        let public_url = match &self.public_url {
            Some(url) => {
                Some(normal_address(url, ["https://", "http://"]).context("--public-url")?)
            }
            None => None,
        };
        Ok(Site {
            public_url,
            ..page::site(settings)
        })
    }

    /// Reads the settings as the page will, so that a mistake stops the server and not its visitors.
    fn trust(&self, site: &Site) -> Result<Trust> {
        let flagged = input::public_keys("--admin", &self.admins)?;
        let mut settings = site.page_settings(
            "http://127.0.0.1",
            &Trust::new(Trusted::Keys(flagged), Trusted::Relay),
        );
        if self.admins.is_empty()
            && let Some(admins) = site.settings.get("admins")
        {
            settings.set("admins", admins.clone());
        }
        let trust = Trust::read(&settings).context("--settings")?;
        ensure!(
            !trust.admins.listed().is_empty(),
            "--admin is empty. Give the keys of those who may decide"
        );
        Settings::parse(&settings.to_string()).context("--settings")?;
        Ok(trust)
    }
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let site = options.site()?;
    let trust = options.trust(&site)?;
    let mut agents = input::public_keys("--agent", &options.agents)?;
    agents.extend(trust.agents.listed());

    let (listener, address) = listen(&options.listen).await?;
    let server = Server::open(&options.data, trust, site).await?;
    server.write(|tables| {
        for agent in agents {
            if tables.registration(&agent)?.is_none() {
                tables.register(&Registration::new(agent, "", clock::now()))?;
            }
        }
        Ok(())
    })?;
    let signals = Signals::catch(&signals::FATAL)?;
    output::announce(format!(
        "Page:  http://{address}{PAGE_PATH}\nRelay: ws://{address}"
    ));
    if !address.ip().is_loopback() {
        output::say(
            "This address is not loopback. Anyone who can reach it can read every request and decision.",
        );
    }
    serve_until_stopped(server, listener, Router::new(), signals).await
}

pub async fn listen(address: &str) -> Result<(TcpListener, SocketAddr)> {
    let listener = TcpListener::bind(address.trim())
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

/// Serves until a signal comes. Ctrl-C and SIGTERM are the orderly ways to stop, and give status 0.
pub async fn serve_until_stopped(
    server: Arc<Server>,
    listener: TcpListener,
    more_routes: Router,
    mut signals: Signals,
) -> Result<ExitCode> {
    tokio::select! {
        served = server.serve(listener, more_routes) => served?,
        signal = signals.next() => if !matches!(signal, SIGINT | SIGTERM) {
            return Ok(ExitCode::from(signals::exit_code(signal as i32)));
        },
    }
    Ok(ExitCode::SUCCESS)
}
