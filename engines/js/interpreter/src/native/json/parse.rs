//! Builds JavaScript values from serde_json's events.

use std::borrow::Cow;
use std::fmt;

use rquickjs::{Ctx, Value, qjs};
use serde_core::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

const MAX_CACHED_KEYS: usize = 32;

pub fn parse_json<'js>(ctx: Ctx<'js>, text: rquickjs::String<'js>) -> rquickjs::Result<Option<Value<'js>>> {
    let text = text.to_cstring()?;
    let Ok(text) = str::from_utf8(text.as_bytes()) else { return Ok(None) };
    Ok(parse_text(ctx, text))
}

pub fn parse_text<'js>(ctx: Ctx<'js>, text: &str) -> Option<Value<'js>> {
    let (mut builder, mut deserializer) =
        (Builder { ctx: ctx.as_raw().as_ptr(), keys: Vec::new() }, serde_json::Deserializer::from_str(text));
    // The kernel leaves the rest to QuickJS: errors, unpaired surrogates, deep nesting and infinite numbers.
    let value = builder.deserialize(&mut deserializer).ok()?;
    // SAFETY: the builder returns an owned value.
    let value = unsafe { Value::from_raw(ctx, value) };
    deserializer.end().is_ok().then_some(value)
}

/// QuickJS's allocations do not fail here, because the host stops a guest that exceeds its memory.
struct Builder<'de> {
    ctx: *mut qjs::JSContext,
    /// Records repeat their keys, and finding an atom hashes its text. Each atom is owned.
    keys: Vec<(Cow<'de, str>, qjs::JSAtom)>,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: each atom is owned.
        self.keys.iter().for_each(|(_, atom)| unsafe { qjs::JS_FreeAtom(self.ctx, *atom) });
    }
}

impl<'de> Builder<'de> {
    /// Takes ownership of `value`.
    fn define_property(&mut self, object: qjs::JSValue, key: Cow<'de, str>, value: qjs::JSValue) {
        let cached_atom = self.keys.iter().find(|(cached_key, _)| *cached_key == key).map(|(_, atom)| *atom);
        // SAFETY: `object` is a live object, and a new atom is either cached or freed.
        unsafe {
            let atom = cached_atom.unwrap_or_else(|| {
                // JS_NewAtomLen can confuse UTF-8 bytes with an existing Latin-1 atom.
                let string = qjs::JS_NewStringLen(self.ctx, key.as_ptr().cast(), key.len() as _);
                let atom = qjs::JS_ValueToAtom(self.ctx, string);
                qjs::JS_FreeValue(self.ctx, string);
                atom
            });
            qjs::JS_DefinePropertyValue(self.ctx, object, atom, value, qjs::JS_PROP_C_W_E as _);
            match cached_atom {
                None if self.keys.len() < MAX_CACHED_KEYS => self.keys.push((key, atom)),
                None => qjs::JS_FreeAtom(self.ctx, atom),
                Some(_) => {}
            }
        }
    }

    /// Frees `value` if `fill` fails.
    fn fill_value<E>(
        &mut self,
        value: qjs::JSValue,
        fill: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<qjs::JSValue, E> {
        // SAFETY: `value` is owned.
        fill(self).map(|()| value).inspect_err(|_| unsafe { qjs::JS_FreeValue(self.ctx, value) })
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder<'de> {
    type Value = qjs::JSValue;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Builder<'de> {
    type Value = qjs::JSValue;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(qjs::JS_NULL)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(if value { qjs::JS_TRUE } else { qjs::JS_FALSE })
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self::Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self::Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Self::Value, E> {
        let is_integer = f64::from(value as i32).to_bits() == value.to_bits();
        Ok(if is_integer { qjs::JS_MKVAL(qjs::JS_TAG_INT, value as i32) } else { qjs::JS_NewFloat64(value) })
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        // SAFETY: QuickJS copies the bytes.
        Ok(unsafe { qjs::JS_NewStringLen(self.ctx, text.as_ptr().cast(), text.len() as _) })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        // SAFETY: the context is live.
        let array = unsafe { qjs::JS_NewArray(self.ctx) };
        self.fill_value(array, |builder| {
            for index in 0.. {
                let Some(item) = items.next_element_seed(&mut *builder)? else { break };
                // SAFETY: the array takes ownership of `item`.
                unsafe { qjs::JS_DefinePropertyValueUint32(builder.ctx, array, index, item, qjs::JS_PROP_C_W_E as _) };
            }
            Ok(())
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        // SAFETY: the context is live.
        let object = unsafe { qjs::JS_NewObject(self.ctx) };
        self.fill_value(object, |builder| {
            while let Some(key) = entries.next_key_seed(Key)? {
                let value = entries.next_value_seed(&mut *builder)?;
                builder.define_property(object, key, value);
            }
            Ok(())
        })
    }
}

/// Borrows a key that has no escape.
struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Cow<'de, str>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for Key {
    type Value = Cow<'de, str>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_borrowed_str<E>(self, key: &'de str) -> Result<Self::Value, E> {
        Ok(key.into())
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(key.to_owned().into())
    }
}
