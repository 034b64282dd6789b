//! The `#[handler]` attribute. Use it through `wasmill-sdk`.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Error, ItemFn, parse_macro_input};

/// Makes a function `fn(Job<Args>) -> Result<Output>` the plugin's entry point. A crate must have exactly one.
#[proc_macro_attribute]
pub fn handler(options: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as ItemFn);
    let signature = &function.sig;
    let error_message = if !options.is_empty() {
        Some("#[handler] takes no options: set limits in the plugin's .toml, whose file name is the job kind")
    } else if signature.asyncness.is_some() {
        Some("a handler must be synchronous: remove `async`. A blocking call does not block a host thread")
    } else if signature.inputs.len() != 1 {
        Some("a handler takes one argument, such as `job: Job<Args>`")
    } else {
        None
    };
    if let Some(error_message) = error_message {
        return Error::new_spanned(signature, error_message).to_compile_error().into();
    }
    let name = &signature.ident;
    quote! {
        #function
        ::wasmill_sdk::__export_handler!(#name);
    }
    .into()
}
