//! Generated workspaces. Their tests are data, so any name and any number of them builds in
//! seconds.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Error, Sandbox};

const HARNESS: &str = include_str!("../harness.rs.in");
const WORDS: [&str; 16] = [
    "parse", "index", "merge", "flush", "retry", "empty", "large", "cache", "token", "shard",
    "queue", "limit", "range", "write", "clock", "batch",
];

#[derive(Clone, Debug)]
pub struct Test {
    pub package: String,
    pub binary: String,
    pub name: String,
    pub ignored: bool,
    pub milliseconds: u64,
}

impl Test {
    pub fn binary_id(&self) -> String {
        format!("{}::{}", self.package, self.binary)
    }

    pub fn id(&self) -> String {
        format!("{} {}", self.binary_id(), self.name)
    }
}

pub struct Suite(pub Vec<Test>);

impl Suite {
    /// `tests` tests in up to 50 binaries and modules of 20. One in 50 is costly, from 0.25 to 10 s.
    pub fn of_size(tests: usize) -> Self {
        let mut rng = fastrand::Rng::with_seed(tests as u64);
        let test = |n: usize| {
            let (module, binary) = (n / 20, n / 20 % 50);
            let leaf: Vec<&str> = (0..5).map(|_| WORDS[rng.usize(..WORDS.len())]).collect();
            Test {
                package: format!("p{}", binary % 10),
                binary: format!("b{}", binary / 10),
                name: format!(
                    "{}::{}_{module}::{}_{n}",
                    WORDS[module % 16],
                    WORDS[module / 16 % 16],
                    leaf.join("_")
                ),
                ignored: false,
                milliseconds: if rng.usize(..50) == 0 {
                    (250.0 * 40_f64.powf(rng.f64().powi(2))) as u64
                } else {
                    rng.u64(2..30)
                },
            }
        };
        Self((0..tests).map(test).collect())
    }

    pub fn write(&self, sandbox: &Sandbox) -> Result<(), Error> {
        let mut tables: BTreeMap<&str, BTreeMap<&str, String>> = BTreeMap::new();
        for test in &self.0 {
            let table = tables
                .entry(&test.package)
                .or_default()
                .entry(&test.binary)
                .or_default();
            *table += &format!(
                "{} {} {}\n",
                u8::from(test.ignored),
                test.milliseconds,
                test.name
            );
        }
        sandbox.write(
            "Cargo.toml",
            &format!(
                "[workspace]\nresolver = \"2\"\nmembers = {:?}\n",
                tables.keys()
            ),
        )?;
        for (package, binaries) in tables {
            let mut manifest = format!(
                "[package]\nname = \"{package}\"\nedition = \"2021\"\n\n[lib]\npath = \"lib.rs\"\ntest = false\n"
            );
            sandbox.write(&format!("{package}/lib.rs"), "")?;
            for (binary, table) in binaries {
                manifest += &format!("\n[[test]]\nname = \"{binary}\"\nharness = false\n");
                sandbox.write(&format!("{package}/tests/{binary}.rs"), HARNESS)?;
                sandbox.write(&format!("{package}/{binary}.tests"), &table)?;
            }
            sandbox.write(&format!("{package}/Cargo.toml"), &manifest)?;
        }
        Ok(())
    }

    /// 20 markers, 10 tiers, one exact id for 20 tests (5,000 at most), and 8 shards.
    pub fn large_definitions(&self) -> String {
        let listed: Vec<String> = self
            .0
            .iter()
            .step_by(20)
            .take(5_000)
            .map(Test::id)
            .collect();
        let mut text = format!(
            "[guard]\nunmeasured = 'allow'\nstale-measurement = 'allow'\n\n[markers.m0]\ntests = {listed:#?}\n"
        );
        let modules: BTreeSet<&str> = self
            .0
            .iter()
            .filter_map(|test| test.name.split("::").next())
            .collect();
        for (n, module) in (1..20).zip(modules.iter().cycle()) {
            let filter = if n % 4 == 0 {
                format!("test(_{n})")
            } else {
                format!("test(/^{module}::.*{}$/)", n % 10)
            };
            text += &format!("\n[markers.m{n}]\nfilter = '{filter}'\n");
        }
        text += "\n[tiers.fast]\nselect = 'not m0 and not m1'\nbudget = '1h'\n";
        text += "\n[tiers.full]\nselect = 'all'\nshards = 8\n";
        text + &(1..9)
            .map(|n| {
                format!(
                    "\n[tiers.t{n}]\nselect = 'm{} or m{} and not m1'\n",
                    2 * n,
                    2 * n + 1
                )
            })
            .collect::<String>()
    }

    /// The report that a run of every test on four workers would give.
    pub fn junit(&self) -> String {
        let escape = |name: &str| {
            name.replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('"', "&quot;")
        };
        let case = |test: &Test| {
            format!(
                "<testcase classname=\"{}\" name=\"{}\" time=\"{}\"/>\n",
                test.binary_id(),
                escape(&test.name),
                test.milliseconds as f64 / 1e3
            )
        };
        let (cases, count) = (self.0.iter().map(case).collect::<String>(), self.0.len());
        let wall = self.0.iter().map(|test| test.milliseconds).sum::<u64>() as f64 / 4e3;
        let counts = format!("tests=\"{count}\" failures=\"0\" errors=\"0\"");
        format!(
            "<testsuites name=\"full\" {counts} timestamp=\"2020-01-01T00:00:00Z\" time=\"{wall}\"><testsuite name=\"all\" {counts}>\n{cases}</testsuite></testsuites>\n"
        )
    }
}
