//! The command line.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{ArgMatches, Args, FromArgMatches, Subcommand};

use crate::{
    commands::{
        audit, explain, init, ledger_check, ledger_update, list, markers, measure, pick, render,
        report, run, suggest,
    },
    error::{Context, Error, ErrorKind, Result},
    output,
    output::{Format, Outcome},
    session::invocation::Invocation,
    tools::{cargo::CargoLauncher, observer},
};

const ABOUT: &str =
    "Keeps a workspace's test tiers honest. nextest runs the tests; this keeps the books.";
const EXAMPLES: &str = "\
Examples:
  init                 Adopt a workspace
  measure              Time the tiers
  suggest --apply      Move slow tests out of the fast tier
  ledger-update        After adding, renaming or deleting tests
  ledger-check         In CI

Exit codes: 0 clean or warnings alone, 1 denied findings, 2 could not do the job.
`run` returns nextest's.";

/// Every subcommand of `cargo tiers` but those of the installed binary alone. Flatten it into a
/// clap enum of your own, and call [`Command::run`].
#[derive(Debug)]
pub struct Command {
    name: String,
    verb: Verb,
    options: Options,
    /// The arguments that [`main`] was given, if that is how we were called.
    given: Option<Vec<OsString>>,
}

#[derive(Debug, Subcommand)]
enum Verb {
    Init(init::Args),
    Render(render::Args),
    LedgerUpdate(ledger_update::Args),
    LedgerCheck(ledger_check::Args),
    List(list::Args),
    Markers(markers::Args),
    Explain(explain::Args),
    Measure(measure::Args),
    Report(report::Args),
    Suggest(suggest::Args),
    Run(run::Args),
    Pick(pick::Args),
    Audit(audit::Args),
    #[command(name = observer::VERB)]
    Observe(Observe),
}

#[derive(Debug, Args)]
#[command(hide = true)]
struct Observe {
    folder: PathBuf,
    #[arg(last = true)]
    command: Vec<OsString>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Common options", about = None, long_about = None)]
struct Options {
    /// The workspace's Cargo.toml [default: found from the current folder]
    #[arg(long, global = true, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Fail rather than change Cargo.lock
    #[arg(long, global = true)]
    locked: bool,
    /// Keep cargo off the network
    #[arg(long, global = true)]
    offline: bool,
    /// How results are printed [default: human]
    #[arg(long, global = true, value_name = "FORMAT")]
    message_format: Option<Format>,
    /// Name every test of a finding, not just the first few
    #[arg(long, short, global = true)]
    verbose: bool,
}

// Written by hand so that the common options land on our subcommands only, and not on the host's.
impl Subcommand for Command {
    fn augment_subcommands(host: clap::Command) -> clap::Command {
        let ours = Verb::augment_subcommands(clap::Command::new("tiers"));
        host.subcommands(
            ours.get_subcommands()
                .cloned()
                .map(|verb| with_options(verb).display_order(999)),
        )
    }

    fn augment_subcommands_for_update(host: clap::Command) -> clap::Command {
        Self::augment_subcommands(host)
    }

    fn has_subcommand(name: &str) -> bool {
        Verb::has_subcommand(name)
    }
}

fn with_options(command: clap::Command) -> clap::Command {
    command.args(
        Options::augment_args(clap::Command::new("options"))
            .get_arguments()
            .cloned(),
    )
}

impl FromArgMatches for Command {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let verb = Verb::from_arg_matches(matches)?;
        let (name, own) = matches.subcommand().unwrap_or(("", matches));
        Ok(Self {
            name: name.to_owned(),
            verb,
            options: Options::from_arg_matches(own)?,
            given: None,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|command| *self = command)
    }
}

/// The whole command line as clap describes it, for adding subcommands or making completions.
/// Its matches convert to a [`Command`] with [`FromArgMatches`].
pub fn cli() -> clap::Command {
    let top = clap::Command::new("tiers")
        .about(ABOUT)
        .after_help(EXAMPLES)
        .version(env!("CARGO_PKG_VERSION"));
    Command::augment_subcommands(with_options(
        top.subcommand_required(true).arg_required_else_help(true),
    ))
}

/// Parses `arguments`, which start at the subcommand, and runs it. For an xtask without clap.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let given: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let is_observer = given.first().is_some_and(|word| word == observer::VERB);
    let cli = if is_observer { observer_cli() } else { cli() };
    let matches = cli
        .no_binary_name(true)
        .bin_name(program(&[]))
        .get_matches_from(&given);
    let command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    Command {
        given: Some(given),
        ..command
    }
    .run()
}

/// The observer starts once a test, and describing the other commands would be much of its cost.
fn observer_cli() -> clap::Command {
    let observe = Observe::augment_args(clap::Command::new(observer::VERB));
    clap::Command::new("tiers").subcommand(with_options(observe))
}

/// The words on the process's command line that lead to our subcommands, such as `tiers` in
/// `cargo xtask tiers audit`. There are none if the host made up our arguments itself.
fn leading_words(process: &[OsString], given: Option<&[OsString]>, verb: &str) -> Vec<String> {
    let leading = match given {
        Some(given) => process.strip_suffix(given),
        None => process
            .iter()
            .position(|word| word == verb)
            .map(|end| &process[..end]),
    };
    leading
        .unwrap_or_default()
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}

/// How the user calls this program, given the words between its name and our subcommand.
fn program(words: &[String]) -> String {
    let exe = std::env::current_exe().unwrap_or_default();
    match exe.file_stem().and_then(|name| name.to_str()) {
        Some("cargo-tiers") | None => "cargo tiers".to_owned(),
        Some(name) => words
            .iter()
            .take_while(|word| !word.starts_with('-'))
            .fold(format!("cargo {name}"), |program, word| {
                format!("{program} {word}")
            }),
    }
}

impl Command {
    /// Carries the command out, and prints its result or its error.
    pub fn run(self) -> ExitCode {
        let (format, verbose) = (self.options.message_format, self.options.verbose);
        let exit = self
            .outcome()
            .and_then(|outcome| outcome.print(format, verbose))
            .unwrap_or_else(|error| {
                output::print_error(&error, verbose);
                output::FAILED
            });
        exit.into()
    }

    fn outcome(self) -> Result<Outcome> {
        // It runs in a test's folder, from which the common options may lead nowhere.
        if let Verb::Observe(Observe { folder, command }) = &self.verb {
            match observer::observe(folder, command)? {}
        }
        let process: Vec<OsString> = std::env::args_os().skip(1).collect();
        let words = leading_words(&process, self.given.as_deref(), &self.name);
        let will_use_nextest =
            !matches!(self.verb, Verb::Render(_) | Verb::Report(_) | Verb::Pick(_));
        let call = &Invocation {
            cargo: self.options.cargo()?,
            program: program(&words),
            will_use_nextest,
        };
        match self.verb {
            Verb::Init(args) => init::run(call, args),
            Verb::Render(args) => render::run(call, args),
            Verb::LedgerUpdate(args) => ledger_update::run(call, args),
            Verb::LedgerCheck(args) => ledger_check::run(call, args),
            Verb::List(args) => list::run(call, args),
            Verb::Markers(args) => markers::run(call, args),
            Verb::Explain(args) => explain::run(call, args),
            Verb::Measure(args) => measure::run(call, args),
            Verb::Report(args) => report::run(call, args),
            Verb::Suggest(args) => suggest::run(call, args),
            Verb::Run(args) => run::run(call, args, self.options.message_format),
            Verb::Pick(args) => pick::run(call, args, self.options.message_format),
            Verb::Audit(args) => audit::run(call, args, words),
            Verb::Observe(_) => unreachable!("it has not returned"),
        }
    }
}

impl Options {
    fn cargo(&self) -> Result<CargoLauncher> {
        let folder = match &self.manifest_path {
            Some(path) if !path.is_file() || !path.ends_with("Cargo.toml") => {
                return Err(Error::new(
                    ErrorKind::Usage,
                    format!("{} is not a Cargo.toml", path.display()),
                ));
            }
            Some(path) => std::path::absolute(path)
                .map(|path| path.parent().unwrap_or(Path::new("/")).to_owned()),
            None => std::env::current_dir(),
        };
        let flags = [("--locked", self.locked), ("--offline", self.offline)]
            .into_iter()
            .filter(|(_, given)| *given)
            .map(|(flag, _)| flag);
        Ok(CargoLauncher {
            folder: folder.context("cannot find the current folder")?,
            flags: flags.collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_options_go_before_or_after_the_subcommand() {
        cli().debug_assert();
        for words in [
            ["tiers", "--offline", "markers"],
            ["tiers", "markers", "--offline"],
        ] {
            assert!(
                Command::from_arg_matches(&cli().get_matches_from(words))
                    .unwrap()
                    .options
                    .offline
            );
        }
    }

    #[test]
    fn every_subcommand_has_help_with_an_example() {
        for verb in cli().get_subcommands().filter(|verb| !verb.is_hide_set()) {
            let examples = verb
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            assert!(
                verb.get_about().is_some()
                    && examples.contains(&format!("\n  {}", verb.get_name())),
                "{}",
                verb.get_name()
            );
        }
    }

    #[test]
    fn only_words_before_our_own_arguments_lead_to_us() {
        let words = |line: &str| line.split(' ').map(OsString::from).collect::<Vec<_>>();
        for (process, given, expected) in [
            ("audit fast", Some("audit fast"), ""),
            ("tiers audit fast", Some("audit fast"), "tiers"),
            ("verify --all", Some("audit fast"), ""),
            ("tiers audit fast", None, "tiers"),
            ("verify --all", None, ""),
        ] {
            let found = leading_words(&words(process), given.map(words).as_deref(), "audit");
            assert_eq!(found.join(" "), expected, "{process}");
        }
    }
}
