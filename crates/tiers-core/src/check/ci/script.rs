//! Splits a step's script into simple commands. This is no shell: what it cannot resolve keeps
//! a `$`, and so becomes a doubt.

use super::{Step, Variables};

/// The most bytes that variables may add to one text.
const MAX_EXPANSION: usize = 4_096;

pub struct Command {
    pub words: Vec<String>,
    /// `NEXTEST_PROFILE`, the only variable that decides what nextest runs.
    pub profile: Option<String>,
}

pub fn commands(step: &Step, matrix: &Variables, jobs: usize) -> Vec<Command> {
    if step
        .condition
        .as_deref()
        .is_some_and(|condition| condition.trim_matches(['$', '{', '}', ' ']) == "false")
    {
        return Vec::new();
    }
    let expand = |text: &str, env: &Variables| {
        replace_each(text, next_expression, |expression| {
            match expression.trim().split_once('.')? {
                ("matrix", key) => matrix.get(key).cloned(),
                ("env", key) => env.get(key).cloned(),
                ("strategy", "job-total") => Some(jobs.to_string()),
                _ => None,
            }
        })
    };
    let mut env: Variables = step
        .env
        .iter()
        .map(|(name, value)| (name.clone(), expand(value, &step.env)))
        .collect();
    let mut commands = Vec::new();
    for line in simple_commands(&expand(&step.script, &env).replace("\\\n", " ")) {
        let line = replace_each(&line, next_variable, |name| env.get(name).cloned());
        let Some(words) = shlex::split(&line) else {
            commands.push(Command {
                words: vec!["$".into()],
                profile: None,
            });
            continue;
        };
        let mut words = without_redirections(words).into_iter().peekable();
        let mut own = Variables::new();
        let is_prefix = |word: &String| {
            ["export", "env", "time", "then", "do", "exec", "xvfb-run"].contains(&word.as_str())
                || word.contains('=')
        };
        while let Some(word) = words.next_if(is_prefix) {
            own.extend(
                word.split_once('=')
                    .map(|(name, value)| (name.to_owned(), value.to_owned())),
            );
        }
        match words.collect::<Vec<_>>() {
            words if words.is_empty() => env.extend(own),
            words => {
                let profile = [&own, &env]
                    .into_iter()
                    .find_map(|all| all.get("NEXTEST_PROFILE"));
                commands.push(Command {
                    words,
                    profile: profile.cloned(),
                });
            }
        }
    }
    commands
}

/// Cuts at every unquoted newline, `;`, `|` and `&&`, and drops comments.
fn simple_commands(script: &str) -> Vec<String> {
    let mut commands = vec![String::new()];
    let (mut quote, mut in_comment, mut previous) = (None, false, '\n');
    for c in script.chars() {
        in_comment =
            c != '\n' && (in_comment || (c == '#' && quote.is_none() && previous.is_whitespace()));
        match (c, quote) {
            _ if in_comment => continue,
            ('\'' | '"', None) if previous != '\\' => quote = Some(c),
            (_, Some(open)) if c == open && previous != '\\' => quote = None,
            _ => {}
        }
        let is_separator = matches!(c, '\n' | ';' | '|') || (c == '&' && previous != '>');
        match commands.last_mut() {
            Some(command) if quote.is_some() || !is_separator => command.push(c),
            _ => commands.push(String::new()),
        }
        previous = c;
    }
    commands
}

fn without_redirections(words: Vec<String>) -> Vec<String> {
    words
        .into_iter()
        .take_while(|word| !word.trim_start_matches(['1', '2']).starts_with('>'))
        .collect()
}

/// Replaces each reference that `next` finds: it splits off the text before one, its name and
/// the rest. Variables can double at every step, so a long result is not known either.
fn replace_each<'t>(
    mut text: &'t str,
    next: impl Fn(&'t str) -> Option<(&'t str, &'t str, &'t str)>,
    value: impl Fn(&str) -> Option<String>,
) -> String {
    let (mut result, mut room) = (String::new(), MAX_EXPANSION);
    while let Some((before, name, rest)) = next(text) {
        let known = value(name).filter(|value| value.len() <= room);
        room -= known.as_ref().map_or(0, String::len);
        result += before;
        result += &known.unwrap_or_else(|| format!("${}", name.trim()).replace(is_special, "?"));
        text = rest;
    }
    result + text
}

fn is_special(c: char) -> bool {
    !c.is_ascii_alphanumeric() && !"$_.-".contains(c)
}

/// `${{ NAME }}`.
fn next_expression(text: &str) -> Option<(&str, &str, &str)> {
    let (before, after) = text.split_once("${{")?;
    after
        .split_once("}}")
        .map(|(name, rest)| (before, name, rest))
}

/// `$NAME` or `${NAME}`.
fn next_variable(text: &str) -> Option<(&str, &str, &str)> {
    let (before, after) = text.split_once('$')?;
    let (name, rest) = match after.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => {
            let end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            after.split_at(end.unwrap_or(after.len()))
        }
    };
    Some((before, name, rest))
}
