//! The arguments of `cargo nextest run`. `run`, `measure`, `audit` and the workflow reader all
//! understand them through this module.

mod table;

pub use table::{FlagSpec, Role, option};

use crate::{config::RunIgnored, workspace::Build};

#[derive(Clone, Debug, Default)]
pub struct NextestFlags(Vec<Flag>);

#[derive(Clone, Debug)]
pub struct Flag {
    /// The usual long spelling; for a test's name or an unknown flag, the word itself.
    pub name: String,
    /// The spelling that was used.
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

    /// Parses the arguments of a command that wraps nextest, and has `more` flags of its own.
    pub fn parse_with(words: &[impl AsRef<str>], more: &[FlagSpec]) -> Self {
        let mut flags = Vec::new();
        let mut words = words.iter().map(AsRef::as_ref);
        let mut is_for_libtest = false;
        while let Some(word) = words.next() {
            if word == "--" && !is_for_libtest {
                is_for_libtest = true;
                continue;
            }
            for (as_written, mut value) in split_word(word, more) {
                let known = find(&as_written, more);
                if value.is_none() && known.is_some_and(|known| known.takes_value) {
                    value = words.next();
                }
                let (name, role) = match known {
                    Some(known) => (known.spellings[0].to_owned(), known.role),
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

    pub fn first_with(&self, roles: &[Role]) -> Option<&Flag> {
        self.iter().find(|flag| roles.contains(&flag.role))
    }

    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|flag| flag.name == name)
    }

    pub fn values<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.iter()
            .filter(move |flag| flag.name == name)
            .filter_map(|flag| flag.value.as_deref())
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    /// The flags that have one of `roles`, as arguments again.
    pub fn words(&self, roles: &[Role]) -> Vec<String> {
        let mut words = Vec::new();
        let mut is_for_libtest = false;
        for flag in self.iter().filter(|flag| roles.contains(&flag.role)) {
            if flag.is_for_libtest && !is_for_libtest {
                is_for_libtest = true;
                words.push("--".to_owned());
            }
            match &flag.value {
                Some(value) if flag.as_written.starts_with("--") && !is_for_libtest => {
                    words.push(format!("{}={value}", flag.as_written))
                }
                Some(value) => words.extend([flag.as_written.clone(), value.clone()]),
                None => words.push(flag.as_written.clone()),
            }
        }
        words
    }

    /// `base` with the flags of [`Role::Build`] added.
    pub fn added_to(&self, base: &Build) -> Build {
        let mut build = base.clone();
        let features = self
            .values("--features")
            .flat_map(|list| list.split([',', ' ']));
        build
            .features
            .extend(features.filter(|name| !name.is_empty()).map(str::to_owned));
        build
            .exclude
            .extend(self.values("--exclude").map(str::to_owned));
        for list in [&mut build.features, &mut build.exclude] {
            list.sort();
            list.dedup();
        }
        build.all_features |= self.has("--all-features");
        build.no_default_features |= self.has("--no-default-features");
        if let Some(profile) = self
            .value("--cargo-profile")
            .or(self.has("--release").then_some("release"))
        {
            build.cargo_profile = Some(profile.to_owned());
        }
        build
    }

    /// What the flags say of ignored tests, if anything. The error is a value that nextest lacks.
    pub fn run_ignored(&self) -> Result<Option<RunIgnored>, &str> {
        let Some(flag) = self
            .iter()
            .filter(|flag| flag.role == Role::RunIgnored)
            .last()
        else {
            return Ok(None);
        };
        match flag.value.as_deref().unwrap_or(&flag.name) {
            "default" => Ok(Some(RunIgnored::Default)),
            "only" | "ignored-only" | "--ignored" => Ok(Some(RunIgnored::Only)),
            "all" | "--include-ignored" => Ok(Some(RunIgnored::All)),
            other => Err(other),
        }
    }

    /// The first flag that takes a value and has none.
    pub fn lacking_value(&self) -> Option<&Flag> {
        let takes_value =
            |flag: &Flag| find(&flag.name, &[]).is_some_and(|known| known.takes_value);
        self.iter()
            .find(|flag| flag.value.is_none() && takes_value(flag))
    }
}

fn find<'a>(spelling: &str, more: &'a [FlagSpec]) -> Option<&'a FlagSpec> {
    more.iter()
        .chain(table::NEXTEST)
        .find(|known| known.spellings.contains(&spelling))
}

/// The flags in one word, each with the value that is attached to it. `-vPfast` holds two.
fn split_word<'w>(word: &'w str, more: &[FlagSpec]) -> Vec<(String, Option<&'w str>)> {
    if word.starts_with("--") {
        let (name, value) = word
            .split_once('=')
            .map_or((word, None), |(name, value)| (name, Some(value)));
        return vec![(name.to_owned(), value)];
    }
    let whole = vec![(word.to_owned(), None)];
    let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) else {
        return whole;
    };
    let mut flags = Vec::new();
    for (at, letter) in letters.char_indices() {
        let as_written = format!("-{letter}");
        let Some(known) = find(&as_written, more) else {
            return whole;
        };
        let rest = &letters[at + letter.len_utf8()..];
        if known.takes_value && !rest.is_empty() {
            flags.push((as_written, Some(rest.strip_prefix('=').unwrap_or(rest))));
            break;
        }
        flags.push((as_written, None));
    }
    flags
}

/// Every spelling of the flags that have one of `roles`.
pub fn spellings(roles: &[Role]) -> impl Iterator<Item = &'static str> {
    let flags = table::NEXTEST
        .iter()
        .filter(move |known| roles.contains(&known.role));
    flags.flat_map(|known| known.spellings.iter().copied())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> NextestFlags {
        NextestFlags::parse(&shlex::split(line).unwrap())
    }

    #[test]
    fn every_spelling_of_a_flag_gives_its_value() {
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
        let rest = flags.words(&[Role::Harmless, Role::Name, Role::Filter, Role::Unknown]);
        assert_eq!(
            rest,
            [
                "-v",
                "-j",
                "-1",
                "name",
                "--newer=x",
                "-y",
                "-E",
                "a | b",
                "--",
                "--skip",
                "s",
                "--exact"
            ]
        );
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
