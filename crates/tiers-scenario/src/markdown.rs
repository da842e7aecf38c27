//! Turns the examples in a page of the manual into the text of a scenario.
//!
//! - A `console` block has commands, with lines that they must print. A `…` in such a line stands
//!   for text that is left out.
//! - `<!-- scenario: LINE -->` adds a line that readers do not see. If that line starts a file, the
//!   next code block is the file's text.
//!
//! For example, the page on the left gives the scenario on the right:
//!
//! ````text
//! <!-- scenario: --- a.toml -->      --- a.toml
//! ```toml
//! answer = 42                        answer = 42
//! ```
//! ```console
//! $ cat a.toml                       $ cat a.toml
//! ans…42                             > ans
//! ```                                > 42
//! ````

const FENCE: &str = "```";

/// The scenario in `page`. It is empty if the page has no examples to run.
pub fn scenario_text(page: &str) -> String {
    let mut scenario = String::new();
    let mut next_block_is_file = false;
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        if let Some(hidden) = hidden_line(line) {
            next_block_is_file = hidden.starts_with("--- ") || hidden.starts_with("+++ ");
            scenario.extend([hidden, "\n"]);
        } else if let Some(language) = line.strip_prefix(FENCE) {
            for code in lines.by_ref().take_while(|line| !line.starts_with(FENCE)) {
                if language == "console" {
                    add_console_line(&mut scenario, code);
                } else if next_block_is_file {
                    scenario.extend([code, "\n"]);
                }
            }
            next_block_is_file = false;
        }
    }
    scenario
}

/// The `LINE` of `<!-- scenario: LINE -->`.
fn hidden_line(line: &str) -> Option<&str> {
    line.strip_prefix("<!-- scenario: ")?.strip_suffix(" -->")
}

fn add_console_line(scenario: &mut String, line: &str) {
    if line.starts_with("$ ") {
        scenario.extend([line, "\n"]);
        return;
    }
    for printed in line.split('…') {
        scenario.extend(["> ", printed, "\n"]);
    }
}
