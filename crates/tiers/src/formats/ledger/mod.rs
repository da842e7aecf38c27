//! The ledger's files: where they are, and how they are read and changed.
//!
//! ```text
//! ledger/tiers.json            the format version, the platforms and the tiers    (index)
//! ledger/tests/BINARY.json     one row for each test of a binary                  (rows)
//! ledger/timings/LABEL.json    measurements and costs                             (timings)
//! ledger/shards/TIER.json      a shard plan                                       (plans)
//! ```
//!
//! Nothing here writes a file. It returns [`Edit`]s, which the caller applies together.

mod index;
mod plans;
pub mod records;
mod rows;
mod timings;

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8Path;
use tiers_core::{
    cost::{DEFAULT_LABEL, Timings},
    id::{BinaryId, Platform, TierName},
    ledger::Ledger,
    plan::{shard::ShardPlan, tier_planner::ShardPlans},
};
pub use timings::write as timings_text;

use crate::{
    error::Result,
    sys::{edit::Edit, files, files::MAX_GENERATED_BYTES},
};

pub const INDEX_FILE: &str = "tiers.json";

const TESTS: &str = "tests";
const TIMINGS: &str = "timings";
const SHARDS: &str = "shards";
pub const SUBFOLDERS: [&str; 3] = [TESTS, TIMINGS, SHARDS];

/// The texts of files, by their paths from the workspace root.
pub type Texts = BTreeMap<String, String>;

/// Everything that the ledger's files hold.
pub struct LedgerContents {
    pub ledger: Ledger,
    /// By label. The default label is always there.
    pub timings: BTreeMap<String, Timings>,
    pub plans: ShardPlans,
    /// The files that hold a merge conflict. The other fields have both sides of those merged.
    pub conflicts: Vec<String>,
}

impl LedgerContents {
    /// The measurements that budgets are checked against.
    pub fn default_timings(&self) -> &Timings {
        &self.timings[DEFAULT_LABEL]
    }
}

/// The ledger of one workspace. The paths that it returns are relative to the workspace root.
#[derive(Clone, Copy)]
pub struct LedgerFolder<'a> {
    pub root: &'a Utf8Path,
    /// The `ledger` setting.
    pub path: &'a str,
}

impl LedgerFolder<'_> {
    /// Reads every file. A file with a merge conflict is read with both of its sides.
    pub fn read(self) -> Result<LedgerContents> {
        let mut membership_paths = self.files_in(TESTS)?;
        membership_paths.push(self.index_path());
        let membership_texts = self.read_texts(membership_paths)?;
        let timings_texts = self.read_texts(self.files_in(TIMINGS)?)?;
        let plan_texts = self.read_texts(self.files_in(SHARDS)?)?;

        let ledger = self.parse_membership(&membership_texts)?;
        let mut timings = BTreeMap::from([(DEFAULT_LABEL.to_owned(), Timings::default())]);
        for (path, text) in &timings_texts {
            let (label, of_label) = timings::read(path, text, &ledger)?;
            timings.insert(label, of_label);
        }
        let mut plans = ShardPlans::new();
        for (path, text) in &plan_texts {
            let (tier, plan) = plans::read(path, text)?;
            plans.insert(tier, plan);
        }

        let mut conflicts = Vec::new();
        for (path, text) in membership_texts
            .iter()
            .chain(&timings_texts)
            .chain(&plan_texts)
        {
            if records::has_conflict(text) {
                conflicts.push(path.clone());
            }
        }
        Ok(LedgerContents {
            ledger,
            timings,
            plans,
            conflicts,
        })
    }

    /// The index and the rows among `texts`, which may come from another commit.
    pub fn parse_membership(self, texts: &Texts) -> Result<Ledger> {
        let index_path = self.index_path();
        let mut ledger = match texts.get(&index_path) {
            Some(text) => index::read(&index_path, text)?,
            None => Ledger::default(),
        };
        let rows_folder = self.rows_folder();
        for (path, text) in texts {
            if path.starts_with(&rows_folder) && path.ends_with(".json") {
                ledger.tests.extend(rows::read(path, text)?);
            }
        }
        rows::sort_and_merge(&mut ledger.tests);
        Ok(ledger)
    }

    /// The platforms in the index, or none if that cannot be read. [`Self::read`] then says why.
    pub fn recorded_platforms(self) -> BTreeSet<Platform> {
        let path = self.index_path();
        let Ok(Some(text)) = files::read(self.root.join(&path), MAX_GENERATED_BYTES) else {
            return BTreeSet::new();
        };
        index::read(&path, &text).unwrap_or_default().platforms
    }

    /// True if `path` is, or could be, one of the ledger's files.
    pub fn contains(self, path: &str) -> bool {
        let is_in_subfolder = SUBFOLDERS
            .iter()
            .any(|subfolder| path.starts_with(&self.subfolder(subfolder)));
        path == self.index_path() || (is_in_subfolder && path.ends_with(".json"))
    }

    /// The folder of the rows, ending in a slash.
    pub fn rows_folder(self) -> String {
        self.subfolder(TESTS)
    }

    pub fn rows_path(self, binary: &BinaryId) -> String {
        self.subfolder(TESTS) + &records::file_name(binary)
    }

    pub fn plan_path(self, tier: &TierName) -> String {
        self.subfolder(SHARDS) + &records::file_name(tier)
    }

    pub fn timings_path(self, label: &str) -> String {
        self.subfolder(TIMINGS) + &records::file_name(label)
    }

    pub fn index_edit(self, ledger: &Ledger) -> Result<Option<Edit>> {
        Edit::replace(self.root, &self.index_path(), Some(index::write(ledger)?))
    }

    pub fn row_edits(self, ledger: &Ledger) -> Result<Vec<Edit>> {
        let mut wanted = Texts::new();
        for rows in ledger
            .tests
            .chunk_by(|(left, _), (right, _)| left.binary == right.binary)
        {
            let (first_test, _) = &rows[0];
            wanted.insert(
                self.rows_path(&first_test.binary),
                rows::write(&first_test.binary, rows)?,
            );
        }
        self.subfolder_edits(TESTS, wanted)
    }

    pub fn plan_edits(self, plans: &ShardPlans) -> Result<Vec<Edit>> {
        let mut wanted = Texts::new();
        for (tier, plan) in plans {
            wanted.insert(self.plan_path(tier), plans::write(tier, plan)?);
        }
        let mut edits = self.subfolder_edits(SHARDS, wanted)?;
        // A plan that a formatter has laid out differently is still the same plan.
        edits.retain(|edit| {
            let before = parse_plan(&edit.path, edit.before.as_deref());
            before.is_none() || before != parse_plan(&edit.path, edit.after.as_deref())
        });
        Ok(edits)
    }

    pub fn timings_edit(self, label: &str, timings: &Timings) -> Result<Option<Edit>> {
        Edit::replace(
            self.root,
            &self.timings_path(label),
            Some(timings::write(label, timings)?),
        )
    }

    fn index_path(self) -> String {
        format!("{}/{INDEX_FILE}", self.path)
    }

    fn subfolder(self, name: &str) -> String {
        format!("{}/{name}/", self.path)
    }

    fn files_in(self, subfolder: &str) -> Result<Vec<String>> {
        let folder = self.subfolder(subfolder);
        let mut paths = Vec::new();
        for name in files::names_in(self.root.join(&folder))? {
            if name.ends_with(".json") && !name.starts_with('.') {
                paths.push(format!("{folder}{name}"));
            }
        }
        Ok(paths)
    }

    fn read_texts(self, paths: Vec<String>) -> Result<Texts> {
        let mut texts = Texts::new();
        for path in paths {
            if let Some(text) = files::read(self.root.join(&path), MAX_GENERATED_BYTES)? {
                texts.insert(path, text);
            }
        }
        Ok(texts)
    }

    /// The edits that leave exactly the `wanted` files in `subfolder`. Deleting the others is safe,
    /// because [`Self::read`] has already failed if any of them is not ours.
    fn subfolder_edits(self, subfolder: &str, mut wanted: Texts) -> Result<Vec<Edit>> {
        let mut paths: BTreeSet<String> = wanted.keys().cloned().collect();
        paths.extend(self.files_in(subfolder)?);
        let mut edits = Vec::new();
        for path in paths {
            edits.extend(Edit::replace(self.root, &path, wanted.remove(&path))?);
        }
        Ok(edits)
    }
}

/// `None` if there is no text, or if it is invalid or holds a merge conflict.
fn parse_plan(path: &str, text: Option<&str>) -> Option<(TierName, ShardPlan)> {
    let text = files::normalized(text?.to_owned());
    if records::has_conflict(&text) {
        return None;
    }
    plans::read(path, &text).ok()
}
