//! What our own server shows in place of the page: signing in to a private one, and using a one-time link.
//!
//! Nothing of the record is loaded here, so there are no contexts. Whoever gets in reloads the page.

mod joining;
mod sign_in;

use countersign_core::json::Json;
use countersign_core::settings::Session;
use countersign_core::team::joining::{Purpose, read_link};
use countersign_core::{PublicKey, keys};
use leptos::task::spawn_local;

use crate::platform::api_call::ApiCall;
use crate::platform::http::{HttpError, rows};
use crate::platform::{browser, storage};
use crate::prelude::*;
use crate::signer::Method;
use crate::ui::{Icon, Task, icon, live, paragraph, safe};

/// Why the page does not start.
pub struct Door {
    settings: Json,
    session: Session,
    link: Option<(Purpose, String)>,
}

impl Door {
    pub fn in_front_of(settings: &str, is_embedded: bool) -> Option<Self> {
        let settings = Json::parse_file(settings).ok()?;
        let session = Session::read(&settings)?;
        let fragment = browser::fragment();
        let link = read_link(&fragment).filter(|_| !is_embedded);
        let link = link.map(|(purpose, token)| (purpose, token.to_owned()));
        let is_shut = link.is_some() || matches!(session, Session::Missing | Session::NoTeam);
        is_shut.then_some(Self {
            settings,
            session,
            link,
        })
    }
}

#[derive(Clone, PartialEq, Eq)]
enum Step {
    Loading,
    SignIn,
    /// With what the server says of the link.
    UseLink(Purpose, Json),
    /// A title, and advice.
    Stuck(&'static str, String),
    Waiting(PublicKey),
}

#[derive(Clone, Copy)]
struct Entrance {
    door: StoredValue<Door>,
    step: RwSignal<Step>,
    task: Task,
}

pub fn entrance(door: Door) -> AnyView {
    let entrance = Entrance {
        door: StoredValue::new(door),
        step: RwSignal::new(Step::Loading),
        task: Task::default(),
    };
    spawn_local(async move { entrance.step.set(entrance.first_step().await) });
    let content = move || match entrance.step.get() {
        Step::Loading => screen("Loading…", Vec::new()),
        Step::SignIn => sign_in::screen(entrance),
        Step::UseLink(purpose, about) => joining::screen(entrance, purpose, &about),
        Step::Waiting(key) => joining::waiting(entrance, key),
        Step::Stuck(title, advice) => {
            screen(title, vec![paragraph("", &advice), sign_in::way_back()])
        }
    };
    view! {
        <main class="countersign alone entrance">
            <span class="logo">{icon(Icon::Mark)}</span>
            {live(content)}
            {entrance.task.status()}
        </main>
    }
}

fn screen(title: &str, content: Vec<AnyView>) -> AnyView {
    view! {
        <h1>{safe(title)}</h1>
        {content}
    }
}

impl Entrance {
    async fn first_step(self) -> Step {
        let (session, link, relays) = {
            let door = self.door.read_value();
            let relays: Vec<String> = rows(&door.settings, "relays")
                .iter()
                .map(Json::plain)
                .collect();
            (door.session, door.link.clone(), relays)
        };
        // A session may have ended while the page was closed.
        if session == Session::Missing {
            storage::set(storage::TRENDS, "");
            countersign_worker::clear_cache(&relays).await;
        }
        if !browser::foreign_framers().is_empty() {
            return Step::Stuck(
                "Open this in its own tab",
                "Nobody signs in inside another site's frame.".into(),
            );
        }
        match link {
            Some((Purpose::Agent, _)) => {
                let advice = "Run countersign join with it, where the agent works.";
                Step::Stuck("This link is for an agent", advice.into())
            }
            Some((purpose, token)) => {
                let call = self.call("team/link", Some(Json::object([("token", token.into())])));
                match call.send(None).await {
                    Ok(about) => Step::UseLink(purpose, about),
                    Err(error) => Step::Stuck("This link does not work", error.in_its_own_words()),
                }
            }
            None if session == Session::NoTeam => {
                let advice = "Open the set-up link that countersign serve printed when it started.";
                Step::Stuck("This server has no team yet", advice.into())
            }
            None => match self.session().await {
                Ok((state, Some(key))) if state == "waiting" => Step::Waiting(key),
                _ => Step::SignIn,
            },
        }
    }

    fn call(self, route: &str, body: Option<Json>) -> ApiCall {
        ApiCall::new(
            self.door
                .read_value()
                .settings
                .text("api")
                .unwrap_or_default(),
            route,
            body,
        )
    }

    /// The state of this browser's session, and whose it is.
    async fn session(self) -> Result<(String, Option<PublicKey>), HttpError> {
        let session = self.call("session", None).send(None).await?;
        let key = session.text("pubkey").and_then(keys::from_hex);
        Ok((session.text("state").unwrap_or_default().to_owned(), key))
    }
}

/// The page finds its account in storage when it starts.
fn remember(key: &PublicKey, method: &Method) {
    method.remember_for(key);
    storage::set(storage::ACCOUNT, &key.to_hex());
}
