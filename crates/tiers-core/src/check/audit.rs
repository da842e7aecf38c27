//! Checks what tests were observed to do against the `effects` and `forbids` of the markers.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    config::{Marker, effects::Effect},
    finding::{Code, Finding},
    id::{MarkerName, TestId},
    inventory::Inventory,
    util::{
        serialization::Seconds,
        text::{count, list_or},
    },
};

/// A line of evidence names this many effects, and only counts the rest.
const MAX_EFFECTS_SHOWN: usize = 3;

/// What one test and its child processes did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Observation {
    pub effects: BTreeSet<Effect>,
    /// The reasons why `effects` may be incomplete.
    pub blind_spots: BTreeSet<String>,
    /// True if the test was not observed, because it has a marker with `observe = false`.
    pub opted_out: bool,
    pub passed: bool,
    #[serde(rename = "cpu-seconds", with = "Seconds")]
    pub cpu: Duration,
    pub peak_memory_kib: u64,
}

impl Observation {
    /// True if the test ran to its end, was fully observed, and had no effect.
    fn is_pure(&self) -> bool {
        self.passed && !self.opted_out && self.effects.is_empty() && self.blind_spots.is_empty()
    }
}

/// The observations of one run of `audit`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Audit {
    pub tests: BTreeMap<TestId, Observation>,
}

/// A marker that a test should have because of its effects, and lacks.
pub struct MissingMarker<'a> {
    pub marker: &'a Marker,
    /// The test's index in the inventory.
    pub test: usize,
    /// The effects that call for the marker, in words.
    pub evidence: String,
}

impl Audit {
    /// The audit's findings. `program` is how the user runs this tool, such as `cargo xtask`.
    pub fn findings(&self, inventory: &Inventory<'_>, program: &str) -> Vec<Finding> {
        let missing_markers = self.unmarked(inventory);
        let mut findings = Vec::new();
        for marker in &inventory.definitions.markers {
            findings.extend(unmarked_effect(
                inventory,
                marker,
                &missing_markers,
                program,
            ));
            findings.extend(self.forbidden_effect(inventory, marker, program));
        }
        findings.extend(self.unobserved(inventory));
        findings
    }

    /// The markers that tests lack for the effects that they had, by test and then in the order of
    /// tiers.toml.
    pub fn unmarked<'a>(&self, inventory: &Inventory<'a>) -> Vec<MissingMarker<'a>> {
        let markers = &inventory.definitions.markers;
        let mut missing_markers = Vec::new();
        for (test, observation) in self.observations_in(inventory) {
            let test_markers = &inventory.row(test).markers;
            let mut effects_by_marker: BTreeMap<usize, Vec<&Effect>> = BTreeMap::new();
            for effect in &observation.effects {
                if let Some(index) = marker_needed_for(effect, markers, test_markers) {
                    effects_by_marker.entry(index).or_default().push(effect);
                }
            }

            for (index, effects) in effects_by_marker {
                missing_markers.push(MissingMarker {
                    marker: &markers[index],
                    test,
                    evidence: summarize(&effects),
                });
            }
        }
        missing_markers
    }

    fn forbidden_effect(
        &self,
        inventory: &Inventory<'_>,
        marker: &Marker,
        program: &str,
    ) -> Option<Finding> {
        let name = &marker.name;
        let mut evidence = Vec::new();
        for (test, observation) in self.observations_in(inventory) {
            if !inventory.row(test).markers.contains(name) {
                continue;
            }
            let forbidden: Vec<&Effect> = observation
                .effects
                .iter()
                .filter(|effect| marker.forbids.iter().any(|pattern| pattern.matches(effect)))
                .collect();
            if !forbidden.is_empty() {
                evidence.push((inventory.id(test).clone(), summarize(&forbidden)));
            }
        }

        let description = format!("had an effect that marker `{name}` forbids");
        let fix = format!(
            "change the test, or remove the marker `{name}` from it and run `{program} \
             ledger-update`"
        );
        let finding = report_tests(Code::ForbiddenEffect, evidence, &description, &fix)?;
        Some(finding.at(&marker.span))
    }

    fn unobserved(&self, inventory: &Inventory<'_>) -> Option<Finding> {
        let mut evidence = Vec::new();
        for (test, observation) in self.observations_in(inventory) {
            if !observation.blind_spots.is_empty() {
                let blind_spots = observation.blind_spots.iter().join("; ");
                evidence.push((inventory.id(test).clone(), blind_spots));
            }
        }

        let description = "could not be fully observed";
        let fix =
            "remove the cause shown above, or give the test a marker that has `observe = false`";
        report_tests(Code::Unobserved, evidence, description, fix)
    }

    /// The paths that several tests write, each with those tests.
    pub fn shared_writes(&self) -> BTreeMap<&str, Vec<&TestId>> {
        let mut writers: BTreeMap<&str, Vec<&TestId>> = BTreeMap::new();
        for (id, observation) in &self.tests {
            for effect in &observation.effects {
                if let Effect::Write(path) | Effect::WriteOutside(path) = effect {
                    writers.entry(path).or_default().push(id);
                }
            }
        }
        writers.retain(|_, tests| tests.len() > 1);
        writers
    }

    /// The tests without any marker that passed, were fully observed, and had no effect.
    pub fn pure_tests(&self, inventory: &Inventory<'_>) -> Vec<TestId> {
        let mut pure_tests = Vec::new();
        for (test, observation) in self.observations_in(inventory) {
            if observation.is_pure() && inventory.row(test).markers.is_empty() {
                pure_tests.push(inventory.id(test).clone());
            }
        }
        pure_tests
    }

    /// One line that says how many tests had each kind of effect.
    pub fn effect_counts_line(&self) -> String {
        let mut tests_by_kind: BTreeMap<&str, usize> = BTreeMap::new();
        for observation in self.tests.values() {
            let mut kinds = BTreeSet::new();
            for effect in &observation.effects {
                let (kind, _) = effect.parts();
                kinds.insert(kind);
            }
            for kind in kinds {
                *tests_by_kind.entry(kind).or_default() += 1;
            }
        }

        let counts = tests_by_kind
            .iter()
            .map(|(kind, tests)| format!("{kind} {tests}"));
        format!("Tests with effects: {}.", list_or(counts, "none seen"))
    }

    /// Each observation with the index of its test. Tests that are not in `inventory`, such as
    /// those deleted since the audit, are left out.
    fn observations_in<'a>(
        &'a self,
        inventory: &'a Inventory<'_>,
    ) -> impl Iterator<Item = (usize, &'a Observation)> {
        self.tests
            .iter()
            .filter_map(|(id, observation)| Some((inventory.index_of(id)?, observation)))
    }
}

/// The index of the marker that a test with `test_markers` still needs for `effect`.
///
/// Any marker whose `effects` list it is enough. If `heavy` and then `cli` both list `spawn`, a
/// test that spawns may have either. If it has neither, it needs the first, `heavy`.
fn marker_needed_for(
    effect: &Effect,
    markers: &[Marker],
    test_markers: &[MarkerName],
) -> Option<usize> {
    let mut first_listing = None;
    for (index, marker) in markers.iter().enumerate() {
        if marker.effects.iter().any(|pattern| pattern.matches(effect)) {
            if test_markers.contains(&marker.name) {
                return None;
            }
            first_listing.get_or_insert(index);
        }
    }
    first_listing
}

fn unmarked_effect(
    inventory: &Inventory<'_>,
    marker: &Marker,
    missing_markers: &[MissingMarker<'_>],
    program: &str,
) -> Option<Finding> {
    let name = &marker.name;
    let evidence = missing_markers
        .iter()
        .filter(|missing| missing.marker.name == *name)
        .map(|missing| (inventory.id(missing.test).clone(), missing.evidence.clone()))
        .collect();

    let description = format!("had an effect that requires the marker `{name}`");
    let fix = format!("run `{program} suggest --apply` to add the marker");
    let finding = report_tests(Code::UnmarkedEffect, evidence, &description, &fix)?;
    Some(finding.at(&marker.span))
}

/// One finding for all the tests in `evidence`, if there are any. In its message, `description`
/// follows the number of tests.
fn report_tests(
    code: Code,
    evidence: Vec<(TestId, String)>,
    description: &str,
    fix: &str,
) -> Option<Finding> {
    if evidence.is_empty() {
        return None;
    }
    let message = format!("{} {description}", count(evidence.len(), "test"));
    Some(Finding::new(code, message, fix).with_evidence(evidence))
}

/// The first few effects, and how many more there are.
fn summarize(effects: &[&Effect]) -> String {
    let mut summary = effects.iter().take(MAX_EFFECTS_SHOWN).join(", ");
    if effects.len() > MAX_EFFECTS_SHOWN {
        summary += &format!(" and {} more", effects.len() - MAX_EFFECTS_SHOWN);
    }
    summary
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    fn audit_of(tests: &[(&str, Observation)]) -> Audit {
        let tests = tests
            .iter()
            .map(|(id, observation)| (id.parse().unwrap(), observation.clone()))
            .collect();
        Audit { tests }
    }

    /// A test that passed, and did nothing but write `paths`.
    fn writing(paths: &[&str]) -> Observation {
        Observation {
            effects: paths
                .iter()
                .map(|&path| Effect::Write(path.into()))
                .collect(),
            passed: true,
            ..Observation::default()
        }
    }

    #[test]
    fn any_marker_that_claims_an_effect_is_enough() {
        let mut definitions = fixture::definitions(&[("heavy", ""), ("cli", "test(=marked)")], &[]);
        for marker in &mut definitions.markers {
            marker.effects = vec!["spawn".parse().unwrap()];
        }
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a bare", "a marked"]);
        let spawns = Observation {
            effects: [Effect::Spawn("/bin/sh".into())].into(),
            ..Observation::default()
        };
        let audit = audit_of(&[("a bare", spawns.clone()), ("a marked", spawns)]);

        let findings = audit.findings(&inventory, "cargo tiers");
        assert_eq!(findings.len(), 1);
        assert_eq!(findings[0].code, Code::UnmarkedEffect);
        assert!(findings[0].message.contains("`heavy`"));
        assert_eq!(findings[0].details, ["a bare: spawn /bin/sh"]);
    }

    #[test]
    fn only_a_passing_unmarked_test_in_full_view_is_pure() {
        let clean = writing(&[]);
        let blind = Observation {
            blind_spots: ["io_uring".into()].into(),
            ..clean.clone()
        };
        let opted_out = Observation {
            opted_out: true,
            ..clean.clone()
        };
        let tests = [
            ("a blind", blind),
            ("a failed", Observation::default()),
            ("a opted_out", opted_out),
            ("a pure", clean.clone()),
            ("a unit_pure", clean),
            ("a unit_writes", writing(&["1", "2", "3", "4", "5"])),
            ("a writes", writing(&["1"])),
        ];
        let audit = audit_of(&tests);

        let mut definitions = fixture::definitions(&[("unit", "test(unit)")], &[]);
        definitions.markers[0].forbids = vec!["write".parse().unwrap()];
        let workspace = fixture::workspace(["a"]);
        let inventory = fixture::inventory(&definitions, &workspace, &tests.map(|(id, _)| id));

        assert_eq!(audit.pure_tests(&inventory).iter().join(", "), "a pure");
        assert_eq!(audit.shared_writes().into_keys().collect_vec(), ["1"]);
        assert_eq!(audit.effect_counts_line(), "Tests with effects: write 2.");

        let findings: Vec<String> = audit
            .findings(&inventory, "")
            .iter()
            .map(|finding| format!("{} {}", finding.code, finding.details.concat()))
            .collect();
        assert_eq!(
            findings,
            [
                "forbidden-effect a unit_writes: write 1, write 2, write 3 and 2 more",
                "unobserved a blind: io_uring"
            ]
        );
    }

    #[test]
    fn only_effects_that_are_left_out_are_counted() {
        let effects = ["1", "2", "3"].map(|path| Effect::Write(path.into()));
        assert_eq!(summarize(&effects.each_ref()), "write 1, write 2, write 3");
    }
}
