//! For `init --xtask`: an xtask crate that embeds this tool, and the `cargo xtask` alias. A crate
//! or an alias that the workspace already has is kept.

use camino::Utf8Path;
use tiers_core::workspace::Workspace;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

use crate::{
    error::{Context, Error, ErrorKind, Result},
    output::Document,
    sys::{edit::Edit, files, files::MAX_HANDWRITTEN_BYTES},
};

/// The xtask's Cargo.toml, up to its one dependency.
const MANIFEST_START: &str = r#"[package]
name = "xtask"
edition = "2021"
publish = false

[[bin]]
name = "xtask"
path = "src/main.rs"
test = false

[dependencies]
"#;

const MAIN_RS: &str = "\
fn main() -> std::process::ExitCode {
    tiers::main(std::env::args_os().skip(1))
}
";

/// The edits that add the crate and the alias. Advice for the user goes into `document`.
pub fn edits(
    root: &Utf8Path,
    workspace: &Workspace,
    tiers_git: Option<&str>,
    document: &mut Document,
) -> Result<Vec<Edit>> {
    let dependency = dependency_on_tiers(tiers_git);
    let mut edits = Vec::new();
    if has_xtask(root, workspace) {
        document.line(format!(
            "Kept your xtask. To embed this tool, add `tiers = {dependency}` to its dependencies, \
             and hand `tiers::main` the arguments that it does not know."
        ));
    } else {
        let manifest = format!("{MANIFEST_START}tiers = {dependency}\n");
        edits.push(Edit::create("xtask/Cargo.toml", manifest));
        edits.push(Edit::create("xtask/src/main.rs", MAIN_RS.to_owned()));
        edits.extend(edit_toml(root, "Cargo.toml", add_workspace_member)?);
        if tiers_git.is_none() {
            document.line(
                "The xtask depends on the sources that this program was built from. \
                 Before you commit it, point xtask/Cargo.toml at a git repository \
                 that your team can reach.",
            );
        }
    }
    edits.extend(edit_toml(root, cargo_config_path(root), add_alias)?);
    Ok(edits)
}

/// A git dependency on `tiers_git`, or else a path dependency on the sources of this program.
fn dependency_on_tiers(tiers_git: Option<&str>) -> InlineTable {
    match tiers_git {
        Some(url) => InlineTable::from_iter([("git", url)]),
        None => InlineTable::from_iter([("path", env!("CARGO_MANIFEST_DIR"))]),
    }
}

fn has_xtask(root: &Utf8Path, workspace: &Workspace) -> bool {
    root.join("xtask/Cargo.toml").exists()
        || root.join("xtask/src").exists()
        || workspace.packages.contains_key("xtask")
}

/// cargo prefers the name without an extension if both files exist.
fn cargo_config_path(root: &Utf8Path) -> &'static str {
    if root.join(".cargo/config").is_file() {
        ".cargo/config"
    } else {
        ".cargo/config.toml"
    }
}

fn add_workspace_member(manifest: &mut DocumentMut) {
    let workspace = table_with_header(manifest, "workspace");
    let members = workspace["members"].or_insert(toml_edit::value(Array::new()));
    if let Some(members) = members.as_array_mut()
        && !members
            .iter()
            .any(|member| member.as_str() == Some("xtask"))
    {
        members.push("xtask");
    }
}

fn add_alias(cargo_config: &mut DocumentMut) {
    let aliases = table_with_header(cargo_config, "alias");
    aliases["xtask"].or_insert(toml_edit::value("run --package xtask --"));
}

/// The top-level table `name`, which is added if it is missing. A table that was only implied, as
/// `[workspace]` is by `[workspace.dependencies]`, gets a header of its own.
fn table_with_header<'a>(toml: &'a mut DocumentMut, name: &str) -> &'a mut Item {
    let item = toml[name].or_insert(Item::Table(Table::new()));
    if let Some(table) = item.as_table_mut() {
        table.set_implicit(false);
    }
    item
}

/// The edit that applies `change` to the TOML file at `path`, and keeps its comments and layout. A
/// missing file counts as empty.
fn edit_toml(
    root: &Utf8Path,
    path: &str,
    change: impl FnOnce(&mut DocumentMut),
) -> Result<Option<Edit>> {
    let text = files::read(root.join(path), MAX_HANDWRITTEN_BYTES)?.unwrap_or_default();
    let mut toml: DocumentMut = text.parse().context(format_args!("cannot read {path}"))?;
    // `change` indexes into one of these, which would panic if it were not a table.
    for name in ["alias", "workspace"] {
        if toml.get(name).is_some_and(|item| !item.is_table_like()) {
            return Err(Error::new(
                ErrorKind::InvalidData,
                format!("cannot add the xtask to {path}: it is not laid out as cargo expects"),
            ));
        }
    }
    change(&mut toml);
    Edit::replace(root, path, Some(toml.to_string()))
}
