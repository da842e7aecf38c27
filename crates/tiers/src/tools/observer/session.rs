//! The audit's side: puts the observer into a run's config, and gathers the records.

use std::path::Path;

use serde_json::{Value, json};
use tiers_core::{
    check::audit::Audit,
    config::effects::{Effect, EffectPattern},
};

use super::{Line, ORDERS, ObserverConfig, VERB};
use crate::{
    error::{Context, Result},
    session::project::Project,
    sys::{files, temp, temp::Scratch},
    tools::nextest::run_config::RunConfig,
};

const WRAPPER: &str = "tiers-observer";

pub struct Session {
    folder: Scratch,
}

impl Session {
    /// `launcher` is the command line that reaches our subcommands.
    pub fn prepare(
        project: &Project,
        orders: &ObserverConfig,
        launcher: &[String],
        config: &mut RunConfig,
    ) -> Result<Self> {
        let folder = Scratch::reserve(&project.scratch_folder(), "audit")?;
        let json = serde_json::to_string(orders).context("cannot instruct the observer")?;
        temp::replace(&folder.0.join(ORDERS), &json)?;
        let ours = [
            launcher,
            &[
                VERB.to_owned(),
                folder.0.display().to_string(),
                "--".to_owned(),
            ],
        ]
        .concat();
        let table = &mut config.table;
        // A test has one wrapper at most, so each of the user's gets ours put in front of it.
        let wrappers = table
            .pointer_mut("/scripts/wrapper")
            .and_then(Value::as_object_mut);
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

    /// The tests that left a record. Files that were read are kept only if one of `claimed`
    /// matches.
    pub fn collect(&self, claimed: &[&EffectPattern]) -> Result<Audit> {
        let mut audit = Audit::default();
        for name in files::names_in(&self.folder.0)?
            .iter()
            .filter(|name| *name != ORDERS)
        {
            let text = files::read_required(&self.folder.0.join(name))?;
            // A kill can cut the last line short.
            let lines: Vec<Line> = text
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect();
            let Some(Line::Test(id)) = lines.first() else {
                continue;
            };
            let seen = audit.tests.entry(id.clone()).or_default();
            let start = lines
                .iter()
                .position(|line| matches!(line, Line::Started))
                .unwrap_or(0);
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
    let line = if command.is_object() {
        &mut command["command-line"]
    } else {
        command
    };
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
