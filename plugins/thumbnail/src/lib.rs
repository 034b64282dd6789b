//! Creates a thumbnail of a JPEG, PNG or WebP image. It applies the EXIF orientation, converts to sRGB and removes
//! metadata.

mod color;
mod jpeg;
mod resize;

use std::fmt::Display;
use std::fs;
use std::io::Cursor;
use std::num::NonZeroU16;

use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage, RgbaImage};
use serde::Deserialize;
use wasmill_sdk::{Error, Job, Result, Value, config, files, handler, json};

/// Enough for a phone's 200-megapixel sensor. A JPEG is decoded at a reduced size, and other formats in full.
const DEFAULT_MAX_JPEG_MEGAPIXELS: u64 = 210;
const DEFAULT_MAX_MEGAPIXELS: u64 = 65;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Args {
    /// A path inside the directory `originals`.
    source: String,
    /// A path inside the directory `thumbnails`. Its extension sets the format.
    destination: String,
    /// The thumbnail fits inside `width` by `height`, and is never larger than the original.
    width: NonZeroU16,
    height: Option<NonZeroU16>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    jpeg_quality: u8,
    /// Raise the plugin's `memory` with it.
    max_megapixels: Option<u64>,
}

impl Default for Config {
    fn default() -> Self {
        Self { jpeg_quality: 85, max_megapixels: None }
    }
}

#[handler]
pub fn thumbnail(job: Job<Args>) -> Result<Value> {
    let (args, config) = (&job.args, config::get::<Config>()?);
    let destination = files::path("thumbnails", &args.destination)?;
    let format = ImageFormat::from_path(&destination).ok().filter(ImageFormat::writing_enabled);
    let format = format.ok_or_else(|| Error::fail("`destination` must end in .jpg, .png or .webp"))?;
    let original = fs::read(files::path("originals", &args.source)?)
        .map_err(|error| format!("cannot read {}: {error}", args.source))?;

    let resized = create_thumbnail(&original, args, &config)?;
    drop(original);
    let encoded = encode_image(&resized, format, &config)?;

    // The rename is atomic, so readers never see a partial file, and a repeated attempt is safe.
    let temporary_path = destination.with_file_name(format!(".{}-{}.tmp", job.id(), job.attempt()));
    destination.parent().map(fs::create_dir_all).transpose()?;
    fs::write(&temporary_path, &encoded).and_then(|()| fs::rename(&temporary_path, &destination))?;
    Ok(json!({ "width": resized.width(), "height": resized.height(), "bytes": encoded.len() }))
}

fn create_thumbnail(original: &[u8], args: &Args, config: &Config) -> Result<RgbaImage> {
    let describe_error =
        |error: &dyn Display| Error::fail(format!("{} is not a valid JPEG, PNG or WebP image: {error}", args.source));
    let convert_error = |error: image::ImageError| describe_error(&error);
    let create_decoder = || ImageReader::new(Cursor::new(original)).with_guessed_format()?.into_decoder();
    let mut decoder = create_decoder().map_err(convert_error)?;
    let is_jpeg = image::guess_format(original).is_ok_and(|format| format == ImageFormat::Jpeg);
    let max_megapixels =
        config.max_megapixels.unwrap_or(if is_jpeg { DEFAULT_MAX_JPEG_MEGAPIXELS } else { DEFAULT_MAX_MEGAPIXELS });
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > max_megapixels.saturating_mul(1_000_000) {
        return Err(Error::fail(format!(
            "{} is {width} by {height}, over {max_megapixels} megapixels. Raise `max_megapixels` under [config], and `memory` with it",
            args.source
        )));
    }
    let icc_profile = decoder.icc_profile().ok().flatten();
    let orientation = decoder.orientation().map_err(convert_error)?;
    // A JPEG decoder holds a copy of the file.
    drop(decoder);

    // Rotating after the resize is cheaper, so the bounds get the inverse rotation.
    let mut bounds = [args.width, args.height.unwrap_or(args.width)].map(|side| u32::from(side.get()));
    if matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
        bounds.reverse();
    }
    let scale = (f64::from(bounds[0]) / f64::from(width)).min(f64::from(bounds[1]) / f64::from(height)).min(1.0);
    let size = [width, height].map(|side| ((f64::from(side) * scale).round() as u32).max(1));

    let reduced = is_jpeg.then(|| jpeg::decode_reduced(original, scale, icc_profile.is_some()));
    let reduced = reduced.transpose().map_err(|error| describe_error(&error))?.flatten();
    let is_cmyk = reduced.as_ref().is_some_and(|image| image.color().channel_count() == 4);
    let mut image = match reduced {
        Some(image) => image,
        None => create_decoder().and_then(DynamicImage::from_decoder).map_err(convert_error)?,
    };
    if scale < 1.0 {
        image = match image.has_alpha() && !is_cmyk {
            true => resize::downscale_with_alpha(&image, size).into(),
            false => image.thumbnail_exact(size[0], size[1]),
        };
    }
    image.apply_orientation(orientation);
    Ok(color::convert_to_srgb(image, is_cmyk, icc_profile.as_deref()))
}

fn encode_image(pixels: &RgbaImage, format: ImageFormat, config: &Config) -> ImageResult<Vec<u8>> {
    let mut encoded = Cursor::new(Vec::new());
    if format == ImageFormat::Jpeg {
        let flattened = RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
            let [red, green, blue, alpha] = pixels.get_pixel(x, y).0.map(u32::from);
            Rgb([red, green, blue].map(|channel| ((channel * alpha + 255 * (255 - alpha)) / 255) as u8))
        });
        flattened.write_with_encoder(JpegEncoder::new_with_quality(&mut encoded, config.jpeg_quality.clamp(1, 100)))?;
    } else {
        pixels.write_to(&mut encoded, format)?;
    }
    Ok(encoded.into_inner())
}
