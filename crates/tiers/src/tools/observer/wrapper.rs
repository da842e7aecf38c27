//! The test's side: runs one test under `tiers-watch`, and writes its record.

use std::{
    collections::HashSet, convert::Infallible, ffi::OsString, fs, fs::File, io::Write, path::Path,
    process::Command,
};

use tiers_core::{config::effects::Effect, id::TestId};
use tiers_watch::Event;

use super::{Line, ORDERS, ObserverConfig};
use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::{files, files::relative},
};

/// The observer itself. It ends as `words` end, and returns only if they cannot be started.
pub fn observe(folder: &Path, words: &[OsString]) -> Result<Infallible> {
    let (program, arguments) = words
        .split_first()
        .ok_or_else(|| Error::new(ErrorKind::Usage, "nothing to observe"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    let orders: ObserverConfig = serde_json::from_str(&files::read_required(folder.join(ORDERS))?)
        .context("cannot read the observer's orders")?;
    // nextest also lists tests through wrappers, and then names none.
    let test = std::env::var("NEXTEST_BINARY_ID")
        .ok()
        .zip(std::env::var("NEXTEST_TEST_NAME").ok());
    let Some(test) = test
        .map(|(binary, name)| TestId::new(&binary.as_str().into(), &name))
        .filter(|test| !orders.opted_out.contains(test))
    else {
        return exec_unobserved(command);
    };
    let now = std::time::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_nanos();
    let mut record = File::create_new(folder.join(format!("{}-{now}", std::process::id())))
        .context("cannot start the test's record")?;
    let mut write = |line: Line| {
        _ = serde_json::to_string(&line).map(|text| record.write_all((text + "\n").as_bytes()))
    };
    write(Line::Test(test));

    let test_binary = words
        .windows(2)
        .find(|pair| pair[1] == "--exact")
        .and_then(|pair| fs::canonicalize(&pair[0]).ok());
    let (mut has_started, mut is_first_exec, mut reported) = (false, true, HashSet::new());
    let mut report = |event: Event| {
        let (is_exec, starts) = match &event {
            Event::Exec(path) => (true, !has_started && Some(path) == test_binary.as_ref()),
            _ => (false, false),
        };
        if starts {
            has_started = true;
            reported.clear();
            write(Line::Started);
        } else if !(is_exec && is_first_exec) && reported.insert(event.clone()) {
            orders.line_for(event).into_iter().for_each(&mut write);
        }
        is_first_exec &= !is_exec;
    };
    let options = tiers_watch::Options {
        opens: orders.opens,
        deny_network: orders.deny_network,
    };
    tiers_watch::observe(&mut command, options, &mut report)
        .context(format_args!("cannot observe `{}`", program.display()))
}

#[cfg(unix)]
fn exec_unobserved(mut command: Command) -> Result<Infallible> {
    Err(std::os::unix::process::CommandExt::exec(&mut command)).context("cannot start the test")
}

#[cfg(not(unix))]
fn exec_unobserved(_: Command) -> Result<Infallible> {
    Err(Error::new(ErrorKind::Usage, "the observer needs Linux"))
}

impl ObserverConfig {
    fn line_for(&self, event: Event) -> Option<Line> {
        let shown = |path: &Path| relative(path, &self.root);
        let is_tracked = |path: &Path| {
            path.starts_with(&self.root)
                && !self
                    .cargo_folders
                    .iter()
                    .any(|folder| path.starts_with(folder))
        };
        Some(Line::Effect(match event {
            Event::Network(address) => Effect::Network(address),
            Event::Loopback(address) => Effect::Loopback(address),
            Event::LocalSocket(path) => Effect::LocalSocket(path),
            Event::Exec(path) => Effect::Spawn(shown(&path)),
            Event::Open(path) => Effect::Open(shown(&path)),
            Event::Write(path) | Event::Alter(path) if is_tracked(&path) => {
                Effect::Write(shown(&path))
            }
            Event::Write(path) => Effect::WriteOutside(shown(&path)),
            Event::Alter(_) => return None,
            Event::BlindSpot(why) => return Some(Line::BlindSpot(why.to_owned())),
            Event::Usage {
                cpu,
                peak_memory_kib,
            } => {
                return Some(Line::Usage(cpu, peak_memory_kib));
            }
        }))
    }
}
