//! `countersign mcp`: a gateway between an MCP client and a stdio server.
//!
//! Messages pass through as the bytes that they came in, so whatever version and extensions the two speak, they still do.
//! Only a gated tool call is held back, and written anew from what was approved.

mod approval;
mod gateway;
mod message;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, Stdio};
use std::sync::{Arc, mpsc as blocking};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use glob::Pattern;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use tokio::sync::mpsc;

use crate::options::{AgentOptions, duration};
use crate::process;
use crate::signals::{self, Signals};
use approval::Approvals;
use gateway::{Gateway, News};

#[derive(Args)]
pub struct Options {
    /// A tool that needs no approval, such as read_file or 'list_*'. Repeat it for several
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<Pattern>,
    /// What approvers know the server as, such as "shop, production" [default: its program]
    #[arg(long = "name", value_name = "NAME")]
    server_name: Option<String>,
    /// How long a call waits, before it tells the model to call again. Keep it under the client's own time-out
    #[arg(long, value_name = "TIME", default_value = "45s", value_parser = duration)]
    wait: Duration,
    /// How long people have to decide, and the model to call again
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    agent: AgentOptions,
    /// The server, and its arguments
    #[arg(last = true, required = true)]
    server: Vec<OsString>,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let approvals = Arc::new(Approvals::new(&options)?);
    let mut signals = Signals::catch(&signals::FATAL)?;
    let mut command = process::without_key(&options.server);
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut server =
        started.with_context(|| format!("cannot start {}", options.server[0].display()))?;
    let (server_input, server_output) = server
        .stdin
        .take()
        .zip(server.stdout.take())
        .context("the server has no pipes")?;

    let (sender, mut news) = mpsc::unbounded_channel();
    read_lines(io::stdin(), sender.clone(), News::FromClient);
    read_lines(server_output, sender.clone(), News::FromServer);
    let mut gateway = Gateway::new(options.allow, approvals, sender, write_lines(server_input));
    let mut is_told_to_end = false;
    loop {
        tokio::select! {
            Some(news) = news.recv() => if gateway.hear(news).is_break() { break },
            signal = signals.next() => {
                if std::mem::replace(&mut is_told_to_end, true) {
                    let _ = server.kill();
                    break;
                }
                gateway.stop_asking();
                let _ = kill(Pid::from_raw(server.id().cast_signed()), signal);
            }
        }
    }
    gateway.finish().await;
    let status = server.wait()?;
    let code = status.code().map_or_else(
        || signals::exit_code(status.signal().unwrap_or_default()),
        |code| code as u8,
    );
    Ok(ExitCode::from(code))
}

/// Tells of each line, and then of the end, with nothing.
fn read_lines(
    stream: impl Read + Send + 'static,
    sender: mpsc::UnboundedSender<News>,
    news: fn(Option<Vec<u8>>) -> News,
) {
    thread::spawn(move || {
        for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
            let _ = sender.send(news(Some(line)));
        }
        let _ = sender.send(news(None));
    });
}

/// A server that is busy must not hold up the answers to other calls. Dropping the sender closes the stream.
fn write_lines(mut stream: impl Write + Send + 'static) -> blocking::Sender<Vec<u8>> {
    let (sender, lines) = blocking::channel::<Vec<u8>>();
    thread::spawn(move || {
        lines
            .iter()
            .try_for_each(|line| stream.write_all(&[&line[..], b"\n"].concat()))
    });
    sender
}
