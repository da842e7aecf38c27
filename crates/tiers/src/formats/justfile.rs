//! Reads the user's part of a justfile, to learn which recipe names are taken and whether recipes
//! may run in a shell other than `sh`.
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

use super::fence::FencedFile;
use crate::{
    error::Result,
    sys::{files, files::MAX_HANDWRITTEN_BYTES},
};

/// The delimiters of the strings and commands that can span lines.
const TRIPLE_QUOTES: [&str; 3] = ["'''", "\"\"\"", "```"];

/// A justfile that gets our recipes.
pub struct Justfile {
    pub file: FencedFile,
    pub users_part: UserJustfile,
}

impl Justfile {
    /// `None` if the settings name no justfile.
    pub fn read(root: &Utf8Path, settings: &Settings) -> Result<Option<Self>> {
        let Some(configured_path) = &settings.justfile else {
            return Ok(None);
        };
        let path = path_on_disk(root, configured_path)?;
        let file = FencedFile::read(root, &path, Fence::HASH)?;
        let users_part = scan(root.join(&path).as_std_path(), &file.users_source().text)?;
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
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    let (folder, wanted_name) = path.split_at(name_start);
    let names = files::names_in(root.join(folder))?;

    let has_exact_name = names.iter().any(|name| name == wanted_name);
    if !has_exact_name
        && let Some(name) = names
            .iter()
            .find(|name| name.eq_ignore_ascii_case(wanted_name))
    {
        return Ok(format!("{folder}{name}"));
    }
    Ok(path.to_owned())
}

/// Scans `text`, which is the user's part of the justfile at `path`, and the files that it imports.
fn scan(path: &Path, text: &str) -> Result<UserJustfile> {
    let mut scanner = Scanner::default();
    if let Ok(canonical_path) = path.canonicalize() {
        scanner.visited.insert(canonical_path);
    }
    // A file of any other name is there to be imported, by a file that we do not know.
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    scanner.justfile.may_set_shell = !is_default_name(&name);

    scanner.scan_file(path, text)?;
    Ok(scanner.justfile)
}

/// Reads justfiles line by line. It is no full parser: it goes by the first words of each line.
#[derive(Default)]
struct Scanner {
    justfile: UserJustfile,
    /// The canonical paths of the files so far, so that a cycle of imports comes to an end.
    visited: BTreeSet<PathBuf>,
}

impl Scanner {
    /// Scans each line that is not inside a multi-line string.
    fn scan_file(&mut self, path: &Path, text: &str) -> Result<()> {
        let mut open_quotes = None;
        for line in text.lines() {
            if let Some(quotes) = open_quotes {
                if has_unpaired(quotes, line) {
                    open_quotes = None;
                }
            } else {
                open_quotes = quotes_left_open(line);
                self.scan_line(path, line)?;
            }
        }
        Ok(())
    }

    fn scan_line(&mut self, path: &Path, line: &str) -> Result<()> {
        // The `@` is that of a quiet recipe, and the `?` that of `mod? NAME`.
        let (first_word, rest) = split_name(line.trim_start_matches('@'));
        let (second_word, _) = split_name(rest.trim_start_matches(['?', ' ', '\t']));
        let is_variable = rest.trim_start().starts_with(":=");
        if is_variable {
            return Ok(());
        }

        match first_word {
            // Without a quoted path, it is a recipe that is called `import`.
            "import" if rest.contains(['\'', '"']) => self.scan_import(path, rest)?,
            "set" => self.justfile.may_set_shell |= may_choose_shell(second_word),
            "alias" | "mod" => {
                self.justfile.names.insert(second_word.to_owned());
            }
            // Anything else is taken for a recipe. An indented line, a comment or an attribute adds
            // the empty name, which no tier has.
            recipe => {
                self.justfile.names.insert(recipe.to_owned());
            }
        }
        Ok(())
    }

    /// `rest` is what follows the word `import`, such as `? 'local.just'`.
    fn scan_import(&mut self, importer: &Path, rest: &str) -> Result<()> {
        // An optional file may exist on some machines only, and may set the shell there.
        let is_optional = rest.trim_start().starts_with('?');
        self.justfile.may_set_shell |= is_optional;

        let quoted_path = rest.split(['\'', '"']).nth(1).unwrap_or_default();
        let path = match importer.with_file_name(quoted_path).canonicalize() {
            Ok(path) if path.is_file() => path,
            // A file that we cannot find may hold anything.
            _ => {
                self.justfile.may_set_shell = true;
                return Ok(());
            }
        };

        if self.visited.insert(path.clone()) {
            let text = files::read(&path, MAX_HANDWRITTEN_BYTES)?.unwrap_or_default();
            self.scan_file(&path, &text)?;
        }
        Ok(())
    }
}

/// The quotes of the multi-line string that `line` opens, as `help := '''` does.
fn quotes_left_open(line: &str) -> Option<&'static str> {
    // Only an assignment counts. The body of a recipe, and a comment, can hold anything.
    let is_assignment = line.contains(":=") && !line.starts_with([' ', '\t', '#']);
    if !is_assignment {
        return None;
    }
    TRIPLE_QUOTES
        .into_iter()
        .rfind(|quotes| has_unpaired(quotes, line))
}

fn has_unpaired(quotes: &str, line: &str) -> bool {
    line.matches(quotes).count() % 2 == 1
}

/// True for settings such as `shell`, `windows-powershell` and `default-script`. It is also true
/// for the empty name, which we get when `set \` has its setting on the next line.
fn may_choose_shell(setting: &str) -> bool {
    setting.is_empty() || setting.contains("shell") || setting.contains("script")
}

/// The name at the start of `text`, which may be empty, and what follows it.
fn split_name(text: &str) -> (&str, &str) {
    let name_end = text.find(|c: char| !is_name_char(c)).unwrap_or(text.len());
    text.split_at(name_end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> UserJustfile {
        scan(Path::new("nowhere/Justfile"), text).unwrap()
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
