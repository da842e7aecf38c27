//! Where a test is built, and where it is ignored.
//!
//! On each recorded platform and in each build, a test has a [`TestState`]. Take a test that needs
//! the features of the build `db`, is ignored on macOS, and is not compiled for Windows. With short
//! names in place of target triples, its table of states is:
//!
//! ```text
//!           default     db
//! linux     not built   runs
//! mac       not built   ignored
//! windows   not built   not built
//! ```
//!
//! The ledger does not store this table. Nearly every test has one state throughout, and its row
//! should not change when a platform or a build is added. So a [`Presence`] holds one usual state,
//! and an exception for each [`Site`] that differs. A site is a row of the table, a column, or one
//! cell. For the test above:
//!
//! ```text
//! usual           runs
//! build:default   not built   (a column)
//! windows         not built   (a row)
//! mac build:db    ignored     (a cell)
//! ```
//!
//! [`Presence::from_table`] turns a table into this form, and [`Presence::state_on`] reads one cell
//! back.
//!
//! A platform that is not in the table has no exceptions of its own, so the test above is expected
//! to run on FreeBSD in `db`. This is why a portable test needs only one update of the ledger, on
//! any platform.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    config::RunIgnored,
    id::{BuildName, Platform},
};

/// What a listing for one platform and one build says about a test.
///
/// The order of the variants matters. The minimum of several states is the one in which the test is
/// closest to running, which the comments here call the best state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestState {
    #[default]
    Runs,
    Ignored,
    NotBuilt,
}

impl TestState {
    /// True if a tier with this `run-ignored` setting runs a test in this state.
    pub fn is_run_by(self, run_ignored: RunIgnored) -> bool {
        let is_ignored = self == Self::Ignored;
        self != Self::NotBuilt && run_ignored.runs(is_ignored)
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

/// A platform, a build, or one build on one platform. In the ledger these are written as `TRIPLE`,
/// `build:NAME` and `TRIPLE build:NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub struct Site {
    /// `None` for every platform.
    pub platform: Option<Platform>,
    /// `None` for every build.
    pub build: Option<BuildName>,
}

impl Site {
    pub(super) fn whole_platform(platform: &Platform) -> Self {
        Self {
            platform: Some(platform.clone()),
            build: None,
        }
    }

    pub(super) fn whole_build(build: &BuildName) -> Self {
        Self {
            platform: None,
            build: Some(build.clone()),
        }
    }

    pub(super) fn cell(platform: &Platform, build: &BuildName) -> Self {
        Self {
            platform: Some(platform.clone()),
            build: Some(build.clone()),
        }
    }

    /// True if this site includes `build` on `platform`. Without a `platform`, it must include
    /// `build` on all of them.
    pub fn covers(&self, platform: Option<&Platform>, build: &BuildName) -> bool {
        let covers_platform = self.platform.is_none() || self.platform.as_ref() == platform;
        let covers_build = self.build.is_none() || self.build.as_ref() == Some(build);
        covers_platform && covers_build
    }

    /// Where several sites cover a cell, the one with the highest precedence decides.
    fn precedence(&self) -> u8 {
        match (&self.platform, &self.build) {
            (Some(_), Some(_)) => 3,
            (Some(_), None) => 2,
            (None, Some(_)) => 1,
            (None, None) => 0,
        }
    }

    /// The site as words to append to a message, such as ` on linux`, with the space in front.
    pub fn in_words(&self) -> String {
        let mut words = String::new();
        if let Some(platform) = &self.platform {
            words += &format!(" on {platform}");
        }
        if let Some(build) = &self.build {
            words += &format!(" in build `{build}`");
        }
        words
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.platform, &self.build) {
            (Some(platform), Some(build)) => write!(f, "{platform} build:{build}"),
            (None, Some(build)) => write!(f, "build:{build}"),
            (Some(platform), None) => f.write_str(platform),
            (None, None) => Ok(()),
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
        let (platform, build) = match text.split_once("build:") {
            Some((platform, build)) => (platform, Some(BuildName::from(build))),
            None => (text.as_str(), None),
        };
        let platform = match platform.trim() {
            "" => None,
            triple => Some(Platform::from(triple)),
        };
        Self { platform, build }
    }
}

/// A test's state on every platform and in every build. The module's documentation has an example.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Presence {
    /// The state wherever no exception applies. It is never `NotBuilt`, because a test that is
    /// built nowhere has no row in the ledger.
    pub usual: TestState,
    /// Sorted.
    pub exceptions: Vec<(Site, TestState)>,
}

impl Presence {
    /// The test's state on `platform` in `build`.
    ///
    /// An exception for that very cell decides first, then one for the whole platform, then one for
    /// the whole build. Without any of them, the test has its usual state.
    pub fn state_on(&self, platform: &Platform, build: &BuildName) -> TestState {
        let deciding_exception = self
            .exceptions
            .iter()
            .filter(|(site, _)| site.covers(Some(platform), build))
            .max_by_key(|(site, _)| site.precedence());
        match deciding_exception {
            Some((_, state)) => *state,
            None => self.usual,
        }
    }

    /// Describes the table `states[platform][build]` with few exceptions. Returns `None` if the
    /// test is built nowhere.
    ///
    /// It goes from the general to the specific, and each step records only what the steps before
    /// it get wrong. With the table in the module's documentation:
    ///
    /// 1. The usual state is the best one in the table: `runs`.
    /// 2. A build's state is the best one in its column: `not built` for `default`, and `runs` for
    ///    `db`. Only `default` differs from the usual state, so only it gets an exception.
    /// 3. Each platform's row is compared with those states of the builds. `linux` is the same, and
    ///    needs nothing. `windows` differs and has one state throughout, so it gets one exception
    ///    for the whole platform. `mac` differs and is mixed, so it gets one for each cell that
    ///    differs.
    ///
    /// The first two steps take the best state and not the most common one, even where that would
    /// need fewer exceptions. A test that runs on one platform of three is therefore expected to
    /// run on a fourth, until a listing from there says otherwise.
    pub fn from_table(
        states: &[Vec<TestState>],
        platforms: &[Platform],
        builds: &[BuildName],
    ) -> Option<Self> {
        let usual = *states.iter().flatten().min()?;
        if usual == TestState::NotBuilt {
            return None;
        }

        let mut exceptions = Vec::new();
        let mut build_states = Vec::with_capacity(builds.len());
        for (column, build) in builds.iter().enumerate() {
            let best = states.iter().map(|row| row[column]).min()?;
            if best != usual {
                exceptions.push((Site::whole_build(build), best));
            }
            build_states.push(best);
        }

        for (platform, row) in platforms.iter().zip(states) {
            if *row == build_states {
                continue;
            }
            if row.iter().all_equal() {
                exceptions.push((Site::whole_platform(platform), row[0]));
                continue;
            }
            for (column, build) in builds.iter().enumerate() {
                if row[column] != build_states[column] {
                    exceptions.push((Site::cell(platform, build), row[column]));
                }
            }
        }

        exceptions.sort();
        Some(Self { usual, exceptions })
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
    use itertools::repeat_n;

    use super::{
        TestState::{Ignored, NotBuilt, Runs},
        *,
    };

    fn platforms() -> [Platform; 3] {
        ["linux", "mac", "windows"].map(Platform::from)
    }

    fn builds() -> [BuildName; 2] {
        ["default", "db"].map(BuildName::from)
    }

    /// Every possible table of states for those platforms and builds.
    fn all_tables() -> impl Iterator<Item = Vec<Vec<TestState>>> {
        let rows = repeat_n([Runs, Ignored, NotBuilt], builds().len()).multi_cartesian_product();
        repeat_n(rows, platforms().len()).multi_cartesian_product()
    }

    #[test]
    fn a_description_gives_back_every_state() {
        let platforms = platforms();
        let builds = builds();
        for table in all_tables() {
            let presence = Presence::from_table(&table, &platforms, &builds);
            if table.iter().flatten().all(|state| *state == NotBuilt) {
                assert_eq!(presence, None);
                continue;
            }

            let presence = presence.unwrap();
            for (platform, row) in platforms.iter().zip(&table) {
                for (build, state) in builds.iter().zip(row) {
                    assert_eq!(presence.state_on(platform, build), *state, "{presence}");
                }
            }
            for (site, _) in presence.exceptions {
                assert_eq!(Site::from(String::from(site.clone())), site);
            }
        }

        let one_platform = [vec![NotBuilt, NotBuilt]];
        assert_eq!(
            Presence::from_table(&one_platform, &platforms[..1], &builds),
            None
        );
    }

    #[test]
    fn an_exception_is_for_a_build_a_platform_or_one_cell() {
        let table = [
            vec![NotBuilt, Runs],
            vec![NotBuilt, Ignored],
            vec![NotBuilt, NotBuilt],
        ];
        let presence = Presence::from_table(&table, &platforms(), &builds()).unwrap();

        assert_eq!(presence.usual, Runs);
        assert_eq!(
            presence.exceptions,
            [
                (Site::whole_build(&"default".into()), NotBuilt),
                (Site::cell(&"mac".into(), &"db".into()), Ignored),
                (Site::whole_platform(&"windows".into()), NotBuilt),
            ]
        );
        assert_eq!(presence.state_on(&"freebsd".into(), &"db".into()), Runs);
    }
}
