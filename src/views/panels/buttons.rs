//! A panel's buttons. A press is signed and sent like a decision.

use countersign_core::EventId;
use countersign_core::fold::Objection;
use countersign_core::json::Json;
use countersign_core::outbox::Delivery;
use countersign_core::protocol::decision::Press;
use countersign_core::protocol::definition::{Button, Schema, Style};
use countersign_core::text;
use leptos::task::spawn_local;

use super::live_panel::LivePanel;
use super::press_draft::PressDraft;
use crate::platform::time;
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::decisions::use_decisions;
use crate::state::drafts::use_drafts;
use crate::state::progress::Progress;
use crate::state::store::use_store;
use crate::ui::{button, expander, is_first_click, json_view, live, note, safe, when};
use crate::views::parts::{age, link, name, progress_note, settled};

const MAX_BUTTONS: usize = 12;

#[derive(Clone, Copy)]
struct Buttons {
    panel: LivePanel,
    draft: PressDraft,
    definition_id: Memo<Option<EventId>>,
    /// The definition that was last pressed here. The agent may have published another since.
    pressed: RwSignal<Option<EventId>>,
    progress: Memo<Progress>,
    /// Why no button may be pressed now.
    hindrance: Memo<Option<Objection>>,
    /// A press that is destructive, or whose values are out of sight or have just changed. It is frozen while it waits for Confirm.
    asking: RwSignal<Option<(String, Press)>>,
    objection: RwSignal<Option<String>>,
}

pub fn buttons(panel: LivePanel, draft: PressDraft) -> AnyView {
    when(
        move || panel.definition.read().buttons().next().is_some(),
        move || {
            let store = use_store();
            let decisions = use_decisions();
            let definition_id = Memo::new(move |_| {
                store.panel(&panel.address.read_value(), |panel| panel.definition_id())
            });
            let pressed = RwSignal::new(None);
            let progress = Memo::new(move |_| {
                pressed
                    .get()
                    .or(definition_id.get())
                    .map(|target| decisions.progress(&target))
                    .unwrap_or_default()
            });
            let hindrance = Memo::new(move |_| {
                decisions.objection_to_press(&panel.address.read_value(), definition_id.get()?)
            });
            Buttons {
                hindrance,
                panel,
                draft,
                definition_id,
                pressed,
                progress,
                asking: RwSignal::new(None),
                objection: RwSignal::new(None),
            }
            .view()
        },
    )
}

fn link_to_page(panel: LivePanel) -> AnyView {
    let label = if panel.is(Schema::ConfigForm) {
        "Open to edit"
    } else {
        "Open to answer"
    };
    let address = panel.address.read_value().to_string();
    link("", move |route| route.only("panel", &address), label)
}

impl Buttons {
    fn view(self) -> AnyView {
        let panel = self.panel;
        // A form or a reply is only on the panel's own page, so that is where its buttons are.
        let elsewhere = move || {
            !panel.in_full && (panel.is(Schema::ConfigForm) || panel.is(Schema::ChatBridge))
        };
        let version = Memo::new(move |last: Option<&usize>| {
            panel.definition.with(|_| last.map_or(0, |last| last + 1))
        });
        // A lone surprise pauses the buttons. A run of them would do so for good, so there a press asks first.
        let surprises = self.draft.surprises();
        let ready = settled(move || version.get() + surprises.get().runs);
        let steady = settled(move || surprises.get().count);
        // A press that waits for Confirm is frozen, so it is dropped once the admin asks for something else.
        let typed = Memo::new(move |_| {
            self.draft
                .inputs
                .read()
                .iter()
                .map(|input| input.typed.try_get())
                .collect::<Vec<_>>()
        });
        let row_count = Memo::new(move |_| self.draft.rows.read().len());
        effect(move || {
            _ = (
                version.get(),
                typed.get(),
                row_count.get(),
                self.draft.selected.get(),
                self.draft.reply.get(),
            );
            self.asking.set(None);
        });
        let more = move || {
            let more = panel.definition.read().buttons().skip(MAX_BUTTONS).count();
            (more > 0).then(|| view! { <small>{format!("{} not shown", text::count(more, "more button"))}</small> })
        };
        let row = move || {
            if elsewhere() {
                return link_to_page(panel);
            }
            let definition = panel.definition.read();
            let shown = definition.buttons().take(MAX_BUTTONS);
            shown
                .map(|button| self.button(button.clone(), ready, steady))
                .collect_view()
                .into_any()
        };
        let selection = move || {
            let count = self.draft.rows.read().len();
            (count > 0).then(|| format!("Sends {}", text::count(count, "selected row")))
        };
        let state = move || {
            self.progress
                .read()
                .word()
                .or((self.progress.get() == Progress::Signed(Delivery::Taken)).then_some("decided"))
        };
        view! {
            <footer data-state=state>
                <div class="buttons">
                    {row} {live(more)}
                    {live(move || selection().map(|words| view! { <small>{words}</small> }))}
                </div>
                {live(move || {
                    self.asking.get().map(|(label, press)| self.confirmation(&label, press))
                })}
                {live(move || self.objection.get().map(|cause| note("danger", safe(&cause))))}
                {move || progress_note(
                    self.pressed.get().or(self.definition_id.get())?,
                    &self.progress.read(),
                )}
                {live(move || {
                    self.why_not()
                        .filter(|_| panel.in_full)
                        .map(|why| view! { <small>{why}</small> })
                })}
                {self.last_press()}
            </footer>
        }
    }

    /// A press that is under way speaks for itself.
    fn why_not(self) -> Option<String> {
        self.hindrance
            .get()
            .filter(|objection| *objection != Objection::BeingAnswered)
            .map(|objection| use_store().explain(&objection))
    }

    fn button(self, button: Button, ready: RwSignal<bool>, steady: RwSignal<bool>) -> AnyView {
        let blocked = move || {
            !ready.get() || self.hindrance.read().is_some() || self.progress.read().is_busy()
        };
        let class = button.style.word();
        let label = safe(&text::shorten(&button.label, 60));
        let click = move |event: leptos::ev::MouseEvent| {
            if blocked() || !is_first_click(&event) {
                return;
            }
            let press = self.draft.press(self.panel, &button);
            self.objection.set(press.as_ref().err().cloned());
            let is_in_sight = steady.get() && self.draft.doubt_about_rows().is_none();
            match press {
                Ok(press)
                    if button.style == Style::Destructive
                        || self.rival().is_some()
                        || !is_in_sight =>
                {
                    self.asking.set(Some((button.label.clone(), press)))
                }
                Ok(press) => self.send(press),
                Err(_) => {}
            }
        };
        view! {
            <button
                class=class
                aria-disabled=move || blocked().then_some("true")
                title=move || self.why_not()
                on:click=click
            >
                {label}
            </button>
        }
    }

    /// Agents take `d` as global, so a press may release a request that has the panel's.
    fn rival(self) -> Option<&'static str> {
        let shared =
            use_store().peek(|fold| fold.has_pending_under(&self.panel.address.read_value().d));
        shared.then_some(" A pending request has the same id as this panel, and its agent may take this for an answer.")
    }

    fn confirmation(self, label: &str, press: Press) -> AnyView {
        let rows = press
            .attached
            .iter()
            .find(|(key, _)| key == "rows")
            .map(|(_, rows)| format!(" for {}", text::count(rows.items().len(), "row")));
        let question = format!(
            "Sign “{}”{}?{}",
            text::shorten(label, 60),
            rows.unwrap_or_default(),
            self.rival().unwrap_or_default()
        );
        let attached = Json::Object(press.attached.clone());
        let payload = match untrack(|| self.draft.doubt_about_rows()) {
            Some(doubt) if press.attached.is_empty() => {
                view! { <p>{doubt} " It sends no rows."</p> }
            }
            Some(doubt) => view! {
                <p>{doubt} " It sends:"</p>
                {json_view::fields(&attached, &[])}
            },
            None if press.attached.is_empty() => ().into_any(),
            None => expander("What it sends", move || json_view::fields(&attached, &[])),
        };
        let asking = view! {
            <span>{safe(&question)}</span>
            {button("", "Cancel", move || self.asking.set(None))}
            {button("destructive", "Confirm", move || self.send(press.clone()))}
        };
        view! {
            {note("warning", asking)}
            {payload}
        }
    }

    fn send(self, press: Press) {
        let decisions = use_decisions();
        let drafts = use_drafts();
        let Some(definition) = self.definition_id.get() else {
            return;
        };
        let address = self.panel.address.get_value();
        self.asking.set(None);
        self.pressed.set(Some(definition));
        let reply = press.reason.clone();
        let account = use_account().get_untracked();
        let texts = self.draft.texts_in(self.panel, &press);
        let edits: Vec<_> = self
            .draft
            .inputs
            .read()
            .iter()
            .map(|input| (input.sent, input.typed.get()))
            .collect();
        let ticked = self.draft.selected.get();
        spawn_local(async move {
            if !decisions.press(address, definition, press).await {
                return;
            }
            // The panel may have been left meanwhile, and its signals disposed.
            self.draft
                .selected
                .update(|selected| selected.retain(|row| !ticked.contains(row)));
            self.draft.has_lost_ticks.set(false);
            for (sent, typed) in edits {
                sent.set(typed);
            }

            let progress = || untrack(|| decisions.progress(&definition));
            while progress().is_busy() {
                time::sleep(100).await;
            }
            // A draft goes only once a relay has it, and only if nothing has been typed since.
            if let Some(account) = account
                && progress() == Progress::Signed(Delivery::Taken)
            {
                for (name, sent) in texts {
                    if drafts.text(account, &name) == Some(sent) {
                        drafts.set_text(account, &name, None);
                    }
                }
                self.draft
                    .reply
                    .update(|typed| _ = typed.take_if(|typed| *typed == reply));
            }
        });
    }

    fn last_press(self) -> AnyView {
        let panel = self.panel;
        let last = Memo::new(move |_| panel.presses().pop());
        let line = move || {
            let press = last.get()?;
            let action = press.statement().action;
            let label = panel
                .definition
                .read()
                .actions
                .iter()
                .find(|button| button.id == action)
                .map_or(action.clone(), |button| button.label.clone());
            Some(view! {
                <small>
                    {name(press.signer)}
                    {safe(&format!(" pressed “{}” ", text::shorten(&label, 60)))}
                    {age(press.created_at)}
                </small>
            })
        };
        live(line)
    }
}
