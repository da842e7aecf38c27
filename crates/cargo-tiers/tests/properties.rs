//! Checks properties on generated workspaces, with nextest's own listing as the oracle.
//!
//! Each case runs the real nextest, which is too slow for shrinking, so the cases come from fixed
//! seeds. A change to the order of the random draws changes every case after it.

use std::{collections::BTreeSet, fs};

use fastrand::Rng;
use serde_json::Value;
use tiers_scenario::{
    Sandbox,
    suite::{Suite, Test},
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
type Ids = BTreeSet<String>;

/// The pieces of test names. Most of them need escaping in some format.
const ODD_PIECES: [&str; 24] = [
    "a",
    "b",
    "ab",
    "m::",
    "n::",
    " ",
    ",",
    "(",
    ")",
    "[x]",
    "/",
    "\\",
    "'''",
    "\"",
    "é",
    "e\u{301}",
    "日本",
    "🦀",
    "\t",
    "\u{1b}[2J",
    "<&>",
    "#",
    "$|.*",
    "{{",
];

/// The terms of the filtersets in markers.
const TERMS: [&str; 12] = [
    "test(a)",
    "test(=a)",
    "test(/^m::/)",
    "test(#*b)",
    "test(\\,)",
    "package(p0)",
    "binary(b1)",
    "binary_id(p1::*)",
    "kind(test)",
    "platform(host)",
    "binary(gone)",
    "all()",
];

/// The name of each generated tier, with its `run-ignored` setting.
const TIERS: [(&str, &str); 3] = [("t0", "default"), ("t1", "only"), ("t2", "all")];

fn sandbox() -> Result<Sandbox> {
    Ok(Sandbox::new(env!("CARGO_BIN_EXE_cargo-tiers").as_ref())?)
}

fn choose<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// True once in `times`, on average.
fn one_in(rng: &mut Rng, times: u8) -> bool {
    rng.u8(..times) == 0
}

fn odd_name(rng: &mut Rng) -> String {
    let pieces = rng.usize(1..4);
    (0..pieces).map(|_| choose(rng, &ODD_PIECES)).collect()
}

/// Three binaries of tests with odd names, some of which are ignored.
fn odd_suite(rng: &mut Rng) -> Suite {
    // There are few names for many tests, so that binaries share them.
    let mut names: BTreeSet<String> = (0..30).map(|_| odd_name(rng)).collect();
    names.insert("a".to_owned());

    let mut tests = Vec::new();
    for (package, binary) in [("p0", "b0"), ("p0", "b1"), ("p1", "b1")] {
        for name in &names {
            let ignored = one_in(rng, 8);
            if rng.bool() {
                tests.push(Test {
                    package: package.into(),
                    binary: binary.into(),
                    name: name.clone(),
                    ignored,
                    milliseconds: 0,
                });
            }
        }
    }
    Suite(tests)
}

/// An expression over `terms`, with up to `depth` levels of `operators` and `not`.
fn random_expression(rng: &mut Rng, terms: &[&str], operators: &[&str], depth: u8) -> String {
    if depth == 0 {
        return choose(rng, terms).to_owned();
    }
    let left = random_expression(&mut rng.fork(), terms, operators, depth - 1);
    let right = random_expression(&mut rng.fork(), terms, operators, depth - 1);
    let shape = rng.u8(..5);
    let operator = choose(rng, operators);
    match shape {
        0 => left,
        1 => format!("not {left}"),
        2 => format!("({left} {operator} {right})"),
        _ => format!("{left} {operator} {right}"),
    }
}

/// A tiers.toml with three markers, and the [`TIERS`].
fn random_definitions(rng: &mut Rng, suite: &Suite) -> String {
    let mut text = String::new();
    for marker in ["x", "y", "z"] {
        text += &random_marker(rng, marker, suite);
    }
    for (tier, run_ignored) in TIERS {
        let select = random_expression(rng, &["x", "y", "z", "all"], &["and", "or"], 2);
        text += &format!("[tiers.{tier}]\nselect = '{select}'\nrun-ignored = '{run_ignored}'\n");
    }
    text
}

/// The table of a marker that lists some tests, and may have a module and a filter.
fn random_marker(rng: &mut Rng, name: &str, suite: &Suite) -> String {
    // A JSON list of strings is also a TOML one.
    let tests: Value = suite
        .0
        .iter()
        .filter(|_| one_in(rng, 5))
        .map(Test::id)
        .collect();
    let modules = choose(rng, &["[]", "['p0::b1 m']", "['p1::b1']"]);
    let filter = random_expression(rng, &TERMS, &["&", "|", "-", "and", "+"], 2);
    let comment_sign = if rng.bool() { "" } else { "# " };
    format!(
        "[markers.{name}]\ntests = {tests}\nmodules = {modules}\n\
         {comment_sign}filter = '{filter}'\n"
    )
}

/// The tests that nextest would run with `arguments`.
fn listed_by_nextest(sandbox: &Sandbox, arguments: &str) -> Result<Ids> {
    let command = format!("cargo nextest list --workspace --message-format json {arguments}");
    let listing: Value = serde_json::from_str(&sandbox.ok(&command)?)?;

    let mut ids = Ids::new();
    for (binary_id, binary) in fields_of(&listing["rust-suites"]) {
        for (name, test) in fields_of(&binary["testcases"]) {
            if test["filter-match"]["status"] == "matches" {
                ids.insert(format!("{binary_id} {name}"));
            }
        }
    }
    Ok(ids)
}

/// The fields of a JSON object. Any other value has none.
fn fields_of(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The tests that the ledger has in `tier`.
fn listed_by_us(sandbox: &Sandbox, tier: &str) -> Result<Ids> {
    // `list` exits with 1 if the tier is empty.
    let stdout = sandbox.ok(&format!(
        "cargo tiers list {tier} --recorded || test $? = 1"
    ))?;
    Ok(stdout.lines().map(str::to_owned).collect())
}

/// Asserts that each test of `suite` that is not ignored is in exactly one shard of the tier
/// `full`.
fn assert_shards_divide(sandbox: &Sandbox, shards: usize, suite: &Suite) -> Result {
    let in_tier: Ids = suite
        .0
        .iter()
        .filter(|test| !test.ignored)
        .map(Test::id)
        .collect();

    // This is no set, so that a test in two shards shows.
    let mut in_shards = Vec::new();
    for shard in 1..=shards {
        let arguments = format!("--profile full-{shard}-of-{shards}");
        in_shards.extend(listed_by_nextest(sandbox, &arguments)?);
    }
    in_shards.sort();

    assert!(
        in_shards.iter().eq(&in_tier),
        "{} tests in shards, {} in the tier",
        in_shards.len(),
        in_tier.len()
    );
    Ok(())
}

#[test]
fn our_membership_is_nextests() -> Result {
    let sandbox = sandbox()?;
    let mut rng = Rng::with_seed(1);
    let mut selected_count = 0;
    for _ in 0..12 {
        let suite = odd_suite(&mut rng);
        let definitions = random_definitions(&mut rng, &suite);
        suite.write(&sandbox)?;
        sandbox.write(".config/tiers.toml", &definitions)?;
        sandbox.ok("cargo tiers ledger-update")?;

        for (tier, run_ignored) in TIERS {
            let by_us = listed_by_us(&sandbox, tier)?;
            let arguments = format!("--profile {tier} --run-ignored {run_ignored}");
            let by_nextest = listed_by_nextest(&sandbox, &arguments)?;
            assert_eq!(by_us, by_nextest, "{tier} of\n{definitions}");
            selected_count += by_us.len();
        }
    }
    assert!(
        selected_count > 200,
        "the cases are too empty to show anything: {selected_count}"
    );
    Ok(())
}

/// An [`odd_suite`] with times, and only the tests that a report can give a time for.
fn measurable_suite(rng: &mut Rng) -> Suite {
    let Suite(mut tests) = odd_suite(rng);
    // A report drops control characters, so it cannot tell names apart that differ only in those.
    tests.retain(|test| !test.ignored && !test.name.contains(char::is_control));
    for test in &mut tests {
        test.milliseconds = choose(rng, &[1, 30, 900, 7_000]);
    }
    Suite(tests)
}

#[test]
fn shards_hold_every_test_once_recorded_or_not() -> Result {
    let sandbox = sandbox()?;
    let mut rng = Rng::with_seed(2);
    for shards in 2..6 {
        let recorded_suite = measurable_suite(&mut rng);
        recorded_suite.write(&sandbox)?;
        sandbox.write(
            ".config/tiers.toml",
            &format!("[tiers.full]\nselect = 'all'\nshards = {shards}\nshard-workers = 2\n"),
        )?;
        sandbox.write("junit.xml", &recorded_suite.junit())?;
        sandbox.ok("cargo tiers ledger-update")?;
        sandbox.ok("cargo tiers measure --from junit.xml")?;
        sandbox.ok("grep -q '\"shard\"' ledger/shards/full.json")?;

        let unrecorded_suite = odd_suite(&mut rng);
        for suite in [recorded_suite, unrecorded_suite] {
            suite.write(&sandbox)?;
            assert_shards_divide(&sandbox, shards, &suite)?;
        }
    }
    Ok(())
}

#[test]
fn twenty_thousand_tests_keep_their_tiers_and_shards() -> Result {
    let sandbox = sandbox()?;
    let suite = Suite::of_size(20_000);
    suite.write(&sandbox)?;
    sandbox.write(".config/tiers.toml", &suite.large_definitions())?;
    sandbox.write("junit.xml", &suite.junit())?;
    sandbox.ok("cargo tiers ledger-update")?;
    sandbox.ok("cargo tiers measure --from junit.xml")?;
    sandbox.ok("cargo tiers ledger-check")?;
    sandbox.ok("cargo tiers report --html page.html")?;

    assert_shards_divide(&sandbox, 8, &suite)?;
    assert_eq!(
        listed_by_us(&sandbox, "fast")?,
        listed_by_nextest(&sandbox, "--profile fast")?
    );
    let page_bytes = sandbox.path().join("page.html").metadata()?.len();
    assert!(page_bytes < 200_000);
    Ok(())
}

const DEFINITIONS: &str = "settings.justfile = 'Justfile'
[markers.m]
filter = 'test(a) - binary(b1)'
[tiers.full]
select = 'm or not m'
shards = 2
ci = { workflow = 'ci.yml', job = 'j' }
";
const WORKFLOW: &str = r#"jobs:
  j:
    strategy: { matrix: { s: [1, 2] } }
    steps:
      - run: A="b" cargo nextest run -P full-${{ matrix.s }}-of-2 $A
"#;

const FILES_TO_DAMAGE: [&str; 10] = [
    ".config/tiers.toml",
    ".config/nextest.toml",
    "Justfile",
    "ci.yml",
    "junit.xml",
    "list.json",
    "ledger/tiers.json",
    "ledger/tests/p0.b0.json",
    "ledger/timings/default.json",
    "ledger/shards/full.json",
];

const DAMAGING_TEXTS: [&str; 9] = [
    "",
    "9999999999999999999",
    "0",
    "-",
    "\n<<<<<<<\n",
    "é",
    "\"",
    "${{",
    "\r",
];

/// The exit code of a command that refuses its input.
const REFUSED: i32 = 2;

/// A workspace with a sound copy of each of the [`FILES_TO_DAMAGE`], in git's index.
fn sound_workspace() -> Result<Sandbox> {
    let sandbox = sandbox()?;
    let suite = Suite::of_size(40);
    suite.write(&sandbox)?;
    sandbox.write(".config/tiers.toml", DEFINITIONS)?;
    sandbox.write("ci.yml", WORKFLOW)?;
    sandbox.write("junit.xml", &suite.junit())?;
    sandbox.write(".gitignore", "target\n")?;
    sandbox.ok("cargo tiers ledger-update")?;
    sandbox.ok("cargo tiers measure --from junit.xml")?;
    sandbox.ok("cargo nextest list --workspace -T json > list.json")?;
    sandbox.ok("git init -q && git add -A")?;
    Ok(sandbox)
}

/// `text`, with one of the [`DAMAGING_TEXTS`] in place of a random stretch of it.
fn damage(rng: &mut Rng, text: &str) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let start = rng.usize(..chars.len());
    let inserted = choose(rng, &DAMAGING_TEXTS);
    let removed_count = choose(rng, &[0, 1, 9, 9_999]);
    let end = chars.len().min(start + removed_count);
    chars.splice(start..end, inserted.chars());
    String::from_iter(chars)
}

fn changes_to_files(sandbox: &Sandbox) -> Result<String> {
    Ok(sandbox.ok("git diff; git status --porcelain")?)
}

/// Each file is damaged at random. Whatever we make of it, we never crash, and never write after a
/// refusal.
#[test]
fn damaged_files_are_read_or_refused() -> Result {
    let sandbox = sound_workspace()?;
    let mut rng = Rng::with_seed(3);
    let mut refusals = 0;
    for path in FILES_TO_DAMAGE.iter().cycle().take(60) {
        let sound_text = fs::read_to_string(sandbox.path().join(path))?;
        sandbox.write(path, &damage(&mut rng, &sound_text))?;

        for command in ["ledger-update --from list.json", "measure --from junit.xml"] {
            let changes_before = changes_to_files(&sandbox)?;
            let ran = sandbox.shell(&format!("cargo-tiers {command}"))?;
            assert!(
                matches!(ran.exit, Some(0 | REFUSED)),
                "{command} after\n{changes_before}\n{}",
                ran.stderr
            );
            if ran.exit == Some(REFUSED) {
                refusals += 1;
                assert_eq!(changes_to_files(&sandbox)?, changes_before);
            }
        }
        sandbox.ok("git checkout -q . && git clean -qfd")?;
    }
    assert!(refusals > 25, "{refusals}");
    Ok(())
}
