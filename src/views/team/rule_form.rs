//! The dialog in which an owner writes a rule as a sentence with blanks, and sees what it would have matched.

use std::cell::OnceCell;

use countersign_core::json::Json;
use countersign_core::protocol::definition::FieldType;
use countersign_core::protocol::request::{Level, MAX_NEED, read_need};
use countersign_core::team::{Rule, Team};
use countersign_core::{keys, text};

use super::{as_signed, signing_part};
use crate::prelude::*;
use crate::state::dialogs::use_dialogs;
use crate::state::store::use_store;
use crate::ui::{
    Options, block, checkbox, choice, list, live, paragraph, safe, same_words, text_box,
};

/// How many of the latest open requests, and as many closed ones, a rule is tried on.
const RECENT: usize = 100;
const NAMED: usize = 5;

/// What is typed into each blank. An empty one asks nothing.
#[derive(Clone, Copy)]
struct Form {
    before: StoredValue<Team>,
    /// The rule's place in the team. Nothing for a new one.
    place: Option<usize>,
    name: RwSignal<String>,
    agent: RwSignal<String>,
    category: RwSignal<String>,
    risk: RwSignal<String>,
    field: RwSignal<String>,
    above: RwSignal<String>,
    equals: RwSignal<String>,
    need: RwSignal<String>,
    group: RwSignal<String>,
    is_removed: RwSignal<bool>,
}

pub fn rule_form() -> AnyView {
    let store = use_store();
    let before = store.peek(|fold| fold.team().cloned()).unwrap_or_default();
    let place = use_dialogs()
        .rule
        .get_value()
        .filter(|place| *place < before.rules.len());
    let blank = Rule {
        name: String::new(),
        when: Json::object([]),
        need: 2,
        from: None,
    };
    let rule = place.map_or(blank, |place| before.rules[place].clone());
    let condition = |key| RwSignal::new(rule.when.get(key).map(Json::plain).unwrap_or_default());
    let groups = before
        .people
        .iter()
        .flat_map(|person| &person.groups)
        .map(|group| (group.clone(), group.clone()))
        .collect();
    let agents = store.peek(|fold| {
        fold.known_agents()
            .iter()
            .map(|key| (key.to_hex(), fold.name(key).text))
            .collect()
    });
    let form = Form {
        before: StoredValue::new(before),
        place,
        name: RwSignal::new(rule.name.clone()),
        agent: condition("agent"),
        category: condition("category"),
        risk: condition("risk"),
        field: condition("field"),
        above: condition("above"),
        equals: condition("equals"),
        need: RwSignal::new(rule.need.to_string()),
        group: RwSignal::new(rule.from.clone().unwrap_or_default()),
        is_removed: RwSignal::default(),
    };
    let sentence = vec![
        optional_choice("Requests from", "any agent", agents, form.agent),
        text_box("in the category", "any", form.category),
        optional_choice(
            "with a risk of at least",
            "any",
            same_words(Level::WORDS),
            form.risk,
        ),
        text_box("whose field", "such as amount", form.field),
        text_box("is above", "a number", form.above),
        text_box("or is exactly", "a text", form.equals),
        text_box("need this many people", "", form.need),
        optional_choice("from the group", "any approver", groups, form.group),
    ];
    let mut content = vec![
        text_box("The rule's name", "such as Large refunds", form.name),
        block("form sentence", sentence),
    ];
    if place.is_some() {
        content.push(checkbox(
            "Remove this rule".into_any(),
            move || form.is_removed.get(),
            move |on| form.is_removed.set(on),
        ));
    }
    content.push(live(move || {
        form.rule()
            .ok()
            .filter(|_| !form.is_removed.get())
            .map(|rule| form.trial(&rule))
    }));
    content.push(signing_part(form.before, Memo::new(move |_| form.after())));
    content.into_any()
}

/// What is chosen already stays among the options, though it may have come from a file.
fn optional_choice(label: &str, any: &str, listed: Options, value: RwSignal<String>) -> AnyView {
    let chosen = value.get_untracked();
    let mut options = vec![(String::new(), any.to_owned())];
    for option in listed.into_iter().chain([(chosen.clone(), chosen)]) {
        if options.iter().all(|(held, _)| *held != option.0) {
            options.push(option);
        }
    }
    choice(label, options, value)
}

impl Form {
    fn rule(self) -> Result<Rule, String> {
        let typed = |blank: RwSignal<String>| {
            Some(keys::trim_pasted(&blank.read()).to_owned()).filter(|text| !text.is_empty())
        };
        // A condition from a later release stays.
        let earlier = self.place.map(|place| {
            self.before.read_value().rules[place]
                .when
                .entries()
                .to_vec()
        });
        let mut when = earlier.unwrap_or_default();
        when.retain(|(key, _)| !Rule::CONDITIONS.contains(&key.as_str()));
        let blanks = [
            self.agent,
            self.category,
            self.risk,
            self.field,
            self.above,
            self.equals,
        ];
        for (key, blank) in Rule::CONDITIONS.into_iter().zip(blanks) {
            let value = match typed(blank) {
                Some(limit) if key == "above" => FieldType::Float
                    .read_typed(&limit)
                    .map_err(|error| format!("Check the limit. {error}"))?,
                Some(text) => text.into(),
                None => continue,
            };
            when.push((key.to_owned(), value));
        }
        let when = Json::Object(when);
        if let Some(mistake) = Rule::mistake_in(&when) {
            return Err(mistake.into());
        }
        Ok(Rule {
            name: typed(self.name).unwrap_or_else(|| {
                format!(
                    "Rule {}",
                    self.place.unwrap_or(self.before.read_value().rules.len()) + 1
                )
            }),
            when,
            need: read_need(self.need.read().trim())
                .ok_or_else(|| format!("A rule needs from 1 to {MAX_NEED} people."))?,
            from: typed(self.group),
        })
    }

    fn after(self) -> Result<Team, String> {
        let mut team = self.before.get_value();
        match self.place {
            Some(place) if self.is_removed.get() => _ = team.rules.remove(place),
            Some(place) => team.rules[place] = self.rule()?,
            None => team.rules.push(self.rule()?),
        }
        as_signed(&team)
    }

    /// Which recent requests the rule would have matched, and how many people it can draw on.
    fn trial(self, rule: &Rule) -> AnyView {
        let (tried, matched, titles) = use_store().peek(|fold| {
            let recent: Vec<_> = fold
                .pending()
                .take(RECENT)
                .chain(fold.history().take(RECENT))
                .collect();
            let mut matched = recent.clone();
            matched.retain(|request| {
                let fields = OnceCell::new();
                rule.matches(request, &|| fields.get_or_init(|| request.fields()))
            });
            let titles = matched
                .iter()
                .take(NAMED)
                .map(|request| safe(&text::shorten(&request.body().title, 80)));
            (recent.len(), matched.len(), titles.collect())
        });
        let approvers = self.before.read_value().approvers_for(rule);
        let words = format!(
            "{approvers} in the team can approve for it. It would have matched {matched} of {}.",
            text::count(tried, "recent request")
        );
        block(
            "card",
            vec![paragraph("", &words), list("proposed", titles)],
        )
    }
}
