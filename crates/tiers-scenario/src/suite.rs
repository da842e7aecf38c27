//! Generated workspaces. Their tests are data, so any name and any number of them builds in
//! seconds.
//!
//! Every test binary has the same source, `harness.rs.in`. It reads its tests from a table: a file
//! with a line for each test, such as `0 25 parse::works` for one that is not ignored and sleeps
//! for 25 ms.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::{Error, Sandbox};

const HARNESS: &str = include_str!("../harness.rs.in");

/// The words that the names of generated tests and modules are made of.
const WORDS: [&str; 16] = [
    "parse", "index", "merge", "flush", "retry", "empty", "large", "cache", "token", "shard",
    "queue", "limit", "range", "write", "clock", "batch",
];

const WORDS_PER_FUNCTION_NAME: usize = 5;
const TESTS_PER_MODULE: usize = 20;
const MAX_BINARIES: usize = 50;
const MAX_PACKAGES: usize = 10;
/// One test in this many is costly.
const TESTS_PER_COSTLY_TEST: usize = 50;

/// One test of a generated workspace.
#[derive(Clone, Debug)]
pub struct Test {
    pub package: String,
    /// The name of its test target.
    pub binary: String,
    pub name: String,
    pub ignored: bool,
    /// How long it takes.
    pub milliseconds: u64,
}

impl Test {
    /// nextest's id for the test's binary, such as `p0::b1`.
    pub fn binary_id(&self) -> String {
        format!("{}::{}", self.package, self.binary)
    }

    /// The id by which `tiers` knows the test, such as `p0::b1 parse::works`.
    pub fn id(&self) -> String {
        format!("{} {}", self.binary_id(), self.name)
    }

    /// The test with this number in a generated suite.
    ///
    /// Tests fill one module after another, and the modules are dealt out to the binaries in turn.
    /// For example, test 45 is in module 2, so its id is `p2::b0 merge::parse_2::WORDS_45`, with
    /// five random words.
    fn generate(number: usize, rng: &mut Rng) -> Self {
        let module = number / TESTS_PER_MODULE;
        let binary = module % MAX_BINARIES;
        let outer_module = WORDS[module % WORDS.len()];
        let inner_module = WORDS[module / WORDS.len() % WORDS.len()];
        let function = random_function_name(rng);
        Self {
            package: format!("p{}", binary % MAX_PACKAGES),
            binary: format!("b{}", binary / MAX_PACKAGES),
            name: format!("{outer_module}::{inner_module}_{module}::{function}_{number}"),
            ignored: false,
            milliseconds: random_milliseconds(rng),
        }
    }

    fn table_line(&self) -> String {
        let ignored = u8::from(self.ignored);
        format!("{ignored} {} {}\n", self.milliseconds, self.name)
    }

    fn junit_case(&self) -> String {
        format!(
            "<testcase classname=\"{}\" name=\"{}\" time=\"{}\"/>\n",
            self.binary_id(),
            escape_xml_attribute(&self.name),
            self.milliseconds as f64 / 1e3
        )
    }
}

fn random_function_name(rng: &mut Rng) -> String {
    let mut words = Vec::new();
    for _ in 0..WORDS_PER_FUNCTION_NAME {
        words.push(WORDS[rng.usize(..WORDS.len())]);
    }
    words.join("_")
}

fn random_milliseconds(rng: &mut Rng) -> u64 {
    let is_costly = rng.usize(..TESTS_PER_COSTLY_TEST) == 0;
    if !is_costly {
        return rng.u64(2..30);
    }
    // From 250 ms to 40 times that. The square puts most of them near the lower end.
    let exponent = rng.f64().powi(2);
    (250.0 * 40_f64.powf(exponent)) as u64
}

fn escape_xml_attribute(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
}

/// The tests of a generated workspace.
pub struct Suite(pub Vec<Test>);

/// The table of each test binary in a package, by the name of the binary.
type Tables<'a> = BTreeMap<&'a str, String>;

impl Suite {
    /// `count` tests in up to 50 binaries, in modules of 20. One in 50 is costly, and takes from
    /// 0.25 to 10 s. The same `count` always gives the same suite.
    pub fn of_size(count: usize) -> Self {
        let mut rng = Rng::with_seed(count as u64);
        let tests = (0..count).map(|number| Test::generate(number, &mut rng));
        Self(tests.collect())
    }

    /// Writes the workspace's manifests, sources and tables of tests.
    pub fn write(&self, sandbox: &Sandbox) -> Result<(), Error> {
        let mut packages: BTreeMap<&str, Tables<'_>> = BTreeMap::new();
        for test in &self.0 {
            let tables = packages.entry(&test.package).or_default();
            let table = tables.entry(&test.binary).or_default();
            table.push_str(&test.table_line());
        }

        let members = packages.keys();
        let manifest = format!("[workspace]\nresolver = \"2\"\nmembers = {members:?}\n");
        sandbox.write("Cargo.toml", &manifest)?;
        for (package, tables) in &packages {
            write_package(sandbox, package, tables)?;
        }
        Ok(())
    }

    /// A tiers.toml with 20 markers and 10 tiers, of which `full` has 8 shards. The marker `m0`
    /// lists one test in 20 by its id, up to 5,000 of them, and the others have filters.
    pub fn large_definitions(&self) -> String {
        let mut text = "[guard]\nunmeasured = 'allow'\nstale-measurement = 'allow'\n".to_owned();

        let listed_tests = self.0.iter().step_by(20).take(5_000);
        let listed_ids: Vec<String> = listed_tests.map(Test::id).collect();
        text += &format!("\n[markers.m0]\ntests = {listed_ids:#?}\n");
        text += &self.markers_with_filters();

        text += "\n[tiers.fast]\nselect = 'not m0 and not m1'\nbudget = '1h'\n";
        text += "\n[tiers.full]\nselect = 'all'\nshards = 8\n";
        for tier in 1..9 {
            let select = format!("m{} or m{} and not m1", 2 * tier, 2 * tier + 1);
            text += &format!("\n[tiers.t{tier}]\nselect = '{select}'\n");
        }
        text
    }

    /// The markers `m1` to `m19`. Every fourth matches a part of a name. Each of the others has a
    /// regular expression, for the tests of one top-level module that end in one digit.
    fn markers_with_filters(&self) -> String {
        let modules: BTreeSet<&str> = self
            .0
            .iter()
            .filter_map(|test| test.name.split("::").next())
            .collect();

        let mut text = String::new();
        for (marker, module) in (1..20).zip(modules.iter().cycle()) {
            let filter = if marker % 4 == 0 {
                format!("test(_{marker})")
            } else {
                format!("test(/^{module}::.*{}$/)", marker % 10)
            };
            text += &format!("\n[markers.m{marker}]\nfilter = '{filter}'\n");
        }
        text
    }

    /// The JUnit report that a run of every test on four workers would give.
    pub fn junit(&self) -> String {
        const WORKERS: f64 = 4.0;
        let total_milliseconds: u64 = self.0.iter().map(|test| test.milliseconds).sum();
        let wall_seconds = total_milliseconds as f64 / (WORKERS * 1e3);
        let counts = format!("tests=\"{}\" failures=\"0\" errors=\"0\"", self.0.len());
        let cases: String = self.0.iter().map(Test::junit_case).collect();
        format!(
            "<testsuites name=\"full\" {counts} timestamp=\"2020-01-01T00:00:00Z\" \
             time=\"{wall_seconds}\"><testsuite name=\"all\" {counts}>\n\
             {cases}</testsuite></testsuites>\n"
        )
    }
}

fn write_package(sandbox: &Sandbox, package: &str, tables: &Tables<'_>) -> Result<(), Error> {
    let mut manifest = format!(
        "[package]\nname = \"{package}\"\nedition = \"2021\"\n\n\
         [lib]\npath = \"lib.rs\"\ntest = false\n"
    );
    sandbox.write(&format!("{package}/lib.rs"), "")?;
    for (binary, table) in tables {
        manifest += &format!("\n[[test]]\nname = \"{binary}\"\nharness = false\n");
        sandbox.write(&format!("{package}/tests/{binary}.rs"), HARNESS)?;
        sandbox.write(&format!("{package}/{binary}.tests"), table)?;
    }
    sandbox.write(&format!("{package}/Cargo.toml"), &manifest)
}
