//! A panel's buttons. A press is signed and sent like a decision.

use countersign_core::EventId;
use countersign_core::fold::Objection;
use countersign_core::json::Json;
use countersign_core::outbox::Delivery;
use countersign_core::protocol::decision::Press;
use countersign_core::protocol::definition::{Button, Schema, Style};
use countersign_core::text;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Live;
use super::outgoing::Outgoing;
use crate::app::app;
use crate::components::bits::{
    age, button, expander, is_first_click, link, live, note, progress_note, settled, when,
};
use crate::components::json_view;
use crate::components::text::{name, safe};
use crate::decide::Progress;
use crate::store::Topic;

const MAX_BUTTONS: usize = 12;

#[derive(Clone, Copy)]
struct Buttons {
    panel: Live,
    outgoing: Outgoing,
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

pub fn buttons(panel: Live, outgoing: Outgoing) -> AnyView {
    when(
        move || panel.definition.read().buttons().next().is_some(),
        move || {
            let app = app();
            let definition_id = Memo::new(move |_| {
                app.store
                    .panel(&panel.address.read_value(), |panel| panel.definition_id())
            });
            let pressed = RwSignal::new(None);
            let progress = Memo::new(move |_| {
                pressed
                    .get()
                    .or(definition_id.get())
                    .map(|target| app.progress(&target))
                    .unwrap_or_default()
            });
            let hindrance = Memo::new(move |_| {
                app.objection_to_press(&panel.address.read_value(), definition_id.get()?)
            });
            Buttons {
                hindrance,
                panel,
                outgoing,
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
        let surprises = self.outgoing.surprises();
        let ready = settled(move || version.get() + surprises.get().runs);
        let steady = settled(move || surprises.get().count);
        // A press that waits for Confirm is frozen, so it is dropped once the admin asks for something else.
        let typed = Memo::new(move |_| {
            self.outgoing
                .inputs
                .read()
                .iter()
                .map(|input| input.typed.try_get())
                .collect::<Vec<_>>()
        });
        let row_count = Memo::new(move |_| self.outgoing.rows.read().len());
        Effect::new(move || {
            _ = (
                version.get(),
                typed.get(),
                row_count.get(),
                self.outgoing.selected.get(),
                self.outgoing.reply.get(),
            );
            self.asking.set(None);
        });
        let more = move || {
            let more = panel.definition.read().buttons().skip(MAX_BUTTONS).count();
            (more > 0).then(|| view! { <small>{format!("{} not shown", text::count(more, "more button"))}</small> })
        };
        let row = move || match elsewhere() {
            true => {
                let label = if panel.is(Schema::ConfigForm) {
                    "Open to edit"
                } else {
                    "Open to answer"
                };
                link(
                    "",
                    move |route| route.only("panel", &panel.address.read_value().to_string()),
                    label,
                )
            }
            false => panel
                .definition
                .read()
                .buttons()
                .take(MAX_BUTTONS)
                .map(|button| self.button(button.clone(), ready, steady))
                .collect_view()
                .into_any(),
        };
        let selection = move || {
            Some(self.outgoing.rows.read().len())
                .filter(|count| *count > 0)
                .map(|count| format!("Sends {}", text::count(count, "selected row")))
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
        .into_any()
    }

    /// A press that is under way speaks for itself.
    fn why_not(self) -> Option<String> {
        self.hindrance
            .get()
            .filter(|objection| *objection != Objection::BeingAnswered)
            .map(|objection| app().explain(&objection))
    }

    fn button(self, button: Button, ready: ReadSignal<bool>, steady: ReadSignal<bool>) -> AnyView {
        let blocked = move || {
            !ready.get() || self.hindrance.read().is_some() || self.progress.read().is_busy()
        };
        let class = button.style.word();
        let label = safe(&text::shorten(&button.label, 60));
        let click = move |event: leptos::ev::MouseEvent| {
            if blocked() || !is_first_click(&event) {
                return;
            }
            let press = self.outgoing.press(self.panel, &button);
            self.objection.set(press.as_ref().err().cloned());
            let is_in_sight = steady.get() && !self.outgoing.has_hidden_rows.get();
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
        .into_any()
    }

    /// Agents take `d` as global, so a press may release a request that has the panel's.
    fn rival(self) -> Option<&'static str> {
        let shared = app()
            .store
            .peek(|fold| fold.has_pending_under(&self.panel.address.read_value().d));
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
        let payload = if self.outgoing.has_hidden_rows.get_untracked() {
            Some(
                view! {
                    <p>"Some of the ticked rows are not on screen. It sends:"</p>
                    {json_view::fields(&attached, &[])}
                }
                .into_any(),
            )
        } else {
            (!press.attached.is_empty())
                .then(|| expander("What it sends", move || json_view::fields(&attached, &[])))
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
        .into_any()
    }

    fn send(self, press: Press) {
        let (app, address, Some(definition)) = (
            app(),
            self.panel.address.get_value(),
            self.definition_id.get(),
        ) else {
            return;
        };
        self.asking.set(None);
        self.pressed.set(Some(definition));
        let reply = press.reason.clone();
        let reply_name = self.panel.box_name("reply");
        let edits: Vec<_> = self
            .outgoing
            .inputs
            .read()
            .iter()
            .map(|input| (input.sent, input.typed.get()))
            .collect();
        let ticked = self.outgoing.selected.get();
        spawn_local(async move {
            let signed = app.press(address, definition, press).await;
            if signed {
                self.outgoing
                    .selected
                    .try_update(|selected| selected.retain(|row| !ticked.contains(row)));
            }
            edits
                .into_iter()
                .filter(|_| signed)
                .for_each(|(sent, typed)| _ = sent.try_set(typed));
            while signed && untrack(|| app.progress(&definition).is_busy()) {
                crate::time::sleep(100).await;
            }
            if signed && untrack(|| app.progress(&definition)) == Progress::Signed(Delivery::Taken)
            {
                // The panel may have been left meanwhile.
                app.desk.set_unsent(
                    &reply_name,
                    app.desk.unsent(&reply_name).filter(|typed| *typed != reply),
                );
                self.outgoing.reply.try_update(|typed| {
                    if *typed == reply {
                        typed.clear()
                    }
                });
            }
        });
    }

    fn last_press(self) -> AnyView {
        let app = app();
        let panel = self.panel;
        let last = Memo::new(move |_| {
            app.store.track_panel(&panel.address.read_value());
            app.store.read(&[Topic::Requests], |fold| {
                fold.last_press(fold.panel(&panel.address.read_value())?)
                    .cloned()
            })
        });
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
