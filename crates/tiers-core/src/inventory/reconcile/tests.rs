use super::*;
use crate::{
    fixture,
    inventory::hints::{CfgConditions, DependsOn, InSource, NoHints},
};

const ALWAYS: CfgConditions = CfgConditions::all(DependsOn::Nothing);
/// The source has the test, behind no `cfg`.
const PLAIN: InSource = InSource::Test(ALWAYS);
/// The source has the test, and its attributes, behind the `cfg` of a feature.
const BY_FEATURE: InSource = InSource::Test(CfgConditions::all(DependsOn::Build));
/// The source has the test, and its attributes, behind the `cfg` of a platform.
const BY_PLATFORM: InSource = InSource::Test(CfgConditions::UNKNOWN);

/// Gives the same answer for every test.
impl SourceHints for InSource {
    fn find(&self, _: &TestId) -> InSource {
        *self
    }
}

/// A listing of the one test `app t`, made in this checkout. `site` is a platform such as `mac`,
/// or a platform and a build such as `mac db`.
fn listing(site: &str, state: TestState) -> Listing {
    let (platform, build) = site.split_once(' ').unwrap_or((site, "default"));
    let test = ListedTest {
        id: "app t".parse().unwrap(),
        ignored: state == TestState::Ignored,
        marks: Some(Vec::new()),
    };
    let tests = if state == TestState::NotBuilt {
        vec![]
    } else {
        vec![test]
    };
    Listing {
        platform: platform.into(),
        build: build.into(),
        is_of_this_checkout: true,
        tests,
    }
}

/// As [`listing`], but saved from elsewhere, and so without marks.
fn saved(site: &str, state: TestState) -> Listing {
    let mut listing = Listing {
        is_of_this_checkout: false,
        ..listing(site, state)
    };
    for test in &mut listing.tests {
        test.marks = None;
    }
    listing
}

/// A listing in which the test runs, and has a `#[mark]` for each of `markers`.
fn marked(site: &str, markers: &[&str]) -> Listing {
    let mut listing = listing(site, TestState::Runs);
    listing.tests[0].marks = Some(
        markers
            .iter()
            .map(|marker| Mark::new(marker, None))
            .collect(),
    );
    listing
}

fn update(ledger: &Ledger, listings: &[Listing], hints: &dyn SourceHints) -> Ledger {
    let definitions = fixture::definitions(&[("slow", "")], &[]);
    reconcile(
        ledger,
        listings,
        &definitions,
        &fixture::workspace(["app"]),
        hints,
    )
}

/// As [`update`], with a second build called `db`.
fn update_two_builds(ledger: &Ledger, listings: &[Listing], hints: &dyn SourceHints) -> Ledger {
    let mut definitions = fixture::definitions(&[("slow", "")], &[("db", "all")]);
    definitions.tiers[0].build_name = "db".into();
    reconcile(
        ledger,
        listings,
        &definitions,
        &fixture::workspace(["app"]),
        hints,
    )
}

/// A ledger in which the test runs on both `linux` and `mac`.
fn portable() -> Ledger {
    update(
        &Ledger::default(),
        &[
            saved("linux", TestState::Runs),
            saved("mac", TestState::Runs),
        ],
        &PLAIN,
    )
}

/// Where the one test is built and ignored, in words.
fn presence(ledger: &Ledger) -> String {
    match ledger.tests.first() {
        Some((_, row)) => row.presence.to_string(),
        None => "removed".to_owned(),
    }
}

/// The markers that the `#[mark]` attributes of the one test give it.
fn marked_with(ledger: &Ledger) -> Vec<&str> {
    let (_, row) = &ledger.tests[0];
    row.marks.iter().map(|mark| &*mark.marker).collect()
}

/// Where the one test has its one mark, in words; `None` if it has none.
fn mark_sites(ledger: &Ledger) -> Option<String> {
    let (_, row) = &ledger.tests[0];
    row.marks.first().map(|mark| mark.only_on.to_string())
}

#[test]
fn a_row_stays_until_no_platform_builds_it() {
    let missing_on_mac = [listing("mac", TestState::NotBuilt)];
    let linux_only = update(&portable(), &missing_on_mac, &BY_PLATFORM);
    assert_eq!(presence(&linux_only), "runs, not built on mac");

    // Neither platform's next update changes the row.
    let runs_on_linux = [listing("linux", TestState::Runs)];
    assert_eq!(update(&linux_only, &missing_on_mac, &NoHints), linux_only);
    assert_eq!(
        update(&linux_only, &runs_on_linux, &BY_PLATFORM),
        linux_only
    );

    let missing_on_linux = [listing("linux", TestState::NotBuilt)];
    let nowhere = update(&linux_only, &missing_on_linux, &BY_PLATFORM);
    assert_eq!(presence(&nowhere), "removed");
}

#[test]
fn one_platform_removes_a_row_only_if_the_source_rules_out_the_others() {
    for (source, expected) in [
        (InSource::Nothing, "removed"),
        (InSource::PlainFunction, "removed"),
        (InSource::MaybeGenerated(ALWAYS), "removed"),
        (BY_FEATURE, "removed"),
        (
            InSource::MaybeGenerated(CfgConditions::UNKNOWN),
            "runs, not built on mac",
        ),
        (BY_PLATFORM, "runs, not built on mac"),
        (PLAIN, "runs, not built on mac"),
    ] {
        let updated = update(&portable(), &[listing("mac", TestState::NotBuilt)], &source);
        assert_eq!(presence(&updated), expected, "{source:?}");
    }
}

#[test]
fn a_second_listing_overrides_the_source() {
    let both = [
        saved("mac", TestState::NotBuilt),
        saved("linux", TestState::Runs),
    ];
    assert_eq!(
        presence(&update(&portable(), &both, &NoHints)),
        "runs, not built on mac"
    );
}

#[test]
fn only_a_plain_ignore_that_is_listed_here_spreads() {
    for (listing, source, expected) in [
        (listing("mac", TestState::Ignored), PLAIN, "ignored"),
        (
            listing("mac", TestState::Ignored),
            BY_PLATFORM,
            "runs, ignored on mac",
        ),
        (
            listing("mac", TestState::Ignored),
            InSource::Nothing,
            "runs, ignored on mac",
        ),
        (
            saved("mac", TestState::Ignored),
            PLAIN,
            "runs, ignored on mac",
        ),
    ] {
        let case = format!(
            "{source:?}, of this checkout: {}",
            listing.is_of_this_checkout
        );
        let updated = update(&portable(), &[listing], &source);
        assert_eq!(presence(&updated), expected, "{case}");
    }
}

#[test]
fn a_test_leaves_a_build_on_every_platform_only_for_a_feature() {
    let only_in_db = [
        listing("mac", TestState::NotBuilt),
        listing("mac db", TestState::Runs),
    ];
    let gone_everywhere = "runs, not built in build `default`";
    let gone_on_mac = "runs, not built on mac in build `default`";

    let by_feature = update_two_builds(&portable(), &only_in_db, &BY_FEATURE);
    assert_eq!(presence(&by_feature), gone_everywhere);

    let by_platform = update_two_builds(&portable(), &only_in_db, &BY_PLATFORM);
    assert_eq!(presence(&by_platform), gone_on_mac);

    let saved_listing = [saved("mac", TestState::NotBuilt)];
    let from_saved = update_two_builds(&portable(), &saved_listing, &BY_FEATURE);
    assert_eq!(presence(&from_saved), gone_on_mac);

    let in_both_builds = [
        listing("mac", TestState::Runs),
        listing("mac db", TestState::Runs),
    ];
    let restored = update_two_builds(&by_feature, &in_both_builds, &PLAIN);
    assert_eq!(presence(&restored), "runs");
}

#[test]
fn marks_are_replaced_only_by_a_listing_that_could_read_them() {
    let recorded = update(
        &Ledger::default(),
        &[marked("linux", &["slow", "undeclared"])],
        &PLAIN,
    );
    assert_eq!(marked_with(&recorded), ["slow"]);

    let from_saved = update(&recorded, &[saved("linux", TestState::Runs)], &PLAIN);
    assert_eq!(from_saved, recorded);

    let unmarked = update(&recorded, &[marked("linux", &[])], &PLAIN);
    assert!(marked_with(&unmarked).is_empty());
}

#[test]
fn the_guard_takes_an_unlisted_test_for_gone_unless_a_like_platform_has_noted_it() {
    let noted = update(
        &portable(),
        &[listing("aarch64-apple-darwin", TestState::NotBuilt)],
        &BY_PLATFORM,
    );
    for (platform, expected_rows) in [("x86_64-apple-darwin", 1), ("x86_64-pc-windows-msvc", 0)] {
        let updated = update(&noted, &[listing(platform, TestState::NotBuilt)], &NoHints);
        assert_eq!(updated.tests.len(), expected_rows, "{platform}");
    }
}

#[test]
fn a_new_test_keeps_the_state_of_each_listing() {
    let listings = [
        saved("linux", TestState::Runs),
        saved("mac", TestState::Ignored),
    ];
    assert_eq!(
        presence(&update(&Ledger::default(), &listings, &PLAIN)),
        "runs, ignored on mac"
    );
}

#[test]
fn a_mark_that_one_build_has_stays_with_that_build() {
    let listings = [marked("linux", &[]), marked("linux db", &["slow"])];
    let ledger = update_two_builds(&Ledger::default(), &listings, &BY_FEATURE);
    assert_eq!(mark_sites(&ledger).unwrap(), " only in build `db`");
}

#[test]
fn a_mark_reaches_other_platforms_only_if_the_source_shows_that_it_must() {
    let gained = [marked("linux", &["slow"])];
    let everywhere = update(&portable(), &gained, &PLAIN);
    assert_eq!(mark_sites(&everywhere).unwrap(), "");
    let on_linux = update(&portable(), &gained, &BY_PLATFORM);
    assert_eq!(mark_sites(&on_linux).unwrap(), " only on linux");

    let without = [marked("mac", &[])];
    assert_eq!(mark_sites(&update(&everywhere, &without, &PLAIN)), None);
    assert_eq!(update(&everywhere, &without, &BY_PLATFORM), on_linux);
    // Neither platform's update undoes the other's, with or without the source.
    for listings in [&gained, &without] {
        assert_eq!(update(&on_linux, listings, &BY_PLATFORM), on_linux);
        assert_eq!(update(&on_linux, listings, &NoHints), on_linux);
    }
}
