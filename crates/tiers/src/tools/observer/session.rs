//! The audit's side: puts the observer into a run's config, and gathers the records.

use camino::Utf8Path;
use tempfile::TempDir;
use tiers_core::{
    check::audit::Audit,
    config::{
        effects::{Effect, EffectPattern},
        nextest::{CommandLine, DEFAULT_PROFILE, NextestConfig, ScriptRule, WrapperScript},
    },
};

use super::{Line, ORDERS, ObserverConfig, VERB};
use crate::{
    error::{Context, Result},
    sys::{files, paths::Paths, temp},
    tools::nextest::RunConfig,
};

const WRAPPER: &str = "tiers-observer";

pub struct Session {
    folder: TempDir,
}

impl Session {
    /// `launcher` is the command line that reaches our subcommands.
    pub fn prepare(
        paths: &Paths,
        orders: &ObserverConfig,
        launcher: &[String],
        config: &mut RunConfig,
    ) -> Result<Self> {
        let folder = temp::folder(&paths.temp_folder(), "audit")?;
        let json = serde_json::to_string(orders).context("cannot instruct the observer")?;
        temp::write_atomically(folder.path().join(ORDERS), &json)?;
        let ours = [
            launcher,
            &[
                VERB.to_owned(),
                folder.path().display().to_string(),
                "--".to_owned(),
            ],
        ]
        .concat();
        add_observer(&mut config.config, ours, paths);
        Ok(Self { folder })
    }

    /// The tests that left a record. Files that were read are kept only if one of `claimed`
    /// matches.
    pub fn collect(&self, claimed: &[&EffectPattern]) -> Result<Audit> {
        let mut audit = Audit::default();
        for name in files::names_in(self.folder.path())?
            .iter()
            .filter(|name| *name != ORDERS)
        {
            let text = files::read_required(self.folder.path().join(name))?;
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

/// Makes nextest start every test through `observer`, a command line.
fn add_observer(config: &mut NextestConfig, observer: Vec<String>, paths: &Paths) {
    // A test has one wrapper at most, so each of the user's gets ours put in front of it.
    for wrapper in config.wrapper_scripts.values_mut() {
        let mut words = wrapper
            .command_line
            .as_ref()
            .map(CommandLine::words)
            .unwrap_or_default();
        // `relative-to` would now apply to our program, so it goes into the path of theirs.
        let base = match wrapper.relative_to.take().as_deref() {
            Some("workspace-root") => paths.root.as_path(),
            Some("target") => paths.target_folder.as_path(),
            _ => Utf8Path::new(""),
        };
        if let Some(program) = words.first_mut() {
            *program = base.join(&program).to_string();
        }
        wrapper.command_line = Some(CommandLine::Words([observer.clone(), words].concat()));
    }

    let mut wrapper = WrapperScript {
        command_line: Some(CommandLine::Words(observer)),
        ..WrapperScript::default()
    };
    wrapper
        .other
        .insert("target-runner".to_owned(), "within-wrapper".into());
    config.wrapper_scripts.insert(WRAPPER.to_owned(), wrapper);

    // This rule comes last, and so takes the tests that none of the user's rules gives a wrapper.
    let default_profile = config
        .profiles
        .entry(DEFAULT_PROFILE.to_owned())
        .or_default();
    default_profile.scripts.push(ScriptRule {
        filter: Some("all()".to_owned()),
        run_wrapper: Some(WRAPPER.to_owned()),
        ..ScriptRule::default()
    });
    config.enable_wrapper_scripts();
}
