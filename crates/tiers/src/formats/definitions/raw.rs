//! tiers.toml as it is written. The comments on these types become the JSON Schema.

use std::{collections::BTreeMap, fmt, ops::Deref};

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_spanned::Spanned;
use tiers_core::{
    Span,
    config::{RunIgnored, nextest},
    finding::{Code, Level},
};

/// A value with its place in the file.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(transparent)]
pub struct At<T>(#[cfg_attr(feature = "schema", schemars(with = "T"))] Spanned<T>);

impl<T> At<T> {
    pub fn span(&self) -> Span {
        self.0.span()
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get_ref()
    }
}

macro_rules! table {
    ($($item:item)*) => {$(
        #[derive(Debug, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
        $item
    )*};
}

table! {
    /// Markers and tiers for `cargo tiers`.
    pub struct Definitions {
        pub settings: Option<Settings>,
        /// How tests are built.
        pub build: Option<Build>,
        /// The level of any finding.
        #[serde(default)]
        #[cfg_attr(feature = "schema", schemars(!default))]
        pub guard: BTreeMap<Code, Level>,
        /// Ways to classify tests. A test carries any number.
        #[serde(default)]
        #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, Marker>", !default))]
        pub markers: IndexMap<Spanned<String>, Marker>,
        /// Each tier becomes a nextest profile.
        #[serde(default)]
        #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, Tier>", !default))]
        pub tiers: IndexMap<Spanned<String>, Tier>,
    }

    #[derive(Default)]
    pub struct Settings {
        /// A measurement older than this is stale. The default is "30d".
        pub max_age: Option<At<String>>,
        /// The ledger's folder. The default is "ledger".
        pub ledger: Option<At<String>>,
        /// The file that gets a block of `test-<tier>` recipes.
        pub justfile: Option<At<String>>,
        /// The Markdown file that gets the tier table.
        pub docs: Option<At<String>>,
        /// A nextest profile of yours. Each tier gets a twin, `<tier>-ci`, that carries its settings.
        pub ci_profile: Option<At<String>>,
        /// Show each tier's present number of tests in the table, instead of the measured run's.
        #[serde(default)]
        pub live_counts: bool,
        /// Globs of files that no test reads. `pick` and `run --changed` skip them.
        pub docs_only: Option<Vec<At<String>>>,
        /// Ids of test binaries whose harness nextest cannot list. They are in no tier.
        pub unlisted: Option<Vec<At<String>>>,
    }

    pub struct Build {
        pub features: Option<Vec<At<String>>>,
        pub all_features: Option<bool>,
        pub no_default_features: Option<bool>,
        /// Workspace members to leave out, by name.
        pub exclude: Option<Vec<At<String>>>,
        /// Also build benches and examples as tests.
        pub all_targets: Option<bool>,
        pub cargo_profile: Option<At<String>>,
    }

    pub struct Marker {
        #[serde(default)]
        pub description: String,
        /// A nextest filterset.
        pub filter: Option<At<String>>,
        /// Exact ids: binary id, one space, test name.
        pub tests: Option<Vec<At<Entry>>>,
        /// Whole modules (binary id, one space, module path) or whole binaries (binary id).
        pub modules: Option<Vec<At<Entry>>>,
        /// A test measured above this time must carry the marker.
        pub over: Option<At<String>>,
        /// Members may be in no tier.
        #[serde(default)]
        pub excuses: bool,
        /// A test that `audit` sees doing one of these must carry the marker: "network",
        /// "loopback", "spawn", "spawn:GLOB", "open:GLOB" or "write".
        pub effects: Option<Vec<At<String>>>,
        /// Effects that a member must not have.
        pub forbids: Option<Vec<At<String>>>,
        /// With `false`, `audit` runs members without its observer.
        pub observe: Option<bool>,
        /// Per-test nextest settings for members.
        #[serde(default)]
        pub nextest: nextest::Table,
    }

    pub struct DetailedEntry {
        pub id: String,
        pub reason: Option<String>,
        /// The last day on which the entry holds, as a TOML date.
        #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
        pub until: Option<Date>,
    }

    pub struct Tier {
        #[serde(default)]
        pub description: String,
        /// `and`, `or`, `not` and parentheses over marker names and `all`.
        pub select: At<String>,
        /// The nextest profile's name, if it is not the tier's.
        pub profile: Option<At<String>>,
        /// Keys that replace those of the top-level `build`.
        pub build: Option<Build>,
        #[serde(default)]
        pub run_ignored: RunIgnored,
        /// The most that a measured run may take, such as "30s".
        pub budget: Option<At<String>>,
        pub max_tests: Option<usize>,
        /// Also render the profiles `<tier>-K-of-N`.
        pub shards: Option<At<usize>>,
        /// Test threads on one CI runner. The default is 4.
        pub shard_workers: Option<At<usize>>,
        /// Run the doctests after the tier, in its recipe and in `run`.
        #[serde(default)]
        pub doctests: bool,
        /// Globs: `pick` chooses this tier only for a change that touches one, or when in doubt.
        pub paths: Option<Vec<At<String>>>,
        /// The GitHub Actions job that runs this tier.
        pub ci: Option<At<CiJob>>,
        /// nextest profile settings.
        #[serde(default)]
        pub nextest: nextest::Table,
    }

    pub struct CiJob {
        pub workflow: At<String>,
        pub job: String,
    }
}

/// An id, alone or with a reason and an expiry date.
#[derive(Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(untagged))]
pub enum Entry {
    Bare(String),
    Detailed(DetailedEntry),
}

#[derive(Debug)]
pub struct Date(pub chrono::NaiveDate);

/// Reads a string or a table. Unlike an untagged enum, it keeps the table's own error.
struct TextOrTable<T>(&'static str, std::marker::PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for TextOrTable<T> {
    type Value = Result<T, String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Err(text.to_owned()))
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Self::Value, M::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Ok)
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = TextOrTable(
            "an id, or a table with `id`, `reason` and `until`",
            Default::default(),
        );
        Ok(deserializer
            .deserialize_any(visitor)?
            .map_or_else(Self::Bare, Self::Detailed))
    }
}

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = "a date such as 2030-03-01";
        let written = deserializer.deserialize_any(TextOrTable::<toml_edit::Datetime>(
            EXPECTED,
            Default::default(),
        ))?;
        let text = written.map_or_else(|text| text, |date| date.to_string());
        // chrono would also take `1-3-30`, as the year 1.
        let date = text.parse().ok().filter(|_| text.len() == 10);
        date.map(Self)
            .ok_or_else(|| serde::de::Error::custom(format!("expected {EXPECTED}, found `{text}`")))
    }
}
