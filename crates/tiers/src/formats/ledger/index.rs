//! `tiers.json`: the format version, the recorded platforms, and each tier as it was defined.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use tiers_core::{
    id::{Platform, TierName},
    ledger::{Ledger, RecordedTier},
};

use super::records;
use crate::error::{Context, Error, ErrorKind, Result};

pub const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

#[derive(Deserialize)]
struct Index {
    platforms: BTreeSet<Platform>,
    tiers: BTreeMap<TierName, RecordedTier>,
}

/// The ledger without its rows.
pub fn read(path: &str, text: &str) -> Result<Ledger> {
    // The version comes first: a newer format may differ in everything else.
    if let Some(other) = records::sides::<Versioned>(path, text)?
        .iter()
        .find(|side| side.format != FORMAT)
    {
        let help = if other.format > FORMAT {
            "a newer version of this tool wrote it: upgrade"
        } else {
            "restore the file from version control"
        };
        return Err(Error::new(
            ErrorKind::InvalidData,
            format!(
                "{path} has format {}, and this version reads format {FORMAT}",
                other.format
            ),
        )
        .help(help));
    }
    let mut ledger = Ledger::default();
    for side in records::sides::<Index>(path, text)?.into_iter().rev() {
        ledger.platforms.extend(side.platforms);
        ledger.tiers.extend(side.tiers);
    }
    Ok(ledger)
}

pub fn write(ledger: &Ledger) -> Result<String> {
    fn json(value: &impl serde::Serialize) -> Result<String> {
        serde_json::to_string(value).context("cannot write the ledger")
    }
    let tiers = ledger
        .tiers
        .iter()
        .map(|(name, tier)| Ok(format!("{}: {}", json(name)?, json(tier)?)));
    let tiers = tiers.collect::<Result<Vec<_>>>()?.join("\n  , ");
    Ok(format!(
        "{{ \"format\": {FORMAT}\n, \"platforms\": {}\n, \"tiers\":\n  {{ {tiers}\n  }}\n}}\n",
        json(&ledger.platforms)?
    ))
}
