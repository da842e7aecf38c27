//! The platforms and builds in which a test has a mark or a marker.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Presence, Site, TestState};
use crate::{
    id::{BuildName, Platform},
    util::text::join,
};

/// The default is everywhere. Any other value names where something was seen to hold, so it does
/// not hold on an OS that nobody has recorded unless it holds in a whole build.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sites(Vec<Site>);

/// Whether something holds for a test in one build on one platform.
struct Sighting<'a> {
    platform: &'a Platform,
    build: &'a BuildName,
    holds: bool,
}

impl Sites {
    /// The places where something `holds`, among those where a test is built; `None` for none.
    pub fn where_built<'a>(
        presence: &Presence,
        platforms: impl IntoIterator<Item = &'a Platform>,
        builds: &'a [BuildName],
        holds: impl Fn(&Platform, &BuildName) -> bool,
    ) -> Option<Self> {
        let mut sightings = Vec::new();
        for platform in platforms {
            for build in builds {
                if presence.at(platform, build) != TestState::NotBuilt {
                    sightings.push(Sighting {
                        platform,
                        build,
                        holds: holds(platform, build),
                    });
                }
            }
        }
        Self::describing(&sightings)
    }

    /// A short description of `sightings`; `None` if it holds in none of them.
    fn describing(sightings: &[Sighting<'_>]) -> Option<Self> {
        if !sightings.iter().any(|seen| seen.holds) {
            return None;
        }
        let misses: Vec<&Sighting<'_>> = sightings.iter().filter(|seen| !seen.holds).collect();
        if misses.is_empty() {
            return Some(Self::default());
        }
        let mut sites = Vec::new();
        for seen in sightings.iter().filter(|seen| seen.holds) {
            let mut site = Site {
                platform: Some(seen.platform.clone()),
                build: Some(seen.build.clone()),
            };
            if misses.iter().all(|miss| miss.build != seen.build) {
                site.platform = None;
            } else if misses.iter().all(|miss| miss.platform != seen.platform) {
                site.build = None;
            }
            sites.push(site);
        }
        sites.sort();
        sites.dedup();
        Some(Self(sites))
    }

    pub fn is_everywhere(&self) -> bool {
        self.0.is_empty()
    }

    /// Without a `platform`, whether it holds in `build` on all of them.
    pub fn include(&self, platform: Option<&Platform>, build: &BuildName) -> bool {
        self.is_everywhere() || self.0.iter().any(|site| site.covers(platform, build))
    }

    pub fn named_platforms(&self) -> impl Iterator<Item = &Platform> {
        self.0.iter().filter_map(|site| site.platform.as_ref())
    }
}

/// Words to follow the name of what holds. There are none for everywhere.
impl fmt::Display for Sites {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_everywhere() {
            return Ok(());
        }
        write!(
            f,
            " only{}",
            join(self.0.iter().map(Site::in_words), " and")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_gives_back_every_sighting() {
        let platforms = ["linux", "mac", "windows"].map(Platform::from);
        let builds = ["default", "db"].map(BuildName::from);
        for case in 0..1 << 6 {
            let sightings: Vec<Sighting<'_>> = (0..6)
                .map(|cell| Sighting {
                    platform: &platforms[cell / 2],
                    build: &builds[cell % 2],
                    holds: case >> cell & 1 == 1,
                })
                .collect();
            let sites = Sites::describing(&sightings);
            for seen in &sightings {
                let included = sites
                    .as_ref()
                    .is_some_and(|sites| sites.include(Some(seen.platform), seen.build));
                assert_eq!(included, seen.holds, "{sites:?}");
            }
        }
    }
}
