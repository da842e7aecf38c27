//! What the user's own part of a justfile means for our recipes.
//!
//! just itself is not asked, because the recipes must come out the same where it is not installed.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use tiers_core::config::select::is_name_char;

use crate::{
    error::Result,
    sys::{files, files::WRITTEN_BY_HAND},
    tools::just,
};

#[derive(Default)]
pub struct UsersJustfile {
    /// The user's recipes, aliases and modules, in the file and those that it imports.
    pub names: BTreeSet<String>,
    /// False only if recipes are certain to run in just's own choice of shell, which is `sh`.
    pub may_set_shell: bool,
    visited: BTreeSet<PathBuf>,
}

impl UsersJustfile {
    pub fn read(path: &Path, text: &str) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut users = Self {
            // A file of any other name is there to be imported, by a file that we do not know.
            may_set_shell: !just::is_default_name(&name),
            visited: path.canonicalize().into_iter().collect(),
            ..Self::default()
        };
        users.take_in(path, text)?;
        Ok(users)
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
                    self.may_set_shell |=
                        second.is_empty() || second.contains("shell") || second.contains("script")
                }
                "alias" | "mod" => _ = self.names.insert(second.to_owned()),
                name => _ = self.names.insert(name.to_owned()),
            }
        }
        Ok(())
    }

    /// `rest` is what follows the word `import`.
    fn import(&mut self, from: &Path, rest: &str) -> Result<()> {
        // An optional file may be on some machines only.
        self.may_set_shell |= rest.trim_start().starts_with('?');
        let written = rest.split(['\'', '"']).nth(1).unwrap_or_default();
        let Some(path) = from
            .with_file_name(written)
            .canonicalize()
            .ok()
            .filter(|path| path.is_file())
        else {
            self.may_set_shell = true;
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

    fn read(text: &str) -> UsersJustfile {
        UsersJustfile::read(Path::new("nowhere/Justfile"), text).unwrap()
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
