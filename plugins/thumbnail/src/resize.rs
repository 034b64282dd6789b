//! Downscales an image that has transparency.

use image::{DynamicImage, GenericImageView, Rgba, RgbaImage};

/// Weights each color by its alpha. An unweighted average would mix in the color of transparent pixels.
pub fn downscale_with_alpha(image: &DynamicImage, size: [u32; 2]) -> RgbaImage {
    match image {
        DynamicImage::ImageRgba8(pixels) => average_pixels(pixels, size),
        other => average_pixels(other, size),
    }
}

fn average_pixels(image: &impl GenericImageView<Pixel = Rgba<u8>>, [width, height]: [u32; 2]) -> RgbaImage {
    let compute_range = |index: u32, count: u32, source_count: u32| {
        let compute_edge = |index| (u64::from(index) * u64::from(source_count)).div_ceil(count.into()) as u32;
        compute_edge(index)..compute_edge(index + 1)
    };
    RgbaImage::from_fn(width, height, |x, y| {
        let (columns, rows) = (compute_range(x, width, image.width()), compute_range(y, height, image.height()));
        let (mut color_sums, mut alpha_sum, pixel_count) = ([0; 3], 0, (columns.len() * rows.len()) as u64);
        for row in rows {
            for column in columns.clone() {
                let [color @ .., alpha] = image.get_pixel(column, row).0.map(u64::from);
                color_sums.iter_mut().zip(color).for_each(|(sum, channel)| *sum += channel * alpha);
                alpha_sum += alpha;
            }
        }
        let divide_rounded = |sum: u64, divisor: u64| (sum + divisor / 2).checked_div(divisor).unwrap_or(0) as u8;
        let [red, green, blue] = color_sums.map(|sum| divide_rounded(sum, alpha_sum));
        Rgba([red, green, blue, divide_rounded(alpha_sum, pixel_count)])
    })
}
