//! Puts each test of a run under `tiers-watch`, and gathers what was seen.
//!
//! The observer is a nextest wrapper script: this same program, called once per test. nextest
//! then chains the user's target runner by itself, and no test inherits anything from it.

use std::{
    collections::{BTreeSet, HashSet},
    convert::Infallible,
    ffi::OsString,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tiers_core::{
    effects::{Audit, Effect, EffectPattern},
    id::TestId,
};
use tiers_watch::Event;

use crate::{
    cargo::relative,
    error::{Context, Error, Result},
    files::{self, Scratch},
    project::Project,
    render::scratch::RunConfig,
};

pub const VERB: &str = "__observe";
const WRAPPER: &str = "tiers-observer";
const ORDERS: &str = "orders.json";

/// What every observer of one audit needs to know.
#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub root: PathBuf,
    pub target_folder: PathBuf,
    pub opens: bool,
    pub deny_network: bool,
    pub opted_out: BTreeSet<TestId>,
}

/// One line of a test's record. Lines are appended as things happen, since a timeout kills the observer too.
#[derive(Serialize, Deserialize)]
enum Line {
    Test(TestId),
    /// The test binary has started. What came before was the user's wrapper or runner.
    Started,
    Effect(Effect),
    BlindSpot(String),
    Usage(Duration, u64),
}

pub struct Session {
    folder: Scratch,
}

impl Session {
    /// `launcher` is the command line that reaches our subcommands.
    pub fn prepare(
        project: &Project,
        orders: &Orders,
        launcher: &[String],
        config: &mut RunConfig,
    ) -> Result<Self> {
        let folder = Scratch::reserve(&project.scratch_folder(), "audit")?;
        files::save(
            &folder.0,
            ORDERS,
            &serde_json::to_string(orders).context("cannot instruct the observer")?,
        )?;
        let ours = [launcher, &[VERB.to_owned(), folder.0.display().to_string(), "--".to_owned()]]
            .concat();
        let table = &mut config.table;
        // A test has one wrapper at most, so each of the user's gets ours put in front of it.
        let wrappers = table.pointer_mut("/scripts/wrapper").and_then(Value::as_object_mut);
        wrappers
            .into_iter()
            .flat_map(|wrappers| wrappers.values_mut())
            .for_each(|wrapper| put_in_front(&ours, &mut wrapper["command"], project));
        table["scripts"]["wrapper"][WRAPPER] =
            json!({ "command": ours, "target-runner": "within-wrapper" });
        push(
            &mut table["profile"]["default"]["scripts"],
            json!({ "filter": "all()", "run-wrapper": WRAPPER }),
        );
        match &mut table["experimental"] {
            Value::Object(features) => _ = features.insert("wrapper-scripts".into(), true.into()),
            list => push(list, "wrapper-scripts".into()),
        }
        Ok(Self { folder })
    }

    /// The tests that left a record. Files that were read are kept only if one of `claimed` matches.
    pub fn collect(&self, claimed: &[&EffectPattern]) -> Result<Audit> {
        let mut audit = Audit::default();
        for name in files::names_in(&self.folder.0)?.iter().filter(|name| *name != ORDERS) {
            let text = files::read_required(&self.folder.0.join(name))?;
            // A kill can cut the last line short.
            let lines: Vec<Line> =
                text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
            let Some(Line::Test(id)) = lines.first() else { continue };
            let seen = audit.tests.entry(id.clone()).or_default();
            let start = lines.iter().position(|line| matches!(line, Line::Started)).unwrap_or(0);
            for line in lines.into_iter().skip(start) {
                match line {
                    Line::Effect(effect @ Effect::Open(_))
                        if !claimed.iter().any(|pattern| pattern.matches(&effect)) => {}
                    Line::Effect(effect) => _ = seen.effects.insert(effect),
                    Line::BlindSpot(why) => _ = seen.blind_spots.insert(why),
                    Line::Usage(cpu, memory) => {
                        (seen.cpu, seen.peak_memory_kib) =
                            (seen.cpu.max(cpu), seen.peak_memory_kib.max(memory))
                    }
                    Line::Test(_) | Line::Started => {}
                }
            }
        }
        Ok(audit)
    }
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) if items.contains(&item) => {}
        Value::Array(items) => items.push(item),
        other => *other = json!([item]),
    }
}

/// A script's command is a string, a list of words, or a table that holds either.
fn put_in_front(ours: &[String], command: &mut Value, project: &Project) {
    let base = match command
        .as_object_mut()
        .and_then(|table| table.remove("relative-to"))
        .as_ref()
        .and_then(Value::as_str)
    {
        Some("workspace-root") => project.root.as_path(),
        Some("target") => project.target_folder.as_path(),
        _ => Path::new(""),
    };
    let line = if command.is_object() { &mut command["command-line"] } else { command };
    let mut words: Vec<String> = line
        .as_str()
        .and_then(shlex::split)
        .or_else(|| serde_json::from_value(line.clone()).ok())
        .unwrap_or_default();
    words
        .iter_mut()
        .take(1)
        .for_each(|program| *program = base.join(&program).display().to_string());
    *line = [ours, &words].concat().into();
}

/// The observer itself. It ends as `words` end, and returns only if they cannot be started.
pub fn observe(folder: &Path, words: &[OsString]) -> Result<Infallible> {
    let (program, arguments) =
        words.split_first().ok_or_else(|| Error::new("nothing to observe"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    let orders: Orders = serde_json::from_str(&files::read_required(&folder.join(ORDERS))?)
        .context("cannot read the observer's orders")?;
    // nextest also lists tests through wrappers, and then names none.
    let test = std::env::var("NEXTEST_BINARY_ID").ok().zip(std::env::var("NEXTEST_TEST_NAME").ok());
    let Some(test) = test
        .map(|(binary, name)| TestId::new(&binary.as_str().into(), &name))
        .filter(|test| !orders.opted_out.contains(test))
    else {
        return exec_unobserved(command);
    };
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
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
    let options = tiers_watch::Options { opens: orders.opens, deny_network: orders.deny_network };
    tiers_watch::observe(&mut command, options, &mut report)
        .context(format_args!("cannot observe `{}`", program.display()))
}

#[cfg(unix)]
fn exec_unobserved(mut command: Command) -> Result<Infallible> {
    Err(std::os::unix::process::CommandExt::exec(&mut command)).context("cannot start the test")
}

#[cfg(not(unix))]
fn exec_unobserved(_: Command) -> Result<Infallible> {
    Err(Error::new("the observer needs Linux"))
}

impl Orders {
    fn line_for(&self, event: Event) -> Option<Line> {
        let shown = |path: &Path| relative(path, &self.root);
        let is_tracked =
            |path: &Path| path.starts_with(&self.root) && !path.starts_with(&self.target_folder);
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
            Event::Usage { cpu, peak_memory_kib } => {
                return Some(Line::Usage(cpu, peak_memory_kib));
            }
        }))
    }
}
