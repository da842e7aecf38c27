//! An xtask crate and its alias, for a workspace that has neither.

use camino::Utf8Path;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

use crate::{
    error::{Context, Error, ErrorKind, Result},
    formats::config::Config,
    output::Document,
    sys::{edit::Edit, files, files::WRITTEN_BY_HAND, paths::Paths},
};

const MANIFEST: &str = r#"[package]
name = "xtask"
edition = "2021"
publish = false

[[bin]]
name = "xtask"
path = "src/main.rs"
test = false

[dependencies]
"#;
const MAIN: &str =
    "fn main() -> std::process::ExitCode {\n    tiers::main(std::env::args_os().skip(1))\n}\n";

pub fn edits(
    paths: &Paths,
    config: &Config,
    git: Option<&str>,
    document: &mut Document,
) -> Result<Vec<Edit>> {
    let (root, dependency) = (&paths.root, dependency(git));
    let mut edits = Vec::new();
    if root.join("xtask/Cargo.toml").exists()
        || root.join("xtask/src").exists()
        || config.workspace.packages.contains_key("xtask")
    {
        document.line(format!(
            "Kept your xtask. To embed this tool, add `tiers = {dependency}` to its dependencies, \
             and hand `tiers::main` the arguments that it does not know."
        ));
    } else {
        let manifest = format!("{MANIFEST}tiers = {dependency}\n");
        edits.extend([
            Edit::create("xtask/Cargo.toml", manifest),
            Edit::create("xtask/src/main.rs", MAIN.to_owned()),
        ]);
        edits.extend(amend(root, "Cargo.toml", |manifest| {
            let members = section(manifest, "workspace")["members"]
                .or_insert(toml_edit::value(Array::new()))
                .as_array_mut();
            members
                .filter(|members| {
                    !members
                        .iter()
                        .any(|member| member.as_str() == Some("xtask"))
                })
                .into_iter()
                .for_each(|members| members.push("xtask"));
        })?);
        if dependency.contains_key("path") {
            document.line(
                "The xtask depends on the sources that this program was built from. \
                 Before you commit it, point xtask/Cargo.toml at a git repository \
                 that your team can reach.",
            );
        }
    }
    // cargo prefers the name without an extension where both exist.
    let config = if root.join(".cargo/config").is_file() {
        ".cargo/config"
    } else {
        ".cargo/config.toml"
    };
    edits.extend(amend(root, config, |config| {
        section(config, "alias")["xtask"].or_insert(toml_edit::value("run --package xtask --"));
    })?);
    Ok(edits)
}

fn dependency(git: Option<&str>) -> InlineTable {
    InlineTable::from_iter([git.map_or(("path", env!("CARGO_MANIFEST_DIR")), |url| ("git", url))])
}

fn section<'a>(document: &'a mut DocumentMut, name: &str) -> &'a mut Item {
    let section = document[name].or_insert(Item::Table(Table::new()));
    section
        .as_table_mut()
        .into_iter()
        .for_each(|table| table.set_implicit(false));
    section
}

fn amend(
    root: &Utf8Path,
    path: &str,
    change: impl FnOnce(&mut DocumentMut),
) -> Result<Option<Edit>> {
    let text = files::read(root.join(path), WRITTEN_BY_HAND)?.unwrap_or_default();
    let mut document: DocumentMut = text.parse().context(format_args!("cannot read {path}"))?;
    if ["alias", "workspace"]
        .iter()
        .any(|name| document.get(name).is_some_and(|item| !item.is_table_like()))
    {
        return Err(Error::new(
            ErrorKind::InvalidData,
            format!("cannot add the xtask to {path}: it is not laid out as cargo expects"),
        ));
    }
    change(&mut document);
    Edit::replace(root, path, Some(document.to_string()))
}
