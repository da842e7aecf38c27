//! Narrows a run, and with it the build.

use std::{cell::OnceCell, collections::BTreeSet};

use tiers_core::{
    definitions::Tier,
    expr::Expr,
    id::{Scope, TestId},
    narrow, pick,
    spell::{Speller, Spelling},
    text::{count, list_or},
    workspace::Target,
};

use crate::{error::Result, git, output::progress, project::Project};

/// The tests to run, and the targets that may hold them.
pub struct RunScope<'a> {
    pub filter: Spelling,
    pub targets: Vec<&'a Target>,
}

impl RunScope<'_> {
    pub fn keep_changed(&mut self, project: &Project, base: Option<&str>) -> Result<()> {
        match pick::affected_packages(
            &git::diff(project, base)?,
            &project.definitions,
            &project.workspace,
        ) {
            Err(why) => progress("Changed", format!("possibly everything: {why}")),
            Ok(packages) => {
                progress("Changed", list_or(&packages, "no package"));
                self.targets.retain(|target| packages.contains(target.package.as_str()));
                self.filter = Expr::and([
                    self.filter.clone(),
                    Expr::or(packages.iter().map(|name| Expr::Leaf(format!("package(={name})")))),
                ]);
            }
        }
        Ok(())
    }

    pub fn keep_failed(&mut self, speller: &Speller<'_>, failed: BTreeSet<TestId>) {
        progress(
            "Rerunning",
            format!("from {} whose latest run failed", count(failed.len(), "test")),
        );
        self.targets.retain(|target| failed.iter().any(|id| id.binary == target.id));
        self.filter = Expr::and([
            self.filter.clone(),
            speller.scopes(&failed.into_iter().map(Scope::Test).collect()),
        ]);
    }

    pub fn flags(&self, project: &Project, tier: &Tier) -> Vec<String> {
        // A full resolve is slow, and only targets with `required-features` need it.
        let unified = OnceCell::new();
        let may_build = |target: &Target| {
            let features = unified.get_or_init(|| project.cargo.unified_features(&tier.build).ok());
            let on = features.as_ref().and_then(|features| features.get(&target.package));
            on.is_none_or(|on| {
                target
                    .required_features
                    .iter()
                    .all(|feature| feature.contains('/') || on.contains(feature))
            })
        };
        narrow::target_flags(&project.workspace, &tier.build, &self.targets, &may_build)
    }
}
