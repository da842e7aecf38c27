//! The smallest change to markers that meets the thresholds, the evidence and the budgets.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::Serialize;

use crate::{
    TestSet,
    cost::{COSTLY, Measurement, Timings, seconds},
    definitions::{Marker, Tier},
    effects::Audit,
    id::{MarkerName, Scope, TestId, TierName},
    inventory::Inventory,
    schedule::Model,
    text::{count, time},
};

/// A tier is planned to this share of its budget, so that the next run fits as well.
const FILL: f64 = 0.9;
/// A test is offered back only if the tier would stay under this share.
const RETURN_FILL: f64 = 0.7;
/// A module is marked whole when slow tests are this share of its cost, and half of its tests.
const WHOLE_MODULE: f64 = 0.9;
const MIN_MODULE_TESTS: usize = 3;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Suggestion {
    pub additions: Vec<Addition>,
    pub projections: Vec<Projection>,
    /// Budgets that no marker change can meet, each with the reason.
    pub unmet: Vec<String>,
    pub could_return: Vec<TestId>,
}

#[derive(Debug, Serialize)]
pub struct Addition {
    pub marker: MarkerName,
    #[serde(serialize_with = "as_text")]
    pub scope: Scope,
    pub evidence: String,
}

fn as_text<S: serde::Serializer>(scope: &Scope, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(scope)
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Projection {
    pub tier: TierName,
    pub tests: usize,
    #[serde(with = "seconds")]
    pub seconds: Duration,
    #[serde(rename = "budget-seconds", with = "seconds")]
    pub budget: Duration,
    pub workers: usize,
}

pub fn suggest<'a>(
    inventory: &'a Inventory<'a>,
    timings: &'a Timings,
    model_of: &'a dyn Fn(&Tier) -> Model<'a>,
    audit: Option<&Audit>,
) -> Suggestion {
    let mut planner = Planner {
        inventory,
        timings,
        model_of,
        costs: timings.costs.per_test(inventory),
        slow: BTreeMap::new(),
        gained: BTreeMap::new(),
        suggestion: Suggestion::default(),
    };
    for (marker, test, evidence) in audit.into_iter().flat_map(|audit| audit.unmarked(inventory)) {
        planner.gain(&marker.name, test);
        let scope = Scope::Test(inventory.id(test).clone());
        planner.suggestion.additions.push(Addition {
            marker: marker.name.clone(),
            scope,
            evidence,
        });
    }
    for marker in &inventory.definitions.markers {
        if let Some(over) = marker.over {
            let slow = timings
                .costs
                .tests
                .iter()
                .filter(|(_, cost)| **cost > over)
                .filter_map(|(id, _)| inventory.index_of(id));
            planner.mark_slow(marker, slow.collect(), &format!("over {}", time(over)));
        }
    }
    // Costs may come from another tier's run, and then so does the number of workers.
    let measurement = |tier: &Tier| timings.tiers.get(&tier.name).or(timings.tiers.values().next());
    let budgeted = || {
        inventory
            .definitions
            .tiers
            .iter()
            .filter_map(|tier| Some((tier, tier.budget?, measurement(tier)?)))
    };
    budgeted().for_each(|(tier, budget, measured)| planner.meet_budget(tier, budget, measured));
    planner.gather_slow();
    budgeted().for_each(|(tier, budget, measured)| planner.project(tier, budget, measured));
    planner.suggestion
}

/// The costs at which a tier may be cut, highest first. They are far apart, so that noise seldom
/// changes which one is chosen, or which tests pass it.
fn limits() -> impl Iterator<Item = Duration> {
    (0..16).rev().map(|doublings| COSTLY * (1 << doublings))
}

struct Planner<'a> {
    inventory: &'a Inventory<'a>,
    timings: &'a Timings,
    model_of: &'a dyn Fn(&Tier) -> Model<'a>,
    costs: Vec<Duration>,
    /// Tests to be marked for their cost, with the reason.
    slow: BTreeMap<&'a MarkerName, BTreeMap<usize, String>>,
    gained: BTreeMap<MarkerName, TestSet>,
    suggestion: Suggestion,
}

impl<'a> Planner<'a> {
    fn gain(&mut self, marker: &MarkerName, test: usize) {
        self.gained.entry(marker.clone()).or_insert_with(|| self.inventory.nothing()).insert(test);
    }

    fn mark_slow(&mut self, marker: &'a Marker, tests: Vec<usize>, reason: &str) {
        for test in tests
            .into_iter()
            .filter(|&test| !self.inventory.row(test).markers.contains(&marker.name))
            .collect::<Vec<_>>()
        {
            self.gain(&marker.name, test);
            self.slow
                .entry(&marker.name)
                .or_default()
                .entry(test)
                .or_insert_with(|| reason.to_owned());
        }
    }

    /// The tier's members once the markers so far are added.
    fn members(&self, tier: &Tier) -> TestSet {
        let mut members = tier.select.expr.members(self.inventory.len(), &|marker| {
            let mut carrying = self.inventory.carrying(marker);
            self.gained.get(marker).into_iter().for_each(|gained| carrying.union_with(gained));
            carrying
        });
        members.intersect_with(&self.inventory.tier(tier));
        members
    }

    /// The marker that takes a test out of `tier` and claims nothing about it but its cost.
    fn exit_marker(&self, tier: &Tier) -> Option<&'a Marker> {
        let markers = self.inventory.definitions.markers.iter();
        let fitting =
            markers.filter(|marker| tier.select.excludes(&marker.name) && !marker.excuses);
        let for_cost = fitting.filter(|marker| {
            *marker.name == *"slow" || marker.over.is_some() || marker.effects.is_empty()
        });
        for_cost.min_by_key(|marker| (*marker.name != *"slow", marker.over.is_none()))
    }

    /// The model's prediction, scaled by how far it is off for the run that was measured.
    fn predictor(
        &self,
        tier: &Tier,
        measured: &Measurement,
    ) -> impl Fn(&TestSet) -> Duration + use<'a> {
        let (model, members) = ((self.model_of)(tier), self.inventory.tier(tier));
        let lanes = measured.conditions.lanes();
        let is_same_run = measured.describes(tier) && measured.tests == members.count_ones(..);
        let modelled = model.wall(members.ones(), lanes);
        // That run may have had no priorities yet, so it can only show that the model is too slow
        // or, by a little, too fast.
        let scale = if is_same_run && !modelled.is_zero() {
            measured.run.div_duration_f64(modelled).min(1.05)
        } else {
            1.0
        };
        move |tests| model.wall(tests.ones(), lanes).mul_f64(scale)
    }

    fn meet_budget(&mut self, tier: &'a Tier, budget: Duration, measured: &Measurement) {
        let (members, predict) = (self.members(tier), self.predictor(tier, measured));
        let passes = measured.describes(tier) && measured.run <= budget;
        if predict(&members) <= if passes { budget } else { budget.mul_f64(FILL) } {
            return self.offer_returns(tier, budget, &predict);
        }
        let cannot = |why: String| {
            format!("the {} budget of tier `{}` cannot be met: {why}", time(budget), tier.name)
        };
        let Some(marker) = self.exit_marker(tier) else {
            return self
                .suggestion
                .unmet
                .push(cannot(format!("`{}` leaves out no marker for slow tests", tier.select)));
        };
        let cost = |test: usize| {
            self.timings.costs.tests.get(self.inventory.id(test)).copied().unwrap_or_default()
        };
        let under = |limit: Duration| self.inventory.subset(&members, |test| cost(test) < limit);
        let floor = predict(&under(COSTLY));
        let Some(limit) = limits()
            .find(|&limit| predict(&under(limit)) <= budget.mul_f64(FILL))
            .or((floor <= budget).then_some(COSTLY))
        else {
            let why = format!(
                "its {} under {} alone take about {}",
                count(under(COSTLY).count_ones(..), "test"),
                time(COSTLY),
                time(floor)
            );
            return self.suggestion.unmet.push(cannot(why));
        };
        let mut leaving: Vec<usize> = members.ones().filter(|&test| cost(test) >= limit).collect();
        if under(limit).is_clear() {
            // The tests are all alike, so no limit divides them: keep as many as fit.
            leaving.sort_by_key(|&test| Reverse(cost(test)));
            let fits = |gone: usize| {
                predict(&self.inventory.set_of(leaving[gone..].iter().copied()))
                    <= budget.mul_f64(FILL)
            };
            let gone = Vec::from_iter(0..leaving.len()).partition_point(|&gone| !fits(gone));
            if gone == leaving.len() {
                return self
                    .suggestion
                    .unmet
                    .push(cannot("none of its tests fits by itself".to_owned()));
            }
            leaving.truncate(gone);
        }
        self.mark_slow(marker, leaving, &format!("`{}` has {}", tier.name, time(budget)));
    }

    fn offer_returns(
        &mut self,
        tier: &Tier,
        budget: Duration,
        predict: &impl Fn(&TestSet) -> Duration,
    ) {
        let Some(marker) = self.exit_marker(tier) else { return };
        let inventory = self.inventory;
        let would_return = |&test: &usize| {
            let others: Vec<_> = inventory
                .row(test)
                .markers
                .iter()
                .filter(|name| **name != marker.name)
                .cloned()
                .collect();
            let cost = self.costs[test];
            !cost.is_zero()
                && marker.over.is_none_or(|over| cost < over / 2)
                && tier.select.matches(&others)
        };
        let listed = marker
            .entries
            .iter()
            .filter(|entry| entry.reason.is_none())
            .flat_map(|entry| inventory.range_of(&entry.scope));
        let candidates: &[usize] = &Vec::from_iter(listed.filter(would_return));
        let costs = &self.costs;
        let returning =
            |limit: Duration| candidates.iter().copied().filter(move |&test| costs[test] < limit);
        let members = self.members(tier);
        let fits = |limit: &Duration| {
            predict(&inventory.set_of(members.ones().chain(returning(*limit))))
                <= budget.mul_f64(RETURN_FILL)
        };
        let limit = limits().find(fits).unwrap_or_default();
        self.suggestion
            .could_return
            .extend(returning(limit).map(|test| inventory.id(test).clone()).collect::<Vec<_>>());
    }

    /// Turns slow tests into entries, naming a whole module or binary where that loses little.
    fn gather_slow(&mut self) {
        for (marker, mut slow) in std::mem::take(&mut self.slow) {
            let mut weighed = BTreeSet::new();
            while let Some((&test, reason)) = slow.first_key_value() {
                let id = self.inventory.id(test);
                let mut modules = id.modules();
                let scope = modules
                    .find(|module| {
                        weighed.insert(module.clone()) && self.is_nearly_all_slow(module, &slow)
                    })
                    .unwrap_or_else(|| Scope::Test(id.clone()));
                let tests = self.inventory.range_of(&scope);
                let cost = time(self.costs[tests.clone()].iter().sum());
                let evidence = match scope {
                    Scope::Test(_) => format!("{cost}; {reason}"),
                    Scope::Module { .. } => format!(
                        "{cost} in {}, {} of them slow; {reason}",
                        count(tests.len(), "test"),
                        slow.range(tests.clone()).count()
                    ),
                };
                self.suggestion.additions.push(Addition {
                    marker: marker.clone(),
                    scope,
                    evidence,
                });
                for test in tests {
                    slow.remove(&test);
                    self.gain(marker, test);
                }
            }
        }
    }

    fn is_nearly_all_slow(&self, module: &Scope, slow: &BTreeMap<usize, String>) -> bool {
        let tests = self.inventory.range_of(module);
        let own: Vec<Duration> =
            slow.range(tests.clone()).map(|(test, _)| self.costs[*test]).collect();
        let total = || self.costs[tests.clone()].iter().sum::<Duration>();
        let keeps_something = tests.len() < self.inventory.len();
        own.len() >= MIN_MODULE_TESTS
            && own.len() * 2 >= tests.len()
            && keeps_something
            && own.iter().sum::<Duration>() >= total().mul_f64(WHOLE_MODULE)
    }

    fn project(&mut self, tier: &Tier, budget: Duration, measured: &Measurement) {
        let members = self.members(tier);
        let seconds = self.predictor(tier, measured)(&members);
        self.suggestion.projections.push(Projection {
            tier: tier.name.clone(),
            tests: members.count_ones(..),
            seconds,
            budget,
            workers: measured.conditions.lanes(),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixture, priority::Priorities, schedule::Demands};

    /// `run_ms` is what the first tier was measured at, on one worker.
    fn suggestion(
        definitions: &crate::definitions::Definitions,
        tests: &[(&str, u64)],
        run_ms: u64,
    ) -> Suggestion {
        let (workspace, tier) = (fixture::workspace(["a", "b"]), &definitions.tiers[0]);
        let inventory = fixture::inventory(
            definitions,
            &workspace,
            &tests.iter().map(|(id, _)| id).collect::<Vec<_>>(),
        );
        let mut timings = fixture::timings(tier, run_ms, inventory.tier(tier).count_ones(..));
        timings.costs.absorb(&fixture::costs(tests).tests, &inventory);
        let costs = timings.costs.per_test(&inventory);
        let demands =
            Demands { tests: vec![Default::default(); tests.len()], ..Demands::default() };
        suggest(
            &inventory,
            &timings,
            &|_| Model::new(&inventory, &costs, demands.clone(), &Priorities::default()),
            None,
        )
    }

    fn suggested(tests: &[(&str, u64)], budget_ms: u64) -> (Vec<String>, Vec<String>) {
        let mut definitions = fixture::definitions(&[("slow", "")], &[("fast", "not slow")]);
        definitions.tiers[0].budget = Some(Duration::from_millis(budget_ms));
        let suggestion = suggestion(&definitions, tests, tests.iter().map(|(_, ms)| ms).sum());
        (
            suggestion.additions.iter().map(|addition| addition.scope.to_string()).collect(),
            suggestion.unmet,
        )
    }

    #[test]
    fn only_as_much_leaves_as_the_budget_needs() {
        let tests = [("a long", 9_000), ("a mid", 1_500), ("a quick", 10), ("b quick", 10)];
        assert!(suggested(&tests, 11_000).0.is_empty());
        assert_eq!(suggested(&tests, 5_000).0, ["a long"]);
        assert_eq!(suggested(&tests, 1_000).0, ["a long", "a mid"]);
    }

    #[test]
    fn a_module_goes_whole_only_where_nearly_all_of_it_is_slow() {
        let soak =
            [("a soak::a", 3_000), ("a soak::b", 3_000), ("a soak::c", 3_000), ("a soak::d", 5)];
        let quick =
            [("a p", 5), ("a q", 5), ("a r", 5), ("b lone::long", 3_000), ("b lone::quick", 5)];
        assert_eq!(suggested(&[&soak[..], &quick].concat(), 1_000).0, ["a soak", "b lone::long"]);
    }

    #[test]
    fn a_tier_of_equal_tests_keeps_what_fits() {
        assert_eq!(
            suggested(&[("a w", 1_000), ("a x", 1_000), ("b y", 1_000), ("b z", 1_000)], 2_500).0,
            ["a w", "a x"]
        );
    }

    #[test]
    fn an_impossible_budget_is_said_to_be() {
        let (additions, unmet) = suggested(&[("a x", 200), ("a y", 200), ("a z", 900)], 100);
        assert!(additions.is_empty());
        assert_eq!(
            unmet,
            [
                "the 100ms budget of tier `fast` cannot be met: its 2 tests under 250ms alone take about 400ms"
            ]
        );
    }

    #[test]
    fn listed_tests_are_offered_back_while_there_is_room_and_they_are_well_under_the_threshold() {
        let tests = [
            ("a base", 1_000),
            ("a back", 900),
            ("a near_over", 2_600),
            ("a reasoned", 10),
            ("a too_much", 2_400),
        ];
        let offered = |budget_ms| {
            let mut definitions = fixture::definitions(&[("slow", "")], &[("fast", "not slow")]);
            let entry = |id: &str| crate::definitions::Entry {
                scope: Scope::Test(id.parse().unwrap()),
                reason: id.contains("reasoned").then(String::new),
                until: None,
                span: 0..0,
            };
            definitions.markers[0].entries = tests[1..].iter().map(|(id, _)| entry(id)).collect();
            (definitions.markers[0].over, definitions.tiers[0].budget) =
                (Some(Duration::from_secs(5)), Some(Duration::from_millis(budget_ms)));
            let suggestion = suggestion(&definitions, &tests, 1_000);
            assert_eq!(
                (suggestion.projections[0].tests, suggestion.projections[0].seconds.as_millis()),
                (1, 1_000)
            );
            crate::text::join(suggestion.could_return, ", ")
        };
        assert_eq!([2_000, 3_000, 60_000].map(offered), ["", "a back", "a back, a too_much"]);
    }

    #[test]
    fn a_test_above_a_markers_threshold_gets_it_whatever_the_budget() {
        let mut definitions = fixture::definitions(&[("long", "test(has)")], &[("fast", "all")]);
        definitions.markers[0].over = Some(Duration::from_secs(1));
        let additions = suggestion(
            &definitions,
            &[("a at", 1_000), ("a has", 2_000), ("a over", 1_100)],
            4_100,
        )
        .additions;
        assert_eq!(
            Vec::from_iter(
                additions
                    .iter()
                    .map(|own| format!("{} {}: {}", own.marker, own.scope, own.evidence))
            ),
            ["long a over: 1.1s; over 1s"]
        );
    }

    #[test]
    fn slow_tests_get_a_marker_that_stands_for_cost() {
        let exit_marker = |names: &[&str]| {
            let select = crate::text::join(names.iter().map(|name| format!("not {name}")), " and ");
            let mut definitions = fixture::definitions(
                &Vec::from_iter(names.iter().map(|name| (*name, ""))),
                &[("fast", &select)],
            );
            for marker in &mut definitions.markers {
                marker.excuses = *marker.name == *"parked";
                marker.over = (*marker.name == *"long").then_some(Duration::from_secs(60));
                marker
                    .effects
                    .extend((*marker.name != *"plain").then(|| "network".parse().unwrap()));
            }
            definitions.tiers[0].budget = Some(Duration::from_secs(1));
            suggestion(&definitions, &[("a long", 9_000), ("a quick", 1)], 9_001)
                .additions
                .pop()
                .map(|addition| addition.marker.to_string())
        };
        let all = ["parked", "network", "plain", "long", "slow"];
        assert_eq!(
            [2, 3, 4, 5].map(|count| exit_marker(&all[..count]).unwrap_or_default()),
            ["", "plain", "long", "slow"]
        );
    }
}
