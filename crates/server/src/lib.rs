//! The page, a relay and the governance API, on one port and from one store.
//!
//! An event comes in through `relay`, and [`Intake`] judges and stores it in one transaction. Only then is it
//! acknowledged and passed on to subscribers. This crate serves the `countersign` command, and may change in any release.

mod admission;
mod api;
mod filter;
mod intake;
mod log;
mod meter;
mod page;
mod relay;
mod signs_of_life;
mod store;

use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use axum::Router;
use axum::http::header;
use axum::routing::get;
use axum::serve::ListenerExt;
use countersign_core::Seconds;
use countersign_core::settings::Trust;
use tokio::net::TcpListener;
use tokio::task::block_in_place;
use tower_http::cors::{Any, CorsLayer};

pub use admission::Refusal;
pub use filter::{Envelope, Filter};
pub use intake::{Intake, Taken};
pub use page::{File, PAGE_PATH, Site};
pub use store::{Registration, Store, Tables};

pub struct Server {
    site: Site,
    intake: Intake,
    refusals: log::Throttled,
}

impl Server {
    /// Opens the folder, and migrates it if it has an older format.
    pub async fn open(folder: &Path, trust: Trust, site: Site) -> Result<Arc<Self>> {
        let opened = async { anyhow::Ok(Intake::new(Store::open(folder).await?, trust)?) };
        let intake = opened
            .await
            .with_context(|| format!("cannot open the data in {}", folder.display()))?;
        Ok(Arc::new(Self {
            site,
            intake,
            refusals: log::Throttled::default(),
        }))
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
        // Every route is either public or signed for, and none uses cookies, so any origin may call.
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
        axum::serve(listener, routes.with_state(self).merge(more_routes)).await
    }
}

fn now() -> Seconds {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_secs())
}
