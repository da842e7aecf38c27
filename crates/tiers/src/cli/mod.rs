//! Describes the command line to clap, and hands the parsed command to its module in `commands`.
//!
//! There are three ways in, and all end in [`Command::run`]:
//!
//! - The installed binary adds its own subcommands to [`cli`].
//! - An xtask that uses clap flattens [`Command`] into its subcommands.
//! - An xtask without clap passes its arguments to [`main`].
//!
//! The program that embeds us is called the host. The doc comments on clap's types are the text of
//! `--help`, so notes for developers on those types are plain comments.

mod program;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{ArgMatches, Args, FromArgMatches, Subcommand};

use crate::{
    commands::{
        audit, doctor, explain, init, ledger_check, ledger_update, list, markers, measure, pick,
        render, report, run, suggest,
    },
    error::{Context, Error, ErrorKind, Result},
    output,
    output::{Format, Outcome},
    session::invocation::Invocation,
    tools::{cargo::CargoLauncher, observer},
};

const ABOUT: &str =
    "Splits a workspace's tests into tiers for nextest, and checks that the split stays right";
const EXAMPLES: &str = "\
Getting started:
  doctor               Find the tests that run nowhere
  init                 Create the tiers `fast` and `full`
  measure              Record how long they take
  suggest --apply      Move slow tests out of the fast tier
  ledger-update        Run this after adding, renaming or deleting tests
  ledger-check         Run this in CI

The ledger is a folder of committed files that records each tier's tests and times.

Exit codes: 0 for success, 1 if a check reports an error, 2 if the command could not do its job.
`run` exits with nextest's code.";

/// The place of our first subcommand in `--help`. clap numbers those of the host from 0, so they
/// come first.
const FIRST_DISPLAY_ORDER: usize = 100;

/// Every subcommand of `cargo tiers` but those of the installed binary alone. Flatten it into a
/// clap enum of your own, and call [`Command::run`].
#[derive(Debug)]
pub struct Command {
    /// The subcommand's name on the command line.
    name: String,
    verb: Verb,
    options: Options,
    /// The arguments that [`main`] was given, if that is how we were called.
    arguments: Option<Vec<OsString>>,
}

// `--help` shows them in this order, which is the order in which people come to need them.
#[derive(Debug, Subcommand)]
enum Verb {
    Init(init::Args),
    Doctor(doctor::Args),
    Measure(measure::Args),
    Suggest(suggest::Args),
    Run(run::Args),
    LedgerUpdate(ledger_update::Args),
    LedgerCheck(ledger_check::Args),
    Report(report::Args),
    Explain(explain::Args),
    List(list::Args),
    Markers(markers::Args),
    Pick(pick::Args),
    Audit(audit::Args),
    Render(render::Args),
    #[command(name = observer::SUBCOMMAND)]
    Observe(Observe),
}

// The hidden subcommand that `audit` has nextest put in front of each test's command.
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
    /// Run cargo without accessing the network
    #[arg(long, global = true)]
    offline: bool,
    /// How results are printed [default: human]
    #[arg(long, global = true, value_name = "FORMAT")]
    message_format: Option<Format>,
    /// Show every item of a finding or a list, not just the first few
    #[arg(long, short, global = true)]
    verbose: bool,
}

// Written by hand so that the common options land on our subcommands only, and not on the host's.
impl Subcommand for Command {
    fn augment_subcommands(mut host: clap::Command) -> clap::Command {
        let ours = Verb::augment_subcommands(clap::Command::new("tiers"));
        for (order, verb) in (FIRST_DISPLAY_ORDER..).zip(ours.get_subcommands()) {
            host = host.subcommand(with_common_options(verb.clone()).display_order(order));
        }
        host
    }

    fn augment_subcommands_for_update(host: clap::Command) -> clap::Command {
        Self::augment_subcommands(host)
    }

    fn has_subcommand(name: &str) -> bool {
        Verb::has_subcommand(name)
    }
}

fn with_common_options(command: clap::Command) -> clap::Command {
    let options = Options::augment_args(clap::Command::new("options"));
    command.args(options.get_arguments().cloned())
}

impl FromArgMatches for Command {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let verb = Verb::from_arg_matches(matches)?;
        let (name, subcommand_matches) = matches.subcommand().unwrap_or(("", matches));
        Ok(Self {
            name: name.to_owned(),
            verb,
            options: Options::from_arg_matches(subcommand_matches)?,
            arguments: None,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// The whole command line as clap describes it, for adding subcommands or making completions.
/// Its matches convert to a [`Command`] with [`FromArgMatches`].
pub fn cli() -> clap::Command {
    let top = clap::Command::new("tiers")
        .about(ABOUT)
        .after_help(EXAMPLES)
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true);
    Command::augment_subcommands(with_common_options(top))
}

/// Parses `arguments`, which start at the subcommand, and runs it. For an xtask without clap.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    let is_observer = arguments
        .first()
        .is_some_and(|word| word == observer::SUBCOMMAND);
    let cli = if is_observer { observer_cli() } else { cli() };
    let matches = cli
        .no_binary_name(true)
        .bin_name(program::name(&[]))
        .get_matches_from(&arguments);

    let mut command = Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    command.arguments = Some(arguments);
    command.run()
}

/// A command line with the observer alone. The observer starts once for each test, and describing
/// the other commands to clap would be much of its cost.
fn observer_cli() -> clap::Command {
    let observe = Observe::augment_args(clap::Command::new(observer::SUBCOMMAND));
    clap::Command::new("tiers").subcommand(with_common_options(observe))
}

impl Command {
    /// Carries the command out, and prints its result or its error.
    pub fn run(self) -> ExitCode {
        let format = self.options.message_format;
        let verbose = self.options.verbose;
        let printed = self
            .execute()
            .and_then(|outcome| outcome.print(format, verbose));
        match printed {
            Ok(exit) => exit.into(),
            Err(error) => {
                output::print_error(&error, verbose);
                output::FAILED.into()
            }
        }
    }

    fn execute(self) -> Result<Outcome> {
        // The observer comes first because it runs in a test's folder, from which the paths in the
        // common options may lead nowhere. It returns only with an error.
        if let Verb::Observe(Observe { folder, command }) = &self.verb {
            match observer::observe(folder, command)? {}
        }

        let process_arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
        let leading_words =
            program::leading_words(&process_arguments, self.arguments.as_deref(), &self.name);
        let invocation = &Invocation {
            cargo: self.options.cargo_launcher()?,
            program: program::name(&leading_words),
            will_use_nextest: self.verb.uses_nextest(),
        };
        match self.verb {
            Verb::Doctor(args) => doctor::run(invocation, args),
            Verb::Init(args) => init::run(invocation, args),
            Verb::Render(args) => render::run(invocation, args),
            Verb::LedgerUpdate(args) => ledger_update::run(invocation, args),
            Verb::LedgerCheck(args) => ledger_check::run(invocation, args),
            Verb::List(args) => list::run(invocation, args),
            Verb::Markers(args) => markers::run(invocation, args),
            Verb::Explain(args) => explain::run(invocation, args),
            Verb::Measure(args) => measure::run(invocation, args),
            Verb::Report(args) => report::run(invocation, args),
            Verb::Suggest(args) => suggest::run(invocation, args),
            Verb::Run(args) => run::run(invocation, args, self.options.message_format),
            Verb::Pick(args) => pick::run(invocation, args, self.options.message_format),
            Verb::Audit(args) => audit::run(invocation, args, leading_words),
            Verb::Observe(_) => unreachable!("the observer is handled above"),
        }
    }
}

impl Verb {
    fn uses_nextest(&self) -> bool {
        !matches!(self, Self::Render(_) | Self::Report(_) | Self::Pick(_))
    }
}

impl Options {
    fn cargo_launcher(&self) -> Result<CargoLauncher> {
        let mut flags = Vec::new();
        if self.locked {
            flags.push("--locked");
        }
        if self.offline {
            flags.push("--offline");
        }
        Ok(CargoLauncher {
            folder: self.cargo_folder()?,
            flags,
        })
    }

    /// The folder in which cargo is started: that of `--manifest-path`, or else the current one.
    fn cargo_folder(&self) -> Result<PathBuf> {
        let Some(manifest) = &self.manifest_path else {
            return std::env::current_dir().context("cannot find the current folder");
        };
        if !manifest.is_file() || !manifest.ends_with("Cargo.toml") {
            let message = format!("{} is not a Cargo.toml", manifest.display());
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let manifest = std::path::absolute(manifest).context("cannot find the current folder")?;
        Ok(manifest.parent().unwrap_or(Path::new("/")).to_owned())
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
            let command = Command::from_arg_matches(&cli().get_matches_from(words)).unwrap();
            assert!(command.options.offline, "{words:?}");
        }
    }

    #[test]
    fn every_subcommand_has_help_with_an_example() {
        for verb in cli().get_subcommands().filter(|verb| !verb.is_hide_set()) {
            let name = verb.get_name();
            let examples = verb
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            assert!(verb.get_about().is_some(), "`{name}` has no description");
            assert!(
                examples.contains(&format!("\n  {name}")),
                "`{name}` has no example"
            );
        }
    }
}
