//! What tests were seen to do, judged against what their markers say.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    config::{Marker, effects::Effect},
    finding::{Code, Finding},
    id::TestId,
    inventory::Inventory,
    util::{
        serialization::Seconds,
        text::{count, join, list_or},
    },
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Observation {
    pub effects: BTreeSet<Effect>,
    /// Why the list above may be incomplete.
    pub blind_spots: BTreeSet<String>,
    /// A marker says `observe = false`.
    pub opted_out: bool,
    pub passed: bool,
    #[serde(rename = "cpu-seconds", with = "Seconds")]
    pub cpu: Duration,
    pub peak_memory_kib: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Audit {
    pub tests: BTreeMap<TestId, Observation>,
}

impl Audit {
    fn known<'a>(
        &'a self,
        inventory: &'a Inventory<'_>,
    ) -> impl Iterator<Item = (usize, &'a Observation)> {
        self.tests
            .iter()
            .filter_map(|(id, seen)| Some((inventory.index_of(id)?, seen)))
    }

    /// Tests that did what some marker claims, and carry none that does: the first such marker,
    /// the test, and the evidence.
    pub fn unmarked<'a>(&self, inventory: &Inventory<'a>) -> Vec<(&'a Marker, usize, String)> {
        let markers = &inventory.definitions.markers;
        let mut unmarked = Vec::new();
        for (test, seen) in self.known(inventory) {
            let mut by_marker: BTreeMap<usize, Vec<&Effect>> = BTreeMap::new();
            for effect in &seen.effects {
                let claimants: Vec<usize> = (0..markers.len())
                    .filter(|&m| {
                        markers[m]
                            .effects
                            .iter()
                            .any(|pattern| pattern.matches(effect))
                    })
                    .collect();
                if let Some(&first) = claimants.first()
                    && !claimants
                        .iter()
                        .any(|&m| inventory.row(test).markers.contains(&markers[m].name))
                {
                    by_marker.entry(first).or_default().push(effect);
                }
            }
            unmarked.extend(
                by_marker
                    .into_iter()
                    .map(|(m, effects)| (&markers[m], test, summary(effects))),
            );
        }
        unmarked
    }

    pub fn findings(&self, inventory: &Inventory<'_>, program: &str) -> Vec<Finding> {
        let finding = |code, what: &str, fix: String, evidence: Vec<(usize, String)>| {
            let message = format!("{} {what}", count(evidence.len(), "test"));
            let named = evidence
                .into_iter()
                .map(|(test, line)| (inventory.id(test).clone(), line));
            Finding::new(code, message, fix).with_evidence(named)
        };
        let (mut findings, unmarked) = (Vec::new(), self.unmarked(inventory));
        for marker @ Marker { name, span, .. } in &inventory.definitions.markers {
            let own = unmarked
                .iter()
                .filter(|(claimant, ..)| claimant.name == *name);
            let lacking = finding(
                Code::UnmarkedEffect,
                &format!("did what marker `{name}` stands for, without carrying it"),
                format!("run `{program} suggest --apply`"),
                own.map(|(_, test, evidence)| (*test, evidence.clone()))
                    .collect(),
            );
            let breaking = finding(
                Code::ForbiddenEffect,
                &format!("did what marker `{name}` forbids"),
                format!(
                    "change the test, or take it out of `{name}` and run `{program} ledger-update`"
                ),
                self.forbidden(inventory, marker),
            );
            findings.extend([lacking.at(span), breaking.at(span)]);
        }
        let blind = self
            .known(inventory)
            .filter(|(_, seen)| !seen.blind_spots.is_empty());
        findings.push(finding(
            Code::Unobserved,
            "could not be fully observed",
            "remove the cause, or give the test a marker that has `observe = false`".to_owned(),
            blind
                .map(|(test, seen)| (test, join(&seen.blind_spots, "; ")))
                .collect(),
        ));
        findings.retain(|finding| !finding.tests.is_empty());
        findings
    }

    /// The members of `marker` that did what it forbids, with the evidence.
    fn forbidden(&self, inventory: &Inventory<'_>, marker: &Marker) -> Vec<(usize, String)> {
        let is_forbidden = |effect: &&Effect| marker.forbids.iter().any(|own| own.matches(effect));
        self.known(inventory)
            .filter(|(test, _)| inventory.row(*test).markers.contains(&marker.name))
            .map(|(test, seen)| (test, summary(seen.effects.iter().filter(is_forbidden))))
            .filter(|(_, evidence)| !evidence.is_empty())
            .collect()
    }

    /// Paths that several tests write.
    pub fn races(&self) -> BTreeMap<&str, Vec<&TestId>> {
        let mut writers: BTreeMap<&str, Vec<&TestId>> = BTreeMap::new();
        for (id, seen) in &self.tests {
            for effect in &seen.effects {
                if let Effect::Write(path) | Effect::WriteOutside(path) = effect {
                    writers.entry(path).or_default().push(id);
                }
            }
        }
        writers.retain(|_, tests| tests.len() > 1);
        writers
    }

    /// Unmarked tests that ran to their end in full view, and did nothing that we watch for.
    pub fn pure(&self, inventory: &Inventory<'_>) -> Vec<TestId> {
        let is_pure = |seen: &Observation| {
            seen.passed && !seen.opted_out && seen.effects.is_empty() && seen.blind_spots.is_empty()
        };
        let pure = self
            .known(inventory)
            .filter(|(test, seen)| is_pure(seen) && inventory.row(*test).markers.is_empty());
        pure.map(|(test, _)| inventory.id(test).clone()).collect()
    }

    /// One line on how many tests had each kind of effect.
    pub fn tally(&self) -> String {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for seen in self.tests.values() {
            let kinds: BTreeSet<_> = seen.effects.iter().map(|effect| effect.parts().0).collect();
            kinds
                .into_iter()
                .for_each(|kind| *counts.entry(kind).or_default() += 1);
        }
        let each = counts.iter().map(|(kind, tests)| format!("{kind} {tests}"));
        format!("Tests with effects: {}.", list_or(each, "none seen"))
    }
}

/// The first few effects, and how many more there are.
fn summary<'a>(effects: impl IntoIterator<Item = &'a Effect>) -> String {
    const SHOWN: usize = 3;
    let effects: Vec<_> = effects.into_iter().collect();
    let more = effects
        .len()
        .checked_sub(SHOWN)
        .filter(|&more| more > 0)
        .map(|more| format!(" and {more} more"));
    join(effects.iter().take(SHOWN), ", ") + &more.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn any_marker_that_claims_an_effect_is_enough() {
        let mut definitions = fixture::definitions(&[("heavy", ""), ("cli", "test(=marked)")], &[]);
        definitions
            .markers
            .iter_mut()
            .for_each(|marker| marker.effects = vec!["spawn".parse().unwrap()]);
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a bare", "a marked"]);
        let spawns = Observation {
            effects: [Effect::Spawn("/bin/sh".into())].into(),
            ..Observation::default()
        };
        let audit = Audit {
            tests: inventory
                .ids(&inventory.built_tests())
                .into_iter()
                .map(|id| (id, spawns.clone()))
                .collect(),
        };
        let findings = audit.findings(&inventory, "cargo tiers");
        assert!(findings[0].message.contains("`heavy`"));
        assert_eq!(
            findings
                .iter()
                .map(|finding| (finding.code, &finding.details[..]))
                .collect::<Vec<_>>(),
            [(
                Code::UnmarkedEffect,
                &["a bare: spawn /bin/sh".to_owned()][..]
            )]
        );
    }

    #[test]
    fn only_a_passing_unmarked_test_in_full_view_is_pure() {
        let mut definitions = fixture::definitions(&[("unit", "test(unit)")], &[]);
        definitions.markers[0].forbids = vec!["write".parse().unwrap()];
        let clean = Observation {
            passed: true,
            ..Observation::default()
        };
        let writes = |paths: &[&str]| Observation {
            effects: paths
                .iter()
                .map(|path| Effect::Write((*path).into()))
                .collect(),
            ..clean.clone()
        };
        let tests = [
            (
                "a blind",
                Observation {
                    blind_spots: ["io_uring".into()].into(),
                    ..clean.clone()
                },
            ),
            ("a failed", Observation::default()),
            (
                "a opted_out",
                Observation {
                    opted_out: true,
                    ..clean.clone()
                },
            ),
            ("a pure", clean.clone()),
            ("a unit_pure", clean.clone()),
            ("a unit_writes", writes(&["1", "2", "3", "4", "5"])),
            ("a writes", writes(&["1"])),
        ];
        let workspace = fixture::workspace(["a"]);
        let inventory =
            fixture::inventory(&definitions, &workspace, &tests.clone().map(|(id, _)| id));
        let audit = Audit {
            tests: tests.map(|(id, seen)| (id.parse().unwrap(), seen)).into(),
        };
        assert_eq!(join(audit.pure(&inventory), ", "), "a pure");
        assert_eq!(
            (Vec::from_iter(audit.races().into_keys()), audit.tally()),
            (vec!["1"], "Tests with effects: write 2.".into())
        );
        let found: Vec<_> = audit
            .findings(&inventory, "")
            .iter()
            .map(|finding| format!("{} {}", finding.code, finding.details.concat()))
            .collect();
        assert_eq!(
            found,
            [
                "forbidden-effect a unit_writes: write 1, write 2, write 3 and 2 more",
                "unobserved a blind: io_uring"
            ]
        );
    }

    #[test]
    fn only_effects_that_are_left_out_are_counted() {
        let effects = ["1", "2", "3"].map(|path| Effect::Write(path.into()));
        assert_eq!(summary(&effects), "write 1, write 2, write 3");
    }
}
