//! A whole agent. It shows a panel with one button, and when that is pressed, asks to pay a refund.
//!
//! Run `countersign join` first, and then `cargo run -p countersign-agent --example refund`.

use countersign_agent::{Agent, Error, Question, Settings};

const PANEL: &str = r#"{
  "title": "Refunds", "description": "", "schema": "status-board", "layout": "card-grid", "fields": [],
  "actions": [{"id": "next", "label": "Take the next", "style": "primary"}]
}"#;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let agent = Agent::connect(Settings::joined(None)?.on_news(|line| eprintln!("{line}"))).await?;
    let panel = agent.panel("refunds");
    let mut presses = panel.presses().await?;
    panel.define(PANEL).await?;
    println!("{} pressed the button", presses.next().await?.by);
    presses.handled()?;

    let question = Question::new("Refund order A-7?")
        .id("refund-A-7")
        .field("amount", 1200)
        .editable("amount");
    let link = agent.ask(question.expect_result()).await?.link();
    println!("Waiting on {link}");

    // This could as well be another process, hours later.
    let mut asked = agent.resume("refund-A-7").await?;
    let answer = asked.wait().await?;
    if answer.is_approved() {
        let run = asked.start().await?;
        println!("Paying {}", answer.fields);
        run.succeeded("Paid").await?;
    }
    panel
        .update(&format!(r#"{{"last": "{}"}}"#, answer.status.word()))
        .await
}
