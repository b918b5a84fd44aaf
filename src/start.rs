//! Finding the settings, and mounting the page. The address never supplies settings, or a link could plant an admin.

use countersign_core::json::Json;
use countersign_core::settings::{Settings, SettingsError};
use gloo_net::http::Response;
use js_sys::Promise;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{HtmlElement, Worker};

use crate::app;
use crate::platform::{browser, storage, time};
use crate::state::deployment::Deployment;
use crate::views::{BadSettings, Setup, Shell};

/// The mounted page. Freeing it takes the page down.
#[wasm_bindgen]
pub struct Mounted {
    _view: Box<dyn std::any::Any>,
}

/// Mounts the page in `root`. Without `given` settings, it awaits `config`, the response for `config.json`.
#[wasm_bindgen]
pub async fn mount(
    root: HtmlElement,
    worker: Worker,
    embedded: bool,
    given: Option<String>,
    config: Option<Promise>,
) -> Mounted {
    std::panic::set_hook(Box::new(|panic| {
        browser::report_failure(&panic.to_string())
    }));
    let deployed = match config {
        Some(response) => read_config(response)
            .await
            .map(|config| config.or_else(from_host_environment)),
        None => Ok(given),
    };
    let is_from_setup = deployed == Ok(None);
    let text = match deployed {
        Ok(Some(text)) => text,
        Ok(None) => storage::settings().unwrap_or_default(),
        Err(error) => return show(root, || view! { <BadSettings error /> }.into_any()),
    };
    let settings = match Settings::parse(&text) {
        Ok(settings) => settings,
        Err(_) if is_from_setup => return show(root, || view! { <Setup /> }.into_any()),
        Err(error) => return show(root, || view! { <BadSettings error /> }.into_any()),
    };

    let deployment = Deployment {
        settings,
        is_embedded: embedded,
        is_from_setup,
    };
    let (wiring, contexts) = app::make_contexts(deployment, root.clone(), worker);
    time::sleep(0).await;
    let page = move || {
        wiring.run(text);
        view! { <Shell /> }.into_any()
    };
    contexts.with(|| show(root, page))
}

fn show(root: HtmlElement, view: impl FnOnce() -> AnyView + 'static) -> Mounted {
    Mounted {
        _view: Box::new(leptos::mount::mount_to(root, view)),
    }
}

async fn read_config(response: Promise) -> Result<Option<String>, SettingsError> {
    let failure = |cause: &str| SettingsError {
        key: "config.json".into(),
        cause: format!("it could not be loaded ({cause})"),
    };
    let response = JsFuture::from(response)
        .await
        .map_err(|_| failure("the network failed"))?;
    let response = Response::from(response.unchecked_into::<web_sys::Response>());
    // Static hosts answer for a missing file with 403, 404 or their own front page.
    let is_page = response
        .headers()
        .get("content-type")
        .is_some_and(|kind| kind.starts_with("text/html"));
    match response.status() {
        403 | 404 => Ok(None),
        200 if is_page => Ok(None),
        200 => response
            .text()
            .await
            .map(Some)
            .map_err(|_| failure("the network failed")),
        status => Err(failure(&format!("status {status}"))),
    }
}

/// A DreamLab page names its relay here, and that relay has its own gates.
fn from_host_environment() -> Option<String> {
    let environment = browser::property(&window(), "__ENV__");
    let read = |key| {
        browser::property(&environment, key)
            .as_string()
            .map_or(Json::Null, Json::from)
    };
    let settings = Json::object([
        (
            "relays",
            Some(read("VITE_RELAY_URL")).filter(|relay| *relay != Json::Null)?,
        ),
        ("admins", "relay".into()),
        ("agents", "relay".into()),
        ("api", read("VITE_AUTH_API_URL")),
        ("title", read("FORUM_NAME")),
    ]);
    Some(settings.to_string())
}
