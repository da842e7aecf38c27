//! One `[profile.NAME]` table of nextest's config, with its overrides and script rules.

use serde::Deserialize;
use serde_json::Value;

use super::{
    NextestSettings,
    table::{Table, put, take},
};
use crate::id::Platform;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub struct Profile {
    pub inherits: Option<String>,
    pub default_filter: Option<String>,
    pub settings: NextestSettings,
    /// In the order in which nextest tries them.
    pub overrides: Vec<Override>,
    pub scripts: Vec<ScriptRule>,
}

/// One `[[profile.NAME.overrides]]` table.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Table")]
pub struct Override {
    pub filter: Option<String>,
    pub platform: Option<PlatformSpec>,
    /// Replaces the profile's default filter on `platform`.
    pub default_filter: Option<String>,
    pub settings: NextestSettings,
}

/// One `[[profile.NAME.scripts]]` table, which says which scripts run for which tests.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Table")]
pub struct ScriptRule {
    pub filter: Option<String>,
    pub platform: Option<PlatformSpec>,
    pub list_wrapper: Option<String>,
    pub run_wrapper: Option<String>,
    pub other: Table,
}

/// The `platform` of an override. Each condition is a target triple or a `cfg(…)` expression.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum PlatformSpec {
    Target(String),
    HostAndTarget {
        host: Option<String>,
        target: Option<String>,
    },
}

impl From<Value> for Profile {
    fn from(value: Value) -> Self {
        let Value::Object(mut table) = value else {
            return Self::default();
        };
        Self {
            inherits: take(&mut table, "inherits"),
            default_filter: take(&mut table, "default-filter"),
            overrides: take(&mut table, "overrides").unwrap_or_default(),
            scripts: take(&mut table, "scripts").unwrap_or_default(),
            settings: table.into(),
        }
    }
}

impl Profile {
    /// The keys that stand directly under the profile's header: all but its two lists of tables.
    pub(crate) fn header_table(&self) -> Table {
        let mut table = self.settings.as_table().clone();
        put(&mut table, "inherits", self.inherits.clone());
        put(&mut table, "default-filter", self.default_filter.clone());
        table
    }

    pub(super) fn to_table(&self) -> Table {
        let mut table = self.header_table();
        if !self.overrides.is_empty() {
            let overrides = self.overrides.iter().map(Override::to_table);
            table.insert("overrides".to_owned(), overrides.collect());
        }
        if !self.scripts.is_empty() {
            let scripts = self.scripts.iter().map(ScriptRule::to_table);
            table.insert("scripts".to_owned(), scripts.collect());
        }
        table
    }
}

impl From<Table> for Override {
    fn from(mut table: Table) -> Self {
        Self {
            filter: take(&mut table, "filter"),
            platform: take(&mut table, "platform"),
            default_filter: take(&mut table, "default-filter"),
            settings: table.into(),
        }
    }
}

impl Override {
    pub fn applies_on(&self, platform: &Platform) -> bool {
        self.platform
            .as_ref()
            .is_none_or(|spec| spec.matches(platform))
    }

    pub(crate) fn to_table(&self) -> Table {
        let mut table = self.settings.as_table().clone();
        put(&mut table, "filter", self.filter.clone());
        put(&mut table, "platform", self.platform.clone());
        put(&mut table, "default-filter", self.default_filter.clone());
        table
    }
}

impl From<Table> for ScriptRule {
    fn from(mut table: Table) -> Self {
        Self {
            filter: take(&mut table, "filter"),
            platform: take(&mut table, "platform"),
            list_wrapper: take(&mut table, "list-wrapper"),
            run_wrapper: take(&mut table, "run-wrapper"),
            other: table,
        }
    }
}

impl ScriptRule {
    pub(crate) fn to_table(&self) -> Table {
        let mut table = self.other.clone();
        put(&mut table, "filter", self.filter.clone());
        put(&mut table, "platform", self.platform.clone());
        put(&mut table, "list-wrapper", self.list_wrapper.clone());
        put(&mut table, "run-wrapper", self.run_wrapper.clone());
        table
    }
}

impl PlatformSpec {
    /// True if the conditions hold when `platform` is both the host and the target.
    pub fn matches(&self, platform: &Platform) -> bool {
        match self {
            Self::Target(condition) => platform.may_satisfy(condition),
            Self::HostAndTarget { host, target } => host
                .iter()
                .chain(target)
                .all(|condition| platform.may_satisfy(condition)),
        }
    }
}

impl From<PlatformSpec> for Value {
    fn from(spec: PlatformSpec) -> Self {
        match spec {
            PlatformSpec::Target(condition) => condition.into(),
            PlatformSpec::HostAndTarget { host, target } => {
                let mut table = Table::new();
                put(&mut table, "host", host);
                put(&mut table, "target", target);
                table.into()
            }
        }
    }
}
