//! The page mounted in a browser, with the test in the worker's place.
#![cfg(target_arch = "wasm32")]

use countersign_core::feed::{Sync, WorkerMessage};
use countersign_core::json::{self, Json};
use countersign_core::relay::{Phase, RelayStatus};
use countersign_core::verified::VerifiedEvent;
use countersign_core::{Event, Keys, agent};
use countersign_page::{Mounted, mount};
use wasm_bindgen::prelude::*;
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};
use web_sys::{HtmlElement, Worker};

wasm_bindgen_test_configure!(run_in_browser);

struct Page {
    root: HtmlElement,
    worker: Worker,
    _mounted: Mounted,
}

fn keys() -> Keys {
    Keys::parse(&"01".repeat(32)).unwrap()
}

async fn next_task() {
    let pause = js_sys::Promise::new(&mut |resolve, _| {
        _ = leptos::prelude::window().set_timeout_with_callback(&resolve)
    });
    wasm_bindgen_futures::JsFuture::from(pause).await.unwrap();
}

impl Page {
    async fn with(settings: &str) -> Self {
        let root: HtmlElement = leptos::prelude::document()
            .create_element("div")
            .unwrap()
            .unchecked_into();
        leptos::prelude::document()
            .body()
            .unwrap()
            .append_child(&root)
            .unwrap();
        let worker = Worker::new("data:text/javascript,").unwrap();
        let mounted = mount(
            root.clone(),
            worker.clone(),
            true,
            Some(settings.into()),
            None,
        )
        .await;
        next_task().await;
        Self {
            root,
            worker,
            _mounted: mounted,
        }
    }

    async fn new() -> Self {
        Self::with(&format!(
            r#"{{"relays":["ws://127.0.0.1:9"],"admins":[],"agents":["{}"]}}"#,
            keys().public_key()
        ))
        .await
    }

    async fn hear(&self, data: JsValue) {
        let message = js_sys::Object::from_entries(&js_sys::Array::of1(&js_sys::Array::of2(
            &"data".into(),
            &data,
        )))
        .unwrap();
        self.worker
            .onmessage()
            .unwrap()
            .call1(&JsValue::NULL, &message)
            .unwrap();
        next_task().await;
    }

    async fn receive(&self, event: Event) {
        let mut batch = String::new();
        VerifiedEvent::verify(event, 0).unwrap().write(&mut batch);
        self.hear(js_sys::Uint8Array::from(batch.as_bytes()).into())
            .await;
    }

    async fn reach(&self, phase: Phase) {
        let sync = Sync {
            relays: vec![RelayStatus {
                phase,
                ..RelayStatus::default()
            }],
            ..Sync::default()
        };
        self.hear(json::serialize(&WorkerMessage::Sync(sync)).into())
            .await;
    }

    fn has(&self, selector: &str) -> bool {
        self.root.query_selector(selector).unwrap().is_some()
    }
}

#[wasm_bindgen_test]
async fn nothing_waiting_is_said_only_once_history_is_in() {
    let page = Page::new().await;
    for phase in Phase::ALL {
        page.reach(*phase).await;
        assert!(page.has(&format!("[data-sync={}]", phase.word())));
        assert_eq!(
            page.root.inner_text().contains("Nothing is waiting"),
            *phase == Phase::Live
        );
    }
}

#[wasm_bindgen_test]
async fn a_request_signed_and_verified_in_webassembly_shows_as_text() {
    let page = Page::new().await;
    let markup = "<img src=x onerror=alert(1)>";
    let fields = Json::object([(markup, markup.into())]).to_string();
    page.receive(
        agent::request("a", markup, &fields, markup, 1_790_000_000)
            .unwrap()
            .sign(&keys()),
    )
    .await;
    assert!(
        page.has("[data-stat=pending][data-value='1']")
            && page.has("[data-request][data-state=pending]")
    );
    assert!(!page.has("img") && page.root.inner_text().contains(markup));
}

#[wasm_bindgen_test]
async fn a_slow_draw_is_not_taken_for_a_lull() {
    let page = Page::new().await;
    // The clock stands still, except that each change to the page takes a tenth of a second.
    let slow_draws = "const real = Date.now; let now = real(); Date.now = () => now;
        new MutationObserver(() => (now += 100)).observe(root, { subtree: true, attributeFilter: ['data-value'] });
        return () => (Date.now = real);";
    let real_clock = js_sys::Function::new_with_args("root", slow_draws)
        .call1(&JsValue::NULL, &page.root)
        .unwrap();
    for case in ["a", "b", "c", "d"] {
        page.receive(
            agent::request(case, "Ship?", "{}", "", 1_790_000_000)
                .unwrap()
                .sign(&keys()),
        )
        .await;
    }
    let last_is_drawn = || page.has("[data-stat=pending][data-value='4']");
    let drawn_at_once = last_is_drawn();
    real_clock
        .unchecked_into::<js_sys::Function>()
        .call0(&JsValue::NULL)
        .unwrap();
    assert!(!drawn_at_once);
    while !last_is_drawn() {
        next_task().await;
    }
}

#[wasm_bindgen_test]
async fn a_mistake_in_the_settings_is_named() {
    let page =
        Page::with(r#"{"relays":["https://relay.example.org"],"admins":[],"agents":[]}"#).await;
    assert!(
        page.root
            .inner_text()
            .contains("relays[0]: the address must start with wss://")
    );
}
