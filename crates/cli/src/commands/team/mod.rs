//! `countersign team`.

mod apply;
mod file;
mod publishing;
mod show;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::reading::Source;

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Print the team, as its signed versions prove it
    Show {
        #[command(flatten)]
        source: Source,
        /// Print it as the file that `team apply` takes
        #[arg(long, conflicts_with = "versions")]
        json: bool,
        /// Print its signed versions, for `verify --versions`
        #[arg(long)]
        versions: bool,
    },
    /// As an owner, sign the team in this file as the next version. With no pin, found it. Prints the new pin
    Apply(apply::Options),
}

pub async fn run(options: Options) -> Result<()> {
    match options.action {
        Action::Show {
            source,
            json,
            versions,
        } => {
            let form = match (json, versions) {
                (true, _) => show::Form::Json,
                (_, true) => show::Form::Versions,
                _ => show::Form::Text,
            };
            show::run(&source, form).await
        }
        Action::Apply(options) => apply::run(options).await,
    }
}
