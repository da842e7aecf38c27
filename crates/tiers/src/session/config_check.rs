//! Has the installed nextest load a config, so that we never write one that it refuses.

use std::process::Stdio;

use nextest_metadata::NextestExitCode;
use serde_json::{Value, json};
use tiers_core::{
    config::nextest::{NEXTEST_CONFIG_PATH, NextestSettings, Override, Profile},
    render::toml,
};

use crate::{
    error::{Error, ErrorKind, Result},
    formats::definitions::{
        nextest_keys,
        nextest_keys::{Section, Setting, UnknownKey},
    },
    output::progress,
    session::project::Project,
    sys::{edit::Edit, process, temp::Scratch},
};

enum Verdict {
    Loads,
    /// With the lines of nextest's message.
    Refused(Vec<String>),
    /// nextest is not installed, or stopped for a reason other than the config's contents.
    Unknown,
}

/// Fails if nextest would refuse its config after `edit`, through a fault of our block.
pub fn check_edit(project: &Project, edit: &Edit) -> Result<()> {
    let message = match load(project, edit.after.as_deref().unwrap_or_default())? {
        Verdict::Refused(message) => message,
        Verdict::Loads => return Ok(()),
        Verdict::Unknown => {
            progress(
                "Skipping",
                format!("the check of {}, as nextest did not load it", edit.path),
            );
            return Ok(());
        }
    };
    for setting in nextest_keys::settings(&project.definitions) {
        check_setting(project, &setting)?;
    }
    // A fault in the user's own part must not keep the ledger from being updated.
    let was_refused = is_refused(project, edit.before.as_deref().unwrap_or_default())?;
    if was_refused && is_refused(project, &users_part(project))? {
        progress(
            "Note",
            format!("nextest refuses your own part of {}", edit.path),
        );
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::InvalidData,
        format!("nextest would refuse {} after this change", edit.path),
    )
    .details(message)
    .help("nothing was written"))
}

/// Fails on a key of tiers.toml that nextest would pass over, with a warning at best.
pub fn check_keys(project: &Project) -> Result<()> {
    for setting in nextest_keys::settings(&project.definitions) {
        for key in setting.unknown_keys() {
            if !is_read_by_nextest(project, &key)? {
                return Err(key.error(&project.source));
            }
        }
    }
    Ok(())
}

/// nextest reads a key if it refuses nonsense as its value.
fn is_read_by_nextest(project: &Project, key: &UnknownKey<'_>) -> Result<bool> {
    let nonsense = json!([[0.5]]);
    let mut value = key.setting.value.clone();
    match key.inner {
        Some(inner) => value[inner] = nonsense,
        None => value = nonsense,
    }
    Ok(
        match load(project, &with_only(project, key.setting, &value))? {
            Verdict::Loads => false,
            // The value as written may be refused for the same reason: the key has no place there.
            Verdict::Refused(_) => {
                !(key.looks_misspelled()
                    && is_refused(project, &with_only(project, key.setting, key.setting.value))?)
            }
            Verdict::Unknown => !key.looks_misspelled(),
        },
    )
}

fn check_setting(project: &Project, setting: &Setting<'_>) -> Result<()> {
    let Verdict::Refused(message) = load(project, &with_only(project, setting, setting.value))?
    else {
        return Ok(());
    };
    if is_refused(
        project,
        &toml::config_text(&project.nextest.declarations_only()),
    )? {
        return Ok(());
    }
    let span = setting.span(&project.source, None);
    Err(project
        .source
        .error(span, format!("nextest refuses this `{}`", setting.key))
        .details(message))
}

/// A config that has nothing but `setting`, with `value` in place of its own.
fn with_only(project: &Project, setting: &Setting<'_>, value: &Value) -> String {
    let mut settings = NextestSettings::default();
    settings.set(setting.key, value.clone());
    let mut profile = Profile::default();
    match setting.section {
        Section::Markers => profile.overrides.push(Override {
            filter: Some("all()".to_owned()),
            settings,
            ..Override::default()
        }),
        Section::Tiers => profile.settings = settings,
    }
    let mut config = project.nextest.declarations_only();
    config.profiles.insert("tier".to_owned(), profile);
    toml::config_text(&config)
}

/// The user's config with our profiles empty, since theirs may inherit from them.
fn users_part(project: &Project) -> String {
    let mut text = project.nextest_file.outside().text.to_string();
    for profile in project
        .definitions
        .tiers
        .iter()
        .flat_map(|tier| project.definitions.rendered_profiles(tier))
    {
        text += &format!("\n{}", toml::empty_profile_text(&profile));
    }
    text
}

fn is_refused(project: &Project, text: &str) -> Result<bool> {
    Ok(matches!(load(project, text)?, Verdict::Refused(_)))
}

/// Lists the binaries of a build that has none, which makes nextest do little but load `text`.
fn load(project: &Project, text: &str) -> Result<Verdict> {
    let no_binaries = json!({
        "rust-build-meta": {
            "target-directory": project.target_folder,
            "base-output-directories": [],
            "non-test-binaries": {},
            "linked-paths": [],
            "target-platform": null,
        },
        "rust-binaries": {},
    });
    let folder = project.scratch_folder();
    let draft = Scratch::with_text(&folder, "nextest.toml", text)?;
    let metadata = Scratch::with_text(&folder, "metadata.json", &project.metadata_json)?;
    let binaries = Scratch::with_text(&folder, "binaries.json", &no_binaries.to_string())?;
    let mut command = project
        .cargo
        .command(["nextest", "list", "--list-type=binaries-only"]);
    command.args([
        "--profile=default",
        "--message-format=json",
        "--color=never",
    ]);
    command.arg("--config-file").arg(&draft.0);
    command.arg("--cargo-metadata").arg(&metadata.0);
    command.arg("--binaries-metadata").arg(&binaries.0);
    let output = process::output(command.env("NEXTEST_LOG", "error").stderr(Stdio::piped()))?;
    Ok(match output.status.code() {
        Some(0) => Verdict::Loads,
        Some(NextestExitCode::SETUP_ERROR) => {
            let message = String::from_utf8_lossy(&output.stderr)
                .replace(&*draft.0.to_string_lossy(), NEXTEST_CONFIG_PATH);
            Verdict::Refused(
                message
                    .lines()
                    .filter(|line| !line.trim().is_empty())
                    .map(str::to_owned)
                    .collect(),
            )
        }
        _ => Verdict::Unknown,
    })
}
