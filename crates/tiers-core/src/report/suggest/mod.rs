//! The smallest change to markers that meets the thresholds, the evidence and the budgets.

mod budget;
mod draft;
#[cfg(test)]
mod tests;

use std::time::Duration;

use budget::Budget;
use draft::Draft;
use serde::Serialize;

use crate::{
    check::audit::Audit,
    config::Tier,
    cost::Timings,
    id::{MarkerName, Scope, TestId, TierName},
    inventory::Inventory,
    plan::schedule::ScheduleModel,
    util::{serialization::Seconds, text::format_time},
};

#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Suggestion {
    pub additions: Vec<Addition>,
    pub projections: Vec<Projection>,
    /// Budgets that no marker change can meet, each with the reason.
    pub unmet: Vec<String>,
    pub could_return: Vec<TestId>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Addition {
    pub marker: MarkerName,
    #[serde(serialize_with = "as_text")]
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub scope: Scope,
    pub evidence: String,
}

fn as_text<S: serde::Serializer>(scope: &Scope, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(scope)
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Projection {
    pub tier: TierName,
    pub tests: usize,
    #[serde(with = "Seconds")]
    pub seconds: Duration,
    #[serde(rename = "budget-seconds", with = "Seconds")]
    pub budget: Duration,
    pub workers: usize,
}

pub fn suggest<'a>(
    inventory: &'a Inventory<'a>,
    timings: &'a Timings,
    model_of: &dyn Fn(&Tier) -> ScheduleModel<'a>,
    audit: Option<&Audit>,
) -> Suggestion {
    let (definitions, mut draft) = (inventory.definitions, Draft::new(inventory, &timings.costs));
    let mut suggestion = Suggestion::default();
    for (marker, test, evidence) in audit
        .into_iter()
        .flat_map(|audit| audit.unmarked(inventory))
    {
        draft.add(
            &marker.name,
            Scope::Test(inventory.id(test).clone()),
            evidence,
        );
    }
    for (marker, over) in definitions
        .markers
        .iter()
        .filter_map(|own| Some((own, own.over?)))
    {
        let slow = timings.costs.tests.iter().filter(|(_, cost)| **cost > over);
        let slow = slow.filter_map(|(id, _)| inventory.index_of(id));
        draft.mark_slow(marker, slow, &format!("over {}", format_time(over)));
    }
    let budgets: Vec<Budget<'_>> = definitions
        .tiers
        .iter()
        .filter_map(|tier| Budget::of(tier, inventory, timings, model_of))
        .collect();
    for budget in &budgets {
        if budget.is_met(&draft) {
            suggestion.could_return.extend(budget.could_return(&draft));
        } else {
            suggestion.unmet.extend(budget.meet(&mut draft).err());
        }
    }
    draft.gather_slow();
    suggestion.projections = budgets
        .iter()
        .map(|budget| budget.projection(&draft))
        .collect();
    Suggestion {
        additions: draft.additions,
        ..suggestion
    }
}
