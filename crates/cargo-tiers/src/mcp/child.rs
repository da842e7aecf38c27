//! Runs one command for a client, and reports its progress, until it ends or the call is cancelled.

use std::{collections::VecDeque, io, process::Stdio, time::Duration};

use rmcp::{RoleServer, model::ProgressNotificationParam, service::RequestContext};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStderr, Command},
    time::Instant,
};

/// How much of the end of stderr is kept.
const MAX_LOG_BYTES: usize = 6_000;
/// How much of the start of each line of stderr is kept.
const MAX_LINE_CHARS: usize = 400;
/// The shortest time between two progress notifications of one command.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

/// What a command left when it ended.
pub struct Finished {
    /// Its exit code, or `None` if a signal ended it.
    pub exit: Option<i32>,
    pub stdout: Vec<u8>,
    /// The end of its stderr.
    pub log: String,
}

/// Runs `command` to its end. If the client cancels the call, or this future is dropped, the
/// command and its descendants are told to end.
///
/// `progress_count` is the number of notifications so far. MCP wants it to rise throughout a tool
/// call, so all the commands of a call share it.
pub async fn run(
    command: Command,
    context: &RequestContext<RoleServer>,
    progress_count: &mut u32,
) -> io::Result<Finished> {
    let mut group = ProcessGroup::spawn(command)?;
    let mut stdout_pipe = group
        .leader
        .stdout
        .take()
        .ok_or(io::ErrorKind::BrokenPipe)?;
    let stderr_pipe = group
        .leader
        .stderr
        .take()
        .ok_or(io::ErrorKind::BrokenPipe)?;

    // Both are read at once, or else the child could block on the one that is full.
    let mut stdout = Vec::new();
    let read_both = async {
        tokio::try_join!(
            stdout_pipe.read_to_end(&mut stdout),
            follow_stderr(stderr_pipe, context, progress_count)
        )
    };
    let Some(read_result) = context.ct.run_until_cancelled(read_both).await else {
        return Err(io::Error::other("cancelled"));
    };
    let (_, log) = read_result?;

    let exit = group.leader.wait().await?.code();
    Ok(Finished { exit, stdout, log })
}

/// A child in a process group of its own, which is told to end when this is dropped. nextest
/// passes the signal on to the groups of its tests.
struct ProcessGroup {
    leader: Child,
}

impl ProcessGroup {
    fn spawn(mut command: Command) -> io::Result<Self> {
        // Tests are code of the workspace, not of the client, and have no use for the server's
        // secret.
        command.env_remove(super::TOKEN_VARIABLE);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .env("NO_COLOR", "1")
            .env("CARGO_TERM_COLOR", "never");
        #[cfg(unix)]
        command.process_group(0);

        let leader = command.spawn()?;
        Ok(Self { leader })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // A child that has been waited for has no id any more.
        if let Some(leader_id) = self.leader.id() {
            terminate_group(leader_id);
        }
    }
}

#[cfg(unix)]
fn terminate_group(leader_id: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};

    if let Ok(raw_id) = leader_id.try_into()
        && let Some(leader) = Pid::from_raw(raw_id)
    {
        let _ = kill_process_group(leader, Signal::TERM);
    }
}

#[cfg(not(unix))]
fn terminate_group(leader_id: u32) {
    let _ = std::process::Command::new("taskkill")
        .args(["/T", "/F", "/PID", &leader_id.to_string()])
        .output();
}

/// Reads `stderr` to its end, and returns its last lines. If the client asked for progress, it is
/// sent a line now and then.
async fn follow_stderr(
    stderr: ChildStderr,
    context: &RequestContext<RoleServer>,
    progress_count: &mut u32,
) -> io::Result<String> {
    let mut lines = BufReader::new(stderr).split(b'\n');
    let mut last_lines = VecDeque::new();
    let mut next_report = Instant::now();
    while let Some(bytes) = lines.next_segment().await? {
        let whole_line = String::from_utf8_lossy(&bytes);
        let line: String = whole_line.chars().take(MAX_LINE_CHARS).collect();

        if let Some(token) = context.meta.get_progress_token()
            && Instant::now() >= next_report
        {
            *progress_count += 1;
            next_report = Instant::now() + PROGRESS_INTERVAL;
            let notification = ProgressNotificationParam::new(token, (*progress_count).into())
                .with_message(line.trim());
            let _ = context.peer.notify_progress(notification).await;
        }

        last_lines.push_back(line);
        while bytes_with_line_breaks(&last_lines) > MAX_LOG_BYTES {
            last_lines.pop_front();
        }
    }
    Ok(Vec::from(last_lines).join("\n"))
}

fn bytes_with_line_breaks(lines: &VecDeque<String>) -> usize {
    lines.iter().map(|line| line.len() + 1).sum()
}
