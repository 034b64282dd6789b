//! The bindings for `wit/handler.wit`. They are pre-generated, so that plugins do not compile the generator.

include!("../generated/bindings.rs");
