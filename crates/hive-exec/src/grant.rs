use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, Visitor};

/// In the place of a skill's name, it means every skill.
pub(crate) const ALL_SKILLS: &str = "*";

/// Something that the host lets scripts do. [`Scripts::grant`](crate::Scripts::grant) gives it to one skill.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grant {
    /// Reading a file or a folder.
    Read(PathBuf),
    /// Reading and changing one.
    Write(PathBuf),
    /// Seeing the host's variable of this name.
    Env(String),
    /// Reaching any address, this machine's own too.
    Net,
    /// Reaching a host, such as `example.com` or `*.example.com:443`.
    Host(String),
    /// As in `API_KEY@api.example.com`: using a variable with that host, and never seeing it.
    Secret(String),
}

/// A setting as a configuration has it: one value or a list for all skills, or a mapping from each
/// skill's name to its own.
#[derive(Debug, Clone)]
pub struct BySkill<T>(pub Vec<(String, T)>);

impl<T> Default for BySkill<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for BySkill<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(AnyForm(PhantomData))
    }
}

struct AnyForm<T>(PhantomData<T>);

impl<T> BySkill<T> {
    fn for_all(values: impl IntoIterator<Item = T>) -> Self {
        Self(values.into_iter().map(|value| (ALL_SKILLS.into(), value)).collect())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for AnyForm<T> {
    type Value = BySkill<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or a list for all skills, or a mapping from skills to theirs")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(BySkill::default())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
        T::deserialize(value.into_deserializer()).map(|value| BySkill::for_all([value]))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Self::Value, E> {
        T::deserialize(value.into_deserializer()).map(|value| BySkill::for_all([value]))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(BySkill::for_all)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        let mut all = Vec::new();
        for (skill, own) in
            BTreeMap::<String, BySkill<T>>::deserialize(MapAccessDeserializer::new(entries))?
        {
            for (inner, value) in own.0 {
                if inner != ALL_SKILLS {
                    return Err(de::Error::custom(format!("`{skill}` takes a value or a list")));
                }
                all.push((skill.clone(), value));
            }
        }
        Ok(BySkill(all))
    }
}
