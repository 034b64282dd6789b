//! The Encoding standard. `builtins/globals/encoding.ts` declares these functions.

use std::cell::RefCell;

use encoding_rs::{Decoder, DecoderResult, Encoding};
use rquickjs::function::Func;
use rquickjs::{Ctx, Exception, Function, Object, Result};

use crate::convert::{Bytes, Text};

pub fn add_functions(module: &Object<'_>) -> Result<()> {
    module.set("encodeUtf8", Func::from(|text: Text| Bytes(text.0.into_bytes())))?;
    module.set("decodeUtf8", Func::from(|bytes: Bytes| String::from_utf8_lossy_owned(bytes.0)))?;
    module.set("getEncodingName", Func::from(|label: Text| find_encoding(&label).map(Encoding::name)))?;
    module.set("createDecoder", Func::from(create_decoder))
}

fn find_encoding(label: &Text) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.0.as_bytes())
}

/// Returns a function that decodes the chunks of one stream. It must not be called again after the last chunk.
fn create_decoder(ctx: Ctx<'_>, label: Text, is_fatal: bool, keeps_bom: bool) -> Result<Function<'_>> {
    let encoding =
        find_encoding(&label).ok_or_else(|| Exception::throw_range(&ctx, "the encoding is not supported"))?;
    let decoder = RefCell::new(if keeps_bom {
        encoding.new_decoder_without_bom_handling()
    } else {
        encoding.new_decoder_with_bom_removal()
    });
    Function::new(ctx, move |chunk: Bytes, is_last: bool| {
        decode_chunk(&mut decoder.borrow_mut(), &chunk.0, is_fatal, is_last)
    })
}

/// Returns `None` if `is_fatal` is set and `chunk` is malformed.
fn decode_chunk(decoder: &mut Decoder, chunk: &[u8], is_fatal: bool, is_last: bool) -> Option<String> {
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length(chunk.len())?);
    if is_fatal {
        let (result, _) = decoder.decode_to_string_without_replacement(chunk, &mut text, is_last);
        return (result == DecoderResult::InputEmpty).then_some(text);
    }
    let _ = decoder.decode_to_string(chunk, &mut text, is_last);
    Some(text)
}
