//! The NIST curves behind one trait object. Points are SEC1-encoded, and signatures are `r || s`.

use std::marker::PhantomData;

use chacha20::ChaCha20Rng;
use ecdsa::elliptic_curve::point::AffineCoordinates;
use ecdsa::elliptic_curve::sec1::{FromSec1Point, ModulusSize, ToSec1Point};
use ecdsa::elliptic_curve::{
    AffinePoint, CurveArithmetic, CurveGroup, FieldBytes, FieldBytesSize, Generate, Group, NonZeroScalar,
    ProjectivePoint, PublicKey,
};
use ecdsa::hazmat::{sign_prehashed_rfc6979, verify_prehashed};
use ecdsa::{EcdsaCurve, Signature};

use super::support::Result;

pub trait Curve {
    fn get_scalar_size(&self) -> usize;
    fn generate_scalar(&self, rng: &mut ChaCha20Rng) -> Vec<u8>;
    fn derive_point(&self, scalar: &[u8]) -> Result<Vec<u8>>;
    /// Validates `point`, and returns its uncompressed form.
    fn normalize_point(&self, point: &[u8]) -> Result<Vec<u8>>;
    fn derive_shared_secret(&self, scalar: &[u8], point: &[u8]) -> Result<Vec<u8>>;
    fn sign_digest(&self, scalar: &[u8], digest: &[u8], seed: &[u8]) -> Result<Vec<u8>>;
    fn verify_digest(&self, point: &[u8], digest: &[u8], signature: &[u8]) -> Result<bool>;
}

pub fn find_curve(name: &str) -> Result<&'static dyn Curve> {
    Ok(match name {
        "P-256" => &NistCurve::<p256::NistP256>(PhantomData),
        "P-384" => &NistCurve::<p384::NistP384>(PhantomData),
        "P-521" => &NistCurve::<p521::NistP521>(PhantomData),
        _ => return Err(format!("this operation does not support keys of type {name}").into()),
    })
}

struct NistCurve<C>(PhantomData<C>);

impl<C: EcdsaCurve + CurveArithmetic> NistCurve<C>
where
    AffinePoint<C>: FromSec1Point<C> + ToSec1Point<C>,
    FieldBytesSize<C>: ModulusSize,
{
    #[inline(never)]
    fn decode_scalar(scalar: &[u8]) -> Result<NonZeroScalar<C>> {
        Ok(NonZeroScalar::try_from(scalar).map_err(|_| "the private key is not in the curve's scalar range")?)
    }

    #[inline(never)]
    fn decode_point(point: &[u8]) -> Result<PublicKey<C>> {
        Ok(PublicKey::from_sec1_bytes(point).map_err(|_| "the public key is not a point on the curve")?)
    }

    #[inline(never)]
    fn multiply_point(point: ProjectivePoint<C>, scalar: &[u8]) -> Result<AffinePoint<C>> {
        Ok((point * *Self::decode_scalar(scalar)?).to_affine())
    }
}

impl<C: EcdsaCurve + CurveArithmetic> Curve for NistCurve<C>
where
    AffinePoint<C>: FromSec1Point<C> + ToSec1Point<C>,
    FieldBytesSize<C>: ModulusSize,
{
    fn get_scalar_size(&self) -> usize {
        size_of::<FieldBytes<C>>()
    }

    fn generate_scalar(&self, rng: &mut ChaCha20Rng) -> Vec<u8> {
        FieldBytes::<C>::from(NonZeroScalar::<C>::generate_from_rng(rng)).to_vec()
    }

    fn derive_point(&self, scalar: &[u8]) -> Result<Vec<u8>> {
        Ok(Self::multiply_point(Group::generator(), scalar)?.to_sec1_point(false).as_bytes().to_vec())
    }

    fn normalize_point(&self, point: &[u8]) -> Result<Vec<u8>> {
        Ok(Self::decode_point(point)?.to_sec1_point(false).as_bytes().to_vec())
    }

    fn derive_shared_secret(&self, scalar: &[u8], point: &[u8]) -> Result<Vec<u8>> {
        Ok(Self::multiply_point(Self::decode_point(point)?.to_projective(), scalar)?.x().to_vec())
    }

    fn sign_digest(&self, scalar: &[u8], digest: &[u8], seed: &[u8]) -> Result<Vec<u8>> {
        let (signature, _) = sign_prehashed_rfc6979::<C, sha2::Sha512>(&Self::decode_scalar(scalar)?, digest, seed);
        let (r, s) = signature.split_bytes();
        Ok([r.as_slice(), &s].concat())
    }

    fn verify_digest(&self, point: &[u8], digest: &[u8], signature: &[u8]) -> Result<bool> {
        let point = Self::decode_point(point)?.to_projective();
        Ok(Signature::<C>::from_slice(signature).is_ok_and(|parsed| verify_prehashed(&point, digest, &parsed).is_ok()))
    }
}
