//! Test tiers for [nextest](https://nexte.st), kept honest by a committed ledger.
//!
//! This library is all of `cargo tiers` except its MCP server, for an xtask to embed. With clap,
//! flatten [`Command`] into your own subcommands:
//!
//! ```no_run
//! use std::process::ExitCode;
//!
//! #[derive(clap::Parser)]
//! enum Xtask {
//!     /// Your own chore.
//!     Dist,
//!     #[command(flatten)]
//!     Tiers(tiers::Command),
//! }
//!
//! fn main() -> ExitCode {
//!     match <Xtask as clap::Parser>::parse() {
//!         Xtask::Dist => ExitCode::SUCCESS,
//!         Xtask::Tiers(command) => command.run(),
//!     }
//! }
//! ```
//!
//! Without clap, pass every subcommand that you do not handle yourself to [`main`], even one that
//! you do not know. `audit` relies on that, since it starts your program again for each test, with
//! a hidden subcommand:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     match std::env::args().nth(1).as_deref() {
//!         Some("dist") => std::process::ExitCode::SUCCESS,
//!         _ => tiers::main(std::env::args_os().skip(1)),
//!     }
//! }
//! ```

#![warn(missing_docs)]

mod cli;
mod commands;
mod error;
mod formats;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod output;
mod session;
mod sys;
mod tools;

pub use cli::{Command, cli, main};
#[cfg(feature = "schema")]
pub use commands::result_schema::result_schema;
#[cfg(feature = "schema")]
pub use formats::definitions::schema;
pub use sys::environment::scrub_environment;
