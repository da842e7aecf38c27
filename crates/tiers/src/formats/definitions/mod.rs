//! Reads tiers.toml into checked [`Definitions`]. Every error points at its line.
//!
//! | Module | Job |
//! |---|---|
//! | `raw` | The file's shape, as serde reads it. The JSON Schema is made from this |
//! | `reader` | Turns each raw table into its type in `tiers_core::config`, and fills in defaults |
//! | `values` | Checks single values for `reader`: names, paths, times, numbers and expressions |
//! | [`nextest_keys`] | Knows the keys of the `nextest` tables, which are passed on to nextest |
//! | [`editor`] | Edits tiers.toml, and keeps the user's comments and layout |
//!
//! # Adding a key
//!
//! 1. Add a field to the table's struct in `raw.rs`, with a doc comment for users. Wrap its type in
//!    `Located` if an error may have to point at the value.
//! 2. Add a field to the struct of the same name in `crates/tiers-core/src/config/`: `Tier` and
//!    `CiJob` are in `tier.rs`, and the others in `definitions.rs`. `Build` is in the `workspace`
//!    module instead. A tier's field also needs a value in `Definitions::ad_hoc_tier`.
//! 3. Fill that field in the table's function in `reader.rs`. If the value needs a new kind of
//!    check, add it to `values.rs`, with a case in `each_fault_is_pointed_at` in `tests.rs`.
//! 4. Run `cargo run -p cargo-tiers -- schema > docs/tiers.schema.json`.
//! 5. Describe the key in `docs/definitions.md`. If the guard is to enforce it, it also needs a
//!    finding; see [`tiers_core::finding`].
//!
//! A key inside a `nextest` table needs none of this. See [`nextest_keys`].

pub mod editor;
pub mod nextest_keys;
mod raw;
mod reader;
#[cfg(test)]
mod tests;
mod values;

use std::collections::HashMap;

use camino::Utf8Path;
use serde::Deserialize;
use tiers_core::{
    config::{
        Definitions,
        nextest::{DEFAULT_PROFILE, NextestConfig},
    },
    util::text::did_you_mean,
    workspace::Workspace,
};
pub use values::{PLAIN_NAME_HELP, is_plain_name, is_reserved_by_nextest, is_tier_name};

use crate::{
    error::{Error, ErrorKind, Result, SourceFile},
    formats::{fence::FencedFile, nextest_config, toml_error::toml_error},
    sys::{files, files::MAX_HANDWRITTEN_BYTES},
};

/// Where tiers.toml is in a workspace that has an xtask.
pub const IN_XTASK: &str = "xtask/tiers.toml";
/// Where tiers.toml is in any other workspace.
pub const IN_CONFIG: &str = ".config/tiers.toml";
/// The ledger's folder, unless the `ledger` setting names another.
pub const DEFAULT_LEDGER: &str = "ledger";

/// The JSON Schema of tiers.toml.
#[cfg(feature = "schema")]
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    let schema = generator.into_root_schema_for::<raw::Definitions>();
    format!("{:#}\n", schema.to_value())
}

/// The workspace's tiers.toml, if it has one.
pub fn find(root: &Utf8Path) -> Result<Option<SourceFile>> {
    let in_xtask = read_file(root, IN_XTASK)?;
    let in_config = read_file(root, IN_CONFIG)?;
    if in_xtask.is_some() && in_config.is_some() {
        let message = format!("both {IN_XTASK} and {IN_CONFIG} exist");
        return Err(Error::new(ErrorKind::InvalidData, message).help("keep one of them"));
    }
    Ok(in_xtask.or(in_config))
}

fn read_file(root: &Utf8Path, path: &str) -> Result<Option<SourceFile>> {
    let text = files::read(root.join(path), MAX_HANDWRITTEN_BYTES)?;
    Ok(text.map(|text| SourceFile::new(path, &text)))
}

/// The definitions in `source`, checked against the workspace and the user's nextest config.
pub fn parse(
    source: &SourceFile,
    workspace: &Workspace,
    nextest_file: &FencedFile,
    nextest: &NextestConfig,
) -> Result<Definitions> {
    let mut definitions = reader::definitions(source, workspace, parse_raw(source)?)?;
    nextest_keys::refuse_reserved(&definitions, source)?;

    let users_profiles = nextest.profile_names();
    check_ci_profile_exists(source, &definitions, &users_profiles)?;
    check_profiles_are_distinct(source, &definitions, &users_profiles)?;

    definitions.default_filters =
        nextest_config::default_filters(nextest_file, nextest, &definitions)?;
    add_markers_of_profiles(source, &mut definitions, nextest_file, nextest)?;
    Ok(definitions)
}

/// Adds the marker that each tier with `from-profile` selects.
fn add_markers_of_profiles(
    source: &SourceFile,
    definitions: &mut Definitions,
    nextest_file: &FencedFile,
    nextest: &NextestConfig,
) -> Result<()> {
    for tier in definitions.tiers.iter().filter(|tier| tier.is_from_profile) {
        let profile = tier.profile.as_str();
        if profile != DEFAULT_PROFILE && !nextest.profile_names().contains(&profile) {
            let message = format!("your nextest config has no profile `{profile}`");
            let help = did_you_mean(profile, nextest.profile_names());
            return Err(source.error(tier.span.clone(), message).help(help));
        }
        if nextest.inherits_default_filter(profile) {
            let message = format!(
                "profile `{profile}` inherits a default filter, which only some versions of \
                 nextest apply"
            );
            let help = "write its default filters in the profile itself, and inherit from one \
                that has none";
            return Err(source.error(tier.span.clone(), message).help(help));
        }
        let marker = nextest_config::marker_of_profile(nextest_file, nextest, profile)?;
        match definitions
            .markers
            .iter()
            .find(|other| other.name == marker.name)
        {
            None => definitions.markers.push(marker),
            Some(declared) if declared.profile.is_none() => {
                let message = format!(
                    "tier `{}` needs this name for a marker of its own",
                    tier.name
                );
                return Err(source
                    .error(declared.span.clone(), message)
                    .help("rename your marker"));
            }
            // Two tiers may run one profile, each with its own build.
            Some(_) => {}
        }
    }
    Ok(())
}

fn parse_raw(source: &SourceFile) -> Result<raw::Definitions> {
    let document = toml_edit::Document::parse(source.text.to_string())
        .map_err(|error| toml_error(source, error.span(), error.message()))?;
    raw::Definitions::deserialize(toml_edit::de::Deserializer::from(document))
        .map_err(|error| toml_error(source, error.span(), error.message()))
}

fn check_ci_profile_exists(
    source: &SourceFile,
    definitions: &Definitions,
    users_profiles: &[&str],
) -> Result<()> {
    if let Some(profile) = &definitions.settings.ci_profile
        && !users_profiles.contains(&profile.name.as_str())
    {
        let message = format!("your nextest config has no profile `{}`", profile.name);
        let help = did_you_mean(&profile.name, users_profiles.iter().copied());
        return Err(source.error(profile.span.clone(), message).help(help));
    }
    Ok(())
}

/// Fails if a profile that we render has the name of another, or of one of the user's.
///
/// Distinct tier names are not enough: a tier `full` with two shards also renders `full-1-of-2`,
/// which could be the name of another tier.
fn check_profiles_are_distinct(
    source: &SourceFile,
    definitions: &Definitions,
    users_profiles: &[&str],
) -> Result<()> {
    let mut tier_by_profile = HashMap::new();
    for tier in &definitions.tiers {
        let name = &tier.name;
        for profile in definitions.rendered_profiles(tier) {
            if let Some(other) = tier_by_profile.insert(profile.clone(), name) {
                let message =
                    format!("tiers `{other}` and `{name}` both generate the profile `{profile}`");
                let help = "give one of them `profile = \"other-name\"`";
                return Err(source.error(tier.span.clone(), message).help(help));
            }
            if users_profiles.contains(&profile.as_str()) {
                let message = format!("your nextest config already has a profile `{profile}`");
                let help = format!(
                    "add `profile = \"tier-{name}\"` to this tier, or remove your own profile"
                );
                return Err(source.error(tier.span.clone(), message).help(help));
            }
        }
    }
    Ok(())
}
