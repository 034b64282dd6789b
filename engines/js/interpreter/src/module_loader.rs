//! Lets the kernel supply the modules that a script imports.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Function, Module, Object, Persistent, Result};

/// Holds the kernel's exports.
pub struct BuiltinLoader(pub Persistent<Object<'static>>);

impl Resolver for BuiltinLoader {
    fn resolve<'js>(&mut self, _: &Ctx<'js>, _: &str, name: &str, _: Option<ImportAttributes<'js>>) -> Result<String> {
        Ok(name.into())
    }
}

impl Loader for BuiltinLoader {
    fn load<'js>(&mut self, ctx: &Ctx<'js>, name: &str, _: Option<ImportAttributes<'js>>) -> Result<Module<'js>> {
        let create_source: Function = self.0.clone().restore(ctx)?.get("createModuleSource")?;
        Module::declare(ctx.clone(), name, create_source.call::<_, String>((name,))?)
    }
}
