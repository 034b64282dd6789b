//! Hashes and HMACs behind one trait object.

use std::cell::RefCell;
use std::rc::Rc;

use hmac::digest::{FixedOutput, Update};
use hmac::{Hmac, KeyInit, SimpleHmac};
use rquickjs::function::Func;
use rquickjs::{Ctx, IntoJs, Object, Value};

use super::support::{Result, throw_errors};
use crate::convert::Bytes;

pub fn add_functions(module: &Object<'_>) -> rquickjs::Result<()> {
    let create_hash =
        |name: String, key: Option<Bytes>| throw_errors(|| Ok(IncrementalHash(create_state(&name, key)?)));
    let compute_digest = |name: String, key: Option<Bytes>, data: Bytes| {
        throw_errors(|| {
            let mut state = create_state(&name, key)?;
            state.write_data(&data.0);
            Ok(Bytes(state.compute_digest()))
        })
    };
    module.set("createHash", Func::from(create_hash))?;
    module.set("computeDigest", Func::from(compute_digest))
}

/// Evaluates `$body` with the type `$hash`. Each hash adds a copy of `$body`, so only the common ones are included.
macro_rules! with_common_hash {
    ($name:expr, $hash:ident => $body:expr) => {
        with_common_hash!($name, $hash => $body, "sha1" sha1::Sha1, "sha256" sha2::Sha256, "sha384" sha2::Sha384, "sha512" sha2::Sha512)
    };
    ($name:expr, $hash:ident => $body:expr, $($pattern:literal $type:ty),+) => {
        match $name {
            $($pattern => {
                type $hash = $type;
                $body
            })+
            name => return Err(format!("this operation supports sha1, sha256, sha384 and sha512, not {name}").into()),
        }
    };
}
pub(super) use with_common_hash;

trait HashState {
    fn write_data(&mut self, data: &[u8]);
    fn compute_digest(&self) -> Vec<u8>;
    fn clone_state(&self) -> Box<dyn HashState>;
}

impl<State: Update + FixedOutput + Clone + 'static> HashState for State {
    fn write_data(&mut self, data: &[u8]) {
        self.update(data);
    }

    fn compute_digest(&self) -> Vec<u8> {
        self.clone().finalize_fixed().to_vec()
    }

    fn clone_state(&self) -> Box<dyn HashState> {
        Box::new(self.clone())
    }
}

/// Returns an HMAC if there is a `key`.
fn create_state(name: &str, key: Option<Bytes>) -> Result<Box<dyn HashState>> {
    macro_rules! create {
        ($mac:ident, $hash:ty) => {
            match key {
                Some(key) => Box::new($mac::<$hash>::new_from_slice(&key.0)?),
                None => Box::new(<$hash>::default()),
            }
        };
    }
    Ok(match name {
        "md5" => create!(Hmac, md5::Md5),
        "sha1" => create!(Hmac, sha1::Sha1),
        "sha224" => create!(Hmac, sha2::Sha224),
        "sha256" => create!(Hmac, sha2::Sha256),
        "sha384" => create!(Hmac, sha2::Sha384),
        "sha512" => create!(Hmac, sha2::Sha512),
        "sha512-224" => create!(Hmac, sha2::Sha512_224),
        "sha512-256" => create!(Hmac, sha2::Sha512_256),
        "sha3-224" => create!(SimpleHmac, sha3::Sha3_224),
        "sha3-256" => create!(SimpleHmac, sha3::Sha3_256),
        "sha3-384" => create!(SimpleHmac, sha3::Sha3_384),
        "sha3-512" => create!(SimpleHmac, sha3::Sha3_512),
        _ => return Err(format!("the hash {name} is not supported").into()),
    })
}

struct IncrementalHash(Box<dyn HashState>);

impl<'js> IntoJs<'js> for IncrementalHash {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        let object = Object::new(ctx.clone())?;
        let shared_state = Rc::new(RefCell::new(self.0));
        let state = shared_state.clone();
        object.set("writeData", Func::from(move |data: Bytes| state.borrow_mut().write_data(&data.0)))?;
        let state = shared_state.clone();
        object.set("computeDigest", Func::from(move || Bytes(state.borrow().compute_digest())))?;
        object.set("cloneState", Func::from(move || Self(shared_state.borrow().clone_state())))?;
        Ok(object.into_value())
    }
}
