//! Serialisation of a shared truth by value, for use as `#[serde(with = "...")]`.

use super::Truth;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::sync::Arc;

pub fn serialize<S: Serializer>(truth: &Arc<Truth>, serializer: S) -> Result<S::Ok, S::Error> {
    truth.as_ref().serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Truth>, D::Error> {
    Truth::deserialize(deserializer).map(Arc::new)
}
