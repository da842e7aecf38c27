//! What the user has configured, in tiers.toml and in their own part of the nextest config.

mod default_filters;
mod definitions;
pub mod effects;
pub mod nextest;
pub mod select;
mod tier;

pub use default_filters::{DefaultFilters, PlatformFilter};
pub use definitions::{
    CiProfile, Definitions, Entry, Marker, MarkerFilter, Settings, StringLocation,
};
pub use select::Select;
pub use tier::{CiJob, RunIgnored, Sharding, Tier, ci_variant_of};
