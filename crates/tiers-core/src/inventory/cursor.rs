//! Walks through lists that are sorted by test id, several side by side.

use crate::id::TestId;

pub struct Cursor<'a, T> {
    rest: &'a [T],
    id: fn(&T) -> &TestId,
}

impl<'a, T> Cursor<'a, T> {
    pub fn new(sorted: &'a [T], id: fn(&T) -> &TestId) -> Self {
        Self { rest: sorted, id }
    }

    pub fn peek(&self) -> Option<&'a TestId> {
        self.rest.first().map(self.id)
    }

    /// The next item, if it is the one for `id`.
    pub fn take(&mut self, id: &TestId) -> Option<&'a T> {
        self.peek()
            .filter(|next| *next == id)
            .and_then(|_| self.rest.split_off_first())
    }
}
