//! The shape of tiers.toml as it is written, before any value has been checked.
//!
//! The doc comments on the types that derive `JsonSchema` become the descriptions in
//! `docs/tiers.schema.json`, which editors show to users.

use std::{collections::BTreeMap, fmt, marker::PhantomData, ops::Deref};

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
pub struct Located<T>(#[cfg_attr(feature = "schema", schemars(with = "T"))] Spanned<T>);

impl<T> Located<T> {
    pub fn span(&self) -> Span {
        self.0.span()
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.get_ref()
    }
}

/// Gives each struct inside it the attributes of a TOML table: its keys are in kebab case, and an
/// unknown key is an error.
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
        /// Labels for tests. A test can have several markers.
        #[serde(default)]
        #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, Marker>", !default))]
        pub markers: IndexMap<Spanned<String>, Marker>,
        /// Each tier becomes a nextest profile.
        #[serde(default)]
        #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, Tier>", !default))]
        pub tiers: IndexMap<Spanned<String>, Tier>,
        /// Tests that no tier has to build. Each key is a condition such as `cfg(loom)`, or a glob
        /// of files or folders. Its value is the reason.
        #[serde(default)]
        #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, String>", !default))]
        pub unbuilt: IndexMap<Spanned<String>, String>,
    }

    #[derive(Default)]
    pub struct Settings {
        /// A measurement older than this is stale. The default is "30d".
        pub max_age: Option<Located<String>>,
        /// The ledger's folder. The default is "ledger".
        pub ledger: Option<Located<String>>,
        /// The file that gets a block of `test-<tier>` recipes.
        pub justfile: Option<Located<String>>,
        /// The Markdown file that gets the tier table.
        pub docs: Option<Located<String>>,
        /// A nextest profile of yours. Each tier gets a second profile, `<tier>-ci`, with its
        /// settings.
        pub ci_profile: Option<Located<String>>,
        /// Show each tier's current number of tests in the table, instead of the measured run's.
        #[serde(default)]
        pub live_counts: bool,
        /// Globs of files that no test reads. `pick` and `run --changed` skip them.
        pub docs_only: Option<Vec<Located<String>>>,
        /// Ids of test binaries whose harness nextest cannot list. A tier runs them if it has
        /// `unlisted = true`.
        pub unlisted: Option<Vec<Located<String>>>,
    }

    pub struct Build {
        pub features: Option<Vec<Located<String>>>,
        pub all_features: Option<bool>,
        pub no_default_features: Option<bool>,
        /// Workspace members to leave out, by name.
        pub exclude: Option<Vec<Located<String>>>,
        /// Also build benches and examples as tests.
        pub all_targets: Option<bool>,
        pub cargo_profile: Option<Located<String>>,
        /// Environment variables for building and running, such as `RUSTFLAGS`.
        pub env: Option<BTreeMap<String, Located<String>>>,
    }

    pub struct Marker {
        #[serde(default)]
        pub description: String,
        /// A nextest filterset.
        pub filter: Option<Located<String>>,
        /// Exact ids: binary id, one space, test name.
        pub tests: Option<Vec<Located<Entry>>>,
        /// Whole modules (binary id, one space, module path) or whole binaries (binary id).
        pub modules: Option<Vec<Located<Entry>>>,
        /// A test measured above this time must have the marker.
        pub over: Option<Located<String>>,
        /// If true, a test with this marker is allowed to be in no tier.
        #[serde(default)]
        pub excuses: bool,
        /// A test that `audit` sees doing one of these must have the marker: "network",
        /// "loopback", "spawn", "spawn:GLOB", "open:GLOB" or "write".
        pub effects: Option<Vec<Located<String>>>,
        /// Effects that a test with this marker must not have.
        pub forbids: Option<Vec<Located<String>>>,
        /// With `false`, `audit` runs tests with this marker without its observer.
        pub observe: Option<bool>,
        /// Per-test nextest settings for the tests with this marker.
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
        pub select: Option<Located<String>>,
        /// In place of `select`: the tier is this profile of your own nextest config.
        pub from_profile: Option<Located<String>>,
        /// The nextest profile's name, if it is not the tier's.
        pub profile: Option<Located<String>>,
        /// Keys that replace those of the top-level `build`.
        pub build: Option<Build>,
        #[serde(default)]
        pub run_ignored: RunIgnored,
        /// The longest that a measured run may take, such as "30s".
        pub budget: Option<Located<String>>,
        pub max_tests: Option<usize>,
        /// Also render the profiles `<tier>-K-of-N`.
        pub shards: Option<Located<usize>>,
        /// Test threads on one CI runner. The default is 4.
        pub shard_workers: Option<Located<usize>>,
        /// Run the doctests after the tier, in its recipe and in `run`.
        #[serde(default)]
        pub doctests: bool,
        /// Run the binaries of the `unlisted` setting after the tier, with `cargo test`.
        #[serde(default)]
        pub unlisted: bool,
        /// Globs: `pick` chooses this tier only for a change that touches one, or when in doubt.
        pub paths: Option<Vec<Located<String>>>,
        /// The GitHub Actions job that runs this tier.
        pub ci: Option<Located<CiJob>>,
        /// nextest profile settings.
        #[serde(default)]
        pub nextest: nextest::Table,
    }

    pub struct CiJob {
        pub workflow: Located<String>,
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

impl Entry {
    pub fn id(&self) -> &str {
        match self {
            Self::Bare(id) => id,
            Self::Detailed(entry) => &entry.id,
        }
    }
}

/// A day, written as a TOML date or as a string of the same form.
#[derive(Debug)]
pub struct Date(pub chrono::NaiveDate);

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = "an id, or a table with `id`, `reason` and `until`";
        match TextOrTable::read(deserializer, EXPECTED)? {
            TextOrTable::Text(id) => Ok(Self::Bare(id)),
            TextOrTable::Table(entry) => Ok(Self::Detailed(entry)),
        }
    }
}

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = "a date such as 2030-03-01";
        // serde has no type for dates, so the TOML parser hands one over as a special table.
        let text = match TextOrTable::<toml_edit::Datetime>::read(deserializer, EXPECTED)? {
            TextOrTable::Text(text) => text,
            TextOrTable::Table(date) => date.to_string(),
        };

        // chrono would also take `1-3-30`, as the year 1.
        if text.len() == "YYYY-MM-DD".len()
            && let Ok(date) = text.parse()
        {
            return Ok(Self(date));
        }
        let message = format!("expected {EXPECTED}, found `{text}`");
        Err(serde::de::Error::custom(message))
    }
}

/// A value that is written either as a string or as a table of type `T`.
///
/// `#[serde(untagged)]` would read the same values, but it hides the table's error. For
/// `{ id = "app a", untl = 2030-03-01 }` it says that no variant matches, where we want to point at
/// the unknown key `untl`.
enum TextOrTable<T> {
    Text(String),
    Table(T),
}

impl<'de, T: Deserialize<'de>> TextOrTable<T> {
    /// `expected` describes the value, for the error if it is neither a string nor a table.
    fn read<D: Deserializer<'de>>(
        deserializer: D,
        expected: &'static str,
    ) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrTableVisitor {
            expected,
            table_type: PhantomData,
        })
    }
}

struct TextOrTableVisitor<T> {
    expected: &'static str,
    table_type: PhantomData<T>,
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for TextOrTableVisitor<T> {
    type Value = TextOrTable<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(TextOrTable::Text(text.to_owned()))
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Self::Value, M::Error> {
        let table = T::deserialize(MapAccessDeserializer::new(map))?;
        Ok(TextOrTable::Table(table))
    }
}
