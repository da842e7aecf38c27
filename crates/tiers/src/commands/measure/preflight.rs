//! The checks that come before a tier is run here. They find what would stop the command before the
//! first long run, and not after the last.

use tiers_core::{
    config::Tier,
    cost::DEFAULT_LABEL,
    plan::{
        nextest_flags::{NextestFlags, Role},
        request::RunRequest,
    },
    workspace::Workspace,
};

use super::Args;
use crate::{
    error::{Error, ErrorKind, Result},
    formats::ledger::LedgerContents,
    session::{generated, project::Project},
    sys::edit,
};

/// The request to run `tier`. It refuses the flags with which the run would not be one of the whole
/// tier, as it is defined.
pub(super) fn checked_request(
    workspace: &Workspace,
    tier: &Tier,
    args: &Args,
) -> Result<RunRequest> {
    let request = RunRequest::new(tier, NextestFlags::parse(&args.passed), workspace)?;
    check_selection_is_unchanged(&request)?;

    if request.changes_build && args.label == DEFAULT_LABEL {
        let message = format!(
            "with `{}`, the build differs from that of tier `{}`",
            extra_build_flags(&request).join(" "),
            tier.name
        );
        let help = "record it separately with `--label NAME`, or change the tier's `build`";
        return Err(Error::new(ErrorKind::Usage, message).help(help));
    }
    if args.cold && request.flags.has("--target-dir") {
        return Err(Error::new(
            ErrorKind::Usage,
            "`--cold` builds in a temporary folder, so it cannot be used with `--target-dir`",
        ));
    }
    Ok(request)
}

/// Refuses a flag that changes which tests run.
fn check_selection_is_unchanged(request: &RunRequest) -> Result<()> {
    // In `--new-flag word`, we cannot tell whether `word` is the flag's value or a test's name. So
    // it is let through, and if it does narrow the run, the report is rejected as incomplete.
    let has_unknown_flag = request.flags.first_with(&[Role::Unknown]).is_some();
    let narrowing_flag = if has_unknown_flag {
        None
    } else {
        request.narrowing_flag()
    };
    let selecting_roles = [Role::Package, Role::Targets, Role::RunIgnored];
    if let Some(flag) = narrowing_flag.or(request.flags.first_with(&selecting_roles)) {
        let message = format!(
            "`{}` changes which tests run, but only a whole tier can be measured",
            flag.as_written
        );
        return Err(Error::new(ErrorKind::Usage, message).help("define a tier for that selection"));
    }
    Ok(())
}

/// The user's flags for the build, if they make it differ from the tier's own.
pub(super) fn extra_build_flags(request: &RunRequest) -> Vec<String> {
    if !request.changes_build {
        return Vec::new();
    }
    request.flags.arguments_with(&[Role::Build, Role::Compile])
}

/// Fails if the generated files cannot be rendered, or the times could not be written. It changes
/// no file.
pub(super) fn check_recordable(
    project: &Project,
    ledger_contents: &LedgerContents,
    label: &str,
) -> Result<()> {
    let inventory = project.config.recorded_inventory(&ledger_contents.ledger);
    generated::edits(project, &inventory, ledger_contents)?;
    let timings_path = project.ledger_folder().timings_path(label);
    edit::check_writable(&project.paths.root, &timings_path)
}
