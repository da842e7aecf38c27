//! The observer's life: start the program under the filter, answer it, and end as it ended.

mod calls;
mod decode;
mod sys;

use std::{
    convert::Infallible, io, io::PipeReader, process::Command, sync::mpsc, thread, time::Duration,
};

use sys::Listener;

use crate::{Event, Options};

/// Whether this machine lets us observe. It does not where another listener is above us.
pub fn probe() -> io::Result<()> {
    // The filter ends with the thread that it is installed on.
    let install = thread::spawn(|| {
        if Listener::install(&calls::filter(Options::default()))?.can_continue_calls() {
            Ok(())
        } else {
            Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "it needs Linux 5.5 or newer",
            ))
        }
    });
    install
        .join()
        .unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))
}

/// Runs `command`, reports each event as it happens, and ends this process as the command ended,
/// with the same code or signal. It returns only if the command could not be started.
pub fn observe(
    command: &mut Command,
    options: Options,
    report: &mut dyn FnMut(Event),
) -> io::Result<Infallible> {
    sys::adopt_orphans()?;
    // nextest signals the whole process group, so there is nothing to forward.
    [
        libc::SIGHUP,
        libc::SIGINT,
        libc::SIGQUIT,
        libc::SIGTERM,
        libc::SIGUSR1,
        libc::SIGUSR2,
    ]
    .into_iter()
    .for_each(sys::survive);
    let (ended, running) = io::pipe()?;
    let (sender, receiver) = mpsc::channel();
    let (listener, (status, usage)) = thread::scope(|scope| {
        // A filter binds one thread. Starting the command from that one leaves this one free to
        // answer.
        let parent = scope.spawn(move || {
            let _running = running;
            let _ = sender.send(Listener::install(&calls::filter(options))?);
            wait_for(command.spawn()?.id())
        });
        let listener = receiver.recv().ok();
        listener
            .iter()
            .for_each(|listener| serve(listener, Some(&ended), options, report));
        parent
            .join()
            .unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))
            .map(|end| (listener, end))
    })?;
    report(usage);
    // Without a listener, a child that outlives the command could not even load libc.
    let has_orphans = std::iter::from_fn(|| sys::reap(false)).any(|(pid, ..)| pid == 0);
    if let Some(listener) = listener.filter(|_| has_orphans) {
        sys::detach(|| serve(&listener, None, options, report));
    }
    if libc::WIFSIGNALED(status) {
        sys::die_of(libc::WTERMSIG(status))
    } else {
        std::process::exit(libc::WEXITSTATUS(status))
    }
}

fn serve(
    listener: &Listener,
    until: Option<&PipeReader>,
    options: Options,
    report: &mut dyn FnMut(Event),
) {
    while listener.has_call(until) {
        let Some(call) = listener.receive() else {
            continue;
        };
        let events = decode::events(&call, options);
        let is_denied = options.deny_network
            && events
                .iter()
                .any(|event| matches!(event, Event::Network(_)));
        // Reported first: once the call goes on, the whole group may be killed.
        events.into_iter().for_each(&mut *report);
        listener.answer(call.id, !is_denied);
    }
}

/// The wait status of `child`, and what it and the orphans reaped meanwhile used.
fn wait_for(child: u32) -> io::Result<(i32, Event)> {
    let (mut cpu, mut peak_memory_kib) = (Duration::ZERO, 0);
    while let Some((pid, status, usage)) = sys::reap(true) {
        cpu += [usage.ru_utime, usage.ru_stime]
            .iter()
            .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1_000))
            .sum();
        peak_memory_kib = peak_memory_kib.max(usage.ru_maxrss as u64);
        if pid == child {
            return Ok((
                status,
                Event::Usage {
                    cpu,
                    peak_memory_kib,
                },
            ));
        }
    }
    Err(io::Error::other("the program was reaped by somebody else"))
}
