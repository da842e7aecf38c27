//! `cargo tiers`: the commands of the `tiers` library, and those that no xtask should compile.

mod mcp;

use std::{io::Write, process::ExitCode};

use clap::{FromArgMatches, Subcommand};

#[derive(Subcommand)]
enum Installed {
    /// Serve these commands over the Model Context Protocol
    #[command(
        after_help = "Examples:\n  mcp\n  mcp --transport streamable-http --bind 127.0.0.1:8765"
    )]
    Mcp(mcp::Args),
    /// Print the JSON Schema of tiers.toml, for editors
    #[command(after_help = "Examples:\n  schema > .config/tiers.schema.json")]
    Schema,
    /// Print shell completions for `cargo-tiers`
    #[command(after_help = "Examples:\n  completions bash")]
    Completions { shell: clap_complete::Shell },
}

fn cli() -> clap::Command {
    Installed::augment_subcommands(tiers::cli()).name("cargo-tiers")
}

fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // cargo calls us as `cargo-tiers tiers …`.
    if arguments.get(1).is_some_and(|word| word == "tiers") {
        arguments.remove(1);
    }
    // The audit calls us back once a test, with a hidden subcommand that needs none of the others.
    if arguments
        .get(1)
        .is_some_and(|word| word.as_encoded_bytes().starts_with(b"__"))
    {
        return tiers::main(&arguments[1..]);
    }
    let matches = cli().bin_name("cargo tiers").get_matches_from(arguments);
    let text = match Installed::from_arg_matches(&matches) {
        Err(_) => {
            return tiers::Command::from_arg_matches(&matches)
                .unwrap_or_else(|error| error.exit())
                .run();
        }
        Ok(Installed::Mcp(args)) => return mcp::serve(args, &matches),
        Ok(Installed::Schema) => tiers::schema().into_bytes(),
        Ok(Installed::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut cli(), "cargo-tiers", &mut script);
            script
        }
    };
    match std::io::stdout().write_all(&text) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => fail(error),
        _ => ExitCode::SUCCESS,
    }
}

fn fail(error: impl std::fmt::Display) -> ExitCode {
    eprintln!("error: {error}");
    ExitCode::from(2)
}
