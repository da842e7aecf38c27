//! Our block in a file that is otherwise the user's.

use std::ops::Range;

use camino::Utf8Path;
use tiers_core::render::fence::Fence;

use crate::{
    error::{Error, ErrorKind, Result, SourceFile},
    sys::{edit::Edit, files, files::WRITTEN_BY_HAND},
};

pub struct Fenced {
    path: String,
    fence: Fence,
    /// `None` if the file does not exist.
    text: Option<String>,
    /// From the start of the opening line to the end of the closing one.
    block: Option<Range<usize>>,
}

impl Fenced {
    pub fn read(root: &Utf8Path, path: &str, fence: Fence) -> Result<Self> {
        Self::new(
            path,
            files::read_exact(root.join(path), WRITTEN_BY_HAND)?,
            fence,
        )
    }

    pub fn new(path: &str, text: Option<String>, fence: Fence) -> Result<Self> {
        let whole = text.as_deref().unwrap_or_default();
        let mut fences = Vec::new();
        let mut at = whole.len() - whole.trim_start_matches('\u{feff}').len();
        for line in whole[at..].split_inclusive('\n') {
            if fence.matches_line(line) {
                fences.push((line.trim() == fence.begin, at..at + line.len()));
            }
            at += line.len();
        }
        let block = match &fences[..] {
            [] => None,
            [(true, begin), (false, end)] => Some(begin.start..end.end),
            [.., (_, line)] => {
                let error = SourceFile::new(path, whole).error(
                    line.start..line.end - 1,
                    "the fences of the generated block do not pair up",
                );
                return Err(error.help(format!(
                    "leave one `{}` line and one `{}` line, or delete the whole block",
                    fence.begin, fence.end
                )));
            }
        };
        Ok(Self {
            path: path.to_owned(),
            fence,
            text,
            block,
        })
    }

    fn whole(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// The user's text, with blank lines in place of the block so that line numbers hold.
    pub fn outside(&self) -> SourceFile {
        let mut text = self.whole().to_owned();
        if let Some(block) = self.block.clone() {
            text.replace_range(
                block.clone(),
                &"\n".repeat(self.whole()[block].lines().count()),
            );
        }
        SourceFile::new(&self.path, &files::normalized(text))
    }

    pub fn block(&self) -> &str {
        self.block.clone().map_or("", |block| &self.whole()[block])
    }

    /// The user's text, without the blank lines that set the block apart.
    pub fn without_block(&self) -> String {
        let above = &self.whole()[..self
            .block
            .as_ref()
            .map_or(self.whole().len(), |block| block.start)];
        [above.trim_end(), self.below().trim()].join("\n")
    }

    /// The user's text below the block.
    pub fn below(&self) -> &str {
        self.block
            .as_ref()
            .map_or("", |block| &self.whole()[block.end..])
    }

    /// The file with `body` in its block, which goes at the end if there is none yet.
    pub fn with_body(&self, body: &str) -> String {
        let whole = self.whole();
        let block = format!("{}\n{body}{}\n", self.fence.begin, self.fence.end);
        match &self.block {
            Some(old) if is_same_but_for_spaces(&whole[old.clone()], &block) => whole.to_owned(),
            Some(old) => [
                &whole[..old.start],
                &files::with_line_ends_of(whole, &block),
                &whole[old.end..],
            ]
            .concat(),
            None => {
                let gap = if whole.is_empty() {
                    ""
                } else if whole.ends_with('\n') {
                    "\n"
                } else {
                    "\n\n"
                };
                whole.to_owned() + &files::with_line_ends_of(whole, &format!("{gap}{block}"))
            }
        }
    }

    /// The length up to which a body is certain to keep the file within `max_bytes`.
    pub fn room_for_body(&self, max_bytes: usize) -> usize {
        let room = max_bytes.saturating_sub(self.with_body("\n").len());
        // With Windows line ends, each line break takes two bytes.
        room / files::with_line_ends_of(self.whole(), "\n").len()
    }

    pub fn edit(&self, body: &str) -> Result<Option<Edit>> {
        if let Some(line) = body.lines().find(|line| self.fence.matches_line(line)) {
            let message = format!(
                "the block in {} cannot hold the line `{}`",
                self.path,
                line.trim()
            );
            return Err(
                Error::new(ErrorKind::InvalidData, message).help("reword the setting that has it")
            );
        }
        let after = Some(self.with_body(body));
        Ok((after != self.text).then(|| Edit {
            path: self.path.clone(),
            before: self.text.clone(),
            after,
        }))
    }
}

/// A formatter may pad lines, or indent by another amount.
fn is_same_but_for_spaces(one: &str, other: &str) -> bool {
    fn essence(line: &str) -> (bool, &str) {
        (line.trim_end().starts_with([' ', '\t']), line.trim())
    }
    one.lines().map(essence).eq(other.lines().map(essence))
}

#[cfg(test)]
mod tests {
    use tiers_core::render::fence::hash_comment;

    use super::*;

    fn fenced(text: &str) -> Result<Fenced> {
        Fenced::new("file", Some(text.into()), Fence::HASH)
    }

    #[test]
    fn the_users_bytes_stay_and_a_rerun_changes_nothing() {
        for own in [
            "",
            "a",
            "a\n",
            "a\r\nb",
            "\u{feff}",
            "\u{feff}é\r\n",
            "a\nb\r\n",
        ] {
            let first = fenced(own).unwrap().with_body("one\n") + "tail";
            assert!(first.starts_with(own), "{own:?}");
            assert!(
                fenced(&first).unwrap().edit("one\n").unwrap().is_none(),
                "{own:?}"
            );
            assert!(
                fenced(&first.replace("\r\n", "\n").replace('\n', "\r\n"))
                    .unwrap()
                    .edit("one\n")
                    .unwrap()
                    .is_none(),
                "{own:?}"
            );
            assert_eq!(
                fenced(&first).unwrap().with_body("two\n"),
                first.replace("one", "two"),
                "{own:?}"
            );
        }
    }

    #[test]
    fn spaces_at_the_ends_of_lines_are_no_difference() {
        let padded = fenced("").unwrap().with_body("one\n").replace('\n', " \n");
        assert!(fenced(&padded).unwrap().edit("one\n").unwrap().is_none());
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
            let after = file
                .edit(&hash_comment(text))
                .unwrap()
                .unwrap()
                .after
                .unwrap();
            assert!(fenced(&after).is_ok(), "{text:?}");
        }
        assert!(file.edit("key = '''\n# END tiers\n'''\n").is_err());
    }
}
