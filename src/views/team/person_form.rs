//! The dialog in which an owner changes or removes one person, and reads what that will change.

use countersign_core::keys;
use countersign_core::team::joining::Purpose;
use countersign_core::team::{Device, Person, Role, Team};

use super::{as_signed, role_options, signing_part};
use crate::prelude::*;
use crate::state::dialogs::{Dialog, Dialogs, use_dialogs};
use crate::state::invitations::use_invitations;
use crate::state::store::use_store;
use crate::ui::{
    Task, block, button, checkbox, choice, paragraph, safe, subheading, text_box, when,
};

/// Someone who is new has no id yet.
pub fn edit(dialogs: &Dialogs, person: Person) {
    dialogs.person.set_value(Some(person));
    dialogs.open.set(Some(Dialog::Person));
}

#[derive(Clone, Copy)]
struct Form {
    /// The team when the dialog opened. If it changes meanwhile, nothing is signed.
    before: StoredValue<Team>,
    id: StoredValue<String>,
    name: RwSignal<String>,
    role: RwSignal<String>,
    groups: RwSignal<String>,
    devices: RwSignal<Vec<Device>>,
    new_key: RwSignal<String>,
    is_leaving: RwSignal<bool>,
}

pub fn person_form() -> AnyView {
    let dialogs = use_dialogs();
    let (Some(person), Some(before)) = (
        dialogs.person.get_value(),
        use_store().peek(|fold| fold.team().cloned()),
    ) else {
        return ().into_any();
    };
    let is_new = person.id.is_empty();
    let form = Form {
        before: StoredValue::new(before),
        id: StoredValue::new(person.id),
        name: RwSignal::new(person.name),
        role: RwSignal::new(person.role.word().to_owned()),
        groups: RwSignal::new(person.groups.join(", ")),
        devices: RwSignal::new(person.devices.clone()),
        new_key: RwSignal::default(),
        is_leaving: RwSignal::default(),
    };
    let task = Task::default();

    let mut content = vec![
        text_box("Name", "", form.name),
        choice("Role", role_options(), form.role),
        text_box("Groups", "such as finance, platform", form.groups),
        subheading("Devices"),
    ];
    content.extend(
        person
            .devices
            .into_iter()
            .map(|device| form.device_box(device)),
    );
    content.push(text_box("Add a public key", "npub1…", form.new_key));
    if !is_new {
        content.push(form.link_button(task));
        let label = "Remove this person from the team".into_any();
        content.push(checkbox(
            label,
            move || form.is_leaving.get(),
            move |on| form.is_leaving.set(on),
        ));
    }
    let leaving = "Their past decisions still stand. An approval of theirs that no agent has used yet stops working.";
    content.push(when(
        move || form.is_leaving.get(),
        move || paragraph("muted", leaving),
    ));
    content.extend([
        task.status(),
        signing_part(form.before, Memo::new(move |_| form.after())),
    ]);
    content.into_any()
}

impl Form {
    fn after(self) -> Result<Team, String> {
        let before = self.before.get_value();
        let mut id = self.id.get_value();
        let after = if self.is_leaving.get() {
            before.without(&id)
        } else {
            let mut devices = self.devices.get();
            if !self.new_key.read().trim().is_empty() {
                let key = keys::parse(&self.new_key.read())
                    .map_err(|error| format!("Check the key: {error}."))?;
                devices.push(Device {
                    key,
                    label: "Extension or terminal".into(),
                });
            }
            if id.is_empty() {
                id = before.unused_id(&devices.first().ok_or("Give their public key.")?.key);
            }
            let name = self.name.read().trim().to_owned();
            if name.is_empty() {
                return Err("Give a name.".into());
            }
            let role = Role::from_word(&self.role.read()).unwrap_or(Role::Viewer);
            before.with(Person {
                id,
                name,
                role,
                groups: self.groups(),
                devices,
            })
        };
        as_signed(&after)
    }

    fn groups(self) -> Vec<String> {
        let typed = self.groups.read();
        let names = typed.split([',', ';']).map(str::trim);
        names
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect()
    }

    /// A device stays while its box is ticked.
    fn device_box(self, device: Device) -> AnyView {
        let key = device.key;
        let label = safe(&device.name());
        let has_it = move || self.devices.read().iter().any(|held| held.key == key);
        checkbox(label, has_it, move |keeps| {
            let mut devices = self.devices.write();
            devices.retain(|held| held.key != key);
            devices.extend(keeps.then(|| device.clone()));
        })
    }

    fn link_button(self, task: Task) -> AnyView {
        let invitations = use_invitations();
        let dialogs = use_dialogs();
        let make = move || {
            let id = self.id.get_value();
            task.run(async move {
                invitations.make_link(Purpose::Device, &id).await?;
                dialogs.open.set(None);
                Ok(())
            });
        };
        let button = invitations
            .are_offered()
            .then(|| button("", "Make a link for a new device", make));
        block("buttons", button.into_iter().collect())
    }
}
