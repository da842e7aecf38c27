use super::*;
use crate::{
    config::{Select, Sharding},
    fixture,
};

/// What the guard says of a one-step job whose matrix has `shards`.
fn verdict(script: &str, shards: &[&str]) -> String {
    verdict_with(script, shards, |_, _| {})
}

fn verdict_with(script: &str, shards: &[&str], change: impl Fn(&mut Tier, &mut Job)) -> String {
    let mut definitions = fixture::definitions(
        &[("unit", "kind(lib)")],
        &[("fast", "all"), ("other", "all")],
    );
    definitions.tiers[0].build.features = vec!["a".into(), "b".into()];
    definitions.tiers[0].shards = Some(Sharding {
        shards: 2,
        workers: 1,
    });
    let env = [("FLAGS".into(), "--workspace -F a,b".into())].into();
    let mut job = Job {
        matrix: shards
            .iter()
            .map(|shard| [("shard".into(), (*shard).into())].into())
            .collect(),
        steps: vec![Step {
            script: script.into(),
            env,
            condition: None,
        }],
        ..Job::default()
    };
    change(&mut definitions.tiers[0], &mut job);
    let workspace = fixture::workspace(["a", "b"]);
    let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
    let ci = CiJob {
        workflow: "ci.yml".into(),
        job: "test".into(),
        span: crate::fixture::SPAN,
    };
    match drift(
        &inventory,
        &definitions.tiers[0],
        &ci,
        &job,
        &["test-fast".to_owned()].into(),
    ) {
        None => "runs".into(),
        Some(finding) if finding.advisory => "cannot tell".into(),
        Some(finding) => format!("drift: {}", finding.details.join("; ")),
    }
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
    for (script, expected) in [
        ("echo cargo nextest run $FLAGS -P fast", ""),
        ("cargo nextest run $FLAGS", "it runs profile `default`"),
        (
            "cargo nextest run --workspace -P fast -F a",
            "it builds with `--features a`, not `--features a,b`",
        ),
        ("cargo nextest run -P fast -F a,b", "it lacks `--workspace`"),
        (
            "cargo nextest run $FLAGS -P fast -E 'test(x)'",
            "it narrows the run with `-E`",
        ),
        (
            "cargo nextest run $FLAGS -P fast -E'test(=x)'",
            "it narrows the run with `-E`",
        ),
        ("just test-fast parser", "it narrows the run with `parser`"),
        (
            "cargo tiers run fast parser",
            "it narrows the run with `parser`",
        ),
        ("cargo tiers run fast -p a", "it narrows the run with `-p`"),
        (
            "cargo tiers run fast -- --package=a",
            "it narrows the run with `--package`",
        ),
        (
            "cargo nextest run $FLAGS -P fast --rerun latest",
            "it narrows the run with `--rerun`",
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
            "it builds with `--features a,b --cargo-profile release`, not `--features a,b`",
        ),
        (
            "cargo nextest run $FLAGS -P fast -- --ignored",
            "it needs `--run-ignored default`",
        ),
        (
            "cargo tiers run fast --changed",
            "it narrows the run with `--changed`",
        ),
        (
            "cargo nextest run $FLAGS -P fast-${{ matrix.shard }}-of-2",
            "it misses shard 2 of 2",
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
    let mut tier = fixture::definitions(&[], &[("full", "all")])
        .tiers
        .remove(0);
    tier.shards = Some(Sharding {
        shards: 2,
        workers: 1,
    });
    let job = Job {
        timeout: Some(Duration::from_secs(600)),
        ..Job::default()
    };
    let ci = CiJob {
        workflow: "ci.yml".into(),
        job: "test".into(),
        span: crate::fixture::SPAN,
    };
    let fix = |label: &str, run_ms| {
        let mut timings = fixture::timings(&tier, run_ms, 1);
        timings.tiers.values_mut().for_each(|measured| {
            (measured.build, measured.list) = (Duration::from_secs(70), Duration::from_secs(10))
        });
        headroom(&tier, &ci, &job, &[(label.to_owned(), timings)].into()).map(|finding| finding.fix)
    };
    assert_eq!([fix("ci", 800_000), fix("serial", 900_000)], [None, None]);
    assert_eq!(
        fix("cold", 802_000).unwrap(),
        "set `timeout-minutes: 11` or more in ci.yml, or add shards"
    );
}

#[test]
fn a_step_that_may_not_run_does_not_count() {
    let mut definitions = fixture::definitions(&[], &[("t", "all")]);
    definitions.tiers[0].shards = Some(Sharding {
        shards: 1,
        workers: 1,
    });
    let workspace = fixture::workspace(["a"]);
    let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
    let is_doubt = |condition: &str| {
        let step = Step {
            script: "cargo nextest run -P t-1-of-1".into(),
            condition: Some(condition.into()),
            ..Step::default()
        };
        let job = Job {
            matrix: vec![Variables::new()],
            steps: vec![step],
            ..Job::default()
        };
        let ci = CiJob {
            workflow: "ci.yml".into(),
            job: "test".into(),
            span: crate::fixture::SPAN,
        };
        drift(
            &inventory,
            &definitions.tiers[0],
            &ci,
            &job,
            &BTreeSet::new(),
        )
        .map(|finding| finding.advisory)
    };
    assert_eq!(
        ["always()", "${{ false }}", "matrix.shard == 1"].map(is_doubt),
        [None, Some(false), Some(true)]
    );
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
    let script = "cargo nextest run -P fast --archive-file a.tar.zst";
    assert_eq!(
        verdict_with(script, &["1"], |tier, _| tier.build.features.clear()),
        "runs"
    );
    let uses = |_: &mut Tier, job: &mut Job| job.opaque.push("it uses `./a`".into());
    assert_eq!(verdict_with("true", &["1"], uses), "cannot tell");
}

#[test]
fn flags_that_lose_none_of_the_tiers_tests_may_narrow_the_build() {
    let with = |flags: &str, all_targets| {
        let script = format!("cargo nextest run $FLAGS -P fast {flags}");
        let verdict = verdict_with(&script, &["1"], |tier, _| {
            (tier.select, tier.build.all_targets) =
                (Select::parse_recorded("unit").unwrap(), all_targets);
        });
        verdict == "runs"
    };
    let all = ["--lib", "--lib --bins", "--all-targets", ""];
    assert_eq!(
        all.map(|flags| with(flags, false)),
        [true, false, false, true]
    );
    assert_eq!(
        all.map(|flags| with(flags, true)),
        [true, false, true, false]
    );
}
