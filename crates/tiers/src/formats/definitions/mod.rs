//! Reads tiers.toml into checked definitions. Every error points at its line.

pub mod amend;
pub mod nextest_keys;
mod raw;
mod reader;
#[cfg(test)]
mod tests;
mod values;

use std::collections::HashMap;

use camino::Utf8Path;
use reader::Reader;
use serde::Deserialize;
use tiers_core::{
    config::{CiProfile, Definitions, nextest::NextestConfig},
    util::text::did_you_mean,
    workspace::Workspace,
};
pub use values::{PLAIN_NAME_HELP, is_plain_name};

use crate::{
    error::{Error, ErrorKind, Result, SourceFile},
    formats::{fence::Fenced, nextest_config, toml_error::toml_error},
    sys::{files, files::WRITTEN_BY_HAND},
};

pub const IN_XTASK: &str = "xtask/tiers.toml";
pub const IN_CONFIG: &str = ".config/tiers.toml";
pub const DEFAULT_LEDGER: &str = "ledger";

/// The JSON Schema of tiers.toml.
#[cfg(feature = "schema")]
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!(
        "{:#}\n",
        generator
            .into_root_schema_for::<raw::Definitions>()
            .to_value()
    )
}

/// The workspace's definitions file, if it has one.
pub fn find(root: &Utf8Path) -> Result<Option<SourceFile>> {
    let read = |path| {
        let text = files::read(root.join(path), WRITTEN_BY_HAND);
        text.map(|text| text.map(|text| SourceFile::new(path, &text)))
    };
    match (read(IN_XTASK)?, read(IN_CONFIG)?) {
        (Some(_), Some(_)) => Err(Error::new(
            ErrorKind::InvalidData,
            format!("both {IN_XTASK} and {IN_CONFIG} exist"),
        )
        .help("keep one of them")),
        (in_xtask, in_config) => Ok(in_xtask.or(in_config)),
    }
}

/// The definitions, checked against the workspace and the user's own nextest config.
pub fn parse(
    source: &SourceFile,
    workspace: &Workspace,
    nextest_file: &Fenced,
    nextest: &NextestConfig,
) -> Result<Definitions> {
    let document = toml_edit::Document::parse(source.text.to_string())
        .map_err(|error| toml_error(source, error.span(), error.message()))?;
    let raw = raw::Definitions::deserialize(toml_edit::de::Deserializer::from(document))
        .map_err(|error| toml_error(source, error.span(), error.message()))?;
    let mut definitions = Reader { source, workspace }.definitions(raw)?;
    nextest_keys::refuse_reserved(&definitions, source)?;
    check_profiles(source, &definitions, &nextest.profile_names())?;
    definitions.default_filters =
        nextest_config::default_filters(nextest_file, nextest, &definitions)?;
    Ok(definitions)
}

/// Each profile that we render must have a name of its own. `taken` are the user's.
fn check_profiles(source: &SourceFile, definitions: &Definitions, taken: &[&str]) -> Result<()> {
    let ci_profile = definitions.settings.ci_profile.as_ref();
    if let Some(CiProfile { name, span }) = ci_profile
        && !taken.contains(&name.as_str())
    {
        return Err(source
            .error(
                span.clone(),
                format!("your nextest config has no profile `{name}`"),
            )
            .help(did_you_mean(name, taken.iter().copied())));
    }
    let mut owners = HashMap::new();
    for tier in &definitions.tiers {
        let name = &tier.name;
        for profile in definitions.rendered_profiles(tier) {
            let (message, help) = match owners.insert(profile.clone(), name) {
                Some(other) => (
                    format!("tiers `{other}` and `{name}` both render the profile `{profile}`"),
                    "give one of them `profile = \"other-name\"`".to_owned(),
                ),
                None if taken.contains(&profile.as_str()) => (
                    format!("your nextest config already has a profile `{profile}`"),
                    format!(
                        "add `profile = \"tier-{name}\"` to this tier, or remove your own profile"
                    ),
                ),
                None => continue,
            };
            return Err(source.error(tier.span.clone(), message).help(help));
        }
    }
    Ok(())
}
