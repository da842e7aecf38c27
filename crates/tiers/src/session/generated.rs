//! Works out which edits bring the generated files up to date.

use tiers_core::{
    config::nextest::NEXTEST_CONFIG_PATH,
    inventory::Inventory,
    plan::tier_planner::{ShardPlans, TierPlanner},
    render::{BlockTooLarge, ProfileRenderer, fence::Fence, recipes, table},
};

use super::project::Project;
use crate::{
    error::{Error, ErrorKind, Result},
    formats::{fence::FencedFile, justfile::Justfile, ledger::LedgerContents},
    sys::{edit::Edit, files::MAX_HANDWRITTEN_BYTES},
};

const BYTES_PER_MIB: u64 = 1 << 20;

/// The edits to the shard plans, the nextest config, the justfile and the docs.
pub fn edits(
    project: &Project,
    inventory: &Inventory<'_>,
    ledger_contents: &LedgerContents,
) -> Result<Vec<Edit>> {
    let settings = &inventory.definitions.settings;
    let timings = ledger_contents.default_timings();
    let planner = project.config.planner(inventory, &timings.costs);
    let plans = planner.shard_plans(&ledger_contents.plans);

    let mut edits = project.ledger_folder().plan_edits(&plans)?;
    let nextest_file = &project.config.nextest_file;
    edits.extend(nextest_config_edit(nextest_file, planner, &plans)?);

    let justfile = Justfile::read(&project.paths.root, settings)?;
    if let Some(Justfile { file, users_part }) = &justfile {
        edits.extend(file.edit(&recipes::block(inventory, users_part))?);
    }

    if let Some(path) = &settings.docs {
        let users_justfile = justfile.as_ref().map(|justfile| &justfile.users_part);
        let docs = FencedFile::read(&project.paths.root, path, Fence::MARKDOWN)?;
        edits.extend(docs.edit(&table::block(inventory, timings, users_justfile))?);
    }
    Ok(edits)
}

/// `None` if the file is up to date. Fails if we could not read the file again after the edit.
fn nextest_config_edit(
    file: &FencedFile,
    planner: TierPlanner<'_>,
    plans: &ShardPlans,
) -> Result<Option<Edit>> {
    let room = file.room_for_body(MAX_HANDWRITTEN_BYTES as usize);
    let block = ProfileRenderer::new(planner)
        .block(plans, room)
        .map_err(|BlockTooLarge| too_large_error())?;
    let edit = file.edit(&block)?;

    // Both parts are valid TOML, but an inline `profile = { … }` cannot be given more profiles.
    if let Some(edit) = &edit
        && let Some(text) = &edit.after
        && let Err(error) = toml_edit::Document::parse(text.as_str())
    {
        let message = format!(
            "{NEXTEST_CONFIG_PATH} cannot have profiles added to it: {}",
            error.message()
        );
        return Err(Error::new(ErrorKind::InvalidData, message)
            .help("write each of your profiles under a `[profile.NAME]` header"));
    }
    Ok(edit)
}

fn too_large_error() -> Error {
    let message = format!(
        "{NEXTEST_CONFIG_PATH} would be over the limit of {} MiB",
        MAX_HANDWRITTEN_BYTES / BYTES_PER_MIB
    );
    let help = "each profile repeats the test ids that its markers list; use `filter` or \
        `modules` in place of long `tests` lists";
    Error::new(ErrorKind::InvalidData, message).help(help)
}
