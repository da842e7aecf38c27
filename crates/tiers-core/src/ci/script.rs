//! Splits a step's script into simple commands. This is no shell: what it cannot resolve keeps
//! a `$`, and so becomes a doubt.

use super::{Step, Variables};

pub struct Command {
    pub words: Vec<String>,
    pub env: Variables,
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
        replace_between(text, "${{", "}}", |expression| {
            match expression.trim().split_once('.')? {
                ("matrix", key) => matrix.get(key).cloned(),
                ("env", key) => env.get(key).cloned(),
                ("strategy", "job-total") => Some(jobs.to_string()),
                _ => None,
            }
        })
    };
    let mut env: Variables =
        step.env.iter().map(|(name, value)| (name.clone(), expand(value, &step.env))).collect();
    let mut commands = Vec::new();
    for line in simple_commands(&expand(&step.script, &env).replace("\\\n", " ")) {
        let Some(words) = shlex::split(&expand_variables(&line, &env)) else {
            commands.push(Command { words: vec!["$".into()], env: Variables::new() });
            continue;
        };
        let mut words = without_redirections(words).into_iter().peekable();
        let mut own = env.clone();
        let is_prefix = |word: &String| {
            ["export", "env", "time", "then", "do", "exec", "xvfb-run"].contains(&word.as_str())
                || word.contains('=')
        };
        while let Some(word) = words.next_if(is_prefix) {
            own.extend(
                word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())),
            );
        }
        match words.collect::<Vec<_>>() {
            words if words.is_empty() => env = own,
            words => commands.push(Command { words, env: own }),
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

fn replace_between(
    text: &str,
    open: &str,
    close: &str,
    value: impl Fn(&str) -> Option<String>,
) -> String {
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, (inner, after))) =
        rest.split_once(open).and_then(|(before, after)| Some((before, after.split_once(close)?)))
    {
        result += before;
        result += value(inner).as_deref().unwrap_or("$?");
        rest = after;
    }
    result + rest
}

fn expand_variables(line: &str, env: &Variables) -> String {
    let line = replace_between(line, "${", "}", |name| env.get(name).cloned());
    let mut pieces = line.split('$');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |result, piece| {
        let (name, rest) = piece.split_at(
            piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len()),
        );
        env.get(name)
            .map_or_else(|| format!("{result}${piece}"), |value| format!("{result}{value}{rest}"))
    })
}
