//! The page, a relay and the governance API, on one port and from one store.
//!
//! An event comes in through `relay`, and [`Intake`] judges and stores it in one transaction. Only then is it
//! acknowledged and passed on to subscribers. This crate serves the `countersign` command, and may change in any release.

mod admission;
mod api;
mod authority;
mod filter;
mod intake;
mod log;
mod meter;
mod page;
mod reader;
mod relay;
mod session;
mod signs_of_life;
mod store;
mod token;
mod versions;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, ensure};
use axum::Router;
use axum::http::header;
use axum::routing::get;
use axum::serve::ListenerExt;
use countersign_core::settings::{Trust, Trusted};
use countersign_core::team::Role;
use countersign_core::team::joining::Purpose;
use countersign_core::{Event, Seconds};
use tokio::net::TcpListener;
use tokio::task::block_in_place;
use tower_http::cors::{Any, CorsLayer};

pub use admission::Refusal;
pub use authority::Authority;
pub use filter::{Envelope, Filter, Share};
pub use intake::{Intake, Taken};
pub use page::{File, PAGE_PATH, Site};
pub use store::{Registration, Store, Tables};

pub struct Server {
    site: Site,
    intake: Intake,
    /// Nothing of the record is served to outsiders.
    is_private: bool,
    refusals: log::Throttled,
    guesses: token::Guesses,
}

impl Server {
    /// Opens the folder, and migrates it if it has an older format. With no admin and no team, it awaits its set-up.
    /// The folder remembers `is_private`, so that leaving a flag out never lays the record open.
    pub async fn open(
        folder: &Path,
        trust: Trust,
        site: Site,
        is_private: Option<bool>,
    ) -> Result<Arc<Self>> {
        let pin = trust.team;
        let opened = async { anyhow::Ok(Intake::new(Store::open(folder).await?, trust)?) };
        let intake = opened
            .await
            .with_context(|| format!("cannot open the data in {}", folder.display()))?;
        let mut server = Self {
            site,
            intake,
            is_private: true,
            refusals: log::Throttled::default(),
            guesses: token::Guesses::default(),
        };
        if let Some(is_private) = is_private {
            server.write(|tables| tables.set_private(is_private))?;
        }
        server.is_private = server.awaits_setup() || server.read(|tables| tables.is_private())?;

        ensure!(
            !server.awaits_setup() || server.read(|tables| tables.deciders())?.is_empty(),
            "--admin is empty, and {} holds decisions but no team. Give the keys of those who may decide",
            folder.display()
        );
        if let (Some(pin), Some(chain)) = (pin, server.intake.authority().chain) {
            let is_ours =
                pin == chain.pin() || chain.line().iter().any(|version| version.id == pin);
            ensure!(
                is_ours,
                "the pin is no version of the team in {}",
                folder.display()
            );
        }
        Ok(Arc::new(server))
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    pub fn is_private(&self) -> bool {
        self.is_private
    }

    pub fn has_team(&self) -> bool {
        self.intake.authority().chain.is_some()
    }

    pub fn awaits_setup(&self) -> bool {
        !self.has_team() && self.intake.authority().trust.admins == Trusted::default()
    }

    /// Takes the versions of a team that was founded elsewhere, the first one first.
    pub fn import_versions(&self, versions: &[Event]) -> Result<()> {
        let take = |version: &Event| block_in_place(|| self.intake.take(version.clone(), now()));
        // Those up to the pin are proved backwards from it, and the others forwards.
        for version in versions.iter().rev() {
            let _ = take(version);
        }
        for version in versions {
            take(version).map_err(|refusal| anyhow!("the version {} is {refusal}", version.id))?;
        }
        Ok(())
    }

    /// A link that makes whoever opens it the team's owner. It works once, and until the server stops.
    pub fn make_setup_link(&self) -> Result<String> {
        let token = token::Token::random();
        let link = store::Link {
            purpose: Purpose::Setup,
            role: Role::Owner,
            person: None,
            made_by: None,
            expires_at: i64::MAX as Seconds,
        };
        self.write(|tables| {
            tables.remove_setup_links()?;
            tables.add_link(&token, &link, now())
        })?;
        Ok(self.site.link(Purpose::Setup, &token))
    }

    /// [`Store::read`], for a task that must not hold up the others.
    fn read<T>(&self, read: impl FnOnce(&Tables) -> rusqlite::Result<T>) -> rusqlite::Result<T> {
        block_in_place(|| self.intake.store().read(read))
    }

    /// [`Store::write`], likewise.
    pub fn write<T>(
        &self,
        change: impl FnOnce(&Tables) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        block_in_place(|| self.intake.store().write(change))
    }

    /// Everything acknowledged is on disk already, so the caller may drop this at any time.
    pub async fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        more_routes: Router,
    ) -> std::io::Result<()> {
        // Any origin may call, and none with credentials: a cookie counts only from our own page.
        let cors = CorsLayer::new()
            .allow_origin(Any)
            .allow_methods(Any)
            .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, header::ACCEPT]);
        let routes = Router::new()
            .route("/", get(relay::enter))
            .merge(api::routes())
            .layer(cors)
            .merge(page::routes());
        let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let routes = routes.with_state(self).merge(more_routes);
        axum::serve(
            listener,
            routes.into_make_service_with_connect_info::<SocketAddr>(),
        )
        .await
    }
}

fn now() -> Seconds {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_secs())
}
