//! Adding a device of one's own: by a link, as a passkey here, or as a recovery key.

use countersign_core::team::Person;
use countersign_core::team::joining::Purpose;
use countersign_core::{PublicKey, keys};

use super::person_form::edit;
use super::today;
use crate::platform::browser;
use crate::prelude::*;
use crate::signer::{Passkey, Signer, new_recovery_key};
use crate::state::account::use_account;
use crate::state::dialogs::{Dialogs, use_dialogs};
use crate::state::invitations::use_invitations;
use crate::ui::{Task, block, button, live, note, paragraph, subheading, when};
use crate::views::parts::line_to_copy;

const SOLE_OWNER: &str = "Only this device can change the team. If you lose it, nobody can. Save a recovery key, or add a second device.";

/// The person who is signed in.
fn me() -> Option<Person> {
    today()?.person(&use_account().get()?).cloned()
}

/// Opens the dialog in which the owner reads the change, and signs it.
fn propose(dialogs: &Dialogs, mut person: Person, key: PublicKey, label: &str) {
    person.add_device(key, label);
    edit(dialogs, person);
}

fn recovery_button(person: Person, task: Task) -> AnyView {
    let dialogs = use_dialogs();
    button("", "Save a recovery key", move || {
        let person = person.clone();
        task.run(async move {
            propose(
                dialogs,
                person,
                new_recovery_key().map_err(|error| error.to_string())?,
                "Recovery key",
            );
            Ok(())
        });
    })
}

pub fn sole_owner_note() -> AnyView {
    let account = use_account();
    let is_alone = move || {
        account.owner().is_some() && today().is_some_and(|team| team.depends_on_one_device())
    };
    when(is_alone, || {
        let button = live(|| me().map(|person| recovery_button(person, Task::default())));
        note("warning", vec![paragraph("", SOLE_OWNER), button])
    })
}

pub fn own_devices() -> AnyView {
    let account = use_account();
    let invitations = use_invitations();
    let dialogs = use_dialogs();
    let task = Task::default();
    // Where there are no links, whoever is no owner hands their new key to one.
    let key_to_hand_over = RwSignal::new(None::<PublicKey>);
    let make_passkey = move |person: Option<Person>, is_owner: bool| {
        task.run(async move {
            let name = person.as_ref().map_or("Countersign", |person| &person.name);
            let passkey = Passkey::create(name)
                .await
                .map_err(|error| error.to_string())?;
            let key = passkey
                .public_key()
                .await
                .map_err(|error| error.to_string())?;
            match person.filter(|_| is_owner) {
                Some(person) => propose(dialogs, person, key, browser::device_name()),
                None => key_to_hand_over.set(Some(key)),
            }
            Ok(())
        });
    };
    let buttons = move || {
        let is_owner = account.owner().is_some();
        let mut buttons = Vec::new();
        if let Some(person) = me().filter(|_| invitations.are_offered()) {
            buttons.push(button("", "Add a device", move || {
                let id = person.id.clone();
                task.run(async move { invitations.make_link(Purpose::Device, &id).await });
            }));
        }
        if is_owner || !invitations.are_offered() {
            let person = me();
            buttons.push(button("", "Make a passkey here", move || {
                make_passkey(person.clone(), is_owner)
            }));
        }
        // A sole owner has this button in the note above.
        if is_owner && today().is_some_and(|team| !team.depends_on_one_device()) {
            buttons.extend(me().map(|person| recovery_button(person, task)));
        }
        (!buttons.is_empty()).then(|| vec![subheading("Your devices"), block("buttons", buttons)])
    };
    let hand_over = move || {
        let npub = keys::npub(&key_to_hand_over.get()?);
        Some(vec![
            paragraph(
                "",
                "Ask an owner to add this public key. Then sign in with the passkey.",
            ),
            line_to_copy(npub, None),
        ])
    };
    block("stack", vec![live(buttons), task.status(), live(hand_over)])
}
