//! Has the installed nextest load a config, so that we never write one that it refuses.

use serde_json::{Value, json};
use tiers_core::{
    config::nextest::{NextestSettings, Override, Profile},
    render::toml,
};

use crate::{
    error::{Error, ErrorKind, Result},
    formats::{
        config::Config,
        definitions::{
            nextest_keys,
            nextest_keys::{Section, Setting, UnknownKey},
        },
    },
    sys::{edit::Edit, progress::progress},
    tools::{
        cargo::Cargo,
        nextest::{ConfigVerdict, load_config},
    },
};

/// Fails if nextest would refuse its config after `edit`, through a fault of our block.
pub fn check_edit(cargo: &Cargo, config: &Config, edit: &Edit) -> Result<()> {
    let message = match load_config(cargo, edit.after.as_deref().unwrap_or_default())? {
        ConfigVerdict::Rejected(message) => message,
        ConfigVerdict::Accepted => return Ok(()),
        ConfigVerdict::Unknown => {
            progress(
                "Skipping",
                format!("the check of {}, as nextest did not load it", edit.path),
            );
            return Ok(());
        }
    };
    for setting in nextest_keys::settings(&config.definitions) {
        check_setting(cargo, config, &setting)?;
    }
    // A fault in the user's own part must not keep the ledger from being updated.
    let was_refused = is_refused(cargo, edit.before.as_deref().unwrap_or_default())?;
    if was_refused && is_refused(cargo, &users_part(config))? {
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
pub fn check_keys(cargo: &Cargo, config: &Config) -> Result<()> {
    for setting in nextest_keys::settings(&config.definitions) {
        for key in setting.unknown_keys() {
            if !is_read_by_nextest(cargo, config, &key)? {
                return Err(key.error(&config.definitions_file));
            }
        }
    }
    Ok(())
}

/// nextest reads a key if it refuses nonsense as its value.
fn is_read_by_nextest(cargo: &Cargo, config: &Config, key: &UnknownKey<'_>) -> Result<bool> {
    let nonsense = json!([[0.5]]);
    let mut value = key.setting.value.clone();
    match key.inner {
        Some(inner) => value[inner] = nonsense,
        None => value = nonsense,
    }
    Ok(
        match load_config(cargo, &with_only(config, key.setting, &value))? {
            ConfigVerdict::Accepted => false,
            // The value as written may be refused for the same reason: the key has no place there.
            ConfigVerdict::Rejected(_) => {
                !(key.looks_misspelled()
                    && is_refused(cargo, &with_only(config, key.setting, key.setting.value))?)
            }
            ConfigVerdict::Unknown => !key.looks_misspelled(),
        },
    )
}

fn check_setting(cargo: &Cargo, config: &Config, setting: &Setting<'_>) -> Result<()> {
    let ConfigVerdict::Rejected(message) =
        load_config(cargo, &with_only(config, setting, setting.value))?
    else {
        return Ok(());
    };
    if is_refused(
        cargo,
        &toml::config_text(&config.nextest.declarations_only()),
    )? {
        return Ok(());
    }
    let span = setting.span(&config.definitions_file, None);
    Err(config
        .definitions_file
        .error(span, format!("nextest refuses this `{}`", setting.key))
        .details(message))
}

/// A config that has nothing but `setting`, with `value` in place of its own.
fn with_only(config: &Config, setting: &Setting<'_>, value: &Value) -> String {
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
    let mut config = config.nextest.declarations_only();
    config.profiles.insert("tier".to_owned(), profile);
    toml::config_text(&config)
}

/// The user's config with our profiles empty, since theirs may inherit from them.
fn users_part(config: &Config) -> String {
    let mut text = config.nextest_file.outside().text.to_string();
    for profile in config
        .definitions
        .tiers
        .iter()
        .flat_map(|tier| config.definitions.rendered_profiles(tier))
    {
        text += &format!("\n{}", toml::empty_profile_text(&profile));
    }
    text
}

fn is_refused(cargo: &Cargo, text: &str) -> Result<bool> {
    Ok(matches!(
        load_config(cargo, text)?,
        ConfigVerdict::Rejected(_)
    ))
}
