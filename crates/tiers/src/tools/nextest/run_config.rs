//! A config for one run of ours: the user's own, and the profile to run, freshly rendered. It
//! works while the committed block is stale or broken.

use std::path::PathBuf;

use serde_json::{Value, json};
use tiers_core::{
    config::NextestTable, cost::Costs, inventory::Inventory, plan::request::RunRequest,
};

use crate::{
    error::{Error, Result},
    session::{
        project::Project,
        render::{profile::Profile, renderer::Renderer, toml},
    },
    sys::temp::Scratch,
};

#[derive(Clone)]
pub struct RunConfig {
    pub table: Value,
    profile: String,
    store: PathBuf,
}

impl RunConfig {
    pub fn new(project: &Project, profile: &Profile) -> Self {
        let mut own = project
            .nextest
            .table
            .get("profile")
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default();
        // The others play no part, and may inherit from profiles of ours that are not here.
        own.retain(|name, _| name == "default");
        own.insert(profile.name.clone(), profile.to_json());
        let mut table = Value::Object(project.nextest.table.clone());
        table["profile"] = own.into();
        // nextest refuses the older `[script.*]` beside the `[scripts.*]` that an audit adds.
        if let Some(older) = table
            .as_object_mut()
            .and_then(|table| table.remove("script"))
        {
            table["scripts"]["setup"] = older;
        }
        // In a read-only checkout, nextest would stop at the folder for the report.
        let mut store = project.root.join(project.nextest.store_folder());
        if Scratch::with_text(&store.join(&profile.name), "probe", "").is_err() {
            store = project.state_folder().join("nextest");
            table["store"]["dir"] = store.to_string_lossy().into();
        }
        Self {
            table,
            profile: profile.name.clone(),
            store,
        }
    }

    /// The config for the tier of `request`, which must not be empty.
    pub fn of_request(
        project: &Project,
        inventory: &Inventory<'_>,
        request: &RunRequest,
        costs: &Costs,
    ) -> Result<Self> {
        let tier = &request.tier;
        let members = inventory.members(tier);
        if members.is_clear() {
            return Err(Error::new(format!(
                "tier `{}` has no test to run: none here matches `{}`",
                tier.name, tier.select
            )));
        }
        let renderer = Renderer::new(project, inventory, costs);
        Ok(Self::new(
            project,
            &renderer.for_run(tier, &request.package_filter(), &members, None),
        ))
    }

    /// A setting as nextest will see it: the profile's own, or else the default's.
    pub fn setting(&self, pointer: &str) -> Option<&Value> {
        [self.profile.as_str(), "default"]
            .into_iter()
            .find_map(|name| self.table["profile"][name].pointer(pointer))
    }

    /// Where the run writes its report.
    pub fn report_path(&self) -> PathBuf {
        let name = self
            .setting("/junit/path")
            .and_then(Value::as_str)
            .unwrap_or_default();
        self.store.join(&self.profile).join(name)
    }

    fn set(&mut self, key: &str, value: Value) {
        self.table["profile"][&self.profile][key] = value;
    }

    /// Makes the run go on past failures, and report to a path that no earlier run has written.
    pub fn report_everything(&mut self, project: &Project) -> Result<Scratch> {
        let report = Scratch::reserve(&project.scratch_folder(), "junit.xml")?;
        self.set("fail-fast", false.into());
        let path = report.0.to_string_lossy();
        let junit =
            json!({ "path": path, "store-success-output": false, "store-failure-output": false });
        self.set("junit", junit);
        Ok(report)
    }

    pub fn write(&self, project: &Project) -> Result<Scratch> {
        let text = toml::document(
            self.table.as_object().unwrap_or(&NextestTable::new()),
            &project.nextest.setup_order,
        );
        Scratch::with_text(&project.scratch_folder(), "nextest.toml", &text)
    }
}
