//! Reads and writes `tiers.json`, which has the ledger's format version, the recorded platforms,
//! and each tier as it was defined.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use tiers_core::{
    id::{Platform, TierName},
    ledger::{Ledger, RecordedTier},
};

use super::records;
use crate::error::{Error, ErrorKind, Result};

/// The one version of the ledger's format that we read and write.
const FORMAT: u32 = 1;

/// The part of the file that every format has.
#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

#[derive(Deserialize)]
struct Index {
    platforms: BTreeSet<Platform>,
    tiers: BTreeMap<TierName, RecordedTier>,
}

/// The ledger without its rows. If the file has a merge conflict, the result has the platforms and
/// the tiers of both sides.
pub fn read(path: &str, text: &str) -> Result<Ledger> {
    // The version is read by itself first, because a newer format may differ in everything else.
    for side in records::parse_sides::<Versioned>(path, text)? {
        check_format(path, side.format)?;
    }

    let mut ledger = Ledger::default();
    // Our side is taken last, so that it wins for a tier that both sides have.
    for side in records::parse_sides::<Index>(path, text)?.into_iter().rev() {
        ledger.platforms.extend(side.platforms);
        ledger.tiers.extend(side.tiers);
    }
    Ok(ledger)
}

fn check_format(path: &str, format: u32) -> Result<()> {
    if format == FORMAT {
        return Ok(());
    }
    let message = format!("{path} has format {format}, and this version reads format {FORMAT}");
    let help = if format > FORMAT {
        "a newer version of this tool wrote it, so upgrade this one"
    } else {
        "restore the file from version control"
    };
    Err(Error::new(ErrorKind::InvalidData, message).help(help))
}

/// The file's text. As in the other files, commas lead, and each tier has a line to itself:
///
/// ```text
/// { "format": 1
/// , "platforms": ["x86_64-unknown-linux-gnu"]
/// , "tiers":
///   { "fast": {…}
///   , "full": {…}
///   }
/// }
/// ```
pub fn write(ledger: &Ledger) -> Result<String> {
    let mut tier_lines = Vec::new();
    for (name, tier) in &ledger.tiers {
        let key = records::to_json(name)?;
        let value = records::to_json(tier)?;
        tier_lines.push(format!("{key}: {value}"));
    }
    let tiers = tier_lines.join("\n  , ");
    let platforms = records::to_json(&ledger.platforms)?;

    let mut text = format!("{{ \"format\": {FORMAT}\n");
    text += &format!(", \"platforms\": {platforms}\n");
    text += &format!(", \"tiers\":\n  {{ {tiers}\n  }}\n");
    Ok(text + "}\n")
}
