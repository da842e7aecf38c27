//! Tests of `ci-drift` and `no-headroom`, mostly on jobs of a single step.

use super::*;
use crate::{
    config::{Definitions, Select, Sharding},
    fixture,
};

fn ci_job() -> CiJob {
    CiJob {
        workflow: "ci.yml".into(),
        job: "test".into(),
        span: fixture::SPAN,
    }
}

fn sharding(shards: usize) -> Sharding {
    Sharding { shards, workers: 1 }
}

/// A job that runs `script` once for each value of `matrix.shard` in `shards`. `$FLAGS` holds the
/// build flags that the tier `fast` needs.
fn job_running(script: &str, shards: &[&str]) -> Job {
    let step = Step {
        script: script.into(),
        env: [("FLAGS".into(), "--workspace -F a,b".into())].into(),
        condition: None,
    };
    let matrix = shards
        .iter()
        .map(|&shard| Variables::from([("shard".into(), shard.into())]))
        .collect();
    Job {
        matrix,
        steps: vec![step],
        ..Job::default()
    }
}

/// The tier `fast`, which has two shards and the features `a` and `b`, and the tier `other`.
fn definitions() -> Definitions {
    let mut definitions = fixture::definitions(
        &[("unit", "kind(lib)")],
        &[("fast", "all"), ("other", "all")],
    );
    definitions.tiers[0].build.features = vec!["a".into(), "b".into()];
    definitions.tiers[0].shards = Some(sharding(2));
    definitions
}

/// Whether `job` runs the first tier of `definitions`, in a few words.
fn verdict_on(definitions: &Definitions, job: &Job) -> String {
    let workspace = fixture::workspace(["a", "b"]);
    let inventory = fixture::inventory(definitions, &workspace, &["a t"]);
    let recipes = BTreeSet::from(["test-fast".to_owned()]);
    let tier = &definitions.tiers[0];
    in_words(drift(&inventory, tier, &ci_job(), job, &recipes))
}

fn in_words(finding: Option<Finding>) -> String {
    match finding {
        None => "runs".into(),
        Some(finding) if finding.advisory => "cannot tell".into(),
        Some(finding) => format!("drift: {}", finding.details.join("; ")),
    }
}

fn verdict(script: &str, shards: &[&str]) -> String {
    verdict_on(&definitions(), &job_running(script, shards))
}

#[test]
fn every_way_to_run_a_tier_is_understood() {
    for script in [
        "cargo nextest run --workspace --profile fast --features a,b",
        "cargo +stable nextest r --all -Pfast -F 'b a' --locked -j 2 --retries=2 2>&1 | tee log",
        "# warm up\ncargo fetch && NEXTEST_PROFILE=fast cargo nextest run \\\n  $FLAGS",
        "export NEXTEST_PROFILE=fast; cargo nextest run ${{ env.FLAGS }}",
        "cargo llvm-cov --lcov --output-path lcov.info nextest $FLAGS --profile=fast",
        "just test-fast --no-fail-fast",
        "cargo nextest run $FLAGS -vP fast",
        "cargo nextest run $FLAGS -P fast # it's all; -E none",
        "echo 'a' it\\'s \"b\\\"\"; cargo nextest run $FLAGS -P fast",
        "cargo nextest run $FLAGS --color ${{ a || 'b c' }} -P fast",
        "cargo nextest run $FLAGS -P fast-${{ matrix.shard }}-of-${{ strategy.job-total }}",
        "cargo tiers measure --label ci",
        "cargo xtask tiers audit fast -W unobserved",
        "cargo xtask run fast --shuffle -- --no-fail-fast",
        "cargo nextest run $FLAGS -P fast-${{ matrix.shard }}-of-2",
        "cargo nextest run $FLAGS -P fast --partition slice:${{matrix.shard}}/2",
    ] {
        assert_eq!(verdict(script, &["1", "2"]), "runs", "{script}");
    }
}

#[test]
fn each_kind_of_drift_is_named() {
    // The details are empty where no command has anything to do with the tier.
    for (script, expected) in [
        ("echo cargo nextest run $FLAGS -P fast", ""),
        ("cargo nextest run $FLAGS", "it runs profile `default`"),
        (
            "cargo nextest run --workspace -P fast -F a",
            "it builds with `--features a`, but the tier needs `--features a,b`",
        ),
        ("cargo nextest run -P fast -F a,b", "it lacks `--workspace`"),
        (
            "cargo nextest run $FLAGS -P fast -E 'test(x)'",
            "it leaves out tests with `-E`",
        ),
        (
            "cargo nextest run $FLAGS -P fast -E'test(=x)'",
            "it leaves out tests with `-E`",
        ),
        ("just test-fast parser", "it leaves out tests with `parser`"),
        (
            "cargo tiers run fast parser",
            "it leaves out tests with `parser`",
        ),
        ("cargo tiers run fast -p a", "it leaves out tests with `-p`"),
        (
            "cargo tiers run fast -- --package=a",
            "it leaves out tests with `--package`",
        ),
        (
            "cargo nextest run $FLAGS -P fast --rerun latest",
            "it leaves out tests with `--rerun`",
        ),
        ("cargo tiers run slow fast", ""),
        ("cargo xtask ledger-check", ""),
        ("# a; cargo nextest run $FLAGS -P fast", ""),
        (
            "cargo llvm-cov report; cargo nextest list; cargo build run",
            "",
        ),
        ("cargo nextest run $FLAGS -P other", ""),
        (
            "cargo nextest run $FLAGS -P fast --partition hash:1/0",
            "it runs profile `fast`",
        ),
        (
            "cargo nextest run $FLAGS -P fast -- --include-ignored",
            "it needs `--run-ignored default`",
        ),
        ("rustup show 'a;b' \"c\\\";./d\"", ""),
        ("cargo tiers measure fast --from junit.xml", ""),
        (
            "cargo nextest run $FLAGS -P fast --ignore-default-filter",
            "`--ignore-default-filter` discards the tier's selection",
        ),
        (
            "cargo nextest run $FLAGS -P fast --release",
            "it builds with `--features a,b --cargo-profile release`, but the tier needs \
             `--features a,b`",
        ),
        (
            "cargo nextest run $FLAGS -P fast -- --ignored",
            "it needs `--run-ignored default`",
        ),
        (
            "cargo tiers run fast --changed",
            "it leaves out tests with `--changed`",
        ),
        (
            "cargo nextest run $FLAGS -P fast-${{ matrix.shard }}-of-2",
            "it does not run shard 2 of 2",
        ),
    ] {
        assert_eq!(
            verdict(script, &["1"]),
            format!("drift: {expected}"),
            "{script}"
        );
    }
}

#[test]
fn what_cannot_be_read_is_not_guessed() {
    for script in [
        "./ci/test.sh",
        "cargo nextest run -p x; ./fast.sh",
        "cargo nextest -P fast run",
        "just check",
        "make test",
        "cargo hack test",
        "cargo tiers run $TIER",
        "cargo nextest run -P fast --archive-file a.tar.zst",
        "cargo nextest run $FLAGS -P ${{ inputs.profile }}",
        "cargo nextest run $FLAGS -P fast $MORE",
    ] {
        assert_eq!(verdict(script, &["1"]), "cannot tell", "{script}");
    }
}

#[test]
fn a_run_like_cis_must_leave_a_fifth_of_the_timeout() {
    let mut definitions = fixture::definitions(&[], &[("full", "all")]);
    let tier = &mut definitions.tiers[0];
    tier.shards = Some(sharding(2));
    let job = Job {
        timeout: Some(Duration::from_secs(600)),
        ..Job::default()
    };

    // A job may take 480 s, of which 80 s go to building and listing. That leaves 400 s a shard.
    let longer_timeout = "set `timeout-minutes: 11` or more in ci.yml, or add shards";
    let cases = [
        ("ci", 800_000, None),
        ("serial", 900_000, None),
        ("cold", 802_000, Some(longer_timeout)),
    ];
    for (label, run_ms, expected_fix) in cases {
        let mut timings = fixture::timings(tier, run_ms, 1);
        let measured = timings.tiers.get_mut("full").unwrap();
        measured.build = Duration::from_secs(70);
        measured.list = Duration::from_secs(10);

        let timings_by_label = BTreeMap::from([(label.to_owned(), timings)]);
        let fix = headroom(tier, &ci_job(), &job, &timings_by_label).map(|finding| finding.fix);
        assert_eq!(fix.as_deref(), expected_fix, "{label}");
    }
}

#[test]
fn a_step_that_may_not_run_does_not_count() {
    let mut definitions = fixture::definitions(&[], &[("t", "all")]);
    definitions.tiers[0].shards = Some(sharding(1));
    // Without `--workspace`, only a workspace of one package is run whole.
    let workspace = fixture::workspace(["a"]);
    let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
    let tier = &definitions.tiers[0];
    let mut job = job_running("cargo nextest run -P t-1-of-1", &["1"]);

    let cases = [
        ("always()", "runs"),
        ("${{ false }}", "drift: "),
        ("matrix.shard == 1", "cannot tell"),
    ];
    for (condition, expected) in cases {
        job.steps[0].condition = Some(condition.into());
        let finding = drift(&inventory, tier, &ci_job(), &job, &BTreeSet::new());
        assert_eq!(in_words(finding), expected, "{condition}");
    }
}

#[test]
fn a_variable_that_keeps_doubling_becomes_a_doubt() {
    let script = format!(
        "A=x\n{}cargo nextest run $FLAGS -P $A",
        "A=$A$A\n".repeat(200)
    );
    assert_eq!(verdict(&script, &["1"]), "cannot tell");
    let script = format!(
        "A={}\ncargo nextest run $FLAGS -P fast --color $A $A",
        "x".repeat(3_000)
    );
    assert_eq!(verdict(&script, &["1"]), "cannot tell");
}

#[test]
fn an_archive_runs_a_tier_without_build_flags_and_an_action_is_a_doubt() {
    let mut without_features = definitions();
    without_features.tiers[0].build.features.clear();
    let job = job_running("cargo nextest run -P fast --archive-file a.tar.zst", &["1"]);
    assert_eq!(verdict_on(&without_features, &job), "runs");

    let mut job = job_running("true", &["1"]);
    job.opaque.push("it uses `./a`".into());
    assert_eq!(verdict_on(&definitions(), &job), "cannot tell");
}

#[test]
fn flags_that_lose_none_of_the_tiers_tests_may_narrow_the_build() {
    // Each case is the command's flags, the tier's `all-targets`, and whether the tier is run.
    let cases = [
        ("--lib", false, true),
        ("--lib", true, true),
        ("--lib --bins", false, false),
        ("--lib --bins", true, false),
        ("--all-targets", false, false),
        ("--all-targets", true, true),
        ("", false, true),
        ("", true, false),
    ];
    for (flags, all_targets, runs_tier) in cases {
        let mut definitions = definitions();
        definitions.tiers[0].select = Select::parse_recorded("unit").unwrap();
        definitions.tiers[0].build.all_targets = all_targets;
        let job = job_running(&format!("cargo nextest run $FLAGS -P fast {flags}"), &["1"]);
        assert_eq!(
            verdict_on(&definitions, &job) == "runs",
            runs_tier,
            "`{flags}` with all-targets = {all_targets}"
        );
    }
}

#[test]
fn a_profile_variable_that_is_not_exported_proves_nothing() {
    let script = "NEXTEST_PROFILE=fast; cargo nextest run $FLAGS";
    assert_eq!(verdict(script, &["1"]), "cannot tell");
}
