//! What the user's own part of a justfile means for our recipes.
//!
//! just itself is not asked, because the recipes must come out the same where it is not installed.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use camino::Utf8Path;
use tiers_core::{
    config::{Settings, select::is_name_char},
    render::{fence::Fence, recipes::UserJustfile},
};

use super::fence::Fenced;
use crate::{
    error::Result,
    sys::{files, files::WRITTEN_BY_HAND},
};

/// A justfile that gets our recipes.
pub struct Justfile {
    pub file: Fenced,
    pub users_part: UserJustfile,
}

impl Justfile {
    /// `None` if the settings name no justfile.
    pub fn read(root: &Utf8Path, settings: &Settings) -> Result<Option<Self>> {
        let Some(configured_path) = &settings.justfile else {
            return Ok(None);
        };
        let path = path_on_disk(root, configured_path)?;
        let file = Fenced::read(root, &path, Fence::HASH)?;
        let users_part = Scanner::scan(root.join(&path).as_std_path(), &file.outside().text)?;
        Ok(Some(Self { file, users_part }))
    }
}

/// True if just finds a file of this name by itself.
pub fn is_default_name(name: &str) -> bool {
    name.trim_start_matches('.')
        .eq_ignore_ascii_case("justfile")
}

/// `path` with the capitalization that the file has on disk. just accepts any, and refuses a folder
/// with two justfiles, so we must not create a second one.
fn path_on_disk(root: &Utf8Path, path: &str) -> Result<String> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let names = files::names_in(root.join(folder))?;
    let exact = names.iter().find(|found| *found == name);
    match exact.or_else(|| names.iter().find(|found| found.eq_ignore_ascii_case(name))) {
        Some(found) => Ok(format!("{folder}{found}")),
        None => Ok(path.to_owned()),
    }
}

/// Reads a justfile and its imports, line by line.
struct Scanner {
    found: UserJustfile,
    visited: BTreeSet<PathBuf>,
}

impl Scanner {
    fn scan(path: &Path, text: &str) -> Result<UserJustfile> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut scanner = Self {
            found: UserJustfile::default(),
            visited: path.canonicalize().into_iter().collect(),
        };
        // A file of any other name is there to be imported, by a file that we do not know.
        scanner.found.may_set_shell = !is_default_name(&name);
        scanner.take_in(path, text)?;
        Ok(scanner.found)
    }

    fn take_in(&mut self, path: &Path, text: &str) -> Result<()> {
        let mut open_quotes = None;
        for line in text.lines() {
            let was_in_string = open_quotes.is_some();
            for quotes in ["'''", "\"\"\"", "```"] {
                // The body of a recipe, and a comment, can hold anything.
                let counts = open_quotes == Some(quotes)
                    || (!was_in_string
                        && line.contains(":=")
                        && !line.starts_with([' ', '\t', '#']));
                if counts && line.matches(quotes).count() % 2 == 1 {
                    open_quotes = if was_in_string { None } else { Some(quotes) };
                }
            }
            if was_in_string {
                continue;
            }
            let (first, rest) = split_name(line.trim_start_matches('@'));
            let (second, _) = split_name(rest.trim_start_matches(['?', ' ', '\t']));
            match first {
                _ if rest.trim_start().starts_with(":=") => {}
                "import" if rest.contains(['\'', '"']) => self.import(path, rest)?,
                "set" => {
                    self.found.may_set_shell |=
                        second.is_empty() || second.contains("shell") || second.contains("script")
                }
                "alias" | "mod" => _ = self.found.names.insert(second.to_owned()),
                name => _ = self.found.names.insert(name.to_owned()),
            }
        }
        Ok(())
    }

    /// `rest` is what follows the word `import`.
    fn import(&mut self, from: &Path, rest: &str) -> Result<()> {
        // An optional file may be on some machines only.
        self.found.may_set_shell |= rest.trim_start().starts_with('?');
        let written = rest.split(['\'', '"']).nth(1).unwrap_or_default();
        let Some(path) = from
            .with_file_name(written)
            .canonicalize()
            .ok()
            .filter(|path| path.is_file())
        else {
            self.found.may_set_shell = true;
            return Ok(());
        };
        if self.visited.insert(path.clone()) {
            self.take_in(
                &path,
                &files::read(&path, WRITTEN_BY_HAND)?.unwrap_or_default(),
            )?;
        }
        Ok(())
    }
}

/// The name at the start of `text`, which may be empty, and what follows it.
fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !is_name_char(c)).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> UserJustfile {
        Scanner::scan(Path::new("nowhere/Justfile"), text).unwrap()
    }

    #[test]
    fn any_shell_setting_counts_and_so_does_an_import_that_we_cannot_read() {
        for (text, expected) in [
            (
                "set dotenv-load\nshell := 'x'\nbuild:\n    set shell\n",
                false,
            ),
            ("set shell := [\n  'nu',\n  '-c',\n]", true),
            ("[windows]\nset\tshell := ['cmd', '/c']", true),
            ("set windows-powershell", true),
            ("set default-script", true),
            ("set \\\n  shell := ['fish', '-c']", true),
            ("import? 'local.just'", true),
            ("import x'~/shared.just'", true),
        ] {
            assert_eq!(read(text).may_set_shell, expected, "{text}");
        }
    }

    #[test]
    fn recipes_aliases_and_modules_take_a_name_but_variables_do_not() {
        for (text, expected) in [
            ("@test-fast *args:", true),
            ("alias test-fast := test", true),
            ("mod? test-fast", true),
            ("mod test-fast 'other.just'", true),
            ("test-fast := 'x'", false),
            ("all: test-fast", false),
            ("help := '''\ntest-fast runs the edit loop\n'''", false),
            ("help := '''\ntext\n'''\ntest-fast:", true),
        ] {
            assert_eq!(read(text).names.contains("test-fast"), expected, "{text}");
        }
    }
}
