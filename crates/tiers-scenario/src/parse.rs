//! Reads a scenario into steps. The crate's documentation gives the syntax.

use std::{ffi::OsStr, fs, path::Path};

use crate::{Error, markdown};

/// Files to write and commands to run, in order, with what each command must print.
pub struct Scenario {
    /// Its name as a test, such as `main_job` for `main-job.scenario`, or `manual::ci` for `ci.md`.
    pub name: String,
    pub(crate) linux_only: bool,
    pub(crate) steps: Vec<Step>,
}

pub(crate) enum Step {
    File(FileStep),
    Run(RunStep),
}

/// Text to put in a file.
pub(crate) struct FileStep {
    pub path: String,
    pub text: String,
    pub mode: WriteMode,
}

#[derive(Clone, Copy)]
pub(crate) enum WriteMode {
    Replace,
    Append,
}

/// A shell command, and what is expected of it.
pub(crate) struct RunStep {
    pub command: String,
    pub exit: i32,
    /// Texts that stdout or stderr must contain.
    pub present: Vec<String>,
    /// Texts that neither stdout nor stderr may contain.
    pub absent: Vec<String>,
    /// The whole of stdout, if the scenario gives it.
    pub stdout: Option<String>,
}

impl RunStep {
    /// A command that must succeed, and may print anything.
    pub fn new(command: &str) -> Self {
        Self {
            command: command.to_owned(),
            exit: 0,
            present: Vec::new(),
            absent: Vec::new(),
            stdout: None,
        }
    }
}

/// What one line of a scenario says.
#[derive(Clone, Copy)]
enum Line<'a> {
    /// `--- PATH` or `+++ PATH`.
    FileStart(&'a str, WriteMode),
    /// A line of the file that was started above.
    FileText(&'a str),
    /// `$ COMMAND`.
    Command(&'a str),
    /// Something that is expected of the command above.
    Expect(Expectation<'a>),
    /// `@ use NAME`.
    UsePart(&'a str),
    /// `@ linux`.
    LinuxOnly,
    /// A comment, or an empty line.
    Ignored,
}

#[derive(Clone, Copy)]
enum Expectation<'a> {
    /// `? CODE`.
    Exit(&'a str),
    /// `> TEXT`.
    Present(&'a str),
    /// `! TEXT`.
    Absent(&'a str),
    /// `= LINE`.
    StdoutLine(&'a str),
}

impl<'a> Line<'a> {
    /// Parses `line`, or returns `None` if it means nothing.
    ///
    /// Within a file, only `---`, `+++`, `$` and `@` are signs, and only with something after them.
    /// So a file can hold `# a comment`, `> a quote`, or the bare `---` of YAML.
    fn parse(line: &'a str, is_in_file: bool) -> Option<Self> {
        let (sign, rest) = line.split_once(' ').unwrap_or((line, ""));
        let ends_file = matches!(sign, "---" | "+++" | "$" | "@") && !rest.is_empty();
        if is_in_file && !ends_file {
            return Some(Self::FileText(line));
        }

        match sign {
            "---" => Some(Self::FileStart(rest, WriteMode::Replace)),
            "+++" => Some(Self::FileStart(rest, WriteMode::Append)),
            "$" => Some(Self::Command(rest)),
            "?" => Some(Self::Expect(Expectation::Exit(rest))),
            ">" => Some(Self::Expect(Expectation::Present(rest))),
            "!" => Some(Self::Expect(Expectation::Absent(rest))),
            "=" => Some(Self::Expect(Expectation::StdoutLine(rest))),
            "@" if rest == "linux" => Some(Self::LinuxOnly),
            "@" => rest.strip_prefix("use ").map(Self::UsePart),
            "#" => Some(Self::Ignored),
            _ if line.is_empty() => Some(Self::Ignored),
            _ => None,
        }
    }

    /// True if the line after this one is within a file.
    fn leaves_file_open(self) -> bool {
        match self {
            Self::FileStart(path, _) => !path.is_empty(),
            Self::FileText(_) => true,
            _ => false,
        }
    }
}

impl Scenario {
    /// Reads a `.scenario` file, or the examples in a `.md` page. It is `None` for any other file,
    /// and for one that has no steps.
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.to_lowercase().replace('-', "_");
        let scenario = match path.extension().and_then(OsStr::to_str) {
            Some("scenario") => Self::parse(name, &fs::read_to_string(path)?)?,
            Some("md") => {
                let text = markdown::scenario_text(&fs::read_to_string(path)?);
                Self::parse(format!("manual::{name}"), &text)?
            }
            _ => return Ok(None),
        };

        if scenario.steps.is_empty() {
            return Ok(None);
        }
        Ok(Some(scenario))
    }

    fn parse(name: String, text: &str) -> Result<Self, Error> {
        let mut scenario = Self {
            name,
            linux_only: false,
            steps: Vec::new(),
        };
        scenario.add_text(text)?;
        Ok(scenario)
    }

    /// Adds the lines of a scenario, or of a part that it uses.
    fn add_text(&mut self, text: &str) -> Result<(), Error> {
        let mut is_in_file = false;
        for source in text.lines() {
            let line = Line::parse(source, is_in_file).ok_or_else(|| self.cannot_read(source))?;
            self.add_line(line, source)?;
            is_in_file = line.leaves_file_open();
        }
        Ok(())
    }

    /// `source` is the text of the line, for errors.
    fn add_line(&mut self, line: Line<'_>, source: &str) -> Result<(), Error> {
        match line {
            Line::FileStart(path, mode) => self.steps.push(Step::File(FileStep {
                path: path.to_owned(),
                text: String::new(),
                mode,
            })),
            Line::FileText(text) => {
                if let Some(Step::File(file)) = self.steps.last_mut() {
                    file.text.extend([text, "\n"]);
                }
            }
            Line::Command(command) => self.steps.push(Step::Run(RunStep::new(command))),
            Line::Expect(expectation) => self.add_expectation(expectation, source)?,
            Line::UsePart(name) => {
                let path = crate::scenario_folder().join(format!("{name}.part"));
                self.add_text(&fs::read_to_string(path)?)?;
            }
            Line::LinuxOnly => self.linux_only = true,
            Line::Ignored => {}
        }
        Ok(())
    }

    /// Adds `expectation` to the last step, which must be a command.
    fn add_expectation(&mut self, expectation: Expectation<'_>, source: &str) -> Result<(), Error> {
        let Some(Step::Run(run)) = self.steps.last_mut() else {
            return Err(self.cannot_read(source));
        };
        match expectation {
            Expectation::Exit(code) => {
                let Ok(code) = code.parse() else {
                    let message = format!("{}: `{source}` has no exit code", self.name);
                    return Err(Error::Failed(message));
                };
                run.exit = code;
            }
            Expectation::Present(text) => run.present.push(text.to_owned()),
            Expectation::Absent(text) => run.absent.push(text.to_owned()),
            Expectation::StdoutLine(text) => {
                run.stdout.get_or_insert_default().extend([text, "\n"]);
            }
        }
        Ok(())
    }

    fn cannot_read(&self, source: &str) -> Error {
        Error::Failed(format!("{}: cannot read `{source}`", self.name))
    }
}
