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
    formats::{config::Config, fence::FencedFile, ledger::LedgerFolder},
    sys::{files, files::MAX_HANDWRITTEN_BYTES},
    tools::git::WorkTree,
};

/// Which parts of one file have changed.
pub struct ChangedParts {
    /// True if text that we do not generate has changed.
    pub users_text: bool,
    /// If text that we generate has changed, this is the package and the tiers that it describes.
    pub generated: Option<Generated>,
}

/// Finds out which parts of a changed file differ from the base. `path` is its path from the
/// workspace root, and `file` is its absolute path.
pub fn changed_parts(
    ledger_folder: LedgerFolder<'_>,
    config: &Config,
    tree: &WorkTree,
    path: &str,
    file: &Path,
) -> Result<ChangedParts> {
    if ledger_folder.contains(path) {
        return Ok(ChangedParts {
            users_text: false,
            generated: Some(describe_ledger_file(ledger_folder, config, path)),
        });
    }
    let Some(fence) = fence_in(config, path) else {
        return Ok(ChangedParts {
            users_text: true,
            generated: None,
        });
    };

    let text_at_base = tree.text_at_base(&files::relative(file, &tree.top))?;
    let before = files::normalized(text_at_base.unwrap_or_default());
    let after = files::read(file, MAX_HANDWRITTEN_BYTES)?.unwrap_or_default();
    compare_fenced_file(config, path, fence, &before, &after)
}

/// A file of rows describes the package of its binary, and a shard plan describes its tier.
fn describe_ledger_file(ledger_folder: LedgerFolder<'_>, config: &Config, path: &str) -> Generated {
    let mut targets = config.workspace.targets.values();
    let target = targets.find(|target| ledger_folder.rows_path(&target.id) == path);
    Generated {
        package: target.map(|target| target.package.clone()),
        tiers: tiers_where(config, |tier| ledger_folder.plan_path(&tier.name) == path),
    }
}

/// The fence around our block in the file at `path`. `None` if we generate no part of that file.
fn fence_in(config: &Config, path: &str) -> Option<Fence> {
    let settings = &config.definitions.settings;
    if settings.docs.as_deref() == Some(path) {
        Some(Fence::MARKDOWN)
    } else if settings.is_justfile(path) || path == NEXTEST_CONFIG_PATH {
        Some(Fence::HASH)
    } else {
        None
    }
}

fn compare_fenced_file(
    config: &Config,
    path: &str,
    fence: Fence,
    before: &str,
    after: &str,
) -> Result<ChangedParts> {
    let old = FencedFile::new(path, Some(before.to_owned()), fence)?;
    let new = FencedFile::new(path, Some(after.to_owned()), fence)?;
    let mut parts = ChangedParts {
        users_text: old.without_block() != new.without_block(),
        generated: None,
    };
    if old.block() != new.block() {
        let mut generated = Generated::default();
        if path == NEXTEST_CONFIG_PATH {
            generated.tiers = tiers_with_changed_profiles(config, before, after);
        }
        parts.generated = Some(generated);
    }
    Ok(parts)
}

/// Compares two texts of the nextest config. One that does not parse counts as having no profiles.
fn tiers_with_changed_profiles(config: &Config, before: &str, after: &str) -> BTreeSet<TierName> {
    let before: Value = toml_edit::de::from_str(before).unwrap_or_default();
    let after: Value = toml_edit::de::from_str(after).unwrap_or_default();
    tiers_where(config, |tier| {
        tier.profiles_with_ci_variants()
            .iter()
            .any(|name| before["profile"][name] != after["profile"][name])
    })
}

fn tiers_where(config: &Config, predicate: impl Fn(&Tier) -> bool) -> BTreeSet<TierName> {
    config
        .definitions
        .tiers
        .iter()
        .filter(|tier| predicate(tier))
        .map(|tier| tier.name.clone())
        .collect()
}
