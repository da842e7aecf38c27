//! The command lines that one tool call stands for.
//!
//! Text from the client gets into a command line only as a [`Word`], so it never becomes a flag.

use schemars::JsonSchema;
use serde::Deserialize;

// Clients read this doc comment, in the schemas of the tools' arguments.
/// Text from the client. It cannot start with a dash, so no program can take it for a flag.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct Word(String);

impl TryFrom<String> for Word {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with('-') {
            Err("a value cannot start with `-`")
        } else {
            Ok(Self(text))
        }
    }
}

/// What the server does for one tool call.
#[derive(Debug)]
pub struct Plan {
    /// The commands to run, in order. Each is the words that follow `cargo tiers`.
    pub command_lines: Vec<Vec<String>>,
    /// How many of the result's `tests` to leave out at the start.
    pub tests_to_skip: usize,
    /// True if the result has the end of the command's stderr, as `log`.
    pub returns_log: bool,
}

impl Plan {
    /// A plan to run `commands`, each of which has spaces between its words. The `add_` methods
    /// add arguments to the last of them.
    pub fn new(commands: &[&str]) -> Self {
        let mut command_lines = Vec::new();
        for command in commands {
            command_lines.push(command.split(' ').map(str::to_owned).collect());
        }
        Self {
            command_lines,
            tests_to_skip: 0,
            returns_log: false,
        }
    }

    /// Adds a positional argument.
    pub fn add_value(&mut self, value: Word) {
        self.push(value.0);
    }

    /// Adds a positional argument for each of `values`, which may be a list or an `Option`.
    pub fn add_values(&mut self, values: impl IntoIterator<Item = Word>) {
        for value in values {
            self.add_value(value);
        }
    }

    /// Adds `--name=value` for each of `values`, which may be a list or an `Option`.
    pub fn add_option(&mut self, name: &str, values: impl IntoIterator<Item = Word>) {
        for Word(value) in values {
            self.push(format!("--{name}={value}"));
        }
    }

    /// Adds `--name` if `is_on`.
    pub fn add_switch(&mut self, name: &str, is_on: bool) {
        if is_on {
            self.push(format!("--{name}"));
        }
    }

    fn push(&mut self, argument: String) {
        if let Some(command_line) = self.command_lines.last_mut() {
            command_line.push(argument);
        }
    }
}
