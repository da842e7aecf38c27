//! A nextest config, as `.config/nextest.toml` holds it.
//!
//! The same types describe the user's part of that file, the profiles that we generate, and the
//! temporary configs that we hand to nextest. They have a field for each key that we act on. Any
//! other key is kept as it is, so a config that is read and written again means the same to
//! nextest.

mod profile;
mod scripts;
mod settings;
mod table;
#[cfg(test)]
mod tests;
pub mod toml;

use std::collections::BTreeMap;

pub use profile::{Override, PlatformSpec, Profile, ScriptRule};
pub use scripts::{CommandLine, SetupScript, WrapperScript};
use serde::Deserialize;
use serde_json::Value;
pub use settings::{NextestSettings, ThreadsRequired};
pub use table::Table;
use table::{put, put_nested, take, take_nested};

/// Where nextest looks for its config, relative to the workspace root.
pub const NEXTEST_CONFIG_PATH: &str = ".config/nextest.toml";

/// The profile whose settings and overrides apply to every other profile too.
pub const DEFAULT_PROFILE: &str = "default";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NextestConfig {
    pub profiles: BTreeMap<String, Profile>,
    pub test_groups: BTreeMap<String, TestGroup>,
    /// In the order of their definitions, which is the order in which nextest runs them.
    pub setup_scripts: Vec<SetupScript>,
    pub wrapper_scripts: BTreeMap<String, WrapperScript>,
    /// `store.dir`.
    pub store_dir: Option<String>,
    other: Table,
}

/// One entry of `[test-groups]`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct TestGroup(Value);

impl TestGroup {
    /// `None` if the limit depends on the machine, as `"num-cpus"` does.
    pub fn max_threads(&self) -> Option<usize> {
        self.0["max-threads"].as_u64()?.try_into().ok()
    }
}

impl NextestConfig {
    /// Fails only if `text` is not valid TOML. Whether it is a valid config is for nextest to say.
    pub fn parse(text: &str) -> Result<Self, toml_edit::de::Error> {
        let document = toml_edit::Document::parse(text.to_owned())?;
        let setup_order = setup_script_names(&document);
        let mut table: Table = toml_edit::de::from_document(document)?;

        // `[script.NAME]` is the older way to write `[scripts.setup.NAME]`.
        let mut setup_definitions: Table = take(&mut table, "script")
            .or_else(|| take_nested(&mut table, "scripts", "setup"))
            .unwrap_or_default();
        let mut setup_scripts = Vec::new();
        for name in setup_order {
            if let Some(definition) = setup_definitions.remove(&name) {
                setup_scripts.push(SetupScript { name, definition });
            }
        }

        Ok(Self {
            profiles: take(&mut table, "profile").unwrap_or_default(),
            test_groups: take(&mut table, "test-groups").unwrap_or_default(),
            setup_scripts,
            wrapper_scripts: take_nested(&mut table, "scripts", "wrapper").unwrap_or_default(),
            store_dir: take_nested(&mut table, "store", "dir"),
            other: table,
        })
    }

    pub fn profile_names(&self) -> Vec<&str> {
        self.profiles.keys().map(String::as_str).collect()
    }

    /// The profile `name`, with everything that it gets through `inherits` written into it.
    ///
    /// What it gets from `default` is left out, because nextest applies that to every profile
    /// anyway. A profile that does not exist is empty.
    pub fn resolved_profile(&self, name: &str) -> Profile {
        let mut resolved = Profile::default();
        let mut visited = vec![name];
        let mut next = self.profiles.get(name);
        while let Some(profile) = next.take() {
            resolved.overrides.extend(profile.overrides.iter().cloned());
            resolved.scripts.extend(profile.scripts.iter().cloned());
            resolved.settings.inherit_from(&profile.settings);
            if resolved.default_filter.is_none() {
                resolved.default_filter = profile.default_filter.clone();
            }
            if let Some(parent) = profile.inherits.as_deref()
                && parent != DEFAULT_PROFILE
                && !visited.contains(&parent)
            {
                visited.push(parent);
                next = self.profiles.get(parent);
            }
        }
        // These are among the settings only if they are malformed. Our profiles must not copy them.
        let structural_keys = ["overrides", "scripts", "inherits"];
        resolved.settings = resolved
            .settings
            .filtered(|key| !structural_keys.contains(&key));
        resolved
    }

    /// True if the profile `name` gets a default filter through `inherits`. Which tests it selects
    /// then depends on the version of nextest, which passes such filters on only from 0.9.145.
    pub fn inherits_default_filter(&self, name: &str) -> bool {
        let Some(profile) = self.profiles.get(name) else {
            return false;
        };
        let resolved = self.resolved_profile(name);
        let inherited_overrides = &resolved.overrides[profile.overrides.len()..];
        resolved.default_filter != profile.default_filter
            || inherited_overrides
                .iter()
                .any(|rule| rule.default_filter.is_some())
    }

    /// The folder in which each profile has a folder for its reports, from the workspace root.
    pub fn store_folder(&self) -> &str {
        self.store_dir.as_deref().unwrap_or("target/nextest")
    }

    /// Turns on nextest's experimental feature `wrapper-scripts`.
    pub fn enable_wrapper_scripts(&mut self) {
        let feature = "wrapper-scripts";
        // `experimental` is either a list of names or a table of booleans.
        match self.other.get_mut("experimental") {
            Some(Value::Object(features)) => put(features, feature, Some(true)),
            Some(Value::Array(features)) if features.contains(&feature.into()) => {}
            Some(Value::Array(features)) => features.push(feature.into()),
            _ => put(&mut self.other, "experimental", Some([feature])),
        }
    }

    /// A config with only what a setting may refer to: test groups and experimental features.
    pub fn declarations_only(&self) -> Self {
        let mut other = Table::new();
        put(
            &mut other,
            "experimental",
            self.other.get("experimental").cloned(),
        );
        Self {
            test_groups: self.test_groups.clone(),
            other,
            ..Self::default()
        }
    }

    /// A config with only what is needed to list tests, which is the list wrappers.
    ///
    /// With it, no other mistake in the user's config, or in our block, can stop a listing or the
    /// update that repairs the block.
    pub fn list_wrappers_only(&self) -> Self {
        let mut rules = Vec::new();
        for rule in self.resolved_profile(DEFAULT_PROFILE).scripts {
            if rule.list_wrapper.is_some() {
                rules.push(ScriptRule {
                    run_wrapper: None,
                    other: Table::new(),
                    ..rule
                });
            }
        }
        let mut config = Self::default();
        if !rules.is_empty() {
            let profile = Profile {
                scripts: rules,
                ..Profile::default()
            };
            config.profiles.insert(DEFAULT_PROFILE.to_owned(), profile);
            config.wrapper_scripts = self.wrapper_scripts.clone();
            config.enable_wrapper_scripts();
        }
        config
    }

    /// The whole config as one table. A table does not keep the order of the setup scripts.
    pub(crate) fn to_table(&self) -> Table {
        let mut table = self.other.clone();
        for (name, profile) in &self.profiles {
            put_nested(&mut table, "profile", name, profile.to_table());
        }
        for (name, group) in &self.test_groups {
            put_nested(&mut table, "test-groups", name, group.0.clone());
        }
        if let Some(dir) = &self.store_dir {
            put_nested(&mut table, "store", "dir", dir.as_str());
        }

        let mut scripts: Table = take(&mut table, "scripts").unwrap_or_default();
        for script in &self.setup_scripts {
            put_nested(
                &mut scripts,
                "setup",
                &script.name,
                script.definition.clone(),
            );
        }
        for (name, script) in &self.wrapper_scripts {
            put_nested(&mut scripts, "wrapper", name, script.to_table());
        }
        if !scripts.is_empty() {
            table.insert("scripts".to_owned(), scripts.into());
        }
        table
    }
}

/// The names of the setup scripts, in the order in which the file defines them.
fn setup_script_names(document: &toml_edit::Document<String>) -> Vec<String> {
    let scripts = document
        .get("script")
        .or_else(|| document.get("scripts")?.get("setup"));
    match scripts.and_then(toml_edit::Item::as_table_like) {
        Some(scripts) => scripts.iter().map(|(name, _)| name.to_owned()).collect(),
        None => Vec::new(),
    }
}
