//! What the user has configured, in tiers.toml and in their own part of the nextest config.

mod default_filters;
mod definitions;
pub mod effects;
pub mod nextest;
pub mod select;
mod tier;
mod users_filter;

pub use default_filters::{DefaultFilters, PlatformFilter};
pub use definitions::{
    CiProfile, Definitions, Entry, LocatedFilter, Marker, Settings, StringLocation, UnbuiltExcuse,
};
pub use select::Select;
pub use tier::{CiJob, RunIgnored, Sharding, Tier, ci_variant_of};
pub use users_filter::{FilterOwner, UsersFilter};
