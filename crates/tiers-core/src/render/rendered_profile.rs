//! A generated profile, with the comments that explain it in the committed block.

use toml_edit::{ArrayOfTables, Item};

use super::toml::{commented_table, profile_text};
use crate::config::nextest::{Override, Profile};

pub struct RenderedProfile {
    /// The profile without its overrides.
    pub base: Profile,
    pub overrides: Vec<RenderedOverride>,
}

pub struct RenderedOverride {
    pub comment: Option<String>,
    pub rule: Override,
}

impl RenderedProfile {
    /// The profile as TOML, under the header `[profile.NAME]` and the lines of `comment`.
    pub fn to_toml(&self, name: &str, comment: &[String]) -> String {
        let mut overrides = ArrayOfTables::new();
        for RenderedOverride { comment, rule } in &self.overrides {
            overrides.push(commented_table(&rule.to_table(), comment.as_slice()));
        }
        let mut scripts = ArrayOfTables::new();
        for rule in &self.base.scripts {
            scripts.push(commented_table(&rule.to_table(), &[]));
        }

        let mut table = commented_table(&self.base.header_table(), comment);
        table.insert("overrides", Item::ArrayOfTables(overrides));
        table.insert("scripts", Item::ArrayOfTables(scripts));
        profile_text(name, table)
    }

    pub fn without_comments(self) -> Profile {
        let overrides = self
            .overrides
            .into_iter()
            .map(|rendered| rendered.rule)
            .collect();
        Profile {
            overrides,
            ..self.base
        }
    }
}
