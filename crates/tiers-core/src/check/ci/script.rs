//! Splits a step's script into simple commands, with their variables filled in.
//!
//! This is not a shell. Whatever it cannot resolve keeps a `$`, and so becomes a doubt.

use super::{Step, Variables};

const PROFILE_VARIABLE: &str = "NEXTEST_PROFILE";

/// The most bytes that variables may add to one text. Without a limit, lines like `A=$A$A` would
/// double it again and again.
const MAX_EXPANSION: usize = 4_096;

/// Words that may come before a command without changing what it runs.
const PREFIX_WORDS: [&str; 7] = ["export", "env", "time", "then", "do", "exec", "xvfb-run"];

pub struct Command {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// The value of `NEXTEST_PROFILE`, the only variable that decides what nextest runs.
    pub profile: Option<String>,
    /// The variables that the step's `env`, the script and the command's own line have set.
    pub env: Variables,
}

/// The commands that `step` runs in the job that has `matrix_values`, one of `job_total` jobs.
pub fn commands(step: &Step, matrix_values: &Variables, job_total: usize) -> Vec<Command> {
    if is_disabled(step) {
        return Vec::new();
    }

    let mut env = Variables::new();
    for (name, value) in &step.env {
        let value = expand_expressions(value, &step.env, matrix_values, job_total);
        env.insert(name.clone(), value);
    }
    let script = expand_expressions(&step.script, &env, matrix_values, job_total);
    let script = script.replace("\\\n", " ");

    let mut commands = Vec::new();
    for line in split_commands(&script) {
        commands.extend(read_command(&line, &mut env));
    }
    commands
}

/// True if the step's `if` is `false` or `${{ false }}`.
fn is_disabled(step: &Step) -> bool {
    step.condition
        .as_ref()
        .is_some_and(|condition| condition.trim_matches(['$', '{', '}', ' ']) == "false")
}

/// Reads one simple command. A line that only assigns variables is not one, and updates `env`.
fn read_command(line: &str, env: &mut Variables) -> Option<Command> {
    let line = expand(line, next_variable, |name| env.get(name).cloned());
    let Some(words) = shlex::split(&line) else {
        // A line that cannot be split could run anything, just like an unknown variable.
        return Some(Command {
            words: vec!["$".into()],
            profile: None,
            env: Variables::new(),
        });
    };

    let mut words = words
        .into_iter()
        .take_while(|word| !is_redirection(word))
        .peekable();
    let mut assignments = Variables::new();
    let is_export = words.peek().is_some_and(|word| word == "export");
    while let Some(word) = words.next_if(|word| is_prefix(word)) {
        if let Some((name, value)) = word.split_once('=') {
            assignments.insert(name.to_owned(), value.to_owned());
        }
    }
    let words: Vec<String> = words.collect();
    if words.is_empty() {
        // nextest sees the variable only if it is exported, which an earlier step may have done.
        if !is_export
            && !env.contains_key(PROFILE_VARIABLE)
            && let Some(value) = assignments.get_mut(PROFILE_VARIABLE)
        {
            *value = format!("${PROFILE_VARIABLE}");
        }
        env.extend(assignments);
        return None;
    }

    let mut env = env.clone();
    env.extend(assignments);
    let profile = env.get(PROFILE_VARIABLE).cloned();
    Some(Command {
        words,
        profile,
        env,
    })
}

fn is_prefix(word: &str) -> bool {
    PREFIX_WORDS.contains(&word) || word.contains('=')
}

/// True for words like `>log` and `2>&1`.
fn is_redirection(word: &str) -> bool {
    word.trim_start_matches(['1', '2']).starts_with('>')
}

/// Cuts `script` at every unquoted newline, `;`, `|` and `&`, and drops comments. The `&` of `>&`
/// does not count.
fn split_commands(script: &str) -> Vec<String> {
    let mut commands = Vec::new();
    let mut command = String::new();
    let mut open_quote = None;
    let mut in_comment = false;
    let mut previous = '\n';
    for c in script.chars() {
        if c == '#' && open_quote.is_none() && previous.is_whitespace() {
            in_comment = true;
        } else if c == '\n' {
            in_comment = false;
        }
        if in_comment {
            continue;
        }

        let is_quote = matches!(c, '\'' | '"') && previous != '\\';
        if is_quote && open_quote.is_none() {
            open_quote = Some(c);
        } else if is_quote && open_quote == Some(c) {
            open_quote = None;
        }

        let is_separator = matches!(c, '\n' | ';' | '|') || (c == '&' && previous != '>');
        if is_separator && open_quote.is_none() {
            commands.push(std::mem::take(&mut command));
        } else {
            command.push(c);
        }
        previous = c;
    }
    commands.push(command);
    commands
}

/// Fills in GitHub's `${{ matrix.KEY }}`, `${{ env.KEY }}` and `${{ strategy.job-total }}`.
fn expand_expressions(
    text: &str,
    env: &Variables,
    matrix_values: &Variables,
    job_total: usize,
) -> String {
    expand(text, next_expression, |expression| {
        match expression.trim().split_once('.')? {
            ("matrix", key) => matrix_values.get(key).cloned(),
            ("env", key) => env.get(key).cloned(),
            ("strategy", "job-total") => Some(job_total.to_string()),
            _ => None,
        }
    })
}

/// A text, split around its first reference to a variable or an expression.
struct Reference<'t> {
    before: &'t str,
    name: &'t str,
    after: &'t str,
}

/// Replaces each reference in `text` by its value. A value that is not known, or that would pass
/// [`MAX_EXPANSION`], is replaced by a placeholder.
fn expand(
    mut text: &str,
    next_reference: fn(&str) -> Option<Reference<'_>>,
    value_of: impl Fn(&str) -> Option<String>,
) -> String {
    let mut expanded = String::new();
    let mut bytes_left = MAX_EXPANSION;
    while let Some(reference) = next_reference(text) {
        expanded += reference.before;
        match value_of(reference.name) {
            Some(value) if value.len() <= bytes_left => {
                bytes_left -= value.len();
                expanded += &value;
            }
            _ => expanded += &placeholder(reference.name),
        }
        text = reference.after;
    }
    expanded + text
}

/// `$name`, with `?` for every character that could split a word or a command. For example,
/// `${{ a || 'b c' }}` becomes the single word `$a?????b?c?`.
fn placeholder(name: &str) -> String {
    format!("${}", name.trim()).replace(is_special, "?")
}

fn is_special(c: char) -> bool {
    !c.is_ascii_alphanumeric() && !"$_.-".contains(c)
}

/// The first `${{ NAME }}` in `text`.
fn next_expression(text: &str) -> Option<Reference<'_>> {
    let (before, rest) = text.split_once("${{")?;
    let (name, after) = rest.split_once("}}")?;
    Some(Reference {
        before,
        name,
        after,
    })
}

/// The first `$NAME` or `${NAME}` in `text`.
fn next_variable(text: &str) -> Option<Reference<'_>> {
    let (before, rest) = text.split_once('$')?;
    let (name, after) = match rest.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => {
            let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            rest.split_at(end.unwrap_or(rest.len()))
        }
    };
    Some(Reference {
        before,
        name,
        after,
    })
}
