//! Puts one damaged file among sound ones, and does with them all that needs no child process.
//! Whatever the file holds, it is refused or the result is sound.
//!
//! An input is a path, a line break, and that file's text. `file-seeds/` has a sound one for each.

use std::path::{Path, PathBuf};

use serde_json::json;
use tiers_core::{
    config::nextest::NEXTEST_CONFIG_PATH, cost::DEFAULT_LABEL, filterset::Filter,
    report::suggest::suggest,
};

use crate::{
    commands::{ledger_update, options::with_levels, report},
    error::{Context, Error, ErrorKind, Result},
    formats::junit::Run,
    output::{Document, Format, Outcome, Style},
    session::{invocation::Invocation, listings::Listings, project::Project},
    sys::files,
    tools::cargo::Cargo,
};

macro_rules! seeds {
    ($($name:literal)*) => {
        [$(include_str!(concat!("file-seeds/", $name))),*]
    };
}

pub const SEEDS: [&str; 11] = seeds!(
    "definitions" "index" "junit" "justfile" "listing" "nextest" "plan" "rows" "source"
    "timings" "workflow"
);

/// A workspace of sound files, in a folder that is the caller's to remove.
pub struct Harness(PathBuf);

impl Harness {
    /// Takes over `folder`.
    pub fn new(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    /// Whether `input` was read rather than refused.
    ///
    /// # Panics
    ///
    /// If it shows a fault of ours.
    pub fn accepts(&self, input: &str) -> bool {
        let Some((path, _)) = input.split_once('\n') else {
            return false;
        };
        let _ = std::fs::remove_dir_all(&self.0);
        for (own, text) in SEEDS.iter().filter_map(|seed| seed.split_once('\n')) {
            let text = if own == path {
                &input[path.len() + 1..]
            } else {
                text
            };
            self.write(own, Some(text))
                .expect("the folder can be written");
        }
        let Ok((project, update)) = self.update() else {
            return false;
        };
        // The definitions may name a file outside of the folder, which is not ours to touch.
        if update.edits.iter().any(|edit| edit.path.contains("..")) {
            return true;
        }
        for edit in &update.edits {
            if self.write(&edit.path, edit.after.as_deref()).is_err() {
                return false;
            }
        }
        for format in [
            Format::Human,
            Format::Json,
            Format::Github,
            Format::Markdown,
        ] {
            let outcome = Outcome::new(Document::default(), json!({}));
            let outcome = outcome.with_findings(with_levels(
                &project,
                update.findings.clone(),
                &Default::default(),
            ));
            outcome
                .into_text(format, Style { color: false, verbose: true })
                .expect("findings can be printed");
        }
        let (project, again) = self.update().expect("we can read what we wrote");
        assert!(again.edits.is_empty(), "a rerun changes {:?}", again.edits);
        check_filters(&project).expect("nextest can read what we wrote");
        self.weigh(&project).is_ok()
    }

    fn write(&self, path: &str, text: Option<&str>) -> std::io::Result<()> {
        let path = self.0.join(path);
        let _ = path.parent().map(std::fs::create_dir_all);
        text.map_or_else(
            || std::fs::remove_file(&path),
            |text| std::fs::write(&path, text),
        )
    }

    fn update(&self) -> Result<(Project, ledger_update::Update)> {
        let root = json!(self.0).to_string();
        let metadata = include_str!("metadata.json").replace("ROOT", root.trim_matches('"'));
        let cargo = Cargo::from_metadata(metadata, Vec::new())?;
        let call = Invocation {
            cargo: cargo.launcher.clone(),
            program: "cargo tiers".into(),
            will_use_nextest: false,
        };
        let project = call.open_workspace(cargo)?;
        let listed = Listings::saved(&project.config, &[self.0.join("listing.json")], None)?;
        let update = ledger_update::plan(&project, &project.ledger_folder().read()?, &listed)?;
        Ok((project, update))
    }

    fn weigh(&self, project: &Project) -> Result<()> {
        let contents = project.read_ledger()?;
        let (inventory, mut timings) = (
            project.config.recorded_inventory(&contents.ledger),
            contents.default_timings().clone(),
        );
        let run = Run::read(&self.0.join("junit.xml"), &inventory)?;
        assert!(run.peak_concurrency() > 0);
        timings.costs.update_from_run(
            &run.cases
                .into_iter()
                .map(|case| (case.id, case.time))
                .collect(),
            &inventory,
        );
        let costs = timings.costs.per_test(&inventory);
        let model_of = |tier: &_| {
            project
                .config
                .planner(&inventory, &timings.costs)
                .schedule(tier, &costs)
        };
        suggest(&inventory, &timings, &model_of, None);
        let (html, label) = (Some(self.0.join("page.html")), DEFAULT_LABEL.to_owned());
        report::run_in(
            project,
            &report::Args {
                select: Vec::new(),
                base: None,
                html,
                label,
            },
        )
        .map(drop)
    }
}

fn check_filters(project: &Project) -> Result<()> {
    let text = files::read_required(project.paths.root.join(NEXTEST_CONFIG_PATH))?;
    let config: toml_edit::DocumentMut = text.parse().context("the config")?;
    for profile in project
        .config
        .definitions
        .tiers
        .iter()
        .flat_map(|tier| tier.plain_profiles())
    {
        let filter = config["profile"][&profile]["default-filter"]
            .as_str()
            .unwrap_or_default();
        // Our own limits are for what people write.
        match Filter::parse(filter) {
            Err(error) if !error.message.contains("at most") => {
                return Err(Error::new(ErrorKind::InvalidData, error));
            }
            _ => {}
        }
    }
    Ok(())
}
