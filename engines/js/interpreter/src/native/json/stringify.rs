//! Writes plain objects, arrays and primitives, and leaves each other value to the kernel's `stringifyOther`.

use std::io::Write;

use rquickjs::atom::PredefinedAtom;
use rquickjs::{Ctx, Error, Exception, Function, Result, Value, qjs};

/// Deeper values go to `stringifyOther`, which checks the stack limit.
const MAX_DEPTH: usize = 64;
const MAX_CACHED_KEYS: usize = 32;
/// QuickJS's `JS_CLASS_OBJECT`, which its header does not export.
const PLAIN_OBJECT_CLASS: qjs::JSClassID = 1;

/// Returns `None` for a value that JSON omits.
pub fn stringify_value<'js>(
    ctx: Ctx<'js>,
    value: Value<'js>,
    stringify_other: Function<'js>,
) -> Result<Option<String>> {
    let (raw_ctx, output) = (ctx.as_raw().as_ptr(), Vec::with_capacity(128));
    let mut writer = Writer { ctx, raw_ctx, stringify_other, output, ancestors: Vec::new(), keys: Vec::new() };
    // SAFETY: `value` outlives the call, and the writer appends only UTF-8.
    unsafe {
        let is_written = writer.write_value(Key::Atom(PredefinedAtom::Empty as _), value.as_raw())?;
        Ok(is_written.then(|| String::from_utf8_unchecked(std::mem::take(&mut writer.output))))
    }
}

#[derive(Clone, Copy)]
enum Key {
    Atom(qjs::JSAtom),
    Index(u32),
}

/// Unlike `Value`, it does not count a reference to the context.
struct OwnedValue {
    ctx: *mut qjs::JSContext,
    value: qjs::JSValue,
}

impl Drop for OwnedValue {
    fn drop(&mut self) {
        // SAFETY: the value is owned.
        unsafe { qjs::JS_FreeValue(self.ctx, self.value) };
    }
}

/// The `unsafe` methods require live values and atoms.
struct Writer<'js> {
    ctx: Ctx<'js>,
    raw_ctx: *mut qjs::JSContext,
    stringify_other: Function<'js>,
    output: Vec<u8>,
    ancestors: Vec<usize>,
    /// Each owned atom, with its quoted text.
    keys: Vec<(qjs::JSAtom, Vec<u8>)>,
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        // SAFETY: each atom is owned.
        self.keys.iter().for_each(|(atom, _)| unsafe { qjs::JS_FreeAtom(self.raw_ctx, *atom) });
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "nearly every line calls QuickJS with the caller's live values")]
impl<'js> Writer<'js> {
    unsafe fn adopt_value(&self, value: qjs::JSValue) -> Result<OwnedValue> {
        if qjs::JS_IsException(value) { Err(Error::Exception) } else { Ok(OwnedValue { ctx: self.raw_ctx, value }) }
    }

    unsafe fn to_value(&self, value: qjs::JSValue) -> Value<'js> {
        Value::from_raw(self.ctx.clone(), qjs::JS_DupValue(self.raw_ctx, value))
    }

    /// Returns false, and writes nothing, for a value that JSON omits.
    unsafe fn write_value(&mut self, key: Key, value: qjs::JSValue) -> Result<bool> {
        if !qjs::JS_IsObject(value) && !qjs::JS_IsBigInt(value) {
            return self.write_converted(value);
        }
        let to_json = self.adopt_value(qjs::JS_GetProperty(self.raw_ctx, value, PredefinedAtom::ToJSON as _))?;
        if !qjs::JS_IsFunction(self.raw_ctx, to_json.value) {
            return self.write_converted(value);
        }
        let mut name = self.adopt_value(match key {
            Key::Atom(atom) => qjs::JS_AtomToString(self.raw_ctx, atom),
            Key::Index(index) => qjs::JS_ToString(self.raw_ctx, qjs::JS_NewFloat64(index.into())),
        })?;
        let converted = self.adopt_value(qjs::JS_Call(self.raw_ctx, to_json.value, value, 1, &mut name.value))?;
        self.write_converted(converted.value)
    }

    unsafe fn write_converted(&mut self, value: qjs::JSValue) -> Result<bool> {
        match qjs::JS_VALUE_GET_NORM_TAG(value) {
            qjs::JS_TAG_UNDEFINED | qjs::JS_TAG_SYMBOL => return Ok(false),
            qjs::JS_TAG_INT => self.output.extend(itoa::Buffer::new().format(qjs::JS_VALUE_GET_INT(value)).as_bytes()),
            qjs::JS_TAG_FLOAT64 if qjs::JS_VALUE_GET_FLOAT64(value).is_finite() => {
                self.output.extend(ryu_js::Buffer::new().format_finite(qjs::JS_VALUE_GET_FLOAT64(value)).as_bytes());
            }
            qjs::JS_TAG_FLOAT64 | qjs::JS_TAG_NULL => self.output.extend(b"null"),
            qjs::JS_TAG_BOOL => {
                self.output.extend(if qjs::JS_VALUE_GET_BOOL(value) { "true" } else { "false" }.as_bytes())
            }
            _ if qjs::JS_IsString(value) => self.write_string(value)?,
            qjs::JS_TAG_OBJECT
                if self.ancestors.len() < MAX_DEPTH
                    && (qjs::JS_GetClassID(value) == PLAIN_OBJECT_CLASS || qjs::JS_IsArray(value)) =>
            {
                let address = qjs::JS_VALUE_GET_PTR(value).addr();
                if self.ancestors.contains(&address) {
                    return Err(Exception::throw_type(&self.ctx, "Converting circular structure to JSON"));
                }
                self.ancestors.push(address);
                if qjs::JS_IsArray(value) {
                    self.write_array(value)?
                } else {
                    self.write_object(value)?
                }
                self.ancestors.pop();
            }
            _ => match self.stringify_other.call::<_, Option<String>>((self.to_value(value),))? {
                Some(text) => self.output.extend(text.as_bytes()),
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    unsafe fn write_array(&mut self, array: qjs::JSValue) -> Result<()> {
        let mut length = 0;
        qjs::JS_GetLength(self.raw_ctx, array, &mut length);
        self.output.push(b'[');
        for index in 0..length as u32 {
            self.output.extend(&b","[..usize::from(index > 0)]);
            let item = self.adopt_value(qjs::JS_GetPropertyUint32(self.raw_ctx, array, index))?;
            if !self.write_value(Key::Index(index), item.value)? {
                self.output.extend(b"null");
            }
        }
        self.output.push(b']');
        Ok(())
    }

    unsafe fn write_object(&mut self, object: qjs::JSValue) -> Result<()> {
        let (mut properties, mut count) = (std::ptr::null_mut(), 0);
        let flags = qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_ENUM_ONLY;
        if qjs::JS_GetOwnPropertyNames(self.raw_ctx, &mut properties, &mut count, object, flags as _) < 0 {
            return Err(Error::Exception);
        }
        self.output.push(b'{');
        let start = self.output.len();
        let result = (0..count as usize).try_for_each(|index| {
            let (atom, entry_start) = ((*properties.add(index)).atom, self.output.len());
            let value = self.adopt_value(qjs::JS_GetProperty(self.raw_ctx, object, atom))?;
            if entry_start > start {
                self.output.push(b',');
            }
            self.write_key(atom)?;
            if !self.write_value(Key::Atom(atom), value.value)? {
                self.output.truncate(entry_start);
            }
            Ok(())
        });
        qjs::JS_FreePropertyEnum(self.raw_ctx, properties, count);
        self.output.push(b'}');
        result
    }

    unsafe fn write_key(&mut self, atom: qjs::JSAtom) -> Result<()> {
        if let Some((_, text)) = self.keys.iter().find(|(cached_atom, _)| *cached_atom == atom) {
            self.output.extend(text);
            return Ok(());
        }
        let (start, name) = (self.output.len(), self.adopt_value(qjs::JS_AtomToString(self.raw_ctx, atom))?);
        self.write_string(name.value)?;
        self.output.push(b':');
        if self.keys.len() < MAX_CACHED_KEYS {
            self.keys.push((qjs::JS_DupAtom(self.raw_ctx, atom), self.output[start..].into()));
        }
        Ok(())
    }

    unsafe fn write_string(&mut self, string: qjs::JSValue) -> Result<()> {
        let mut length = 0;
        let pointer = qjs::JS_ToCStringLen2(self.raw_ctx, &mut length, string, false);
        if pointer.is_null() {
            return Err(Error::Exception);
        }
        let result = match str::from_utf8(std::slice::from_raw_parts(pointer.cast(), length as _)) {
            Ok(text) => serde_json::to_writer(&mut self.output, text).map_err(|_| Error::Unknown),
            // It has an unpaired surrogate.
            Err(_) => (self.stringify_other.call::<_, String>((self.to_value(string),)))
                .and_then(|text| Ok(self.output.write_all(text.as_bytes())?)),
        };
        qjs::JS_FreeCString(self.raw_ctx, pointer);
        result
    }
}
