//! The audit's side of observing: puts the observer into a run's config, and reads the records.

use camino::Utf8Path;
use tempfile::TempDir;
use tiers_core::{
    check::audit::{Audit, Observation},
    config::{
        effects::{Effect, EffectPattern},
        nextest::{CommandLine, DEFAULT_PROFILE, NextestConfig, ScriptRule, WrapperScript},
    },
};

use super::{CONFIG_FILE, ObserverConfig, RecordLine, SUBCOMMAND};
use crate::{
    error::{Context, Result},
    sys::{files, paths::Paths, temp},
    tools::nextest::RunConfig,
};

/// The name of our wrapper script in the nextest config.
const WRAPPER_NAME: &str = "tiers-observer";

/// Owns the temporary folder in which the observers of one audit leave their records.
pub struct RecordCollector {
    folder: TempDir,
}

impl RecordCollector {
    /// Creates the folder, and changes `run_config` so that every test starts under an observer.
    /// `launcher` is the command line that reaches our subcommands.
    pub fn prepare(
        paths: &Paths,
        observer_config: &ObserverConfig,
        launcher: &[String],
        run_config: &mut RunConfig,
    ) -> Result<Self> {
        let folder = temp::folder(&paths.temp_folder(), "audit")?;
        let json =
            serde_json::to_string(observer_config).context("cannot write the observer's config")?;
        temp::write_atomically(folder.path().join(CONFIG_FILE), &json)?;

        let mut observer_command = launcher.to_vec();
        observer_command.push(SUBCOMMAND.to_owned());
        observer_command.push(folder.path().display().to_string());
        observer_command.push("--".to_owned());

        // A test has one wrapper at most, so each of the user's gets ours put in front of it.
        for wrapper in run_config.config.wrapper_scripts.values_mut() {
            prepend_observer(wrapper, &observer_command, paths);
        }
        add_fallback_wrapper(&mut run_config.config, observer_command);
        Ok(Self { folder })
    }

    /// The observations of the tests that left a record. A file that a test only read is left out
    /// unless one of `patterns` matches it.
    pub fn collect(&self, patterns: &[&EffectPattern]) -> Result<Audit> {
        let mut audit = Audit::default();
        for name in files::names_in(self.folder.path())? {
            if name == CONFIG_FILE {
                continue;
            }
            let text = files::read_required(self.folder.path().join(name))?;
            // A kill can cut the last line short.
            let lines: Vec<RecordLine> = text
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok())
                .collect();
            if let Some(RecordLine::Test(id)) = lines.first() {
                let observation = audit.tests.entry(id.clone()).or_default();
                add_record(observation, lines, patterns);
            }
        }
        Ok(audit)
    }
}

/// Adds the `lines` of one record. A test that was retried has several records.
fn add_record(observation: &mut Observation, lines: Vec<RecordLine>, patterns: &[&EffectPattern]) {
    // If the start of the test binary was not seen, everything is charged to the test.
    let start = lines
        .iter()
        .position(|line| matches!(line, RecordLine::Started))
        .unwrap_or(0);
    for line in lines.into_iter().skip(start) {
        match line {
            RecordLine::Effect(effect) => {
                let is_read = matches!(effect, Effect::Open(_));
                if !is_read || patterns.iter().any(|pattern| pattern.matches(&effect)) {
                    observation.effects.insert(effect);
                }
            }
            RecordLine::BlindSpot(reason) => {
                observation.blind_spots.insert(reason);
            }
            RecordLine::Usage(cpu, peak_memory_kib) => {
                observation.cpu = observation.cpu.max(cpu);
                observation.peak_memory_kib = observation.peak_memory_kib.max(peak_memory_kib);
            }
            RecordLine::Test(_) | RecordLine::Started => {}
        }
    }
}

/// Makes one of the user's wrapper scripts start the observer, which then starts the user's
/// command.
fn prepend_observer(wrapper: &mut WrapperScript, observer_command: &[String], paths: &Paths) {
    let mut users_command = match &wrapper.command_line {
        Some(command_line) => command_line.words(),
        None => Vec::new(),
    };
    // `relative-to` would apply to our program, so it goes into the path of the user's.
    let base = match wrapper.relative_to.take().as_deref() {
        Some("workspace-root") => paths.root.as_path(),
        Some("target") => paths.target_folder.as_path(),
        _ => Utf8Path::new(""),
    };
    if let Some(program) = users_command.first_mut() {
        *program = base.join(&program).to_string();
    }
    let words = [observer_command, &users_command].concat();
    wrapper.command_line = Some(CommandLine::Words(words));
}

/// Makes the observer the wrapper of every test to which none of the user's rules gives one.
fn add_fallback_wrapper(config: &mut NextestConfig, observer_command: Vec<String>) {
    let mut wrapper = WrapperScript {
        command_line: Some(CommandLine::Words(observer_command)),
        ..WrapperScript::default()
    };
    wrapper
        .other
        .insert("target-runner".to_owned(), "within-wrapper".into());
    config
        .wrapper_scripts
        .insert(WRAPPER_NAME.to_owned(), wrapper);

    // nextest takes the first rule that matches, and the last one of `default` is tried last.
    let default_profile = config
        .profiles
        .entry(DEFAULT_PROFILE.to_owned())
        .or_default();
    default_profile.scripts.push(ScriptRule {
        filter: Some("all()".to_owned()),
        run_wrapper: Some(WRAPPER_NAME.to_owned()),
        ..ScriptRule::default()
    });
    config.enable_wrapper_scripts();
}
