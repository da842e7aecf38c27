//! A type for each kind of name, so that one kind cannot be passed where another is expected.

/// Defines a newtype around a string. It is cheap to clone, dereferences to `str`, is serialized as
/// a plain string, and as a map key can be looked up by `&str`.
macro_rules! name_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
        #[serde(transparent)]
        pub struct $name(std::sync::Arc<str>);

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self(name.into())
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

pub(super) use name_type;

name_type! {
    /// nextest's name for a test binary, such as `engine` or `engine::soak`.
    BinaryId
}
name_type! {
    /// The key of a `[markers.*]` table.
    MarkerName
}
name_type! {
    /// The key of a `[tiers.*]` table.
    TierName
}
name_type! {
    /// The name of one set of build flags. That of `[build]` is `default`, and any other is named
    /// after the first tier that uses it.
    BuildName
}

impl BuildName {
    /// The name of the build that the top-level `[build]` table describes.
    pub fn default_build() -> Self {
        "default".into()
    }
}
