//! Using a set-up link or an invitation, and waiting to be confirmed.

use countersign_core::PublicKey;
use countersign_core::json::Json;
use countersign_core::team::joining::{Purpose, code};
use countersign_core::team::{Device, Person, Role, Team, Version};
use leptos::ev::KeyboardEvent;
use leptos::task::spawn_local;

use super::{Entrance, Step, remember};
use crate::platform::{browser, time};
use crate::prelude::*;
use crate::signer::{Method, Passkey, Signer};
use crate::ui::{action_button, block, button, name_box, paragraph, text_box};

const ABOUT_PASSKEYS: &str = "A passkey signs your decisions with your fingerprint, face or PIN.";

#[derive(Clone, Copy)]
struct Form {
    entrance: Entrance,
    purpose: Purpose,
    name: RwSignal<String>,
    team: RwSignal<String>,
    /// The passkey that this form has made, so that trying again does not make another.
    made: StoredValue<Option<Method>>,
}

pub fn screen(entrance: Entrance, purpose: Purpose, about: &Json) -> AnyView {
    let said = |key| about.text(key).unwrap_or_default();
    let form = Form {
        entrance,
        purpose,
        name: RwSignal::new(said("name").to_owned()),
        team: RwSignal::new(said("team").to_owned()),
        made: StoredValue::default(),
    };
    let role = Role::from_word(said("role"))
        .unwrap_or(Role::Viewer)
        .with_article();
    let (title, invitation) = match purpose {
        Purpose::Setup => (
            "Set up your team".to_owned(),
            "You will be its owner.".to_owned(),
        ),
        Purpose::Device => (
            "Add this device".to_owned(),
            format!("It will sign as {}.", said("name")),
        ),
        _ => (
            format!("Join {}", said("team")),
            format!("You are invited as {role}."),
        ),
    };
    let mut boxes = Vec::new();
    if purpose != Purpose::Device {
        boxes.push(name_box(form.name));
    }
    if purpose == Purpose::Setup {
        boxes.push(text_box("The team's name", "My team", form.team));
    }
    let submit_on_enter = move |event: KeyboardEvent| {
        if event.key() == "Enter" {
            form.submit(None);
        }
    };
    let mut content = vec![
        paragraph("muted", &format!("{invitation} {ABOUT_PASSKEYS}")),
        view! { <div class="stack" on:keydown=submit_on_enter>{boxes}</div> },
    ];
    let mut other_ways = vec![button("quiet", "Use an extension", move || {
        form.submit(Some(Method::Extension))
    })];
    if purpose != Purpose::Setup {
        other_ways.push(button("quiet", "Use a passkey that I have", move || {
            form.submit(Some(Method::ANY_PASSKEY))
        }));
    }
    content.push(action_button(
        "create-passkey",
        "primary",
        "Create a passkey",
        move || form.submit(None),
    ));
    content.push(block("buttons", other_ways));
    super::screen(&title, content)
}

impl Form {
    /// With no method, it makes a passkey. The link is used up only once the device has shown that it can sign.
    fn submit(self, method: Option<Method>) {
        self.entrance.task.run(async move {
            let name = self.name.get_untracked().trim().to_owned();
            if name.is_empty() {
                return Err("Give your name first.".into());
            }
            let signer = match method.or(self.made.get_value()) {
                Some(method) => method.signer(None),
                None => self.make_passkey(&name).await?,
            };
            let label = if signer.method() == Method::Extension {
                "Extension"
            } else {
                browser::device_name()
            };
            let token = self
                .entrance
                .door
                .read_value()
                .link
                .clone()
                .map(|(_, token)| token);
            let body = Json::object([("token", token.unwrap_or_default().into())]);
            if self.purpose == Purpose::Setup {
                self.set_up(signer, body, &name, label).await
            } else {
                self.ask_to_join(signer, body, &name, label).await
            }
        });
    }

    async fn make_passkey(self, name: &str) -> Result<Box<dyn Signer>, String> {
        let passkey = Passkey::create(name)
            .await
            .map_err(|error| error.to_string())?;
        self.made.set_value(Some(passkey.method()));
        // Some devices give other output when a passkey is used than when it is made. Nobody could mend that for the
        // first owner, so their key comes from a use.
        Ok(match self.purpose {
            Purpose::Setup => passkey.method().signer(None),
            _ => Box::new(passkey),
        })
    }

    async fn set_up(
        self,
        signer: Box<dyn Signer>,
        mut body: Json,
        name: &str,
        label: &str,
    ) -> Result<(), String> {
        let key = signer
            .public_key()
            .await
            .map_err(|error| error.to_string())?;
        let owner = Person::new(
            name,
            Role::Owner,
            Device {
                key,
                label: label.into(),
            },
        );
        let typed = self.team.get_untracked();
        let team = Team::founded_by(
            owner,
            if typed.trim().is_empty() {
                "My team"
            } else {
                &typed
            },
        );
        let draft =
            Version::draft(&team, None, &[], time::now()).map_err(|error| error.to_string())?;
        let version = signer
            .sign(&draft)
            .await
            .map_err(|error| error.to_string())?;
        if let Some(what) = draft.mismatch(&version, &key) {
            return Err(format!(
                "Your signer {what}, so its signature was discarded."
            ));
        }
        remember(&key, &signer.method());
        drop(signer);

        body.set("version", Json::parse(&version.raw).unwrap_or_default());
        let call = self.entrance.call("team/setup", Some(body));
        call.send(None)
            .await
            .map_err(|error| error.in_its_own_words())?;
        browser::drop_fragment();
        browser::reload();
        Ok(())
    }

    async fn ask_to_join(
        self,
        signer: Box<dyn Signer>,
        mut body: Json,
        name: &str,
        label: &str,
    ) -> Result<(), String> {
        body.set("name", name.into());
        body.set("device", label.into());
        let call = self.entrance.call("team/join", Some(body));
        let signed = signer
            .sign(&call.draft())
            .await
            .map_err(|error| error.to_string())?;
        let method = signer.method();
        drop(signer);

        call.send(Some(&signed))
            .await
            .map_err(|error| error.in_its_own_words())?;
        remember(&signed.author, &method);
        browser::drop_fragment();
        self.entrance.step.set(Step::Waiting(signed.author));
        Ok(())
    }
}

pub fn waiting(entrance: Entrance, key: PublicKey) -> AnyView {
    spawn_local(async move {
        while entrance.step.try_get_untracked() == Some(Step::Waiting(key)) {
            match entrance
                .session()
                .await
                .as_ref()
                .map(|(state, _)| state.as_str())
            {
                Ok("member") => return browser::reload(),
                Ok("none") => {
                    let advice = "An owner declined, or nobody confirmed it within a day. Ask for a new link.";
                    entrance
                        .step
                        .set(Step::Stuck("You were not added", advice.into()));
                }
                _ => time::sleep(1000).await,
            }
        }
    });
    super::screen(
        "Waiting for an owner",
        vec![
            paragraph(
                "muted",
                "Tell an owner this code, in person or on a call. They confirm you in the Team view, and this page then opens.",
            ),
            paragraph("join-code", &code(&key)),
            button("quiet", "Sign in another way", move || {
                entrance.step.set(Step::SignIn)
            }),
        ],
    )
}
