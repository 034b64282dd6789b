//! AES and its modes of operation. The caller adds and removes padding.

use std::cell::RefCell;
use std::rc::Rc;

use aes::cipher::consts::{U4, U16};
use aes::cipher::{
    BlockCipherDecBackend, BlockCipherDecClosure, BlockCipherDecrypt, BlockCipherEncBackend, BlockCipherEncClosure,
    BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, BlockSizeUser, InOut, InnerIvInit, KeyInit, ParBlocks,
    ParBlocksSizeUser, StreamCipher, common::InnerInit,
};
use aes::{Aes128, Aes192, Aes256, Block};
use ctr::{Ctr32BE, Ctr128BE, CtrCore};
use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use rquickjs::function::Func;
use rquickjs::{Ctx, IntoJs, Object, Value};

use super::support::{Result, Throwing, throw_errors};
use crate::convert::Bytes;

const BLOCK_SIZE: usize = 16;

pub fn add_functions(module: &Object<'_>) -> rquickjs::Result<()> {
    module.set("createCipher", Func::from(create_cipher))?;
    module.set("applyKeyWrap", Func::from(apply_key_wrap))
}

trait AesVariant {
    fn transform_blocks(&self, blocks: &mut [Block], is_encrypting: bool);
}

impl<Cipher: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt> AesVariant for Cipher {
    fn transform_blocks(&self, blocks: &mut [Block], is_encrypting: bool) {
        if is_encrypting { self.encrypt_blocks(blocks) } else { self.decrypt_blocks(blocks) }
    }
}

/// AES with any key size, so that each mode is compiled once.
struct Aes(Box<dyn AesVariant>);

impl Aes {
    fn new(key: &[u8]) -> Result<Self> {
        Ok(Self(match key.len() {
            16 => Box::new(Aes128::new_from_slice(key)?),
            24 => Box::new(Aes192::new_from_slice(key)?),
            _ => Box::new(Aes256::new_from_slice(key)?),
        }))
    }
}

impl BlockSizeUser for Aes {
    type BlockSize = U16;
}

impl ParBlocksSizeUser for Aes {
    type ParBlocksSize = U4;
}

impl BlockCipherEncrypt for Aes {
    fn encrypt_with_backend(&self, closure: impl BlockCipherEncClosure<BlockSize = U16>) {
        closure.call(self);
    }
}

impl BlockCipherDecrypt for Aes {
    fn decrypt_with_backend(&self, closure: impl BlockCipherDecClosure<BlockSize = U16>) {
        closure.call(self);
    }
}

impl BlockCipherEncBackend for Aes {
    fn encrypt_block(&self, block: InOut<'_, '_, Block>) {
        self.0.transform_blocks(std::slice::from_mut(block.into_out_with_copied_in()), true);
    }

    fn encrypt_par_blocks(&self, blocks: InOut<'_, '_, ParBlocks<Self>>) {
        self.0.transform_blocks(blocks.into_out_with_copied_in(), true);
    }
}

impl BlockCipherDecBackend for Aes {
    fn decrypt_block(&self, block: InOut<'_, '_, Block>) {
        self.0.transform_blocks(std::slice::from_mut(block.into_out_with_copied_in()), false);
    }

    fn decrypt_par_blocks(&self, blocks: InOut<'_, '_, ParBlocks<Self>>) {
        self.0.transform_blocks(blocks.into_out_with_copied_in(), false);
    }
}

/// GCM as NIST SP 800-38D composes it. The `aes-gcm` crate is not incremental, and fixes the IV length at compile time.
struct Gcm {
    keystream: Ctr32BE<Aes>,
    ghash: GHash,
    tag_mask: Block,
    /// The ciphertext that does not fill a block yet.
    partial_block: Vec<u8>,
    additional_data_length: u64,
    ciphertext_length: u64,
}

fn encode_bit_lengths(first_length: u64, second_length: u64) -> [u8; BLOCK_SIZE] {
    (u128::from(first_length * 8) << 64 | u128::from(second_length * 8)).to_be_bytes()
}

impl Gcm {
    fn new(aes: Aes, iv: &[u8], additional_data: &[u8]) -> Self {
        let mut hash_key = [Block::default()];
        aes.0.transform_blocks(&mut hash_key, true);
        let mut ghash = GHash::new(&hash_key[0]);
        let counter = Block::try_from([iv, &[0, 0, 0, 1]].concat().as_slice()).unwrap_or_else(|_| {
            let mut iv_hash = ghash.clone();
            iv_hash.update_padded(iv);
            iv_hash.update_padded(&encode_bit_lengths(0, iv.len() as u64));
            iv_hash.finalize()
        });
        let mut keystream = Ctr32BE::from_core(CtrCore::inner_iv_init(aes, &counter));
        let mut tag_mask = Block::default();
        keystream.apply_keystream(&mut tag_mask);
        ghash.update_padded(additional_data);
        let additional_data_length = additional_data.len() as u64;
        Self { keystream, ghash, tag_mask, partial_block: Vec::new(), additional_data_length, ciphertext_length: 0 }
    }

    fn hash_ciphertext(&mut self, ciphertext: &[u8]) {
        self.ciphertext_length += ciphertext.len() as u64;
        let mut blocks = [&self.partial_block, ciphertext].concat();
        self.partial_block = blocks.split_off(blocks.len() - blocks.len() % BLOCK_SIZE);
        self.ghash.update_padded(&blocks);
    }

    fn compute_tag(&self) -> Vec<u8> {
        let mut ghash = self.ghash.clone();
        ghash.update_padded(&self.partial_block);
        ghash.update_padded(&encode_bit_lengths(self.additional_data_length, self.ciphertext_length));
        ghash.finalize().iter().zip(&self.tag_mask).map(|(byte, mask)| byte ^ mask).collect()
    }
}

enum Mode {
    Ecb { aes: Aes, is_encrypting: bool },
    CbcEncrypt(cbc::Encryptor<Aes>),
    CbcDecrypt(cbc::Decryptor<Aes>),
    Ctr(Ctr128BE<Aes>),
    Gcm { gcm: Box<Gcm>, is_encrypting: bool },
}

fn split_blocks(data: &mut [u8]) -> Result<&mut [Block]> {
    match Block::slice_as_chunks_mut(data) {
        (blocks, []) => Ok(blocks),
        _ => Err("the data length is not a multiple of 16 bytes".into()),
    }
}

impl Mode {
    fn transform_data(&mut self, mut data: Vec<u8>) -> Result<Bytes> {
        match self {
            Self::Ecb { aes, is_encrypting } => aes.0.transform_blocks(split_blocks(&mut data)?, *is_encrypting),
            Self::CbcEncrypt(cbc) => cbc.encrypt_blocks(split_blocks(&mut data)?),
            Self::CbcDecrypt(cbc) => cbc.decrypt_blocks(split_blocks(&mut data)?),
            Self::Ctr(keystream) => keystream.try_apply_keystream(&mut data)?,
            Self::Gcm { gcm, is_encrypting: true } => {
                gcm.keystream.try_apply_keystream(&mut data)?;
                gcm.hash_ciphertext(&data);
            }
            Self::Gcm { gcm, is_encrypting: false } => {
                gcm.hash_ciphertext(&data);
                gcm.keystream.try_apply_keystream(&mut data)?;
            }
        }
        Ok(Bytes(data))
    }

    fn compute_tag(&self) -> Result<Bytes> {
        let Self::Gcm { gcm, .. } = self else { return Err("only GCM has an authentication tag".into()) };
        Ok(Bytes(gcm.compute_tag()))
    }
}

impl<'js> IntoJs<'js> for Mode {
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        let object = Object::new(ctx.clone())?;
        let shared_mode = Rc::new(RefCell::new(self));
        let mode = shared_mode.clone();
        object
            .set("transformData", Func::from(move |data: Bytes| Throwing(mode.borrow_mut().transform_data(data.0))))?;
        object.set("computeTag", Func::from(move || Throwing(shared_mode.borrow().compute_tag())))?;
        Ok(object.into_value())
    }
}

fn create_cipher(mode: String, is_encrypting: bool, key: Bytes, iv: Bytes, additional_data: Bytes) -> Throwing<Mode> {
    throw_errors(|| {
        let (aes, iv) = (Aes::new(&key.0)?, iv.0.as_slice());
        Ok(match mode.as_str() {
            "ecb" => Mode::Ecb { aes, is_encrypting },
            "cbc" if is_encrypting => Mode::CbcEncrypt(InnerIvInit::inner_iv_slice_init(aes, iv)?),
            "cbc" => Mode::CbcDecrypt(InnerIvInit::inner_iv_slice_init(aes, iv)?),
            "ctr" => Mode::Ctr(Ctr128BE::from_core(CtrCore::inner_iv_slice_init(aes, iv)?)),
            "gcm" => Mode::Gcm { gcm: Box::new(Gcm::new(aes, iv, &additional_data.0)), is_encrypting },
            _ => return Err(format!("the AES mode {mode} is not supported").into()),
        })
    })
}

fn apply_key_wrap(is_wrapping: bool, key: Bytes, data: Bytes) -> Throwing<Bytes> {
    throw_errors(|| {
        let cipher = aes_kw::AesKw::inner_init(Aes::new(&key.0)?);
        let mut buffer = vec![0; data.0.len() + aes_kw::IV_LEN];
        let output =
            if is_wrapping { cipher.wrap_key(&data.0, &mut buffer) } else { cipher.unwrap_key(&data.0, &mut buffer) };
        Ok(Bytes(output?.to_vec()))
    })
}
