//! How values are written in the ledger and in JSON results.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serializer, de::Error};

/// For `skip_serializing_if`: stored files hold only what differs from the default.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// For `#[serde(with = "Seconds")]`: writes a `Duration` as a number of seconds, to a tenth of a
/// millisecond. It is a type and not a module, so that schemars can take its schema from it.
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(inline, with = "f64", description = "")
)]
pub struct Seconds;

impl Seconds {
    /// The most seconds that we accept when reading. It is far above the time of any real test, and
    /// low enough that no sum of times overflows.
    const MAX: f64 = 1e8;
    /// A time is written in steps of a tenth of a millisecond.
    const STEPS_PER_SECOND: f64 = 1e4;

    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        let steps = (duration.as_secs_f64() * Self::STEPS_PER_SECOND).round();
        serializer.serialize_f64(steps / Self::STEPS_PER_SECOND)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        let seconds = f64::deserialize(deserializer)?;
        if !(0.0..=Self::MAX).contains(&seconds) {
            return Err(D::Error::custom(format!(
                "{seconds} is not a plausible number of seconds"
            )));
        }
        let microseconds = (seconds * 1e6).round() as u64;
        Ok(Duration::from_micros(microseconds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_are_stored_to_a_tenth_of_a_millisecond() {
        let exact = Duration::from_micros(1_234_567);
        let json = Seconds::serialize(&exact, serde_json::value::Serializer).unwrap();
        assert_eq!(json.to_string(), "1.2346");
        assert_eq!(
            Seconds::deserialize(json).unwrap(),
            Duration::from_micros(1_234_600)
        );
        assert!(Seconds::deserialize(serde_json::json!(-1.0)).is_err());
    }

    #[test]
    fn only_what_differs_from_the_default_is_stored() {
        let build = crate::workspace::Build {
            all_targets: true,
            ..Default::default()
        };
        assert_eq!(
            serde_json::json!(build).to_string(),
            r#"{"all-targets":true}"#
        );
    }
}
