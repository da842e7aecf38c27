//! The ledger on disk.

mod index;
mod plans;
pub mod records;
mod rows;
mod timings;

use std::collections::{BTreeMap, BTreeSet};

use tiers_core::{
    cost::{DEFAULT_LABEL, Timings},
    id::{BinaryId, Platform, TierName},
    ledger::Ledger,
    plan::tier_planner::ShardPlans,
};
pub use timings::write as timings_text;

use crate::{
    error::{Error, ErrorKind, Result},
    session::project::Project,
    sys::{edit::Edit, files, files::WRITTEN_BY_TOOLS},
};

/// The folders within the ledger's.
pub const SECTIONS: [&str; 3] = ["tests", "timings", "shards"];

pub struct LedgerContents {
    pub ledger: Ledger,
    /// By label; the default label is always there.
    pub timings: BTreeMap<String, Timings>,
    pub plans: ShardPlans,
    /// Files that hold a merge conflict. What is above has both sides merged.
    pub conflicts: Vec<String>,
}

impl LedgerContents {
    /// The ledger, which must be free of conflicts.
    pub fn read(project: &Project) -> Result<Self> {
        let contents = Self::read_merging(project)?;
        if !contents.conflicts.is_empty() {
            let help = format!("run `{} ledger-update`, which repairs it", project.program);
            return Err(
                Error::new(ErrorKind::InvalidData, "the ledger holds a merge conflict")
                    .details(&contents.conflicts)
                    .help(help),
            );
        }
        Ok(contents)
    }

    pub fn read_merging(project: &Project) -> Result<Self> {
        let mut conflicts = Vec::new();
        let mut read = |paths: Vec<String>| {
            let mut texts = BTreeMap::new();
            for path in paths {
                texts.extend(
                    files::read(&project.root.join(&path), WRITTEN_BY_TOOLS)?
                        .map(|text| (path, text)),
                );
            }
            conflicts.extend(
                texts
                    .iter()
                    .filter(|(_, text)| records::has_conflict(text))
                    .map(|(path, _)| path.clone()),
            );
            Ok::<_, Error>(texts)
        };
        let ledger = ledger_from(
            project,
            &read([vec![index_path(project)], paths_in(project, "tests")?].concat())?,
        )?;
        let mut timings = read(paths_in(project, "timings")?)?
            .iter()
            .map(|(path, text)| timings::read(path, text, &ledger))
            .collect::<Result<BTreeMap<_, _>>>()?;
        timings.entry(DEFAULT_LABEL.to_owned()).or_default();
        let plans = read(paths_in(project, "shards")?)?
            .iter()
            .map(|(path, text)| plans::read(path, text))
            .collect::<Result<_>>()?;
        Ok(Self {
            ledger,
            timings,
            plans,
            conflicts,
        })
    }

    /// The measurements that budgets judge.
    pub fn default_timings(&self) -> &Timings {
        &self.timings[DEFAULT_LABEL]
    }
}

/// The membership ledger, from the texts of its files by path.
pub fn ledger_from(project: &Project, texts: &BTreeMap<String, String>) -> Result<Ledger> {
    let (index, rows_folder) = (index_path(project), rows_folder(project));
    let mut ledger = texts
        .get(&index)
        .map(|text| index::read(&index, text))
        .transpose()?
        .unwrap_or_default();
    for (path, text) in texts
        .iter()
        .filter(|(path, _)| path.starts_with(&rows_folder) && path.ends_with(".json"))
    {
        ledger.tests.extend(rows::read(path, text)?);
    }
    rows::settle(&mut ledger.tests);
    Ok(ledger)
}

fn index_path(project: &Project) -> String {
    format!("{}/tiers.json", project.definitions.settings.ledger)
}

/// None if the index cannot be read. Whoever reads the whole ledger then says why.
pub fn recorded_platforms(project: &Project) -> BTreeSet<Platform> {
    let path = index_path(project);
    let text = files::read(&project.root.join(&path), WRITTEN_BY_TOOLS)
        .ok()
        .flatten();
    text.and_then(|text| index::read(&path, &text).ok())
        .unwrap_or_default()
        .platforms
}

/// With its closing slash.
pub fn rows_folder(project: &Project) -> String {
    format!("{}/tests/", project.definitions.settings.ledger)
}

fn path_in(project: &Project, section: &str, name: &str) -> String {
    format!(
        "{}/{section}/{}",
        project.definitions.settings.ledger,
        records::file_name(name)
    )
}

pub fn is_ledger_file(project: &Project, path: &str) -> bool {
    let is_in = |section| {
        path.starts_with(&format!(
            "{}/{section}/",
            project.definitions.settings.ledger
        ))
    };
    path == index_path(project) || (path.ends_with(".json") && SECTIONS.into_iter().any(is_in))
}

pub fn rows_path(project: &Project, binary: &BinaryId) -> String {
    path_in(project, "tests", binary)
}

pub fn plan_path(project: &Project, tier: &TierName) -> String {
    path_in(project, "shards", tier)
}

pub fn timings_path(project: &Project, label: &str) -> String {
    path_in(project, "timings", label)
}

fn paths_in(project: &Project, section: &str) -> Result<Vec<String>> {
    let folder = format!("{}/{section}", project.definitions.settings.ledger);
    let names = files::names_in(&project.root.join(&folder))?
        .into_iter()
        .filter(|name| name.ends_with(".json") && !name.starts_with('.'));
    Ok(names.map(|name| format!("{folder}/{name}")).collect())
}

/// The edits that leave exactly `wanted` in a section. Every file there has been read as ours by
/// now.
fn section_edits(
    project: &Project,
    section: &str,
    wanted: impl Iterator<Item = Result<(String, String)>>,
) -> Result<Vec<Edit>> {
    let mut texts: BTreeMap<String, Option<String>> = paths_in(project, section)?
        .into_iter()
        .map(|path| (path, None))
        .collect();
    for file in wanted {
        let (name, text) = file?;
        texts.insert(path_in(project, section, &name), Some(text));
    }
    texts
        .into_iter()
        .filter_map(|(path, text)| Edit::replace(&project.root, &path, text).transpose())
        .collect()
}

pub fn index_edit(project: &Project, ledger: &Ledger) -> Result<Option<Edit>> {
    Edit::replace(
        &project.root,
        &index_path(project),
        Some(index::write(ledger)?),
    )
}

pub fn row_edits(project: &Project, ledger: &Ledger) -> Result<Vec<Edit>> {
    let binaries = ledger.tests.chunk_by(|a, b| a.0.binary == b.0.binary);
    section_edits(
        project,
        "tests",
        binaries.map(|own| {
            Ok((
                own[0].0.binary.to_string(),
                rows::write(&own[0].0.binary, own)?,
            ))
        }),
    )
}

/// A plan that a formatter has laid out otherwise is still the same plan, and so is not stale.
pub fn plan_edits(project: &Project, plans: &ShardPlans) -> Result<Vec<Edit>> {
    let texts = plans
        .iter()
        .map(|(tier, plan)| Ok((tier.to_string(), plans::write(tier, plan)?)));
    let mut edits = section_edits(project, "shards", texts)?;
    edits.retain(
        |Edit {
             path,
             before,
             after,
         }| {
            let [before, after] = [before, after].map(|text| {
                let text = files::normalized(text.clone()?);
                plans::read(path, &text)
                    .ok()
                    .filter(|_| !records::has_conflict(&text))
            });
            before != after || before.is_none()
        },
    );
    Ok(edits)
}

pub fn timings_edit(project: &Project, label: &str, timings: &Timings) -> Result<Option<Edit>> {
    Edit::replace(
        &project.root,
        &timings_path(project, label),
        Some(timings::write(label, timings)?),
    )
}
