//! `countersign demo`: the server, a few agents, and a stand-in for a visitor who has no extension.

mod agent;
mod panel;
mod script;
mod stand_in;

use anyhow::Result;
use clap::Args;
use countersign_core::Keys;
use countersign_core::json::Json;
use countersign_core::protocol::kind;
use countersign_core::relay::Filter;
use countersign_core::settings::{Trust, Trusted};
use countersign_server::{PAGE_PATH, Registration, Server, Site};

use crate::client::{Client, PATIENCE};
use crate::commands::serve;
use crate::{clock, page};
use agent::DemoAgent;

#[derive(Args)]
pub struct Options {
    /// The port on 127.0.0.1. With 0, any free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
}

pub async fn run(options: Options) -> Result<()> {
    let (listener, address) = serve::listen(&format!("127.0.0.1:{}", options.port)).await?;
    let data = tempfile::tempdir()?;
    // The page caches by the relay's address, and an earlier demo's requests must not come back.
    let relay_query = format!("/?demo={:08x}", fastrand::u32(..));
    let settings = Json::object([("title", "Countersign demo".into())]);
    let site = Site {
        relay_query,
        extra_head: stand_in::SCRIPT_TAG,
        ..page::site(settings)
    };
    // Any key that reaches this loopback port is an admin, so the visitor's own is one.
    let server = Server::open(
        data.path(),
        Trust::new(Trusted::Relay, Trusted::Relay),
        site,
    )
    .await?;
    let relay = [format!("ws://{address}")];
    let owner = Keys::generate();
    let visitor = stand_in::keys()?;
    for script in script::all()? {
        let keys = Keys::generate();
        let registration = Registration {
            rate_limit_per_min: 600,
            registered_by: Some(owner.public_key()),
            ..Registration::new(keys.public_key(), &script.name, clock::now())
        };
        server.write(|tables| tables.register(&registration))?;
        tokio::spawn(DemoAgent::new(script, keys, owner.clone(), &relay).run());
    }
    tokio::spawn(publish_profiles(
        relay,
        [(owner, "Platform team"), (visitor.clone(), "Demo admin")],
    ));
    println!(
        "The demo is at http://{address}{PAGE_PATH}\nSign in there, and answer a request. Ctrl-C stops it."
    );
    serve::serve_until_stopped(server, listener, stand_in::routes(visitor)).await
}

async fn publish_profiles(relay: [String; 1], people: [(Keys, &str); 2]) -> Result<()> {
    for (keys, name) in people {
        let client = Client::connect(&relay, &keys, &[Filter::kinds(&[kind::PROFILE])]);
        let profile = countersign_core::agent::profile(name, clock::now()).sign(&keys);
        client.publish(&profile, PATIENCE).await?;
    }
    Ok(())
}
