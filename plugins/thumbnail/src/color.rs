//! Converts pixels to sRGB, which is how viewers read an image that has no profile.

use std::sync::Arc;

use image::{DynamicImage, Rgba, RgbaImage};
use moxcms::{ColorProfile, DataColorSpace, Layout, Transform8BitExecutor, TransformOptions};

/// As browsers do, this ignores a profile that is invalid or that does not match the image's color space.
pub fn convert_to_srgb(image: DynamicImage, is_cmyk: bool, icc_profile: Option<&[u8]>) -> RgbaImage {
    let profile = icc_profile.and_then(|bytes| ColorProfile::new_from_slice(bytes).ok());
    let (has_color, mut pixels) = (image.color().has_color(), image.into_rgba8());
    let transform = profile.and_then(|profile| match profile.color_space {
        DataColorSpace::Cmyk if is_cmyk => create_transform(&profile, Layout::Rgba).map(|transform| (transform, 4)),
        DataColorSpace::Rgb if !is_cmyk => create_transform(&profile, Layout::Rgb)
            .filter(|transform| !is_identity(&**transform))
            .map(|transform| (transform, 3)),
        DataColorSpace::Gray if !has_color => create_transform(&profile, Layout::Gray).map(|transform| (transform, 1)),
        _ => None,
    });
    match transform {
        Some((transform, channel_count)) => apply_transform(&mut pixels, &*transform, channel_count),
        None if is_cmyk => pixels.pixels_mut().for_each(convert_uncalibrated_cmyk),
        None => {}
    }
    if is_cmyk {
        pixels.pixels_mut().for_each(|pixel| pixel[3] = u8::MAX);
    }
    pixels
}

fn create_transform(profile: &ColorProfile, layout: Layout) -> Option<Arc<Transform8BitExecutor>> {
    profile.create_transform_8bit(layout, &ColorProfile::new_srgb(), Layout::Rgb, TransformOptions::default()).ok()
}

/// True for an sRGB profile, whose transform would cost time and add only rounding errors.
fn is_identity(transform: &Transform8BitExecutor) -> bool {
    let samples = [16, 16, 16, 128, 128, 128, 220, 90, 90, 90, 220, 90, 90, 90, 220];
    let mut converted = samples;
    transform.transform(&samples, &mut converted).is_ok()
        && samples.iter().zip(converted).all(|(sample, converted)| converted.abs_diff(*sample) <= 1)
}

/// The transform reads the first `channel_count` channels of each pixel, and writes the first three.
fn apply_transform(pixels: &mut RgbaImage, transform: &Transform8BitExecutor, channel_count: usize) {
    let width = pixels.width() as usize;
    let mut converted = vec![0; 3 * width];
    for row in pixels.chunks_mut(4 * width) {
        let source: Vec<u8> = row.chunks(4).flat_map(|pixel| &pixel[..channel_count]).copied().collect();
        transform.transform(&source, &mut converted).expect("both buffers have `width` pixels");
        row.chunks_mut(4).zip(converted.chunks(3)).for_each(|(pixel, rgb)| pixel[..3].copy_from_slice(rgb));
    }
}

fn convert_uncalibrated_cmyk(pixel: &mut Rgba<u8>) {
    let brightness = u16::from(!pixel[3]);
    pixel.0[..3].iter_mut().for_each(|channel| *channel = ((u16::from(!*channel) * brightness + 127) / 255) as u8);
}
