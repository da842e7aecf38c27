//! The overrides of a generated profile, in groups by where they come from.
//!
//! [`super::profiles`] puts the groups in order, and [`crate::plan::overrides`] says what that
//! order means for a test.

use std::collections::BTreeSet;

use super::{
    filterset_writer::{FilterByPlatform, FiltersetWriter},
    rendered_profile::RenderedOverride,
};
use crate::{
    TestSet,
    config::{
        Definitions, Tier,
        nextest::{NextestSettings, Override, Profile},
    },
    filterset,
    filterset::FilterExpr,
    inventory::Inventory,
    plan::priority::Priorities,
    util::expr::Expr,
};

/// Overrides that replace the profile's default filter on single platforms.
pub fn platform_filters(filter: &FilterByPlatform) -> Vec<RenderedOverride> {
    let mut overrides = Vec::new();
    for (platform, filter) in &filter.by_platform {
        overrides.push(RenderedOverride {
            comment: Some(
                "The tier's filter on this platform, which has its own default filter \
                or #[mark] attributes."
                    .to_owned(),
            ),
            rule: Override {
                platform: Some(platform.clone()),
                default_filter: Some(filterset::to_text(filter)),
                ..Override::default()
            },
        });
    }
    overrides
}

/// The overrides of the user's CI profile. Their default filters are left out, because those would
/// replace the tier's filter. [`platform_filters`] has them combined with it.
pub fn from_ci_profile(ci_profile: &Profile) -> Vec<RenderedOverride> {
    copies(ci_profile, |_| true, "Copied from your CI profile.")
}

/// Copies of the overrides in the user's `default` profile, with only the keys that `ours` also
/// set.
///
/// nextest tries the overrides of the chosen profile before those of `default`. Without these
/// copies, our settings would win over the user's.
pub fn repeated_from_default(
    default_profile: &Profile,
    ours: &[RenderedOverride],
) -> Vec<RenderedOverride> {
    let mut our_keys = BTreeSet::new();
    for rendered in ours {
        our_keys.extend(rendered.rule.settings.as_table().keys().map(String::as_str));
    }
    copies(
        default_profile,
        |key| our_keys.contains(key),
        "Copied from your `default` profile, so that it wins over the generated overrides.",
    )
}

/// The overrides of `profile` with only the settings to `keep`. Those left with none are dropped.
fn copies(profile: &Profile, keep: impl Fn(&str) -> bool, comment: &str) -> Vec<RenderedOverride> {
    let mut overrides = Vec::new();
    for rule in &profile.overrides {
        let settings = rule.settings.filtered(&keep);
        if !settings.is_empty() {
            overrides.push(RenderedOverride {
                comment: Some(comment.to_owned()),
                rule: Override {
                    settings,
                    default_filter: None,
                    ..rule.clone()
                },
            });
        }
    }
    overrides
}

/// The `nextest` settings of each marker whose tests can be in `tier`.
pub fn for_markers(
    definitions: &Definitions,
    tier: &Tier,
    writer: &FiltersetWriter<'_>,
) -> Vec<RenderedOverride> {
    let mut overrides = Vec::new();
    for marker in &definitions.markers {
        if marker.nextest.is_empty() || tier.select.excludes(&marker.name) {
            continue;
        }
        let mut add = |platform, filter: &FilterExpr| {
            overrides.push(RenderedOverride {
                comment: Some(format!("Marker `{}`.", marker.name)),
                rule: Override {
                    filter: Some(filterset::to_text(filter)),
                    platform,
                    default_filter: None,
                    settings: marker.nextest.clone(),
                },
            });
        };
        let filter = writer.marker(marker, &tier.build_name);
        for (platform, filter) in filter.by_platform {
            add(Some(platform), &filter);
        }
        add(None, &filter.general);
    }
    overrides
}

/// One override for each priority that some of `members` have, highest first.
pub fn for_priorities(
    inventory: &Inventory<'_>,
    members: &TestSet,
    priorities: &Priorities,
) -> Vec<RenderedOverride> {
    let mut overrides = Vec::new();
    for (priority, names) in priorities.names_by_priority(inventory, members) {
        overrides.push(priority_override(priority, &filterset::tests_named(names)));
    }
    let Some(first) = overrides.first_mut() else {
        return overrides;
    };
    first.comment = Some("Start the slowest tests first.".to_owned());
    // 0 is nextest's default, and needs no override.
    if priorities.rest != 0 {
        overrides.push(priority_override(priorities.rest, &Expr::Const(true)));
    }
    overrides
}

fn priority_override(priority: i8, filter: &FilterExpr) -> RenderedOverride {
    let mut settings = NextestSettings::default();
    settings.set("priority", priority);
    let rule = Override {
        filter: Some(filterset::to_text(filter)),
        settings,
        ..Override::default()
    };
    RenderedOverride {
        comment: None,
        rule,
    }
}
