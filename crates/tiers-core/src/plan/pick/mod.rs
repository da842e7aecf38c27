//! Works out which tiers and which packages a change calls for.
//!
//! [`pick`] chooses tiers, for `cargo tiers pick`. [`affected_packages`] chooses packages, for
//! `cargo tiers run --changed`. When in doubt, both choose more: a file that a build reads belongs
//! to the code that reads it, and any other file may be read by any test, unless it is a document
//! that nothing names.
//!
//! # From a changed file to tiers and packages
//!
//! 1. The caller gathers a [`ChangeSet`]. It has the changed files, the [`CodeUnit`]s that each
//!    source file is compiled into, and the [`FileReferences`] of each source file and script,
//!    which are the strings and identifiers that hint at what it reads or starts at run time.
//! 2. `code` collects the files that may read others while tests are built or run: all Rust source,
//!    and the scripts and lists that it makes use of.
//! 3. `impact` decides what each changed file can affect: nothing, some code units, or everything.
//! 4. `tiers` turns those impacts into tiers. `packages` turns them into packages, and adds the
//!    packages that depend on the changed code or may start a program that is built from it.
//!
//! # Examples
//!
//! Package `app` depends on `base`, and `gpu` stands alone. Tier `fast` has no `paths`, and tier
//! `graphics` has `paths = ["gpu/**"]`. The tests of `gpu` have the string `"guide/{}.md"`.
//!
//! | Changed file | Impact | Tiers | Packages |
//! |---|---|---|---|
//! | `base/src/lib.rs` | The library of `base` | `fast` | `base`, `app` |
//! | `base/tests/api.rs` | The tests of `base`, which nothing depends on | `fast` | `base` |
//! | `gpu/src/lib.rs` | The library of `gpu` | Both | `gpu` |
//! | `Cargo.lock` | Everything, since it shapes every build | Both | All |
//! | `base/data.bin` | Everything, since any test may read it | Both | All |
//! | `guide/intro.md` | Everything, since a string may name it | Both | All |
//! | `README.md` | Nothing, since no string names it | None | None |

mod change;
mod code;
mod docs;
mod folder_access;
mod impact;
mod packages;
mod path_pattern;
mod references;
#[cfg(test)]
mod tests;
mod tiers;

pub use change::{ChangeSet, ChangedFile, CodeUnit, Diff, Generated, SourceFile, TargetGroup};
pub use docs::{file_name, is_script, looks_like_docs};
pub use packages::{Affected, affected_packages};
pub use references::FileReferences;
pub use tiers::{Pick, pick};

use crate::util::glob::Glob;

/// Parses an item of a tier's `paths`, or of `docs-only`. `./notes/` means the same as `notes`.
pub fn path_glob(text: &str) -> Result<Glob, String> {
    text.trim_start_matches("./").trim_end_matches('/').parse()
}
