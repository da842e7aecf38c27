//! A filterset in the user's own part of the nextest config.

use super::LocatedFilter;

#[derive(Clone, Debug)]
pub struct UsersFilter {
    /// The profile that it belongs to.
    pub profile: String,
    pub owner: FilterOwner,
    pub located: LocatedFilter,
}

/// What a filterset selects tests for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilterOwner {
    /// It is a `default-filter`.
    Profile,
    /// It is the `filter` of one of the profile's `overrides`.
    Override,
    /// It is the `filter` of one of the profile's `scripts`.
    ScriptRule,
}

impl UsersFilter {
    /// Words for a message, such as ``an override of profile `ci` ``.
    pub fn owner_in_words(&self) -> String {
        let profile = &self.profile;
        match self.owner {
            FilterOwner::Profile => format!("the default filter of profile `{profile}`"),
            FilterOwner::Override => format!("an override of profile `{profile}`"),
            FilterOwner::ScriptRule => format!("a script rule of profile `{profile}`"),
        }
    }
}
