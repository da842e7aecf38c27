//! Reads and replaces our generated block in a file that is otherwise the user's.
//!
//! The *block* is a begin line, a *body*, and an end line. Those two lines are its *fences*. Every
//! byte outside the block stays as it is.

use std::ops::Range;

use camino::Utf8Path;
use tiers_core::render::fence::Fence;

use crate::{
    error::{Error, ErrorKind, Result, SourceFile},
    sys::{
        edit::Edit,
        files,
        files::{BYTE_ORDER_MARK, MAX_HANDWRITTEN_BYTES},
    },
};

/// A file that has our block, or is to get it.
pub struct FencedFile {
    path: String,
    fence: Fence,
    /// The text exactly as it was saved, or `None` if the file does not exist.
    text: Option<String>,
    /// From the start of the begin line to the end of the end line, with its line break.
    block: Option<Range<usize>>,
}

impl FencedFile {
    pub fn read(root: &Utf8Path, path: &str, fence: Fence) -> Result<Self> {
        let text = files::read_verbatim(root.join(path), MAX_HANDWRITTEN_BYTES)?;
        Self::new(path, text, fence)
    }

    /// Fails unless `text` has no fence at all, or one begin line and then one end line.
    pub fn new(path: &str, text: Option<String>, fence: Fence) -> Result<Self> {
        let block = find_block(path, text.as_deref().unwrap_or_default(), fence)?;
        Ok(Self {
            path: path.to_owned(),
            fence,
            text,
            block,
        })
    }

    fn whole_text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// The block with its fences. It is empty if there is no block.
    pub fn block(&self) -> &str {
        match &self.block {
            Some(block) => &self.whole_text()[block.clone()],
            None => "",
        }
    }

    /// The user's text above the block. It is the whole text if there is no block.
    fn above(&self) -> &str {
        match &self.block {
            Some(block) => &self.whole_text()[..block.start],
            None => self.whole_text(),
        }
    }

    /// The user's text below the block. It is empty if there is no block.
    pub fn below(&self) -> &str {
        match &self.block {
            Some(block) => &self.whole_text()[block.end..],
            None => "",
        }
    }

    /// The user's text, ready for a parser. Blank lines take the place of the block, so that errors
    /// get the right line numbers.
    pub fn users_source(&self) -> SourceFile {
        let blank_lines = "\n".repeat(self.block().lines().count());
        let text = [self.above(), &blank_lines, self.below()].concat();
        SourceFile::new(&self.path, &files::normalized(text))
    }

    /// The user's text, without the blank lines that set the block apart. It is for comparing two
    /// versions of a file, since adding or changing the block makes no difference to it.
    pub fn without_block(&self) -> String {
        format!("{}\n{}", self.above().trim_end(), self.below().trim())
    }

    /// The file's text with `body` in its block. If there is no block yet, it goes at the end.
    pub fn with_body(&self, body: &str) -> String {
        let whole_text = self.whole_text();
        let mut new_block = format!("{}\n{body}{}\n", self.fence.begin, self.fence.end);
        if self.block.is_none() {
            new_block.insert_str(0, gap_after(whole_text));
        } else if is_same_but_for_spaces(self.block(), &new_block) {
            return whole_text.to_owned();
        }

        let new_block = files::with_line_ends_of(whole_text, &new_block);
        [self.above(), &new_block, self.below()].concat()
    }

    /// The length up to which a body is certain to keep the file within `max_bytes`.
    pub fn room_for_body(&self, max_bytes: usize) -> usize {
        let room = max_bytes.saturating_sub(self.with_body("\n").len());
        // At worst a body is all line breaks, and with Windows line ends each takes two bytes.
        let bytes_per_line_break = files::with_line_ends_of(self.whole_text(), "\n").len();
        room / bytes_per_line_break
    }

    /// The edit that puts `body` in the block, or `None` if it is there already.
    ///
    /// It fails if a line of `body` looks like a fence, since we could not read that file again.
    pub fn edit(&self, body: &str) -> Result<Option<Edit>> {
        if let Some(line) = body.lines().find(|line| self.fence.matches_line(line)) {
            let message = format!(
                "the block in {} cannot hold the line `{}`",
                self.path,
                line.trim()
            );
            let help = "reword the setting that has it";
            return Err(Error::new(ErrorKind::InvalidData, message).help(help));
        }

        let after = Some(self.with_body(body));
        if after == self.text {
            return Ok(None);
        }
        Ok(Some(Edit {
            path: self.path.clone(),
            before: self.text.clone(),
            after,
        }))
    }
}

/// A line that begins or ends a block.
struct FenceLine {
    is_begin: bool,
    /// This includes the line break.
    span: Range<usize>,
}

fn find_block(path: &str, text: &str, fence: Fence) -> Result<Option<Range<usize>>> {
    match &fence_lines(text, fence)[..] {
        [] => Ok(None),
        [first, second] if first.is_begin && !second.is_begin => {
            Ok(Some(first.span.start..second.span.end))
        }
        [.., last] => {
            let without_line_break = last.span.start..text[..last.span.end].trim_end().len();
            let message = "the BEGIN and END lines of the generated block do not match";
            let help = format!(
                "leave one `{}` line and one `{}` line, or delete the whole block",
                fence.begin, fence.end
            );
            let source = SourceFile::new(path, text);
            Err(source.error(without_line_break, message).help(help))
        }
    }
}

fn fence_lines(text: &str, fence: Fence) -> Vec<FenceLine> {
    // A byte-order mark is no part of the first line, even if that is a fence.
    let without_mark = text.trim_start_matches(BYTE_ORDER_MARK);
    let mut line_start = text.len() - without_mark.len();

    let mut fence_lines = Vec::new();
    for line in without_mark.split_inclusive('\n') {
        let line_end = line_start + line.len();
        if fence.matches_line(line) {
            fence_lines.push(FenceLine {
                is_begin: line.trim() == fence.begin,
                span: line_start..line_end,
            });
        }
        line_start = line_end;
    }
    fence_lines
}

/// The line breaks that put a blank line between `text` and a block that is appended to it.
fn gap_after(text: &str) -> &'static str {
    if text.is_empty() {
        ""
    } else if text.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    }
}

/// True if the blocks differ only as a formatter might make them: in spaces at the ends of lines,
/// or in how far lines are indented. Whether a line is indented at all does count, because in a
/// justfile that sets the body of a recipe apart from its name.
fn is_same_but_for_spaces(old_block: &str, new_block: &str) -> bool {
    let old_lines = old_block
        .lines()
        .map(|line| (is_indented(line), line.trim()));
    let new_lines = new_block
        .lines()
        .map(|line| (is_indented(line), line.trim()));
    old_lines.eq(new_lines)
}

/// False for a line of nothing but spaces.
fn is_indented(line: &str) -> bool {
    line.trim_end().starts_with([' ', '\t'])
}

#[cfg(test)]
mod tests {
    use tiers_core::render::fence::hash_comment;

    use super::*;

    fn fenced(text: &str) -> Result<FencedFile> {
        FencedFile::new("file", Some(text.into()), Fence::HASH)
    }

    fn is_up_to_date(text: &str, body: &str) -> bool {
        fenced(text).unwrap().edit(body).unwrap().is_none()
    }

    #[test]
    fn the_users_bytes_stay_and_a_rerun_changes_nothing() {
        for users_text in [
            "",
            "a",
            "a\n",
            "a\r\nb",
            "\u{feff}",
            "\u{feff}é\r\n",
            "a\nb\r\n",
        ] {
            let text = fenced(users_text).unwrap().with_body("one\n") + "tail";
            assert!(text.starts_with(users_text), "{users_text:?}");
            assert!(is_up_to_date(&text, "one\n"), "{users_text:?}");

            let with_crlf = text.replace("\r\n", "\n").replace('\n', "\r\n");
            assert!(is_up_to_date(&with_crlf, "one\n"), "{users_text:?}");

            let with_new_body = fenced(&text).unwrap().with_body("two\n");
            assert_eq!(with_new_body, text.replace("one", "two"), "{users_text:?}");
        }
    }

    #[test]
    fn spaces_at_the_ends_of_lines_are_no_difference() {
        let padded = fenced("").unwrap().with_body("one\n").replace('\n', " \n");
        assert!(is_up_to_date(&padded, "one\n"));
    }

    #[test]
    fn a_lone_fence_is_refused_rather_than_guessed_at() {
        assert!(fenced(&format!("{}\nthe user's\n", Fence::HASH.begin)).is_err());
        assert!(fenced(&format!("{}\n{}\n", Fence::HASH.end, Fence::HASH.begin)).is_err());
    }

    #[test]
    fn nothing_in_a_block_can_close_it() {
        let file = fenced("").unwrap();
        for text in [
            "END tiers",
            "END tiers ",
            "x\n# END tiers",
            &Fence::HASH.begin[2..],
        ] {
            let edit = file.edit(&hash_comment(text)).unwrap().unwrap();
            assert!(fenced(&edit.after.unwrap()).is_ok(), "{text:?}");
        }
        assert!(file.edit("key = '''\n# END tiers\n'''\n").is_err());
    }
}
