//! Puts one damaged file into a workspace of sound ones, and does everything with them that needs
//! no child process. Whatever the file holds, it must be refused or give a sound result.
//!
//! An input is a path, a line break, and that file's text. `file-seeds/` has a sound input for each
//! file of the workspace.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use clap::ValueEnum;
use serde_json::json;
use tiers_core::{
    config::nextest::NEXTEST_CONFIG_PATH, cost::DEFAULT_LABEL, finding::Finding,
    report::suggest::suggest,
};

use super::assert_valid_filterset;
use crate::{
    commands::{ledger_update, ledger_update::Update, options::findings_to_print, report},
    error::Result,
    formats::junit::JunitReport,
    output::{Document, Format, Outcome, Style},
    session::{invocation::Invocation, listings::Listings, project::Project},
    sys::files,
    tools::cargo::Cargo,
};

/// The sound files of the workspace, each in the form of an input.
pub const SEEDS: [&str; 11] = [
    include_str!("file-seeds/definitions"),
    include_str!("file-seeds/index"),
    include_str!("file-seeds/junit"),
    include_str!("file-seeds/justfile"),
    include_str!("file-seeds/listing"),
    include_str!("file-seeds/nextest"),
    include_str!("file-seeds/plan"),
    include_str!("file-seeds/rows"),
    include_str!("file-seeds/source"),
    include_str!("file-seeds/timings"),
    include_str!("file-seeds/workflow"),
];

/// A folder in which the workspace is written afresh for each input.
pub struct Harness {
    root: PathBuf,
}

impl Harness {
    /// Whatever is in `folder` will be deleted. The caller removes the folder at the end.
    pub fn new(folder: &Path) -> Self {
        Self {
            root: folder.to_owned(),
        }
    }

    /// True if `input` was read, and false if it was refused.
    ///
    /// # Panics
    ///
    /// If the input shows a bug of ours.
    pub fn accepts(&self, input: &str) -> bool {
        let Some((damaged_path, damaged_text)) = input.split_once('\n') else {
            return false;
        };
        self.write_workspace(damaged_path, damaged_text);

        let Ok((project, update)) = self.plan_update() else {
            return false;
        };
        // The definitions may name a file outside of the folder, which is not ours to touch.
        if update.edits.iter().any(|edit| edit.path.contains("..")) {
            return true;
        }
        if self.apply(&update).is_err() {
            return false;
        }
        assert_findings_print(&project, &update.findings);

        let (project, rerun) = self.plan_update().expect("we can read what we wrote");
        assert!(rerun.edits.is_empty(), "a rerun changes {:?}", rerun.edits);
        assert_profiles_parse(&project);
        self.import_and_suggest(&project).is_ok() && self.report(&project).is_ok()
    }

    /// Writes the file of each seed, but with `damaged_text` in the one at `damaged_path`.
    fn write_workspace(&self, damaged_path: &str, damaged_text: &str) {
        let _ = fs::remove_dir_all(&self.root);
        for (path, sound_text) in SEEDS.iter().filter_map(|seed| seed.split_once('\n')) {
            let text = if path == damaged_path {
                damaged_text
            } else {
                sound_text
            };
            self.write(path, text).expect("the folder can be written");
        }
    }

    fn write(&self, path: &str, text: &str) -> io::Result<()> {
        let path = self.root.join(path);
        if let Some(folder) = path.parent() {
            let _ = fs::create_dir_all(folder);
        }
        fs::write(&path, text)
    }

    /// Makes the edits directly, because the real writer has nextest and just check them first.
    fn apply(&self, update: &Update) -> io::Result<()> {
        for edit in &update.edits {
            match &edit.after {
                Some(text) => self.write(&edit.path, text)?,
                None => fs::remove_file(self.root.join(&edit.path))?,
            }
        }
        Ok(())
    }

    /// Opens the workspace, and works out what `ledger-update --from listing.json` would do.
    fn plan_update(&self) -> Result<(Project, Update)> {
        let quoted_root = json!(self.root).to_string();
        let metadata = include_str!("metadata.json").replace("ROOT", quoted_root.trim_matches('"'));
        let cargo = Cargo::from_metadata(metadata, Vec::new())?;
        let invocation = Invocation {
            cargo: cargo.launcher.clone(),
            program: "cargo tiers".into(),
            will_use_nextest: false,
        };
        let project = invocation.open_workspace(cargo)?;

        let listings = Listings::saved(&project.config, &[self.root.join("listing.json")], None)?;
        let ledger_contents = project.ledger_folder().read()?;
        let update = ledger_update::plan(&project, &ledger_contents, &listings)?;
        Ok((project, update))
    }

    /// Takes the tests' costs from the JUnit report, and works out a suggestion from them.
    fn import_and_suggest(&self, project: &Project) -> Result<()> {
        let ledger_contents = project.read_ledger()?;
        let inventory = project.config.recorded_inventory(&ledger_contents.ledger);
        let run = JunitReport::read(&self.root.join("junit.xml"), &inventory)?;
        assert!(run.peak_concurrency() > 0);

        let mut timings = ledger_contents.default_timings().clone();
        let times = run.cases.into_iter().map(|case| (case.id, case.time));
        timings.costs.update_from_run(&times.collect(), &inventory);

        let test_costs = timings.costs.per_test(&inventory);
        let planner = project.config.planner(&inventory, &timings.costs);
        suggest(
            &inventory,
            &timings,
            &|tier| planner.schedule(tier, &test_costs),
            None,
        );
        Ok(())
    }

    fn report(&self, project: &Project) -> Result<Outcome> {
        let args = report::Args {
            select: Vec::new(),
            base: None,
            html: Some(self.root.join("page.html")),
            label: DEFAULT_LABEL.to_owned(),
        };
        report::run_in(project, &args)
    }
}

fn assert_findings_print(project: &Project, findings: &[Finding]) {
    let style = Style {
        color: false,
        verbose: true,
    };
    for &format in Format::value_variants() {
        Outcome::new(Document::default(), json!({}))
            .with_findings(findings_to_print(
                project,
                findings.to_vec(),
                &BTreeMap::new(),
            ))
            .into_text(format, style)
            .expect("findings can be printed");
    }
}

/// Checks that nextest could read the config on disk, and the filterset of each tier's profiles.
fn assert_profiles_parse(project: &Project) {
    let text = files::read_required(project.paths.root.join(NEXTEST_CONFIG_PATH))
        .expect("we wrote the nextest config");
    let config: toml_edit::DocumentMut = text.parse().expect("we wrote valid TOML");
    for tier in &project.config.definitions.tiers {
        for profile in tier.plain_profiles() {
            let filterset = config["profile"][&profile]["default-filter"].as_str();
            assert_valid_filterset(filterset.unwrap_or_default());
        }
    }
}
