//! Decodes a JPEG at a fraction of its size, for half the time and a third of the memory or less.

mod entropy;
mod progressive;
mod scan;

use image::{DynamicImage, GrayImage, RgbImage, RgbaImage};
use jpeg_decoder::{CodingProcess, PixelFormat};

/// Above this, a decoded image and its intermediate planes may not fit in the default `memory`.
const MAX_DECODED_PIXELS: f64 = 24e6;
/// Above this, the same applies to a progressive JPEG's coefficients at twice the final size.
const MAX_OVERSAMPLED_PIXELS: f64 = 110e6;
/// `jpeg_decoder` keeps two bytes for each sample of a progressive JPEG, at any scale.
const MAX_PROGRESSIVE_SAMPLES: f64 = 60e6;

/// Returns an image of at least `scale` times the size, whose four channels, if it has four, are CMYK. Returns none
/// if the caller should use the `image` crate's decoder, which is more lenient but ignores a CMYK profile.
pub fn decode_reduced(original: &[u8], scale: f64, has_profile: bool) -> Result<Option<DynamicImage>, &'static str> {
    let mut decoder = jpeg_decoder::Decoder::new(original);
    let Some(info) = decoder.read_info().ok().and_then(|()| decoder.info()) else { return Ok(None) };
    let pixel_count = f64::from(info.width) * f64::from(info.height);
    let (block_size, channel_count) = (select_block_size(scale, pixel_count), info.pixel_format.pixel_bytes());
    let has_cmyk_profile = has_profile && info.pixel_format == PixelFormat::CMYK32;
    if info.coding_process == CodingProcess::Lossless || block_size == 8 && !has_cmyk_profile {
        return Ok(None);
    }
    let [width, height] = [info.width, info.height].map(|side| (u32::from(side) * block_size).div_ceil(8));
    let is_large = pixel_count * channel_count as f64 > MAX_PROGRESSIVE_SAMPLES;
    let samples = if info.coding_process == CodingProcess::DctProgressive && is_large && block_size < 8 {
        Some(progressive::decode_samples(original, block_size as usize)?)
    } else {
        // The decoder stops reducing when either side reaches its target, and a short side is rounded up the most.
        let target = if width >= height { (width as u16, u16::MAX) } else { (u16::MAX, height as u16) };
        decoder
            .scale(target.0, target.1)
            .ok()
            .filter(|size| *size == (width as u16, height as u16))
            .and_then(|_| decoder.decode().ok())
    };
    Ok(samples.and_then(|samples| match channel_count {
        1 => GrayImage::from_raw(width, height, samples).map(Into::into),
        3 => RgbImage::from_raw(width, height, samples).map(Into::into),
        _ => RgbaImage::from_raw(width, height, samples).map(Into::into),
    }))
}

/// The side, in pixels, to which each 8 by 8 block is decoded. Twice the final size makes the averaging smooth.
fn select_block_size(scale: f64, pixel_count: f64) -> u32 {
    let find_block_size = |scale: f64| [1, 2, 4].into_iter().find(|size| f64::from(*size) >= 8.0 * scale).unwrap_or(8);
    let preferred_size: u32 = find_block_size(2.0 * scale);
    let fits_in_memory = pixel_count * f64::from(preferred_size.pow(2)) / 64.0 <= MAX_DECODED_PIXELS
        && pixel_count <= MAX_OVERSAMPLED_PIXELS;
    if fits_in_memory { preferred_size } else { find_block_size(scale) }
}
