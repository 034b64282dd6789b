//! Functions that the kernel and the builtins get from `loadNative(name)`.

mod collation;
mod compression;
mod crypto;
mod encoding;
pub mod json;
pub mod kernel;
mod url;

use rquickjs::{Ctx, Exception, Object, Result};

pub fn create_module(ctx: Ctx<'_>, name: String) -> Result<Object<'_>> {
    let module = Object::new(ctx.clone())?;
    match name.as_str() {
        "collation" => collation::add_functions(&module)?,
        "compression" => compression::add_functions(&module)?,
        "crypto" => crypto::add_functions(&module)?,
        "encoding" => encoding::add_functions(&module)?,
        "json" => json::add_functions(&module)?,
        "kernel" => kernel::add_functions(&module)?,
        "url" => url::add_functions(&module)?,
        _ => return Err(Exception::throw_reference(&ctx, &format!("there is no native module {name}"))),
    }
    Ok(module)
}
