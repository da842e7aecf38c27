//! Running children so that an interrupt leaves none behind.

use std::{
    process::{Command, ExitStatus, Output, Stdio},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use crate::error::{Context, Error, ErrorKind, Result};

/// The running children. An interrupt ends us only while it holds this lock, and there are none.
static CHILDREN: Mutex<Vec<u32>> = Mutex::new(Vec::new());
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Puts off interrupts until the result is dropped.
pub fn hold_interrupts() -> MutexGuard<'static, Vec<u32>> {
    watch_signals();
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn finish(command: &mut Command) -> Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    let child = {
        let mut children = hold_interrupts();
        check_interrupt()?;
        let child = command
            .spawn()
            .context(format_args!("cannot start `{program}`"))?;
        children.push(child.id());
        child
    };
    let id = child.id();
    let output = child.wait_with_output();
    hold_interrupts().retain(|&other| other != id);
    output.context(format_args!("lost track of `{program}`"))
}

pub fn check_interrupt() -> Result<()> {
    if INTERRUPTED.load(Ordering::SeqCst) {
        Err(Error::new(ErrorKind::Interrupted, "interrupted"))
    } else {
        Ok(())
    }
}

/// Runs `command` on our own streams, to its end, interrupted or not.
pub fn status(command: &mut Command) -> Result<ExitStatus> {
    Ok(finish(command)?.status)
}

/// Captures the command's stdout. Its stderr is ours unless the caller says otherwise.
pub fn output(command: &mut Command) -> Result<Output> {
    let output = finish(command.stdin(Stdio::null()).stdout(Stdio::piped()))?;
    check_interrupt().map(|()| output)
}

/// What the command printed, or `None` if it failed.
pub fn stdout(command: &mut Command) -> Result<Option<String>> {
    let output = output(command)?;
    if !output.status.success() {
        return Ok(None);
    }
    String::from_utf8(output.stdout)
        .map(Some)
        .context(format_args!(
            "cannot read the output of `{}`",
            command.get_program().display()
        ))
}

/// Does two things at once, of which at least one waits for a child.
pub fn together<A: Send, B>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B,
) -> (A, B) {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (
            first
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            second,
        )
    })
}

#[cfg(unix)]
fn watch_signals() {
    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGINT, SIGTERM};

    static WATCHING: std::sync::Once = std::sync::Once::new();
    WATCHING.call_once(|| {
        let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) else {
            return;
        };
        std::thread::spawn(move || {
            for signal in signals.forever() {
                INTERRUPTED.store(true, Ordering::SeqCst);
                let children = hold_interrupts();
                if children.is_empty() {
                    let _ = signal_hook::low_level::emulate_default_handler(signal);
                }
                drop(children);
                if signal == SIGINT {
                    // A terminal has told the children too, and nextest takes a second signal as
                    // "kill".
                    std::thread::sleep(std::time::Duration::from_secs(1));
                }
                for child in hold_interrupts()
                    .iter()
                    .filter_map(|&id| Pid::from_raw(id.try_into().ok()?))
                {
                    let _ = kill_process(child, Signal::TERM);
                }
            }
        });
    });
}

/// A console sends Ctrl-C to every process attached to it.
#[cfg(not(unix))]
fn watch_signals() {}
