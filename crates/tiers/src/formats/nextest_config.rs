//! The user's part of `.config/nextest.toml`. Only its default filters are validated here.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};
use tiers_core::{
    config::{NextestTable, PlatformFilter},
    filterset::Filter,
    id::Platform,
};

use crate::{
    error::Result,
    formats::{
        definitions::toml_error,
        fence::{Fence, Fenced},
    },
    sys::{files, files::WRITTEN_BY_HAND},
};

pub const PATH: &str = ".config/nextest.toml";

pub struct UserConfig {
    pub file: Fenced,
    pub table: NextestTable,
    /// The set-up scripts in file order, which `table` forgets.
    pub setup_order: Vec<String>,
}

/// One of the user's profiles, with what it inherits spelled out.
#[derive(Clone, Default)]
pub struct UserProfile {
    pub settings: NextestTable,
    pub overrides: Vec<NextestTable>,
    pub scripts: Vec<NextestTable>,
}

impl UserConfig {
    pub fn read(root: &Path) -> Result<Self> {
        Self::parse(files::read_exact(&root.join(PATH), WRITTEN_BY_HAND)?)
    }

    /// `None` stands for no file.
    pub fn parse(text: Option<String>) -> Result<Self> {
        let file = Fenced::new(PATH, text, Fence::HASH)?;
        let source = file.outside();
        let below = file
            .below()
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with('#'));
        if let Some(key) = below.filter(|line| !line.starts_with('[')) {
            let at = source.text.rfind(key).unwrap_or_default();
            let error = source.error(
                at..at + key.len(),
                "this line would become part of the generated block above it",
            );
            return Err(error.help("move it above the block, or give it a table header".to_owned()));
        }
        let document = toml_edit::Document::parse(source.text.to_string())
            .map_err(|error| toml_error(&source, error.span(), error.message()))?;
        let setup = document
            .get("script")
            .or_else(|| document.get("scripts")?.get("setup"))
            .and_then(toml_edit::Item::as_table_like);
        let setup_order = setup
            .into_iter()
            .flat_map(|scripts| scripts.iter())
            .map(|(name, _)| name.to_owned())
            .collect();
        let table = toml_edit::de::from_document(document)
            .map_err(|error| toml_error(&source, error.span(), error.message()))?;
        Ok(Self {
            file,
            table,
            setup_order,
        })
    }

    fn section(&self, name: &str) -> Option<&NextestTable> {
        self.table.get(name)?.as_object()
    }

    pub fn profile_names(&self) -> Vec<&str> {
        self.section("profile")
            .into_iter()
            .flat_map(|profiles| profiles.keys())
            .map(String::as_str)
            .collect()
    }

    /// Each group with its `max-threads`; `None` for as many as there are workers.
    pub fn test_groups(&self) -> Vec<(&str, Option<usize>)> {
        let groups = self.section("test-groups").into_iter().flatten();
        groups
            .map(|(name, group)| {
                (
                    name.as_str(),
                    group["max-threads"].as_u64().map(|limit| limit as usize),
                )
            })
            .collect()
    }

    /// The profile and its ancestors, nearest first. `default` applies to every profile anyway,
    /// so it is left out unless it is the one asked for.
    pub fn profile(&self, name: &str) -> UserProfile {
        let mut profile = UserProfile::default();
        let mut chain = vec![name];
        while let Some(own) = chain
            .last()
            .and_then(|name| self.section("profile")?.get(*name)?.as_object())
        {
            profile.overrides.extend(tables(own.get("overrides")));
            profile.scripts.extend(tables(own.get("scripts")));
            fill_in(&mut profile.settings, own);
            match own.get("inherits").and_then(Value::as_str) {
                Some(parent) if parent != "default" && !chain.contains(&parent) => {
                    chain.push(parent)
                }
                _ => break,
            }
        }
        profile
            .settings
            .retain(|key, _| !["overrides", "scripts", "inherits"].contains(&key.as_str()));
        profile
    }

    /// The per-platform default filters of a profile.
    pub fn platform_filters(&self, profile: &str) -> Result<Vec<PlatformFilter>> {
        let mut filters = Vec::new();
        for mut rule in self.profile(profile).overrides {
            if let Some(Value::String(text)) = rule.remove("default-filter")
                && let Some(platform) = rule.remove("platform")
            {
                filters.push(PlatformFilter {
                    platform,
                    filter: self.parse_default_filter(&text)?,
                });
            }
        }
        Ok(filters)
    }

    /// What `profile.default` selects, unless that is everything.
    pub fn default_filter(&self) -> Result<Option<Filter>> {
        match self
            .profile("default")
            .settings
            .get("default-filter")
            .and_then(Value::as_str)
        {
            Some(text) if text.trim() != "all()" => self.parse_default_filter(text).map(Some),
            _ => Ok(None),
        }
    }

    fn parse_default_filter(&self, text: &str) -> Result<Filter> {
        let (message, help) = match Filter::parse(text) {
            Ok(filter) if !filter.uses_default() => return Ok(filter),
            Ok(_) => ("a default filter cannot use `default()`".to_owned(), None),
            Err(error) => (error.message, error.help),
        };
        let source = self.file.outside();
        let place = source
            .text
            .find(text)
            .map_or(0..0, |at| at..at + text.len());
        Err(source.error(place, message).help(help))
    }

    pub fn store_folder(&self) -> &str {
        self.section("store")
            .and_then(|store| store.get("dir")?.as_str())
            .unwrap_or("target/nextest")
    }

    /// The least that a listing needs: the user's list wrappers. Whatever else is wrong with
    /// their config, or with our block in it, cannot stop a listing or the repair that follows.
    pub fn for_listing(&self) -> NextestTable {
        let mut rules = self.profile("default").scripts;
        rules.iter_mut().for_each(|rule| {
            rule.retain(|key, _| ["filter", "platform", "list-wrapper"].contains(&key.as_str()))
        });
        rules.retain(|rule| rule.contains_key("list-wrapper"));
        if rules.is_empty() {
            return NextestTable::new();
        }
        let wrappers = self
            .section("scripts")
            .and_then(|scripts| scripts.get("wrapper"))
            .cloned()
            .unwrap_or_else(|| NextestTable::new().into());
        object(json!({
            "experimental": ["wrapper-scripts"],
            "scripts": { "wrapper": wrappers },
            "profile": { "default": { "scripts": rules } },
        }))
    }
}

pub fn object(value: Value) -> NextestTable {
    match value {
        Value::Object(table) => table,
        _ => NextestTable::new(),
    }
}

fn tables(list: Option<&Value>) -> impl Iterator<Item = NextestTable> {
    list.and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_object)
        .cloned()
}

/// Adds the settings of `parent` that `child` lacks, as nextest's inheritance does.
pub fn fill_in(child: &mut NextestTable, parent: &NextestTable) {
    for (key, value) in parent {
        match (child.get_mut(key), value) {
            (None, _) => _ = child.insert(key.clone(), value.clone()),
            (Some(Value::Object(own)), Value::Object(inherited))
                if ["junit", "bench"].contains(&key.as_str()) =>
            {
                fill_in(own, inherited)
            }
            _ => {}
        }
    }
}

/// Whether an override's `platform` holds where `platform` is both host and target.
pub fn applies_on(rule: &NextestTable, platform: &Platform) -> bool {
    rule.get("platform")
        .is_none_or(|spec| platform.may_be(spec))
}

/// When these settings stop a test and call it a pass, which a report does not tell from a real
/// one.
pub fn passing_timeout(settings: &NextestTable) -> Option<Duration> {
    let timeout = settings
        .get("slow-timeout")
        .filter(|timeout| timeout["on-timeout"] == "pass")?;
    humantime::parse_duration(timeout["period"].as_str()?)
        .ok()?
        .checked_mul(timeout["terminate-after"].as_u64()?.try_into().ok()?)
}
