//! Parses JSON, and returns an error instead of rounding a number, unless the target type is a float.
//!
//! A `Value` stores every number outside `i64` and `u64` as an `f64`. serde_json's `arbitrary_precision`
//! would keep the digits, but it breaks float fields in flattened structs and tagged enums in the whole plugin.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};

pub(crate) fn parse_json<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    parse_document(&Document { text, round_fractions: false, inexact_numbers: OnceCell::new() })
}

/// For other services' JSON, where a long fraction is usually a float that was printed with 17 digits.
pub(crate) fn parse_json_rounding_fractions<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    parse_document(&Document { text, round_fractions: true, inexact_numbers: OnceCell::new() })
}

fn parse_document<T: DeserializeOwned>(document: &Document<'_>) -> serde_json::Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(document.text);
    let value = T::deserialize(Checked(&mut deserializer, document))?;
    deserializer.end().map(|()| value)
}

struct Document<'a> {
    text: &'a str,
    round_fractions: bool,
    /// The source text of each inexact number, keyed by the bits of its nearest `f64`.
    /// Only a document with an untyped float is scanned.
    /// A visitor receives no position, so an exact number is also rejected if it has the same `f64` as one of these.
    inexact_numbers: OnceCell<BTreeMap<u64, &'a str>>,
}

impl<'a> Document<'a> {
    fn find_inexact_numbers(&self) -> BTreeMap<u64, &'a str> {
        let (mut is_in_string, mut is_escaped) = (false, false);
        let tokens = self.text.split(move |character| {
            is_in_string ^= character == '"' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
            is_in_string || !matches!(character, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')
        });
        let find_rounded_value = |token: &'a str| {
            let number: serde_json::Number = token.parse().ok()?;
            let is_checked = number.is_f64() && !(self.round_fractions && token.contains(['.', 'e', 'E']));
            let is_rounded = is_checked && get_significant_digits(token) != get_significant_digits(&number.to_string());
            is_rounded.then_some((number.as_f64()?.to_bits(), token))
        };
        tokens.filter(|token| token.len() > 4).filter_map(find_rounded_value).collect()
    }
}

fn get_significant_digits(number: &str) -> String {
    let digits: String =
        number.chars().take_while(|character| !matches!(character, 'e' | 'E')).filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').into()
}

/// Wraps each of serde's deserialization traits, so that `visit_f64` is checked at every depth.
struct Checked<'a, 'text, T>(T, &'a Document<'text>);

macro_rules! forward_deserialize {
    ($($method:ident($($parameter:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($parameter: $type,)* visitor: V) -> Result<V::Value, Self::Error> {
            self.0.$method($($parameter,)* Checked(visitor, self.1))
        }
    )*};
}

macro_rules! forward_unchecked {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
            self.0.$method(visitor)
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Checked<'_, '_, D> {
    type Error = D::Error;

    forward_deserialize! {
        deserialize_any() deserialize_option() deserialize_seq() deserialize_map()
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
        deserialize_unit_struct(name: &'static str)
    }

    // These types either request a float or reject one.
    forward_unchecked! {
        deserialize_f32 deserialize_f64 deserialize_bool deserialize_char deserialize_str deserialize_string
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_bytes deserialize_byte_buf deserialize_unit deserialize_identifier deserialize_ignored_any
    }
}

macro_rules! forward_visit {
    ($($method:ident($($type:ty)?))*) => {$(
        forward_visit!(@ $method $(value: $type)?);
    )*};
    (@ $method:ident $($value:ident: $type:ty)?) => {
        fn $method<E: Error>(self, $($value: $type)?) -> Result<Self::Value, E> {
            self.0.$method($($value)?)
        }
    };
}

macro_rules! forward_visit_nested {
    ($($method:ident($access:ident))*) => {$(
        fn $method<A: $access<'de>>(self, access: A) -> Result<Self::Value, A::Error> {
            self.0.$method(Checked(access, self.1))
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Checked<'_, '_, V> {
    type Value = V::Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(formatter)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<V::Value, E> {
        match self.1.inexact_numbers.get_or_init(|| self.1.find_inexact_numbers()).get(&value.to_bits()) {
            None => self.0.visit_f64(value),
            Some(number) => Err(E::custom(format_args!(
                "the number {number:.60} would be rounded. Read it into an i128 or a Box<RawValue> to keep its \
                 digits, or into an f64 to round it"
            ))),
        }
    }

    forward_visit! {
        visit_unit() visit_none() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128)
        visit_str(&str) visit_borrowed_str(&'de str) visit_string(String)
    }

    forward_visit_nested! {
        visit_some(Deserializer) visit_newtype_struct(Deserializer)
        visit_seq(SeqAccess) visit_map(MapAccess) visit_enum(EnumAccess)
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Checked<'_, '_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Checked(deserializer, self.1))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Checked<'_, '_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(Checked(seed, self.1))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Checked<'_, '_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Checked(seed, self.1))
    }
}

impl<'de, 'a, 'text, A: EnumAccess<'de>> EnumAccess<'de> for Checked<'a, 'text, A> {
    type Error = A::Error;
    type Variant = Checked<'a, 'text, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant), A::Error> {
        self.0.variant_seed(seed).map(|(name, variant)| (name, Checked(variant, self.1)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Checked<'_, '_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.0.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.0.newtype_variant_seed(Checked(seed, self.1))
    }

    forward_deserialize! { tuple_variant(length: usize) struct_variant(fields: &'static [&'static str]) }
}
