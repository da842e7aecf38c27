//! What tests were seen to do, judged against what their markers say.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
    time::Duration,
};

use globset::{Glob, GlobMatcher};
use serde::{Deserialize, Serialize};

use crate::{
    cost::seconds,
    definitions::Marker,
    finding::{Code, Finding},
    id::TestId,
    inventory::Inventory,
    text::{count, did_you_mean, join},
};

/// Paths inside the workspace are relative to its root; others are absolute.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Network(String),
    Loopback(String),
    Spawn(String),
    Open(String),
    Write(String),
    /// No marker can claim this, but two tests that write the same path race.
    WriteOutside(String),
    /// No marker can claim this either, but the other end may do anything.
    LocalSocket(String),
}

impl Effect {
    pub fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Network(address) => ("network", address),
            Self::Loopback(address) => ("loopback", address),
            Self::Spawn(program) => ("spawn", program),
            Self::Open(path) => ("open", path),
            Self::Write(path) => ("write", path),
            Self::WriteOutside(path) => ("write-outside", path),
            Self::LocalSocket(path) => ("local-socket", path),
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, evidence) = self.parts();
        write!(f, "{kind} {evidence}")
    }
}

/// An item of a marker's `effects` or `forbids`.
#[derive(Clone, Debug)]
pub struct EffectPattern {
    kind: &'static str,
    glob: Option<GlobMatcher>,
}

impl FromStr for EffectPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const KINDS: [&str; 5] = ["network", "loopback", "spawn", "open", "write"];
        let (name, glob) =
            text.split_once(':').map_or((text, None), |(name, glob)| (name, Some(glob)));
        let kind = KINDS
            .into_iter()
            .find(|kind| *kind == name)
            .ok_or_else(|| format!("unknown effect `{name}`; {}", did_you_mean(name, KINDS)))?;
        match (kind, glob) {
            ("open", None) => Err("`open` needs a glob, as in `open:*.safetensors`".to_owned()),
            (_, None) => Ok(Self { kind, glob: None }),
            ("open" | "spawn", Some(glob)) => Ok(Self {
                kind,
                glob: Some(Glob::new(glob).map_err(|error| error.to_string())?.compile_matcher()),
            }),
            _ => Err(format!("`{kind}` takes no glob")),
        }
    }
}

impl EffectPattern {
    pub fn watches_opens(&self) -> bool {
        self.kind == "open"
    }

    /// A glob may match the whole path, or its last components.
    pub fn matches(&self, effect: &Effect) -> bool {
        let (kind, path) = effect.parts();
        let mut tails =
            std::iter::once(path).chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
        kind == self.kind
            && self.glob.as_ref().is_none_or(|glob| tails.any(|tail| glob.is_match(tail)))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Observation {
    pub effects: BTreeSet<Effect>,
    /// Why the list above may be incomplete.
    pub blind_spots: BTreeSet<String>,
    /// A marker says `observe = false`.
    pub opted_out: bool,
    pub passed: bool,
    #[serde(rename = "cpu-seconds", with = "seconds")]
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
        self.tests.iter().filter_map(|(id, seen)| Some((inventory.index_of(id)?, seen)))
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
                    .filter(|&m| markers[m].effects.iter().any(|pattern| pattern.matches(effect)))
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
                by_marker.into_iter().map(|(m, effects)| (&markers[m], test, summary(effects))),
            );
        }
        unmarked
    }

    pub fn findings(&self, inventory: &Inventory<'_>, program: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut report = |code, what: String, fix: String, span, evidence: Vec<(usize, String)>| {
            let finding =
                Finding::new(code, format!("{} {what}", count(evidence.len(), "test")), fix);
            let finding = Finding { place: span, ..finding }.with_evidence(
                evidence.into_iter().map(|(test, line)| (inventory.id(test).clone(), line)),
            );
            findings.extend((!finding.tests.is_empty()).then_some(finding));
        };
        let unmarked = self.unmarked(inventory);
        for marker in &inventory.definitions.markers {
            let (name, place) =
                (&marker.name, || Some(crate::finding::Place::Definitions(marker.span.clone())));
            let own = unmarked
                .iter()
                .filter(|(claimant, ..)| claimant.name == *name)
                .map(|(_, test, evidence)| (*test, evidence.clone()));
            report(
                Code::UnmarkedEffect,
                format!("did what marker `{name}` stands for, without carrying it"),
                format!("run `{program} suggest --apply`"),
                place(),
                own.collect(),
            );
            let broken = self
                .known(inventory)
                .filter(|(test, _)| inventory.row(*test).markers.contains(name))
                .filter_map(|(test, seen)| {
                    let forbidden: Vec<_> = seen
                        .effects
                        .iter()
                        .filter(|effect| {
                            marker.forbids.iter().any(|pattern| pattern.matches(effect))
                        })
                        .collect();
                    (!forbidden.is_empty()).then(|| (test, summary(forbidden)))
                });
            let fix = format!(
                "change the test, or take it out of `{name}` and run `{program} ledger-update`"
            );
            report(
                Code::ForbiddenEffect,
                format!("did what marker `{name}` forbids"),
                fix,
                place(),
                broken.collect(),
            );
        }
        let blind = self
            .known(inventory)
            .filter(|(_, seen)| !seen.blind_spots.is_empty())
            .map(|(test, seen)| (test, join(&seen.blind_spots, "; ")));
        let fix =
            "remove the cause, or give the test a marker that has `observe = false`".to_owned();
        report(
            Code::Unobserved,
            "could not be fully observed".to_owned(),
            fix,
            None,
            blind.collect(),
        );
        findings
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

    /// How many tests had each kind of effect.
    pub fn counts(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for seen in self.tests.values() {
            let kinds: BTreeSet<_> = seen.effects.iter().map(|effect| effect.parts().0).collect();
            kinds.into_iter().for_each(|kind| *counts.entry(kind).or_default() += 1);
        }
        counts
    }
}

/// The first few effects, and how many more there are.
pub fn summary<'a>(effects: impl IntoIterator<Item = &'a Effect>) -> String {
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
    fn a_glob_matches_whole_components_from_the_end() {
        let matches = |pattern: &str, path: &str| {
            pattern.parse::<EffectPattern>().unwrap().matches(&Effect::Spawn(path.into()))
        };
        assert_eq!(
            ["open:*", "spawn:*"]
                .map(|pattern| pattern.parse::<EffectPattern>().unwrap().watches_opens()),
            [true, false]
        );
        assert!(
            matches("spawn", "/bin/sh")
                && matches("spawn:cargo", "/opt/bin/cargo")
                && matches("spawn:debug/*", "target/debug/app")
        );
        assert!(
            !matches("spawn:cargo", "/opt/bin/not-cargo")
                && !matches("spawn:cargo", "/cargo/bin/rustc")
                && !matches("open:sh", "/bin/sh")
        );
    }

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
                .ids(&inventory.built())
                .into_iter()
                .map(|id| (id, spawns.clone()))
                .collect(),
        };
        let findings = audit.findings(&inventory, "cargo tiers");
        assert!(findings[0].message.contains("`heavy`"));
        assert_eq!(
            findings.iter().map(|finding| (finding.code, &finding.details[..])).collect::<Vec<_>>(),
            [(Code::UnmarkedEffect, &["a bare: spawn /bin/sh".to_owned()][..])]
        );
    }

    #[test]
    fn only_a_passing_unmarked_test_in_full_view_is_pure() {
        let mut definitions = fixture::definitions(&[("unit", "test(unit)")], &[]);
        definitions.markers[0].forbids = vec!["write".parse().unwrap()];
        let clean = Observation { passed: true, ..Observation::default() };
        let writes = |paths: &[&str]| Observation {
            effects: paths.iter().map(|path| Effect::Write((*path).into())).collect(),
            ..clean.clone()
        };
        let tests = [
            ("a blind", Observation { blind_spots: ["io_uring".into()].into(), ..clean.clone() }),
            ("a failed", Observation::default()),
            ("a opted_out", Observation { opted_out: true, ..clean.clone() }),
            ("a pure", clean.clone()),
            ("a unit_pure", clean.clone()),
            ("a unit_writes", writes(&["1", "2", "3", "4", "5"])),
            ("a writes", writes(&["1"])),
        ];
        let workspace = fixture::workspace(["a"]);
        let inventory =
            fixture::inventory(&definitions, &workspace, &tests.clone().map(|(id, _)| id));
        let audit = Audit { tests: tests.map(|(id, seen)| (id.parse().unwrap(), seen)).into() };
        assert_eq!(join(audit.pure(&inventory), ", "), "a pure");
        assert_eq!(
            (Vec::from_iter(audit.races().into_keys()), audit.counts()),
            (vec!["1"], [("write", 2)].into())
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
}
