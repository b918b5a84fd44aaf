//! The list of people, and inviting more.

use countersign_core::team::joining::Purpose;
use countersign_core::team::{Person, Role};

use super::person_form::edit;
use super::{role_options, today};
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::dialogs::use_dialogs;
use crate::state::invitations::use_invitations;
use crate::ui::{
    Task, action_button, badge, block, button, capitalized, choice, live, paragraph, safe,
    subheading, when,
};
use crate::views::parts::{one_time_link, person_mark};

pub fn people() -> AnyView {
    let account = use_account();
    let rows = move || {
        let people = today().map(|team| team.people).unwrap_or_default();
        people.into_iter().map(row).collect::<Vec<_>>()
    };
    let invitations = use_invitations();
    on_cleanup(move || invitations.link.set(None));
    let content = vec![
        subheading("People"),
        when(move || account.owner().is_some(), adding),
        one_time_link(&[Purpose::Person, Purpose::Device]),
        block("people", vec![live(rows)]),
    ];
    block("stack", content)
}

fn adding() -> AnyView {
    let invitations = use_invitations();
    let dialogs = use_dialogs();
    let task = Task::default();
    let role = RwSignal::new(Role::Approver.word().to_owned());
    let invite = move || {
        task.run(async move {
            invitations
                .make_link(Purpose::Person, &role.get_untracked())
                .await
        })
    };
    let mut controls = Vec::new();
    if invitations.are_offered() {
        controls.push(choice("Invite someone as", role_options(), role));
        controls.push(action_button("invite", "", "Invite", invite));
    }
    let nobody = || Person {
        id: String::new(),
        name: String::new(),
        role: Role::Approver,
        groups: Vec::new(),
        devices: Vec::new(),
    };
    controls.push(button("quiet", "Add by public key", move || {
        edit(dialogs, nobody())
    }));
    vec![block("buttons inviting", controls), task.status()].into_any()
}

fn row(person: Person) -> AnyView {
    let account = use_account();
    let dialogs = use_dialogs();
    let is_viewer_of_page = account.get().is_some_and(|key| person.has_key(&key));
    let mut name = vec![
        safe(&person.name),
        paragraph("muted", if is_viewer_of_page { "(you)" } else { "" }),
    ];
    if let Some(key) = person.keys().next() {
        name.insert(0, person_mark(key));
    }
    let devices: Vec<String> = person.devices.iter().map(|device| device.name()).collect();
    let mut cells = vec![
        block("heading who", name),
        paragraph("", &capitalized(person.role.word())),
        block(
            "heading",
            person.groups.iter().map(|group| badge("", group)).collect(),
        ),
        paragraph("muted", &devices.join(", ")),
    ];
    let (id, role) = (person.id.clone(), person.role.word());
    if account.owner().is_some() {
        cells.push(button("quiet", "Change", move || {
            edit(dialogs, person.clone())
        }));
    }
    view! {
        <div data-person=id data-role=role>
            {cells}
        </div>
    }
}
