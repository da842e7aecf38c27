//! One nextest profile, as TOML for the committed block and as data for a run of ours.

use serde_json::Value;
use tiers_core::config::NextestTable;

use super::toml;

pub struct Profile {
    pub name: String,
    pub comment: Vec<String>,
    pub settings: NextestTable,
    pub overrides: Vec<Override>,
    pub scripts: Vec<NextestTable>,
}

pub struct Override {
    pub comment: Option<String>,
    pub settings: NextestTable,
}

impl Profile {
    pub fn to_toml(&self) -> String {
        let mut table = toml::table(&self.settings, &self.comment);
        table.insert(
            "overrides",
            toml::tables(
                self.overrides
                    .iter()
                    .map(|rule| toml::table(&rule.settings, rule.comment.as_slice())),
            ),
        );
        table.insert(
            "scripts",
            toml::tables(self.scripts.iter().map(|rule| toml::table(rule, &[]))),
        );
        toml::profile(&self.name, table)
    }

    pub fn to_json(&self) -> Value {
        let mut table = self.settings.clone();
        table.insert(
            "overrides".into(),
            self.overrides
                .iter()
                .map(|rule| rule.settings.clone())
                .collect(),
        );
        table.into()
    }
}
