//! Signing in to a private server.

use countersign_core::json::Json;

use super::{Entrance, remember};
use crate::platform::browser;
use crate::platform::http::HttpError;
use crate::prelude::*;
use crate::signer::Method;
use crate::ui::{action_button, block, button, paragraph, when};
use crate::views::parts::unknown_device_note;

pub fn screen(entrance: Entrance) -> AnyView {
    let is_unknown_device = RwSignal::new(false);
    let sign_in = move |method: Method| {
        is_unknown_device.set(false);
        entrance.task.run(async move {
            let signer = method.signer(None);
            let call = entrance.call("session", Some(Json::object([])));
            let signed = signer
                .sign(&call.draft())
                .await
                .map_err(|error| error.to_string())?;
            let used = signer.method();
            drop(signer);
            match call.send(Some(&signed)).await {
                Ok(_) => {
                    remember(&signed.author, &used);
                    browser::reload();
                }
                Err(HttpError::Status(403, _)) if method == Method::ANY_PASSKEY => {
                    is_unknown_device.set(true)
                }
                Err(error) => return Err(error.in_its_own_words()),
            }
            Ok(())
        });
    };
    let title = entrance
        .door
        .read_value()
        .settings
        .text("title")
        .unwrap_or_default()
        .to_owned();
    let other_ways = vec![
        action_button("sign-in", "quiet", "Use an extension", move || {
            sign_in(Method::Extension)
        }),
        button("quiet", "Use a recovery key", move || {
            sign_in(Method::RecoveryKey)
        }),
    ];
    super::screen(
        &format!("Sign in to {title}"),
        vec![
            paragraph(
                "muted",
                "Only this team can see what is here. To join it, ask an owner for an invitation.",
            ),
            action_button(
                "sign-in-passkey",
                "primary",
                "Sign in with a passkey",
                move || sign_in(Method::ANY_PASSKEY),
            ),
            block("buttons", other_ways),
            when(
                move || is_unknown_device.get(),
                || unknown_device_note(None),
            ),
        ],
    )
}

pub fn way_back() -> AnyView {
    button("", "Go to the page", || {
        browser::drop_fragment();
        browser::reload();
    })
}
