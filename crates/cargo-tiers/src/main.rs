//! The `cargo tiers` program. It has the commands of the `tiers` library, and a few more whose
//! dependencies no xtask should have to compile.

mod mcp;

use std::{ffi::OsStr, io, io::Write, process::ExitCode};

use clap::{ArgMatches, FromArgMatches, Subcommand};

/// The exit code of a command that could not do its job.
const FAILED: u8 = 2;

// The commands that only the installed program has. They come last in `--help`, where a doc comment
// here would show too.
#[derive(Subcommand)]
enum InstalledCommand {
    /// Serve these commands to coding agents, over the Model Context Protocol
    #[command(
        display_order = 200,
        after_help = "Examples:\n  mcp\n  mcp --transport streamable-http --bind 127.0.0.1:8765"
    )]
    Mcp(mcp::Args),
    /// Print the JSON Schema of tiers.toml, for editors
    #[command(
        display_order = 201,
        after_help = "Examples:\n  schema > .config/tiers.schema.json"
    )]
    Schema,
    /// Print shell completions for `cargo-tiers`
    #[command(display_order = 202, after_help = "Examples:\n  completions bash")]
    Completions { shell: clap_complete::Shell },
}

fn cli() -> clap::Command {
    InstalledCommand::augment_subcommands(tiers::cli()).name("cargo-tiers")
}

fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // cargo calls us as `cargo-tiers tiers …`.
    if arguments.get(1).is_some_and(|word| word == "tiers") {
        arguments.remove(1);
    }
    // The audit calls us back once for each test, with a hidden subcommand that needs none of the
    // others.
    if arguments.get(1).is_some_and(|word| is_hidden_command(word)) {
        return tiers::main(&arguments[1..]);
    }

    let matches = cli().bin_name("cargo tiers").get_matches_from(arguments);
    match InstalledCommand::from_arg_matches(&matches) {
        Ok(InstalledCommand::Mcp(args)) => mcp::serve(args, &matches),
        Ok(InstalledCommand::Schema) => print(tiers::schema().as_bytes()),
        Ok(InstalledCommand::Completions { shell }) => print(&completion_script(shell)),
        Err(_) => run_library_command(&matches),
    }
}

fn is_hidden_command(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"__")
}

fn run_library_command(matches: &ArgMatches) -> ExitCode {
    match tiers::Command::from_arg_matches(matches) {
        Ok(command) => command.run(),
        Err(error) => error.exit(),
    }
}

fn completion_script(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli(), "cargo-tiers", &mut script);
    script
}

/// Writes `text` to stdout. It is no error if the reader stops early, as `head` does.
fn print(text: &[u8]) -> ExitCode {
    match io::stdout().write_all(text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => fail(error),
        _ => ExitCode::SUCCESS,
    }
}

/// Prints `error`, and returns the exit code that goes with it.
fn fail(error: impl std::fmt::Display) -> ExitCode {
    eprintln!("error: {error}");
    ExitCode::from(FAILED)
}
