//! The parameter and return types of native functions.

use rquickjs::{Ctx, Exception, FromJs, IntoJs, Result, TypedArray, Value};

/// A `Uint8Array`, or a string in UTF-8. An unpaired surrogate becomes U+FFFD.
pub struct Bytes(pub Vec<u8>);

/// A string. Unlike `String`, it accepts an unpaired surrogate, which becomes U+FFFD.
pub struct Text(pub String);

impl<'js> FromJs<'js> for Bytes {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        if value.is_string() {
            return Ok(Self(Text::from_js(ctx, value)?.0.into_bytes()));
        }
        let array = TypedArray::<u8>::from_js(ctx, value)?;
        // SAFETY: no JavaScript runs while the slice is borrowed.
        let bytes = unsafe { array.as_bytes() }.map(<[u8]>::to_vec);
        bytes.map(Self).ok_or_else(|| Exception::throw_type(ctx, "the ArrayBuffer is detached"))
    }
}

impl<'js> IntoJs<'js> for Bytes {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        // QuickJS must own the copy, because it starts a collection by the size of its own allocations.
        TypedArray::<u8>::new_copy(ctx.clone(), self.0).map(TypedArray::into_value)
    }
}

impl<'js> FromJs<'js> for Text {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let mut bytes = rquickjs::String::from_js(ctx, value)?.to_cstring()?.as_bytes().to_vec();
        let mut valid_length = 0;
        // QuickJS encodes an unpaired surrogate in three bytes, which is also the length of U+FFFD.
        while let Err(error) = str::from_utf8(&bytes[valid_length..]) {
            valid_length += error.valid_up_to();
            char::REPLACEMENT_CHARACTER.encode_utf8(&mut bytes[valid_length..]);
        }
        // SAFETY: the loop has validated every byte.
        Ok(Self(unsafe { String::from_utf8_unchecked(bytes) }))
    }
}
