//! The definitions of nextest's setup scripts and wrapper scripts.

use serde::Deserialize;
use serde_json::Value;

use super::table::{Table, put, take};

/// One `[scripts.setup.NAME]` table. We only pass it on.
#[derive(Clone, Debug, PartialEq)]
pub struct SetupScript {
    pub name: String,
    pub definition: Value,
}

/// One `[scripts.wrapper.NAME]` table: a command that nextest puts in front of a test binary.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Table")]
pub struct WrapperScript {
    pub command_line: Option<CommandLine>,
    /// The folder that the program's path starts from: `"workspace-root"` or `"target"`.
    pub relative_to: Option<String>,
    /// The other keys of a `command` that is written as a table, such as `env`.
    pub command_options: Table,
    /// The keys beside `command`, such as `target-runner`.
    pub other: Table,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum CommandLine {
    /// nextest splits it into words as a Unix shell would.
    Text(String),
    Words(Vec<String>),
}

impl From<Table> for WrapperScript {
    fn from(mut table: Table) -> Self {
        // `command` is the command line itself, or a table that has it as `command-line`.
        let mut command: Table = take(&mut table, "command").unwrap_or_default();
        Self {
            command_line: take(&mut table, "command")
                .or_else(|| take(&mut command, "command-line")),
            relative_to: take(&mut command, "relative-to"),
            command_options: command,
            other: table,
        }
    }
}

impl WrapperScript {
    pub(super) fn to_table(&self) -> Table {
        let mut table = self.other.clone();
        let mut command = self.command_options.clone();
        put(&mut command, "relative-to", self.relative_to.clone());
        if command.is_empty() {
            put(&mut table, "command", self.command_line.clone());
        } else {
            put(&mut command, "command-line", self.command_line.clone());
            table.insert("command".to_owned(), command.into());
        }
        table
    }
}

impl CommandLine {
    /// The program and its arguments. There are none if the text has an unclosed quote.
    pub fn words(&self) -> Vec<String> {
        match self {
            Self::Text(text) => shlex::split(text).unwrap_or_default(),
            Self::Words(words) => words.clone(),
        }
    }
}

impl From<CommandLine> for Value {
    fn from(command_line: CommandLine) -> Self {
        match command_line {
            CommandLine::Text(text) => text.into(),
            CommandLine::Words(words) => words.into(),
        }
    }
}
