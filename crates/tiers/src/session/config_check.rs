//! Has the installed nextest load a config, so that we never write one that it refuses, or a key
//! that it ignores.
//!
//! # How we learn whether nextest reads a key
//!
//! The `nextest` tables of tiers.toml may hold keys that are newer than this tool, so a key that we
//! do not know need not be a mistake. nextest cannot be asked which keys it has, and it skips an
//! unknown one with a warning at best. But it does refuse a key that it reads if the value has the
//! wrong type. So we give it a config with only that setting, and a value that fits no key:
//!
//! | Written in tiers.toml | We try | nextest | So the key is |
//! |---|---|---|---|
//! | `new-key = true` | `new-key = [[0.5]]` | Refuses it | Read by this version of nextest |
//! | `retrys = 2` | `retrys = [[0.5]]` | Accepts it | Ignored, and we report it |
//! | `slow-timeout = { perod = "1s" }` | `slow-timeout = { perod = [[0.5]] }` | Refuses it | Not yet known |
//!
//! In the last row, nextest refuses the table because it lacks `period`, and not for the value. So
//! if a key is close to one that we know, we also try the value as it was written. If nextest
//! refuses that too, we report the key as a typo.

use serde_json::{Value, json};
use tiers_core::{
    config::nextest::{NextestSettings, Override, Profile, toml},
    render::empty_profile_text,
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

/// Fails if nextest would reject its config after `edit`, and the fault is in our block.
pub fn check_edit(cargo: &Cargo, config: &Config, edit: &Edit) -> Result<()> {
    let complaint = match load_config(cargo, edit.after.as_deref().unwrap_or_default())? {
        ConfigVerdict::Rejected(complaint) => complaint,
        ConfigVerdict::Accepted => return Ok(()),
        ConfigVerdict::Unknown => {
            let message = format!("the check of {}, as nextest did not load it", edit.path);
            progress("Skipping", message);
            return Ok(());
        }
    };

    // If one setting is to blame, the error can point at its line in tiers.toml.
    for setting in nextest_keys::settings(&config.definitions) {
        check_setting(cargo, config, &setting)?;
    }

    // A fault in the user's own part must not keep the ledger from being updated.
    let was_refused = is_refused(cargo, edit.before.as_deref().unwrap_or_default())?;
    if was_refused && is_refused(cargo, &users_part(config))? {
        let message = format!("nextest rejects your own part of {}", edit.path);
        progress("Note", message);
        return Ok(());
    }

    let message = format!("nextest would reject {} after this change", edit.path);
    Err(Error::new(ErrorKind::InvalidData, message)
        .details(complaint)
        .help("nothing was written"))
}

/// Fails on a key in a `nextest` table of tiers.toml that nextest would ignore.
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

/// nextest reads a key if it refuses nonsense as its value. The module's header has examples.
fn is_read_by_nextest(cargo: &Cargo, config: &Config, key: &UnknownKey<'_>) -> Result<bool> {
    let with_nonsense = config_with_only(config, key.setting, &value_with_nonsense(key));
    match load_config(cargo, &with_nonsense)? {
        ConfigVerdict::Accepted => Ok(false),
        ConfigVerdict::Rejected(_) if key.looks_misspelled() => {
            let as_written = config_with_only(config, key.setting, key.setting.value);
            Ok(!is_refused(cargo, &as_written)?)
        }
        ConfigVerdict::Rejected(_) => Ok(true),
        // Without an answer from nextest, only a likely typo is reported.
        ConfigVerdict::Unknown => Ok(!key.looks_misspelled()),
    }
}

/// The value of the setting that `key` belongs to, with something that fits no key in place of the
/// value of `key`.
fn value_with_nonsense(key: &UnknownKey<'_>) -> Value {
    let nonsense = json!([[0.5]]);
    let Some(inner_key) = key.inner else {
        return nonsense;
    };
    let mut table = key.setting.value.clone();
    table[inner_key] = nonsense;
    table
}

/// Fails if nextest refuses `setting` on its own.
fn check_setting(cargo: &Cargo, config: &Config, setting: &Setting<'_>) -> Result<()> {
    let with_setting = config_with_only(config, setting, setting.value);
    let ConfigVerdict::Rejected(complaint) = load_config(cargo, &with_setting)? else {
        return Ok(());
    };
    // The fault may be in the user's declarations, which that config has too.
    let without_setting = toml::config_text(&config.nextest.declarations_only());
    if is_refused(cargo, &without_setting)? {
        return Ok(());
    }

    let file = &config.definitions_file;
    let message = format!("nextest rejects this `{}`", setting.key);
    Err(file
        .error(setting.span(file, None), message)
        .details(complaint))
}

/// The text of a nextest config whose only setting is the key of `setting`, with `value`. It also
/// has the user's test groups and experimental features, which a setting may refer to.
fn config_with_only(config: &Config, setting: &Setting<'_>, value: &Value) -> String {
    let mut settings = NextestSettings::default();
    settings.set(setting.key, value.clone());

    // A marker's settings are rendered into an override, and a tier's into the profile itself.
    let mut profile = Profile::default();
    match setting.section {
        Section::Markers => profile.overrides.push(Override {
            filter: Some("all()".to_owned()),
            settings,
            ..Override::default()
        }),
        Section::Tiers => profile.settings = settings,
    }

    let mut nextest_config = config.nextest.declarations_only();
    nextest_config.profiles.insert("tier".to_owned(), profile);
    toml::config_text(&nextest_config)
}

/// The text of the user's part of the nextest config. Our profiles are there but empty, since the
/// user's may inherit from them.
fn users_part(config: &Config) -> String {
    let mut text = config.nextest_file.users_source().text.to_string();
    for tier in &config.definitions.tiers {
        for profile in config.definitions.rendered_profiles(tier) {
            text.push('\n');
            text.push_str(&empty_profile_text(&profile));
        }
    }
    text
}

fn is_refused(cargo: &Cargo, config_text: &str) -> Result<bool> {
    let verdict = load_config(cargo, config_text)?;
    Ok(matches!(verdict, ConfigVerdict::Rejected(_)))
}
