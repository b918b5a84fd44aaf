//! NIP-07. Extensions appear late, hang, switch accounts and rewrite events, so nothing that one returns is
//! trusted until it has been checked.

use std::sync::Arc;

use countersign_core::feed::PageMessage;
use countersign_core::fold::Objection;
use countersign_core::protocol::kind;
use countersign_core::{Draft, Event, Millis, PublicKey, Seconds, json, keys};
use futures::future::{AbortHandle, Abortable, Either, select};
use futures::lock::{Mutex, OwnedMutexGuard};
use js_sys::{Array, Function, JSON, Promise};
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::app::App;
use crate::{browser, time};

pub const CANCELLED: &str = "You cancelled the signing.";
const APPEARS_WITHIN: Millis = 4000;
const ANSWERS_WITHIN: Millis = 120_000;

pub struct Signer {
    /// The open prompt that is for no decision: what it is for, and how to cancel it.
    pub errand: RwSignal<Option<(String, AbortHandle)>>,
    turn: Arc<Mutex<()>>,
}

/// The right to show a prompt. There is one, so prompts come one at a time.
pub struct Turn {
    _guard: OwnedMutexGuard<()>,
}

impl Signer {
    pub fn new() -> Self {
        Self {
            errand: RwSignal::new(None),
            turn: Arc::default(),
        }
    }

    pub async fn turn(&self) -> Turn {
        Turn {
            _guard: self.turn.clone().lock_owned().await,
        }
    }

    pub async fn public_key(&self) -> Result<PublicKey, String> {
        let _turn = self.turn().await;
        let key = call("getPublicKey", &Array::new())
            .await?
            .as_string()
            .and_then(|key| keys::parse(&key).ok());
        key.ok_or_else(|| "Your signer gave no public key. Unlock it, and try again.".into())
    }

    pub fn cancel_errand(&self) {
        self.errand
            .read_untracked()
            .iter()
            .for_each(|(_, cancel)| cancel.abort());
    }
}

impl App {
    /// Signs a draft, as `author` if one is named.
    pub async fn sign(
        &self,
        _: &Turn,
        draft: &Draft,
        author: Option<PublicKey>,
    ) -> Result<Event, String> {
        if let Some(cause) = self.framing_objection() {
            return Err(cause);
        }
        let template = JSON::parse(&json::serialize(draft)).unwrap_or_default();
        let result = call("signEvent", &Array::of1(&template)).await?;
        if !result.is_object() {
            return Err("Your signer declined: it returned no signature.".into());
        }
        let keys: Array = [
            "id",
            "pubkey",
            "created_at",
            "kind",
            "tags",
            "content",
            "sig",
        ]
        .into_iter()
        .map(JsValue::from)
        .collect();
        let raw = JSON::stringify_with_replacer(&result, &keys)
            .ok()
            .and_then(|raw| raw.as_string())
            .unwrap_or_default();
        let event = Event::parse(&raw)
            .map_err(|_| "Your signer returned something that is not a signed event.")?;
        if let Some(cause) = draft.mismatch(&event, &author.unwrap_or(event.author)) {
            return Err(format!(
                "Your signer {cause}, so its signature was discarded. Check its account, or sign in again."
            ));
        }
        if self.worker.verify(vec![raw]).await.is_empty() {
            return Err("Your signer returned an invalid signature. If you switched accounts, sign in again.".into());
        }
        Ok(event)
    }

    /// Signs something other than a decision. A notice offers Cancel, since decisions wait behind the prompt.
    pub async fn sign_errand(
        &self,
        purpose: String,
        draft: &dyn Fn() -> Draft,
        author: Option<PublicKey>,
    ) -> Result<Event, String> {
        let turn = self.signer.turn().await;
        let (cancel, cancelled) = AbortHandle::new_pair();
        self.signer.errand.set(Some((purpose, cancel)));
        let signed = Abortable::new(self.sign(&turn, &draft(), author), cancelled).await;
        self.signer.errand.set(None);
        signed.unwrap_or_else(|_| Err(CANCELLED.into()))
    }

    /// Another site could lay its own page over our frame, and trick an admin into a click.
    pub fn foreign_frame(&self) -> Option<String> {
        browser::foreign_framers()
            .into_iter()
            .find(|origin| !self.settings.frame_origins.contains(origin))
    }

    pub fn framing_objection(&self) -> Option<String> {
        Some(self.explain(&Objection::Framed(self.foreign_frame()?)))
    }

    /// Answers a relay's NIP-42 challenge.
    pub fn authenticate(&'static self, relay: String, created_at: Seconds, tags: Vec<Vec<String>>) {
        let mut draft = Draft::new(kind::RELAY_AUTH, created_at, "");
        draft.tags = tags;
        spawn_local(async move {
            let signed = self
                .sign_errand(format!("sign you in to {relay}"), &|| draft.clone(), None)
                .await;
            self.worker.send(&PageMessage::Authenticate {
                relay,
                signed: signed.map(|event| event.raw.to_string()),
            });
        });
    }
}

/// `window.nostr` is looked up at each call, since bridges replace it.
async fn call(method: &str, arguments: &Array) -> Result<JsValue, String> {
    let give_up_at = time::millis() + APPEARS_WITHIN;
    let (nostr, function) = loop {
        let nostr = browser::property(&window(), "nostr");
        match browser::property(&nostr, method).dyn_into::<Function>() {
            Ok(function) => break (nostr, function),
            Err(_) if time::millis() < give_up_at => time::sleep(100).await,
            Err(_) => {
                return Err(
                    "No signer was found. Install a NIP-07 browser extension, such as nos2x or Alby, and reload."
                        .into(),
                );
            }
        }
    };
    let declined = |error| format!("Your signer declined: {}", browser::describe(&error));
    let answer = JsFuture::from(Promise::resolve(
        &function.apply(&nostr, arguments).map_err(declined)?,
    ));
    match select(answer, Box::pin(time::sleep(ANSWERS_WITHIN))).await {
        Either::Left((answer, _)) => answer.map_err(declined),
        Either::Right(_) => Err("Your signer did not answer within two minutes.".into()),
    }
}
