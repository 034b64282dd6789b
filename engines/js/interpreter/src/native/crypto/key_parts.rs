//! An asymmetric key, as JavaScript passes it.

use rquickjs::{Ctx, FromJs, IntoJs, Object, Value};

use super::support::Result;
use crate::convert::Bytes;

pub struct Key {
    /// `RSA`, or the name of a curve as in a JWK.
    pub key_type: String,
    /// For RSA, `n` and `e`. Otherwise, the encoded point.
    pub public_parts: Vec<Vec<u8>>,
    /// For RSA, `d`, `p`, `q`, `dp`, `dq` and `qi`. Otherwise, the scalar or the seed. Empty in a public key.
    pub private_parts: Vec<Vec<u8>>,
}

impl Key {
    pub fn new(key_type: &str, public_parts: &[&[u8]], private_parts: &[&[u8]]) -> Self {
        let copy_parts = |parts: &[&[u8]]| parts.iter().map(|part| part.to_vec()).collect();
        Self {
            key_type: key_type.to_owned(),
            public_parts: copy_parts(public_parts),
            private_parts: copy_parts(private_parts),
        }
    }

    pub fn get_public_part(&self, index: usize) -> Result<&[u8]> {
        Ok(self.public_parts.get(index).ok_or("the public key is incomplete")?)
    }

    pub fn get_private_part(&self, index: usize) -> Result<&[u8]> {
        Ok(self.private_parts.get(index).ok_or("the operation requires a private key")?)
    }
}

impl<'js> FromJs<'js> for Key {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let object = Object::from_js(ctx, value)?;
        let read_parts = |name: &str| -> rquickjs::Result<_> {
            Ok(object.get::<_, Vec<Bytes>>(name)?.into_iter().map(|part| part.0).collect())
        };
        Ok(Self {
            key_type: object.get("type")?,
            public_parts: read_parts("publicParts")?,
            private_parts: read_parts("privateParts")?,
        })
    }
}

impl<'js> IntoJs<'js> for Key {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        let object = Object::new(ctx.clone())?;
        object.set("type", self.key_type)?;
        for (name, parts) in [("publicParts", self.public_parts), ("privateParts", self.private_parts)] {
            object.set(name, parts.into_iter().map(Bytes).collect::<Vec<_>>())?;
        }
        Ok(object.into_value())
    }
}
