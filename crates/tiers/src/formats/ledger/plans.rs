//! Reads and writes `shards/<tier>.json`, which has a tier's shard plan.
//!
//! The first line has the ranges of test names. Each further line is a pin, which puts a costly
//! test in a certain shard. Shards count from 1 in the file, and from 0 in a [`ShardPlan`].

use std::{collections::BTreeMap, num::NonZeroUsize};

use serde::{Deserialize, Serialize};
use tiers_core::{
    config::Sharding,
    id::{TestId, TierName},
    ledger::RecordedTier,
    plan::shard::ShardPlan,
};

use super::records;
use crate::error::Result;

/// One line of the file.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a plan's header or a pin")]
enum Record {
    /// Pins the tests of this name in every binary.
    PinByName {
        name: String,
        shard: NonZeroUsize,
    },
    PinById {
        test: TestId,
        shard: NonZeroUsize,
    },
    Header {
        tier: TierName,
        shards: usize,
        workers: usize,
        measured: bool,
        boundaries: Vec<String>,
        definition: RecordedTier,
    },
}

/// Of a merge conflict, only our side is used. Either plan puts every test in exactly one shard,
/// and the next `measure` replaces it if it finds a better one.
pub fn read(path: &str, text: &str) -> Result<(TierName, ShardPlan)> {
    let sides = records::parse_sides::<Vec<Record>>(path, text)?;
    let mut our_side = sides.into_iter().next().unwrap_or_default().into_iter();
    let Some(Record::Header {
        tier,
        shards,
        workers,
        measured,
        boundaries,
        definition,
    }) = our_side.next()
    else {
        return Err(records::invalid(
            path,
            "its first record is not a shard plan",
        ));
    };

    let mut plan = ShardPlan {
        sharding: Sharding { shards, workers },
        definition,
        measured,
        boundaries,
        names: BTreeMap::new(),
        ids: BTreeMap::new(),
    };
    for record in our_side {
        match record {
            Record::PinByName { name, shard } => {
                plan.names.insert(name.into(), shard_index(shard));
            }
            Record::PinById { test, shard } => {
                plan.ids.insert(test, shard_index(shard));
            }
            // Only the first header counts.
            Record::Header { .. } => {}
        }
    }
    Ok((tier, plan))
}

pub fn write(tier: &TierName, plan: &ShardPlan) -> Result<String> {
    let mut lines = vec![Record::Header {
        tier: tier.clone(),
        shards: plan.sharding.shards,
        workers: plan.sharding.workers,
        measured: plan.measured,
        boundaries: plan.boundaries.clone(),
        definition: plan.definition.clone(),
    }];
    for (name, &index) in &plan.names {
        lines.push(Record::PinByName {
            name: name.to_string(),
            shard: shard_number(index),
        });
    }
    for (test, &index) in &plan.ids {
        lines.push(Record::PinById {
            test: test.clone(),
            shard: shard_number(index),
        });
    }
    records::write(lines)
}

fn shard_index(number: NonZeroUsize) -> usize {
    number.get() - 1
}

fn shard_number(index: usize) -> NonZeroUsize {
    NonZeroUsize::MIN.saturating_add(index)
}
