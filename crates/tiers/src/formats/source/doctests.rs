//! Recognises doctests in the doc comments of a file. nextest does not list them.

/// rustdoc tests a code block that has only these tags, or one such as `edition2021`.
const DOCTEST_TAGS: [&str; 5] = ["", "rust", "no_run", "should_panic", "compile_fail"];

/// Is given the doc comments of one file, in their order.
#[derive(Default)]
pub struct DoctestFinder {
    pub has_found_one: bool,
    is_in_code_block: bool,
}

impl DoctestFinder {
    pub fn add_text(&mut self, text: &str) {
        for line in text.lines() {
            let Some(tags) = line.trim().strip_prefix("```") else {
                continue;
            };
            self.is_in_code_block = !self.is_in_code_block;
            if self.is_in_code_block && tags.split(',').all(is_doctest_tag) {
                self.has_found_one = true;
            }
        }
    }

    /// A page that is included as docs is not read, but assumed to hold a doctest.
    pub fn add_included_page(&mut self) {
        self.has_found_one = true;
    }
}

fn is_doctest_tag(tag: &str) -> bool {
    DOCTEST_TAGS.contains(&tag.trim()) || tag.contains("edition")
}

#[cfg(test)]
mod tests {
    use crate::formats::source::Outline;

    #[test]
    fn only_rust_blocks_in_doc_comments_are_doctests() {
        for (source, expected) in [
            ("/// ```\n/// f();\n/// ```\nfn f() {}", true),
            ("/** ```no_run\nf();\n``` */\nfn f() {}", true),
            ("#![doc = include_str!(\"../README.md\")]", true),
            ("//! ```text\n//! words\n//! ```", false),
            ("const TEXT: &str = \"\n/// ```\n/// ```\";", false),
        ] {
            assert_eq!(Outline::of(source).has_doctests, expected, "{source}");
        }
    }
}
