//! Checks the `nextest` tables of tiers.toml. nextest only warns about an unknown key, on every
//! call and without a line number, and refuses its whole config over a bad value.

use tiers_core::text::{did_you_mean, join};
use toml_edit::{Item, TableLike};

use crate::error::{Result, SourceFile};

enum Shape {
    Bool,
    Integer(i64, i64),
    Text,
    Duration,
    Word(&'static [&'static str]),
    List(&'static Shape),
    /// With the keys that must be there.
    Table(&'static [Keys], &'static [&'static str]),
    Either(&'static [Shape]),
    /// A group that the user's nextest config declares.
    TestGroup,
}

use Shape::{Bool, Duration, Either, Integer, List, Table, TestGroup, Text, Word};

type Keys = &'static [(&'static str, Shape)];

const MAX: i64 = u32::MAX as i64;
const VERDICT: Shape = Word(&["pass", "fail"]);
const OUTPUT: Shape = Word(&["immediate", "immediate-final", "final", "never"]);
const SLOW_TIMEOUT: Shape = Either(&[
    Duration,
    Table(
        &[&[
            ("period", Duration),
            ("terminate-after", Integer(1, MAX)),
            ("grace-period", Duration),
            ("on-timeout", VERDICT),
        ]],
        &["period"],
    ),
]);
const RETRY_POLICY: Keys = &[
    ("backoff", Word(&["fixed", "exponential"])),
    ("count", Integer(0, MAX)),
    ("delay", Duration),
    ("jitter", Bool),
    ("max-delay", Duration),
];
const JUNIT_PER_TEST: Keys = &[
    ("store-success-output", Bool),
    ("store-failure-output", Bool),
    ("report-skipped", Word(&["none", "ignored", "all"])),
    ("flaky-fail-status", Word(&["failure", "success"])),
];
const ARCHIVED: Keys = &[
    ("path", Text),
    ("relative-to", Word(&["target"])),
    ("depth", Either(&[Integer(0, MAX), Word(&["infinite"])])),
    ("on-missing", Word(&["ignore", "warn", "error"])),
];

const SHARED: Keys = &[
    ("retries", Either(&[Integer(0, MAX), Table(&[RETRY_POLICY], &["backoff", "count"])])),
    ("flaky-result", VERDICT),
    ("threads-required", Either(&[Integer(1, MAX), Word(&["num-cpus", "num-test-threads"])])),
    ("run-extra-args", List(&Text)),
    ("slow-timeout", SLOW_TIMEOUT),
    (
        "leak-timeout",
        Either(&[Duration, Table(&[&[("period", Duration), ("result", VERDICT)]], &["period"])]),
    ),
    ("success-output", OUTPUT),
    ("failure-output", OUTPUT),
];
const PER_TEST: Keys = &[
    ("priority", Integer(-100, 100)),
    ("test-group", TestGroup),
    ("junit", Table(&[JUNIT_PER_TEST], &[])),
    ("bench", Table(&[&[("slow-timeout", SLOW_TIMEOUT)]], &[])),
];
const PER_PROFILE: Keys = &[
    ("test-threads", Either(&[Integer(1, MAX), Integer(-MAX, -1), Word(&["num-cpus"])])),
    ("status-level", Word(&["none", "fail", "retry", "slow", "leak", "pass", "skip", "all"])),
    ("final-status-level", Word(&["none", "fail", "flaky", "slow", "skip", "leak", "pass", "all"])),
    (
        "fail-fast",
        Either(&[
            Bool,
            Table(
                &[&[
                    ("max-fail", Either(&[Integer(1, MAX), Word(&["all"])])),
                    ("terminate", Word(&["wait", "immediate"])),
                ]],
                &["max-fail"],
            ),
        ]),
    ),
    ("global-timeout", Duration),
    ("junit", Table(&[JUNIT_PER_TEST, &[("path", Text), ("report-name", Text)]], &[])),
    ("archive", Table(&[&[("include", List(&Table(&[ARCHIVED], &["path", "relative-to"])))]], &[])),
    ("bench", Table(&[&[("slow-timeout", SLOW_TIMEOUT), ("global-timeout", Duration)]], &[])),
];

pub fn check(document: &toml_edit::Table, source: &SourceFile, test_groups: &[&str]) -> Result<()> {
    let checker = Checker { source, test_groups };
    for (section, shape) in [
        ("markers", Table(&[SHARED, PER_TEST], &[])),
        ("tiers", Table(&[SHARED, PER_PROFILE], &[])),
    ] {
        let entries = document
            .get(section)
            .and_then(Item::as_table_like)
            .into_iter()
            .flat_map(TableLike::iter);
        entries
            .filter_map(|(_, entry)| entry.get("nextest"))
            .try_for_each(|settings| checker.check(settings, &shape))?;
    }
    Ok(())
}

struct Checker<'a> {
    source: &'a SourceFile,
    test_groups: &'a [&'a str],
}

impl Checker<'_> {
    fn check(&self, item: &Item, shape: &Shape) -> Result<()> {
        let fault = |message: String| self.source.error(item.span().unwrap_or_default(), message);
        match (self.fitting(item, shape), item.as_table_like(), item.as_array()) {
            (Some(Table(keys, required)), Some(table), _) => {
                self.check_keys(table, keys)?;
                let is_exponential =
                    table.get("backoff").and_then(Item::as_str) == Some("exponential");
                let mut required =
                    required.iter().copied().chain(is_exponential.then_some("delay"));
                required
                    .find(|key| !table.contains_key(key))
                    .map_or(Ok(()), |key| Err(fault(format!("this table needs `{key}`"))))
            }
            (Some(List(inner)), _, Some(list)) => {
                list.iter().try_for_each(|value| self.check(&Item::Value(value.clone()), inner))
            }
            (Some(_), ..) => Ok(()),
            (None, ..) => Err(fault(format!("nextest expects {} here", self.describe(shape)))),
        }
    }

    fn check_keys(&self, table: &dyn TableLike, keys: &[Keys]) -> Result<()> {
        let known = || keys.iter().copied().flatten();
        table.iter().try_for_each(|(key, value)| match known().find(|(name, _)| *name == key) {
            Some((_, shape)) => self.check(value, shape),
            None => {
                let span = table.key(key).and_then(toml_edit::Key::span).unwrap_or_default();
                Err(self
                    .source
                    .error(span, format!("`{key}` is not a nextest setting that can go here"))
                    .help(did_you_mean(key, known().map(|(name, _)| *name))))
            }
        })
    }

    /// The shape that `item` has, without looking inside tables and lists.
    fn fitting<'s>(&self, item: &Item, shape: &'s Shape) -> Option<&'s Shape> {
        let text = item.as_str();
        let fits = match shape {
            Either(shapes) => return shapes.iter().find_map(|shape| self.fitting(item, shape)),
            Bool => item.is_bool(),
            Integer(least, most) => {
                item.as_integer().is_some_and(|n| (*least..=*most).contains(&n))
            }
            Text => text.is_some(),
            Duration => text.is_some_and(|text| humantime::parse_duration(text).is_ok()),
            Word(words) => text.is_some_and(|text| words.contains(&text)),
            TestGroup => {
                text.is_some_and(|text| text.starts_with('@') || self.test_groups.contains(&text))
            }
            List(_) => item.is_array(),
            Table(..) => item.is_table_like(),
        };
        fits.then_some(shape)
    }

    fn describe(&self, shape: &Shape) -> String {
        match shape {
            Either(shapes) => join(shapes.iter().map(|shape| self.describe(shape)), ", or "),
            Bool => "true or false".into(),
            Integer(least, MAX) => format!("a whole number from {least}"),
            Integer(_, -1) => "a negative whole number".into(),
            Integer(least, most) => format!("a whole number from {least} to {most}"),
            Text => "a string".into(),
            Duration => "a time such as \"10s\"".into(),
            Word(words) => join(words.iter().map(|word| format!("\"{word}\"")), ", "),
            TestGroup => format!(
                "a name from `[test-groups]` in its config ({})",
                tiers_core::text::list_or(self.test_groups, "there are none")
            ),
            List(_) => "a list".into(),
            Table(..) => "a table".into(),
        }
    }
}
