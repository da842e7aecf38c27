//! The platforms and builds in which a test has a mark or a marker.
//!
//! A test nearly always has a marker everywhere or nowhere. But a `#[mark]` may be under
//! `cfg_attr`, and `deps()`, `rdeps()` and `default()` may select different tests on different
//! platforms. Whether the test has the marker is then a table, like the one behind a [`Presence`]:
//!
//! ```text
//!           default   db    gpu
//! linux     yes       yes   yes
//! mac       no        yes   yes
//! windows   no        yes   no
//! ```
//!
//! [`Sites`] records the table as a list of sites that cover every "yes" and no "no". To keep the
//! list short, each "yes" is widened as far as it can be:
//!
//! 1. to its whole build, if that column has no "no". Here that gives `build:db`.
//! 2. otherwise to its whole platform, if that row has no "no". Here that gives `linux`.
//! 3. otherwise not at all. Here that leaves `mac build:gpu`.
//!
//! A cell in which the test is not built is neither "yes" nor "no", so it never prevents widening.
//!
//! To look a cell up, [`Sites::covers`] asks whether any site in the list covers it. So unlike a
//! `Presence`, the list has no exceptions and no precedence. On an operating system that nobody has
//! recorded, only the sites for whole builds apply: on FreeBSD, the test above has the marker in
//! `db` alone.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Presence, Site, TestState};
use crate::id::{BuildName, Platform};

/// Where a test has a mark or a marker, as a sorted list.
///
/// The empty list, which is the default, means everywhere. There is no value for nowhere, since the
/// mark or marker is then not recorded at all.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sites(Vec<Site>);

/// One cell of the table: whether a test is marked on one platform in one build.
struct Cell<'a> {
    platform: &'a Platform,
    build: &'a BuildName,
    is_marked: bool,
}

impl Sites {
    /// Describes where `is_marked` is true, or returns `None` if that is nowhere. Only the
    /// platforms and builds in which the test is built, according to `presence`, are considered.
    pub fn where_built<'a>(
        presence: &Presence,
        platforms: impl IntoIterator<Item = &'a Platform>,
        builds: &'a [BuildName],
        is_marked: impl Fn(&Platform, &BuildName) -> bool,
    ) -> Option<Self> {
        let mut cells = Vec::new();
        for platform in platforms {
            for build in builds {
                if presence.state_on(platform, build) != TestState::NotBuilt {
                    cells.push(Cell {
                        platform,
                        build,
                        is_marked: is_marked(platform, build),
                    });
                }
            }
        }
        Self::describing(&cells)
    }

    /// A short list of sites that covers the marked `cells` and none of the others, or `None` if no
    /// cell is marked.
    fn describing(cells: &[Cell<'_>]) -> Option<Self> {
        if !cells.iter().any(|cell| cell.is_marked) {
            return None;
        }
        let unmarked: Vec<&Cell<'_>> = cells.iter().filter(|cell| !cell.is_marked).collect();
        if unmarked.is_empty() {
            return Some(Self::default());
        }

        let mut sites: Vec<Site> = cells
            .iter()
            .filter(|cell| cell.is_marked)
            .map(|cell| widest_site(cell, &unmarked))
            .collect();
        sites.sort();
        sites.dedup();
        Some(Self(sites))
    }

    pub fn is_everywhere(&self) -> bool {
        self.0.is_empty()
    }

    /// True if the sites include `build` on `platform`. Without a `platform`, they must include the
    /// whole build.
    pub fn covers(&self, platform: Option<&Platform>, build: &BuildName) -> bool {
        self.is_everywhere() || self.0.iter().any(|site| site.covers(platform, build))
    }

    /// The platform of each site that names one. A platform may come more than once.
    pub fn named_platforms(&self) -> impl Iterator<Item = &Platform> {
        self.0.iter().filter_map(|site| site.platform.as_ref())
    }
}

/// The widest site that covers `cell` and none of the `unmarked` cells.
fn widest_site(cell: &Cell<'_>, unmarked: &[&Cell<'_>]) -> Site {
    if unmarked.iter().all(|other| other.build != cell.build) {
        Site::whole_build(cell.build)
    } else if unmarked.iter().all(|other| other.platform != cell.platform) {
        Site::whole_platform(cell.platform)
    } else {
        Site::cell(cell.platform, cell.build)
    }
}

/// Writes words to append to a marker's name, such as ` only on linux and on mac`, with the space
/// in front. For everywhere it writes nothing.
impl fmt::Display for Sites {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_everywhere() {
            return Ok(());
        }
        write!(f, " only{}", self.0.iter().map(Site::in_words).join(" and"))
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn a_description_gives_back_every_cell() {
        let platforms = ["linux", "mac", "windows"].map(Platform::from);
        let builds = ["default", "db"].map(BuildName::from);
        for marked in iproduct!(&platforms, &builds).powerset() {
            let sites = Sites::where_built(
                &Presence::default(),
                &platforms,
                &builds,
                |platform, build| marked.contains(&(platform, build)),
            );

            let included: Vec<_> = match &sites {
                Some(sites) => iproduct!(&platforms, &builds)
                    .filter(|(platform, build)| sites.covers(Some(platform), build))
                    .collect(),
                None => Vec::new(),
            };
            assert_eq!(included, marked, "{sites:?}");
        }
    }

    #[test]
    fn a_cell_is_widened_to_its_build_or_else_to_its_platform() {
        let platforms = ["linux", "mac", "windows"].map(Platform::from);
        let builds = ["default", "db", "gpu"].map(BuildName::from);
        let unmarked = [
            ("mac", "default"),
            ("windows", "default"),
            ("windows", "gpu"),
        ];
        let sites = Sites::where_built(
            &Presence::default(),
            &platforms,
            &builds,
            |platform, build| !unmarked.contains(&(platform, build)),
        );

        assert_eq!(
            serde_json::json!(sites),
            serde_json::json!(["build:db", "linux", "mac build:gpu"])
        );
    }
}
