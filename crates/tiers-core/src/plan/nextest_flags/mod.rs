//! Parses the arguments of `cargo nextest run`, and gives each one a [`Role`].
//!
//! `run`, `measure`, `audit` and the workflow reader all understand those arguments through this
//! module. Parsing never fails: a flag that we do not know is kept, for nextest to accept or
//! refuse.

mod table;

pub use table::{FlagSpec, Role, option};

use crate::{config::RunIgnored, workspace::Build};

/// The flags of one command line, in their order.
#[derive(Clone, Debug, Default)]
pub struct NextestFlags(Vec<Flag>);

/// One flag with its value, or one test name to filter by.
#[derive(Clone, Debug)]
pub struct Flag {
    /// The usual long name, such as `--package`. For a test's name or an unknown flag, it is the
    /// same as `as_written`.
    pub name: String,
    /// The name that the user wrote, such as `-p`.
    pub as_written: String,
    pub value: Option<String>,
    pub role: Role,
    /// True after `--`, where nextest takes libtest's arguments.
    is_for_libtest: bool,
}

impl NextestFlags {
    pub fn parse(words: &[impl AsRef<str>]) -> Self {
        Self::parse_with(words, &[])
    }

    /// Parses the arguments of a command that wraps nextest, and adds `extra_specs` to its flags.
    pub fn parse_with(words: &[impl AsRef<str>], extra_specs: &[FlagSpec]) -> Self {
        let mut flags = Vec::new();
        let mut words = words.iter().map(AsRef::as_ref);
        let mut is_for_libtest = false;
        while let Some(word) = words.next() {
            if word == "--" && !is_for_libtest {
                is_for_libtest = true;
                continue;
            }
            for (as_written, mut value) in split_word(word, extra_specs) {
                let spec = find_spec(&as_written, extra_specs);
                if value.is_none() && spec.is_some_and(|spec| spec.takes_value) {
                    value = words.next();
                }
                let (name, role) = match spec {
                    Some(spec) => (spec.names[0].to_owned(), spec.role),
                    None if as_written.starts_with('-') => (as_written.clone(), Role::Unknown),
                    None => (as_written.clone(), Role::Name),
                };
                flags.push(Flag {
                    name,
                    as_written,
                    value: value.map(str::to_owned),
                    role,
                    is_for_libtest,
                });
            }
        }
        Self(flags)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Flag> {
        self.0.iter()
    }

    /// The first flag that has one of `roles`.
    pub fn first_with(&self, roles: &[Role]) -> Option<&Flag> {
        self.iter().find(|flag| roles.contains(&flag.role))
    }

    /// True if the flag with the long name `name` is given, under any of its names.
    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|flag| flag.name == name)
    }

    /// Every value that is given for the flag with the long name `name`.
    pub fn values<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.iter()
            .filter(move |flag| flag.name == name)
            .filter_map(|flag| flag.value.as_deref())
    }

    /// The last value that is given for the flag with the long name `name`.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// The flags that have one of `roles`, as arguments again. A `--` comes before the first one
    /// that stood behind a `--`.
    pub fn arguments_with(&self, roles: &[Role]) -> Vec<String> {
        let mut words = Vec::new();
        let mut is_for_libtest = false;
        for flag in self.iter().filter(|flag| roles.contains(&flag.role)) {
            if flag.is_for_libtest && !is_for_libtest {
                is_for_libtest = true;
                words.push("--".to_owned());
            }
            words.extend(flag.words());
        }
        words
    }

    /// `base` with the flags of [`Role::Build`] added.
    pub fn added_to(&self, base: &Build) -> Build {
        let mut build = base.clone();
        for list in self.values("--features") {
            let features = list.split([',', ' ']).filter(|name| !name.is_empty());
            build.features.extend(features.map(str::to_owned));
        }
        build.features.sort();
        build.features.dedup();

        build
            .exclude
            .extend(self.values("--exclude").map(str::to_owned));
        build.exclude.sort();
        build.exclude.dedup();

        build.all_features |= self.has("--all-features");
        build.no_default_features |= self.has("--no-default-features");
        if let Some(profile) = self.value("--cargo-profile") {
            build.cargo_profile = Some(profile.to_owned());
        } else if self.has("--release") {
            build.cargo_profile = Some("release".to_owned());
        }
        build
    }

    /// What the last flag about ignored tests says, if there is one. If it is `--run-ignored` with
    /// a value that nextest does not have, that value is the error.
    pub fn run_ignored(&self) -> Result<Option<RunIgnored>, &str> {
        let Some(flag) = self.0.iter().rfind(|flag| flag.role == Role::RunIgnored) else {
            return Ok(None);
        };
        // libtest's two flags take no value, and say it with their name.
        match flag.value.as_deref().unwrap_or(&flag.name) {
            "default" => Ok(Some(RunIgnored::Default)),
            "only" | "ignored-only" | "--ignored" => Ok(Some(RunIgnored::Only)),
            "all" | "--include-ignored" => Ok(Some(RunIgnored::All)),
            other => Err(other),
        }
    }

    /// The first flag of nextest's that takes a value and has none.
    pub fn lacking_value(&self) -> Option<&Flag> {
        self.iter().find(|flag| {
            flag.value.is_none() && find_spec(&flag.name, &[]).is_some_and(|spec| spec.takes_value)
        })
    }
}

impl Flag {
    /// The flag as arguments. One of nextest's own long flags is joined to its value, as in
    /// `--target=t`. Short flags and those for libtest have their value in a second word.
    fn words(&self) -> Vec<String> {
        let Some(value) = &self.value else {
            return vec![self.as_written.clone()];
        };
        if self.as_written.starts_with("--") && !self.is_for_libtest {
            vec![format!("{}={value}", self.as_written)]
        } else {
            vec![self.as_written.clone(), value.clone()]
        }
    }
}

/// Every name, long or short, of the flags that have one of `roles`.
pub fn names_with_roles(roles: &[Role]) -> impl Iterator<Item = &'static str> {
    table::NEXTEST
        .iter()
        .filter(move |spec| roles.contains(&spec.role))
        .flat_map(|spec| spec.names.iter().copied())
}

fn find_spec<'a>(name: &str, extra_specs: &'a [FlagSpec]) -> Option<&'a FlagSpec> {
    extra_specs
        .iter()
        .chain(table::NEXTEST)
        .find(|spec| spec.names.contains(&name))
}

/// The flags in one word, each with the value that is attached to it.
///
/// | Word | Flags |
/// |---|---|
/// | `--profile=fast` | `--profile` with `fast` |
/// | `-vPfast` | `-v`, and `-P` with `fast` |
/// | `-vy` | `-vy` as a whole, since we do not know `-y` |
/// | `parses` | `parses` |
fn split_word<'w>(word: &'w str, extra_specs: &[FlagSpec]) -> Vec<(String, Option<&'w str>)> {
    if word.starts_with("--") {
        if let Some((name, value)) = word.split_once('=') {
            return vec![(name.to_owned(), Some(value))];
        }
    } else if let Some(letters) = word.strip_prefix('-')
        && !letters.is_empty()
        && let Some(flags) = split_short_flags(letters, extra_specs)
    {
        return flags;
    }
    vec![(word.to_owned(), None)]
}

/// The flags in the `letters` after a single dash, or `None` if we do not know one of them. The
/// first flag that takes a value takes the rest of the word.
fn split_short_flags<'w>(
    letters: &'w str,
    extra_specs: &[FlagSpec],
) -> Option<Vec<(String, Option<&'w str>)>> {
    let mut flags = Vec::new();
    for (offset, letter) in letters.char_indices() {
        let name = format!("-{letter}");
        let spec = find_spec(&name, extra_specs)?;
        let rest = &letters[offset + letter.len_utf8()..];
        if spec.takes_value && !rest.is_empty() {
            let value = rest.strip_prefix('=').unwrap_or(rest);
            flags.push((name, Some(value)));
            break;
        }
        flags.push((name, None));
    }
    Some(flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> NextestFlags {
        NextestFlags::parse(&shlex::split(line).unwrap())
    }

    #[test]
    fn every_way_to_write_a_flag_gives_its_value() {
        for line in [
            "-p a",
            "-pa",
            "-p=a",
            "-vp a",
            "-vrpa",
            "--package a",
            "--package=a",
        ] {
            assert_eq!(parse(line).value("--package"), Some("a"), "{line}");
        }
        assert!(!parse("-E -p").has("--package"), "a value is no flag");
        assert_eq!(parse("--lib -p").lacking_value().unwrap().as_written, "-p");
    }

    #[test]
    fn flags_go_back_to_nextest_as_they_came() {
        let flags =
            parse("-vj -1 --release name --newer=x -y -E 'a | b' -- --ignored --skip s --exact");
        let rest = flags.arguments_with(&[Role::Harmless, Role::Name, Role::Filter, Role::Unknown]);
        let expected = "-v -j -1 name --newer=x -y -E 'a | b' -- --skip s --exact";
        assert_eq!(rest, shlex::split(expected).unwrap());
        assert_eq!(flags.run_ignored(), Ok(Some(RunIgnored::Only)));
        assert_eq!(parse("--run-ignored some").run_ignored(), Err("some"));
    }

    #[test]
    fn build_flags_add_to_a_build_and_replace_its_profile() {
        let base = Build {
            features: vec!["b".into()],
            cargo_profile: Some("quick".into()),
            ..Build::default()
        };
        assert_eq!(parse("--no-fail-fast").added_to(&base), base);
        let build =
            parse("-F 'c a' --features b, -r --exclude x --no-default-features").added_to(&base);
        assert_eq!(
            build.nextest_flags(&[]).join(" "),
            "--features a,b,c --no-default-features --exclude x --cargo-profile release"
        );
    }
}
