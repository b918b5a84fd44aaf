//! `countersign list`, `show`, `approve` and `reject`: the inbox, from a terminal.

mod describe;

use anyhow::{Context, Result, bail};
use clap::Args;
use countersign_agent::client::{self, RATE_LIMIT_PATIENCE};
use countersign_core::fold::{Place, Signing};
use countersign_core::json::Json;
use countersign_core::protocol::decision::{Action, Answer};
use countersign_core::protocol::kind::{CASE_KINDS, DECISION};
use countersign_core::relay::{Filter, Scope};
use countersign_core::{EventId, keys, text};

use crate::reading::{Reading, ReadingOptions};
use crate::{input, output};

/// The id itself, or the request's link.
fn request_id(written: &str) -> Result<EventId, &'static str> {
    let id = keys::trim_pasted(written)
        .rsplit("request=")
        .next()
        .and_then(|rest| rest.split('&').next());
    id.and_then(keys::event_id)
        .ok_or("give the request's whole id, as `countersign list` prints it, or its link")
}

fn print_json(json: &Json) -> Result<()> {
    output::print(&(text::json_for_terminal(&json.to_string()) + "\n"))
        .context("cannot write the result")
}

#[derive(Args)]
pub struct ListOptions {
    /// Also those that are decided, withdrawn or expired
    #[arg(long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadingOptions,
}

pub async fn list(options: ListOptions) -> Result<()> {
    let mut reading = Reading::as_reader(&options.reading).await?;
    let is_ours = client::http::are_our_servers(&reading.login.relays, client::PATIENCE).await;
    let only_current = (is_ours && !options.all).then_some(Scope::Current(None));
    reading
        .load(&[Filter {
            scope: only_current,
            ..Filter::kinds(&CASE_KINDS)
        }])
        .await?;
    reading.load_names(&reading.fold.active_agents()).await?;

    let fold = &reading.fold;
    let requests: Vec<_> = fold
        .pending()
        .chain(fold.history().take_while(|_| options.all))
        .collect();
    if options.json {
        return print_json(&Json::Array(
            requests
                .iter()
                .map(|request| describe::as_json(fold, request))
                .collect(),
        ));
    }
    if requests.is_empty() {
        let is_person = fold.person(&reading.login.keys.public_key()).is_some();
        output::say(if is_ours && fold.team().is_some() && !is_person {
            "Nothing is waiting. A private server shows an agent only its own requests."
        } else {
            "Nothing is waiting."
        });
    }
    let rows: String = requests
        .iter()
        .map(|request| describe::as_row(fold, request))
        .collect();
    output::print(&rows).context("cannot write the list")
}

#[derive(Args)]
pub struct ShowOptions {
    /// The request's id, or its link
    #[arg(value_parser = request_id)]
    id: EventId,
    /// Print one JSON object, with the attachments and the receipt
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: ReadingOptions,
}

pub async fn show(options: ShowOptions) -> Result<()> {
    let mut reading = Reading::as_reader(&options.reading).await?;
    let request = reading.load_request(options.id).await?;
    if options.json {
        return print_json(&describe::in_full_as_json(&reading.fold, &request));
    }
    output::print(&describe::in_full(&reading.fold, &request)).context("cannot write the request")
}

#[derive(Args)]
pub struct DecideOptions {
    /// The request's id, or its link
    #[arg(value_parser = request_id)]
    id: EventId,
    /// Why. A request of high risk needs one
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    reason: String,
    #[command(flatten)]
    reading: ReadingOptions,
}

#[derive(Args)]
pub struct ApproveOptions {
    #[command(flatten)]
    decide: DecideOptions,
    /// Approve with another value for an editable field, such as amount=240
    #[arg(long = "edit", value_name = "KEY=JSON")]
    edits: Vec<String>,
}

pub async fn approve(options: ApproveOptions) -> Result<()> {
    let mut answer = Answer::new(Action::Approve, &options.decide.reason);
    for edit in &options.edits {
        let (key, value) = input::json_pair("--edit", edit)?;
        answer.edits.get_or_insert(Json::object([])).set(key, value);
    }
    decide(&options.decide, answer).await
}

pub async fn reject(options: DecideOptions) -> Result<()> {
    decide(&options, Answer::new(Action::Reject, &options.reason)).await
}

/// It signs only what the page would let this person sign.
async fn decide(options: &DecideOptions, answer: Answer) -> Result<()> {
    let login = options.reading.source.login.login()?;
    let signer = login.keys.public_key();
    let mut reading = Reading::as_signer(&options.reading, login).await?;
    let request = reading.load_request(options.id).await?;
    // Its date must follow theirs, even if they answer another agent's case of the same name.
    let signed_before = Filter::kinds(&[DECISION])
        .by(&[signer])
        .tagged('d', std::slice::from_ref(&request.case.d));
    let filters = [reading.fold.filters_for(&request), vec![signed_before]].concat();
    reading.load(&filters).await?;

    let fold = &mut reading.fold;
    let event =
        match fold.draft_answer(&request, &answer, &Signing::by(signer, Place::Detail), None) {
            Ok(draft) => draft.sign(&reading.login.keys),
            Err(objection) => bail!(
                "nothing was signed. {}",
                text::spelled_out(&fold.explain(&objection))
            ),
        };
    reading
        .client
        .publish(&event, RATE_LIMIT_PATIENCE)
        .await
        .context("the decision was not published")?;
    fold.apply_trusted(event);
    output::say(describe::as_row(fold, &request).trim_end());
    Ok(())
}
