//! The two comment lines that mark our block in a file that is otherwise the user's.

use crate::util::text::printable;

#[derive(Clone, Copy)]
pub struct Fence {
    pub begin: &'static str,
    pub end: &'static str,
}

impl Fence {
    /// For files whose comments start with `#`: nextest's config and justfiles.
    pub const HASH: Self = Self {
        begin: "# BEGIN tiers: generated from tiers.toml, do not edit",
        end: "# END tiers",
    };

    pub const MARKDOWN: Self = Self {
        begin: "<!-- BEGIN tiers: generated from tiers.toml, do not edit -->",
        end: "<!-- END tiers -->",
    };

    /// True if `line` begins or ends a block.
    pub fn matches_line(self, line: &str) -> bool {
        [self.begin, self.end].contains(&line.trim())
    }
}

/// `text` as one `#` comment line. It is quoted if it would otherwise be taken for a fence.
pub fn hash_comment(text: &str) -> String {
    let line = format!("# {}", printable(text));
    if Fence::HASH.matches_line(&line) {
        format!("# \"{}\"\n", text.trim())
    } else {
        line + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_never_taken_for_a_fence() {
        assert_eq!(hash_comment("The edit loop"), "# The edit loop\n");
        assert_eq!(hash_comment("END tiers"), "# \"END tiers\"\n");
    }
}
