//! `shards/<tier>.json`: the plan's ranges on one line, then one pin a line. Shards count from 1.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use tiers_core::{
    config::Sharding,
    id::{TestId, TierName},
    ledger::RecordedTier,
    plan::shard::ShardPlan,
};

use super::records;
use crate::error::Result;

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a plan's header or a pin")]
enum Record {
    Name {
        name: String,
        shard: NonZeroUsize,
    },
    Test {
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

/// Of a conflict, our side: any whole plan is complete, and the next `measure` weighs it again.
pub fn read(path: &str, text: &str) -> Result<(TierName, ShardPlan)> {
    let mut side = records::sides::<Vec<Record>>(path, text)?
        .into_iter()
        .next()
        .unwrap_or_default()
        .into_iter();
    let Some(Record::Header {
        tier,
        shards,
        workers,
        measured,
        boundaries,
        definition,
    }) = side.next()
    else {
        return Err(records::invalid(path, "its first record is no plan"));
    };
    let mut plan = ShardPlan {
        sharding: Sharding { shards, workers },
        definition,
        measured,
        boundaries,
        names: Default::default(),
        ids: Default::default(),
    };
    for record in side {
        match record {
            Record::Name { name, shard } => plan.names.insert(name.into(), shard.get() - 1),
            Record::Test { test, shard } => plan.ids.insert(test, shard.get() - 1),
            Record::Header { .. } => None,
        };
    }
    Ok((tier, plan))
}

pub fn write(tier: &TierName, plan: &ShardPlan) -> Result<String> {
    let Sharding { shards, workers } = plan.sharding;
    let header = Record::Header {
        tier: tier.clone(),
        shards,
        workers,
        measured: plan.measured,
        boundaries: plan.boundaries.clone(),
        definition: plan.definition.clone(),
    };
    let from_one = |shard: &usize| NonZeroUsize::MIN.saturating_add(*shard);
    let names = plan.names.iter().map(|(name, shard)| Record::Name {
        name: name.to_string(),
        shard: from_one(shard),
    });
    let ids = plan.ids.iter().map(|(test, shard)| Record::Test {
        test: test.clone(),
        shard: from_one(shard),
    });
    records::write(std::iter::once(header).chain(names).chain(ids))
}
