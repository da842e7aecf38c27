//! Where a test is built, and where it is ignored.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    config::RunIgnored,
    id::{BuildName, Platform},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestState {
    #[default]
    Runs,
    Ignored,
    NotBuilt,
}

impl TestState {
    pub fn is_run_by(self, run_ignored: RunIgnored) -> bool {
        self != Self::NotBuilt && run_ignored.runs(self == Self::Ignored)
    }
}

impl fmt::Display for TestState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Runs => "runs",
            Self::Ignored => "ignored",
            Self::NotBuilt => "not built",
        })
    }
}

/// A platform, a build, or one build on one platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub struct Site {
    pub platform: Option<Platform>,
    pub build: Option<BuildName>,
}

impl Site {
    /// Without a `platform`, whether it covers `build` on all of them.
    pub fn covers(&self, platform: Option<&Platform>, build: &BuildName) -> bool {
        (self.platform.is_none() || self.platform.as_ref() == platform)
            && self.build.as_ref().is_none_or(|named| named == build)
    }

    /// Words to follow a statement, with a space in front.
    pub fn in_words(&self) -> String {
        let mut words = String::new();
        if let Some(platform) = &self.platform {
            words += &format!(" on {platform}");
        }
        if let Some(build) = &self.build {
            words += &format!(" with the {build} build's flags");
        }
        words
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.platform, &self.build) {
            (Some(platform), Some(build)) => write!(f, "{platform} build:{build}"),
            (None, Some(build)) => write!(f, "build:{build}"),
            (platform, None) => f.write_str(platform.as_deref().unwrap_or_default()),
        }
    }
}

impl From<Site> for String {
    fn from(site: Site) -> Self {
        site.to_string()
    }
}

impl From<String> for Site {
    fn from(text: String) -> Self {
        let (platform, build) = text
            .split_once("build:")
            .map_or((&*text, None), |(platform, build)| (platform, Some(build)));
        let platform = Some(platform.trim()).filter(|platform| !platform.is_empty());
        Self {
            platform: platform.map(Platform::from),
            build: build.map(BuildName::from),
        }
    }
}

/// A test's state everywhere: the usual one, and the sites that differ. A site that nobody has
/// recorded has the usual state, which is why a portable test needs one update and no more.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Presence {
    /// Never `NotBuilt`.
    pub usual: TestState,
    /// Sorted.
    pub exceptions: Vec<(Site, TestState)>,
}

impl Presence {
    pub fn at(&self, platform: &Platform, build: &BuildName) -> TestState {
        let most_specific = self
            .exceptions
            .iter()
            .filter(|(site, _)| site.covers(Some(platform), build))
            .max_by_key(|(site, _)| (site.platform.is_some(), site.build.is_some()));
        most_specific.map_or(self.usual, |(_, state)| *state)
    }

    /// The shortest description of `states[platform][build]`; `None` if the test is built nowhere.
    pub fn describing(
        states: &[Vec<TestState>],
        platforms: &[Platform],
        builds: &[BuildName],
    ) -> Option<Self> {
        let usual = states
            .iter()
            .flatten()
            .copied()
            .min()
            .filter(|&state| state != TestState::NotBuilt)?;
        let mut presence = Self {
            usual,
            exceptions: Vec::new(),
        };
        let mut note = |platform: Option<&Platform>, build: Option<&BuildName>, state| {
            presence.exceptions.push((
                Site {
                    platform: platform.cloned(),
                    build: build.cloned(),
                },
                state,
            ));
        };
        let by_build: Vec<TestState> = (0..builds.len())
            .map(|b| states.iter().map(|row| row[b]).min().unwrap_or(usual))
            .collect();
        for (build, &state) in builds
            .iter()
            .zip(&by_build)
            .filter(|(_, state)| **state != usual)
        {
            note(None, Some(build), state);
        }
        for (platform, row) in platforms
            .iter()
            .zip(states)
            .filter(|(_, row)| **row != by_build)
        {
            if row.iter().all(|&state| state == row[0]) {
                note(Some(platform), None, row[0]);
                continue;
            }
            for b in (0..builds.len()).filter(|&b| row[b] != by_build[b]) {
                note(Some(platform), Some(&builds[b]), row[b]);
            }
        }
        presence.exceptions.sort();
        Some(presence)
    }
}

impl fmt::Display for Presence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.usual)?;
        for (site, state) in &self.exceptions {
            write!(f, ", {state}{}", site.in_words())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_gives_back_every_state() {
        let platforms = ["linux", "mac", "windows"].map(Platform::from);
        let builds = ["default", "full"].map(BuildName::from);
        let all = [TestState::Runs, TestState::Ignored, TestState::NotBuilt];
        for case in 0..3_usize.pow(6) - 1 {
            let state = |cell: usize| all[case / 3_usize.pow(cell as u32) % 3];
            let states: Vec<_> = (0..3)
                .map(|p| vec![state(2 * p), state(2 * p + 1)])
                .collect();
            let presence = Presence::describing(&states, &platforms, &builds).unwrap();
            for (p, b) in (0..6).map(|cell| (cell / 2, cell % 2)) {
                assert_eq!(
                    presence.at(&platforms[p], &builds[b]),
                    states[p][b],
                    "{presence}"
                );
            }
            assert!(
                presence
                    .exceptions
                    .iter()
                    .all(|(site, _)| Site::from(String::from(site.clone())) == *site)
            );
        }
        assert_eq!(
            Presence::describing(&[vec![TestState::NotBuilt; 2]], &platforms[..1], &builds),
            None
        );
    }
}
