//! Reads a scenario, from its own file or from the examples in a page of the manual.

use std::{fs, path::Path};

use crate::Error;

pub struct Scenario {
    pub name: String,
    pub(crate) linux_only: bool,
    pub(crate) steps: Vec<Step>,
}

pub(crate) enum Step {
    File {
        path: String,
        text: String,
        append: bool,
    },
    Run(Expected),
}

#[derive(Default)]
pub(crate) struct Expected {
    pub command: String,
    pub exit: i32,
    pub present: Vec<String>,
    pub absent: Vec<String>,
    pub stdout: Option<String>,
}

impl Scenario {
    /// `None` for a file that holds no scenario.
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        let stem = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase()
            .replace('-', "_");
        let (name, text) = match path.extension().and_then(|extension| extension.to_str()) {
            Some("scenario") => (stem, fs::read_to_string(path)?),
            Some("md") => (
                format!("manual::{stem}"),
                from_markdown(&fs::read_to_string(path)?),
            ),
            _ => return Ok(None),
        };
        let mut scenario = Self {
            name,
            linux_only: false,
            steps: Vec::new(),
        };
        scenario.add(&text)?;
        Ok(Some(scenario).filter(|scenario| !scenario.steps.is_empty()))
    }

    fn add(&mut self, text: &str) -> Result<(), Error> {
        let mut in_file = false;
        for line in text.lines() {
            let (sign, rest) = line.split_once(' ').unwrap_or((line, ""));
            let is_directive = !rest.is_empty() && ["---", "+++", "$", "@"].contains(&sign);
            in_file = if is_directive {
                sign.len() == 3
            } else {
                in_file
            };
            match (sign, self.steps.last_mut()) {
                (_, Some(Step::File { text, .. })) if in_file && !is_directive => {
                    text.extend([line, "\n"])
                }
                ("---" | "+++", _) => self.steps.push(Step::File {
                    path: rest.to_owned(),
                    text: String::new(),
                    append: sign == "+++",
                }),
                ("$", _) => self.steps.push(Step::Run(Expected {
                    command: rest.to_owned(),
                    ..Expected::default()
                })),
                ("@", _) if rest == "linux" => self.linux_only = true,
                ("@", _) if rest.starts_with("use ") => self.add(&fs::read_to_string(
                    crate::scenario_folder().join(format!("{}.part", &rest[4..])),
                )?)?,
                ("?", Some(Step::Run(run))) => {
                    run.exit = rest.parse().map_err(|_| {
                        Error::Failed(format!("{}: `{line}` has no exit code", self.name))
                    })?
                }
                (">", Some(Step::Run(run))) => run.present.push(rest.to_owned()),
                ("!", Some(Step::Run(run))) => run.absent.push(rest.to_owned()),
                ("=", Some(Step::Run(run))) => {
                    run.stdout.get_or_insert_default().extend([rest, "\n"])
                }
                ("#", _) => {}
                _ if line.is_empty() => {}
                _ => {
                    return Err(Error::Failed(format!(
                        "{}: cannot read `{line}`",
                        self.name
                    )));
                }
            }
        }
        Ok(())
    }
}

/// A `console` block is commands with lines that they print. `<!-- scenario: LINE -->` adds a line
/// that readers do not see; after one that opens a file, the next code block is that file's text.
fn from_markdown(page: &str) -> String {
    let (mut scenario, mut block, mut awaits_file) = (String::new(), None, false);
    for line in page.lines() {
        match (block, line.strip_prefix("```")) {
            (None, Some(language)) => block = Some(language),
            (Some(_), Some(_)) => (block, awaits_file) = (None, false),
            (None, None) => {
                if let Some(hidden) = line
                    .strip_prefix("<!-- scenario: ")
                    .and_then(|rest| rest.strip_suffix(" -->"))
                {
                    awaits_file = hidden.starts_with("--- ") || hidden.starts_with("+++ ");
                    scenario.extend([hidden, "\n"]);
                }
            }
            (Some("console"), None) if !line.starts_with("$ ") => line
                .split('…')
                .for_each(|piece| scenario.extend(["> ", piece, "\n"])),
            (Some(language), None) if awaits_file || language == "console" => {
                scenario.extend([line, "\n"])
            }
            (Some(_), None) => {}
        }
    }
    scenario
}
