//! The test's side of observing: runs one test under `tiers-watch`, and writes its record.

use std::{
    collections::HashSet,
    convert::Infallible,
    env,
    ffi::OsString,
    fs,
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
    time::UNIX_EPOCH,
};

use itertools::Itertools;
use tiers_core::{config::effects::Effect, id::TestId};
use tiers_watch::Event;

use super::{CONFIG_FILE, ObserverConfig, RecordLine};
use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::{files, files::relative},
};

/// Runs `command_line`, and records in `folder` what it does. This process then ends in the same
/// way as the command did, so the function returns only if the command cannot be started.
pub fn observe(folder: &Path, command_line: &[OsString]) -> Result<Infallible> {
    let Some((program, arguments)) = command_line.split_first() else {
        return Err(Error::new(ErrorKind::Usage, "nothing to observe"));
    };
    let mut command = Command::new(program);
    command.args(arguments);

    let json = files::read_required(folder.join(CONFIG_FILE))?;
    let config: ObserverConfig =
        serde_json::from_str(&json).context("cannot read the observer's config")?;
    let Some(test) = current_test() else {
        return exec_unobserved(command);
    };
    if config.opted_out.contains(&test) {
        return exec_unobserved(command);
    }

    let mut recorder = Recorder::new(&config, create_record(folder)?, test_binary(command_line));
    recorder.write(&RecordLine::Test(test));
    let options = tiers_watch::Options {
        opens: config.opens,
        deny_network: config.deny_network,
    };
    tiers_watch::observe(&mut command, options, &mut |event| recorder.handle(event))
        .context(format_args!("cannot observe `{}`", program.display()))
}

/// The test that nextest is starting. `None` while it lists tests, which also goes through
/// wrappers.
fn current_test() -> Option<TestId> {
    let binary = env::var("NEXTEST_BINARY_ID").ok()?;
    let name = env::var("NEXTEST_TEST_NAME").ok()?;
    Some(TestId::new(&binary.as_str().into(), &name))
}

/// The canonical path of the test binary. nextest runs a test as `BINARY --exact NAME`, and the
/// user's wrapper and target runner come before that.
fn test_binary(command_line: &[OsString]) -> Option<PathBuf> {
    let (binary, _) = command_line
        .iter()
        .tuple_windows()
        .find(|(_, next_word)| *next_word == "--exact")?;
    fs::canonicalize(binary).ok()
}

/// The file's name has the time in it, since a long run may use a process id twice.
fn create_record(folder: &Path) -> Result<File> {
    let nanoseconds = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let name = format!("{}-{nanoseconds}", std::process::id());
    File::create_new(folder.join(name)).context("cannot start the test's record")
}

#[cfg(unix)]
fn exec_unobserved(mut command: Command) -> Result<Infallible> {
    use std::os::unix::process::CommandExt;

    Err(command.exec()).context("cannot start the test")
}

#[cfg(not(unix))]
fn exec_unobserved(_: Command) -> Result<Infallible> {
    Err(Error::new(ErrorKind::Usage, "the observer needs Linux"))
}

/// Turns the events of one test into the lines of its record.
///
/// Say that the command line is `runner BINARY --exact NAME`:
///
/// | Event | Line |
/// |---|---|
/// | `runner` starts | None, since we started it ourselves |
/// | `runner` writes a log | An effect, which the collector drops as it comes before `Started` |
/// | `BINARY` starts | `Started` |
/// | The test starts `git` | An effect |
/// | The test starts `git` again | None, since the record already has it |
struct Recorder<'a> {
    config: &'a ObserverConfig,
    record: File,
    test_binary: Option<PathBuf>,
    has_any_program_started: bool,
    has_test_started: bool,
    recorded_events: HashSet<Event>,
}

impl<'a> Recorder<'a> {
    fn new(config: &'a ObserverConfig, record: File, test_binary: Option<PathBuf>) -> Self {
        Self {
            config,
            record,
            test_binary,
            has_any_program_started: false,
            has_test_started: false,
            recorded_events: HashSet::new(),
        }
    }

    fn handle(&mut self, event: Event) {
        if let Event::Exec(program) = &event {
            let is_started_by_us = !self.has_any_program_started;
            self.has_any_program_started = true;
            if self.is_start_of_test(program) {
                self.record_start_of_test();
                return;
            }
            if is_started_by_us {
                return;
            }
        }
        self.record_once(event);
    }

    /// Only the first start of the test binary counts. A test that starts its own binary again has
    /// spawned a program.
    fn is_start_of_test(&self, program: &Path) -> bool {
        !self.has_test_started && self.test_binary.as_deref() == Some(program)
    }

    fn record_start_of_test(&mut self) {
        self.has_test_started = true;
        // The lines so far will be dropped, so whatever the test does too must be recorded again.
        self.recorded_events.clear();
        self.write(&RecordLine::Started);
    }

    fn record_once(&mut self, event: Event) {
        let is_new = self.recorded_events.insert(event.clone());
        if is_new && let Some(line) = line_for(event, self.config) {
            self.write(&line);
        }
    }

    /// A failure to write is ignored, since observing must not change the test's verdict.
    fn write(&mut self, line: &RecordLine) {
        if let Ok(mut json) = serde_json::to_string(line) {
            json.push('\n');
            let _ = self.record.write_all(json.as_bytes());
        }
    }
}

/// `None` for a name that is created, moved or removed outside the workspace or in cargo's folders.
fn line_for(event: Event, config: &ObserverConfig) -> Option<RecordLine> {
    let root = &config.root;
    let effect = match event {
        Event::Network(address) => Effect::Network(address),
        Event::Loopback(address) => Effect::Loopback(address),
        Event::LocalSocket(path) => Effect::LocalSocket(path),
        Event::Exec(path) => Effect::Spawn(relative(path, root)),
        Event::Open(path) => Effect::Open(relative(path, root)),
        Event::Write(path) | Event::Alter(path) if is_workspace_file(&path, config) => {
            Effect::Write(relative(path, root))
        }
        Event::Write(path) => Effect::WriteOutside(relative(path, root)),
        Event::Alter(_) => return None,
        Event::BlindSpot(reason) => return Some(RecordLine::BlindSpot(reason.to_owned())),
        Event::Usage {
            cpu,
            peak_memory_kib,
        } => return Some(RecordLine::Usage(cpu, peak_memory_kib)),
    };
    Some(RecordLine::Effect(effect))
}

/// True if `path` is in the workspace, but not in one of cargo's folders.
fn is_workspace_file(path: &Path, config: &ObserverConfig) -> bool {
    let mut cargo_folders = config.cargo_folders.iter();
    path.starts_with(&config.root) && !cargo_folders.any(|folder| path.starts_with(folder))
}
