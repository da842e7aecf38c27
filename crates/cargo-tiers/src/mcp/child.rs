//! Runs one command for a client: with progress, and to its end or until it is cancelled.

use std::{collections::VecDeque, io, process::Stdio, time::Duration};

use rmcp::{RoleServer, model::ProgressNotificationParam, service::RequestContext};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, Command},
    time::Instant,
};

const LOG_BYTES: usize = 6_000;
const LINE_CHARS: usize = 400;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

pub struct Finished {
    pub exit: Option<i32>,
    pub stdout: Vec<u8>,
    /// The end of its stderr.
    pub log: String,
}

/// A child in a process group of its own, which is told to end when this is dropped. nextest
/// passes the signal on to the groups of its tests.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self
            .0
            .id()
            .and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?))
        {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::TERM);
        }
        #[cfg(not(unix))]
        if let Some(id) = self.0.id() {
            let _ = std::process::Command::new("taskkill")
                .args(["/T", "/F", "/PID", &id.to_string()])
                .output();
        }
    }
}

/// `progress` counts the notifications of the whole tool call, and must only ever rise.
pub async fn run(
    mut command: Command,
    context: &RequestContext<RoleServer>,
    progress: &mut u32,
) -> io::Result<Finished> {
    // Tests are code of the workspace, not of the client, and have no use for the server's secret.
    command.env_remove(super::http::TOKEN);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .env("NO_COLOR", "1")
        .env("CARGO_TERM_COLOR", "never");
    #[cfg(unix)]
    command.process_group(0);
    let mut group = Group(command.spawn()?);
    let (Some(mut out), Some(err)) = (group.0.stdout.take(), group.0.stderr.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let mut stdout = Vec::new();
    let streams = async {
        tokio::try_join!(
            out.read_to_end(&mut stdout),
            follow(BufReader::new(err), context, progress)
        )
    };
    let (_, log) = context
        .ct
        .run_until_cancelled(streams)
        .await
        .ok_or_else(|| io::Error::other("cancelled"))??;
    Ok(Finished {
        exit: group.0.wait().await?.code(),
        stdout,
        log,
    })
}

/// Reports lines as progress, and returns the last of them.
async fn follow(
    stderr: impl AsyncBufReadExt + Unpin,
    context: &RequestContext<RoleServer>,
    progress: &mut u32,
) -> io::Result<String> {
    let (mut lines, mut log, mut next_report) = (
        stderr.split(b'\n'),
        VecDeque::<String>::new(),
        Instant::now(),
    );
    while let Some(line) = lines.next_segment().await? {
        let line: String = String::from_utf8_lossy(&line)
            .chars()
            .take(LINE_CHARS)
            .collect();
        if let Some(token) = context
            .meta
            .get_progress_token()
            .filter(|_| Instant::now() >= next_report)
        {
            (*progress, next_report) = (*progress + 1, Instant::now() + PROGRESS_INTERVAL);
            let _ = context
                .peer
                .notify_progress(
                    ProgressNotificationParam::new(token, (*progress).into())
                        .with_message(line.trim()),
                )
                .await;
        }
        log.push_back(line);
        while log.iter().map(|line| line.len() + 1).sum::<usize>() > LOG_BYTES {
            log.pop_front();
        }
    }
    Ok(Vec::from(log).join("\n"))
}
