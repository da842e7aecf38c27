//! Tells a change to what we generate from a change to the user's own text.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value;
use tiers_core::{
    config::{Tier, nextest::NEXTEST_CONFIG_PATH},
    id::TierName,
    plan::pick::Generated,
    render::fence::Fence,
};

use crate::{
    error::Result,
    formats::{config::Config, fence::Fenced, ledger::LedgerFolder},
    sys::{files, files::WRITTEN_BY_HAND},
    tools::git::WorkTree,
};

/// The changed parts of the file at `path`: what our part describes, and `None` for the user's.
pub fn changed_parts(
    ledger_folder: LedgerFolder<'_>,
    config: &Config,
    tree: &WorkTree,
    path: &str,
    file: &Path,
) -> Result<Vec<Option<Generated>>> {
    if ledger_folder.contains(path) {
        let mut targets = config.workspace.targets.values();
        let target = targets.find(|target| ledger_folder.rows_path(&target.id) == path);
        let tiers = tiers_where(config, |tier| ledger_folder.plan_path(&tier.name) == path);
        return Ok(vec![Some(Generated {
            package: target.map(|target| target.package.clone()),
            tiers,
        })]);
    }
    let settings = &config.definitions.settings;
    let fence = match path {
        _ if settings.docs.as_deref() == Some(path) => Fence::MARKDOWN,
        _ if settings.is_justfile(path) || path == NEXTEST_CONFIG_PATH => Fence::HASH,
        _ => return Ok(vec![None]),
    };
    let before = files::normalized(
        tree.text_at_base(&files::relative(file, &tree.top))?
            .unwrap_or_default(),
    );
    let after = files::read(file, WRITTEN_BY_HAND)?.unwrap_or_default();
    let mut parts = Vec::new();
    let old = Fenced::new(path, Some(before.clone()), fence)?;
    let new = Fenced::new(path, Some(after.clone()), fence)?;
    if old.without_block() != new.without_block() {
        parts.push(None);
    }
    if old.block() == new.block() {
        return Ok(parts);
    }
    let tiers = if path == NEXTEST_CONFIG_PATH {
        tiers_with_changed_profiles(config, &before, &after)
    } else {
        BTreeSet::new()
    };
    parts.push(Some(Generated {
        package: None,
        tiers,
    }));
    Ok(parts)
}

fn tiers_with_changed_profiles(config: &Config, before: &str, after: &str) -> BTreeSet<TierName> {
    let before: Value = toml_edit::de::from_str(before).unwrap_or_default();
    let after: Value = toml_edit::de::from_str(after).unwrap_or_default();
    tiers_where(config, |tier| {
        tier.profiles_with_ci_variants()
            .iter()
            .any(|name| before["profile"][name] != after["profile"][name])
    })
}

fn tiers_where(config: &Config, holds: impl Fn(&Tier) -> bool) -> BTreeSet<TierName> {
    config
        .definitions
        .tiers
        .iter()
        .filter(|tier| holds(tier))
        .map(|tier| tier.name.clone())
        .collect()
}
