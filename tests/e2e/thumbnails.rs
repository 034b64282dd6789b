//! `thumbnail` on transparent, wide-gamut and very large images, with its default limits.

use std::fs;

use image::{DynamicImage, Rgba, RgbaImage};
use moxcms::ColorProfile;
use serde_json::json;

use crate::support::*;

#[track_caller]
fn create_thumbnail(project: &Project, source: &str, extension: &str, width: u32) -> RgbaImage {
    let destination = format!("{source}-{width}.{extension}");
    let args = json!({ "source": source, "destination": destination, "width": width });
    project.sql.wait_for_result(project.sql.enqueue("thumbnail", args, "max_attempts => 1"));
    image::open(project.get_path("thumbnails").join(destination)).unwrap().into_rgba8()
}

/// Runs Python in the directory `originals`. Pillow encodes with libjpeg-turbo, and converts colors with Little CMS.
#[track_caller]
fn run_pillow(project: &Project, script: &str) -> String {
    let script = format!("from PIL import Image, ImageCms\n{script}");
    build_python_command("python").args(["-c", &script]).current_dir(project.get_path("originals")).expect_success()
}

#[track_caller]
fn assert_color_near(actual: Rgba<u8>, expected: [u8; 3], tolerance: u8, context: &str) {
    let is_near = actual.0.iter().zip(expected).all(|(actual, expected)| actual.abs_diff(expected) <= tolerance);
    assert!(is_near, "{context}: {actual:?} is not {expected:?}");
}

#[test]
fn transparent_pixels_leave_no_fringe() {
    let project = Project::empty();
    let _host = project.start_example_host("thumbnail", &[], "");
    let draw_disc = |[red, green, blue]: [u8; 3]| -> DynamicImage {
        let is_inside = |x: u32, y: u32| x.abs_diff(100).pow(2) + y.abs_diff(100).pow(2) < 80 * 80;
        RgbaImage::from_fn(200, 200, |x, y| Rgba(if is_inside(x, y) { [red, green, blue, 255] } else { [0; 4] })).into()
    };
    let (white, orange) = ([255; 3], [250, 120, 30]);
    for (name, image, color) in [
        ("white.png", draw_disc(white), white),
        ("gray-alpha.png", draw_disc(white).into_luma_alpha8().into(), white),
        ("16-bit.png", draw_disc(orange).into_rgba16().into(), orange),
        ("orange.webp", draw_disc(orange), orange),
    ] {
        image.save(project.get_path("originals").join(name)).unwrap();
        let thumbnail = create_thumbnail(&project, name, "png", 23);
        assert!(thumbnail.pixels().any(|pixel| (1..255).contains(&pixel[3])) && thumbnail[(0, 0)][3] == 0);
        thumbnail.pixels().filter(|pixel| pixel[3] > 0).for_each(|pixel| assert_color_near(*pixel, color, 0, name));
    }
    create_thumbnail(&project, "white.png", "jpg", 23)
        .pixels()
        .for_each(|pixel| assert_color_near(*pixel, white, 1, "JPEG"));
}

#[test]
fn colors_are_converted_from_the_embedded_profile() {
    let project = Project::empty();
    let _host = project.start_example_host("thumbnail", &[], "");
    for (profile, mode, color, name) in [
        (ColorProfile::new_display_p3(), "RGB", "(200, 80, 60)", "p3.jpg"),
        (ColorProfile::new_display_p3(), "RGB", "(200, 80, 60)", "p3.webp"),
        (ColorProfile::new_adobe_rgb(), "RGBA", "(110, 160, 90, 128)", "adobe.png"),
        (ColorProfile::new_gray_with_gamma(1.0), "L", "60", "linear-gray.jpg"),
        (ColorProfile::new_srgb(), "RGB", "(200, 80, 60)", "srgb.png"),
    ] {
        fs::write(project.get_path("originals/profile.icc"), profile.encode().unwrap()).unwrap();
        let script = format!(
            "image = Image.new('{mode}', (160, 120), {color})
image.save('{name}', icc_profile=open('profile.icc', 'rb').read(), quality=100, lossless=True)
converted = ImageCms.profileToProfile(image, 'profile.icc', ImageCms.createProfile('sRGB'), outputMode='RGB')
print(list(converted.getpixel((0, 0))))"
        );
        let expected = serde_json::from_str(&run_pillow(&project, &script)).unwrap();
        for width in [16, 160] {
            let pixel = create_thumbnail(&project, name, "png", width)[(5, 5)];
            assert_color_near(pixel, expected, 3, name);
            assert_eq!(pixel[3], if mode == "RGBA" { 128 } else { 255 });
        }
    }
    run_pillow(&project, "Image.new('CMYK', (160, 120), (0, 128, 255, 51)).save('cmyk.jpg', icc_profile=b'invalid')");
    for width in [16, 160] {
        assert_color_near(create_thumbnail(&project, "cmyk.jpg", "png", width)[(5, 5)], [204, 102, 0], 3, "CMYK");
    }
}

#[test]
fn large_photos_fit_in_the_default_limits() {
    let project = Project::empty();
    let _host = project.start_example_host("thumbnail", &[], "");
    run_pillow(
        &project,
        "import random
source = Image.frombytes('RGB', (102, 77), random.Random(1).randbytes(102 * 77 * 3))
source.resize((8160, 6144), Image.BILINEAR).save('phone.jpg', quality=90)
source.resize((8256, 5504), Image.BILINEAR).save('progressive.jpg', quality=90, progressive=True, subsampling=0)
source.resize((400, 301), Image.BILINEAR).save('phone.jpg.png')
source.resize((400, 267), Image.BILINEAR).save('progressive.jpg.png')",
    );
    for (name, large_height) in [("phone.jpg", 1807), ("progressive.jpg", 1600)] {
        let expected = image::open(project.get_path(&format!("originals/{name}.png"))).unwrap().into_rgba8();
        let large = create_thumbnail(&project, name, "png", 2400);
        assert_eq!(large.dimensions(), (2400, large_height));
        let large = DynamicImage::from(large).thumbnail_exact(expected.width(), expected.height()).into_rgba8();
        for actual in [create_thumbnail(&project, name, "png", 400), large] {
            assert_eq!(actual.dimensions(), expected.dimensions());
            let difference_sum: usize = actual.iter().zip(&*expected).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
            assert!(difference_sum < 4 * expected.len(), "{name}: {}", difference_sum / expected.len());
        }
    }
}

#[test]
fn max_megapixels_rejects_a_larger_image() {
    let project = Project::empty();
    let _host = project.start_example_host(
        "thumbnail",
        &[("[files.originals]", "[config]\nmax_megapixels = 1\n[files.originals]")],
        "",
    );
    run_pillow(&project, "Image.new('RGB', (1001, 1000)).save('large.jpg')");
    let id = project.sql.enqueue("thumbnail", json!({ "source": "large.jpg", "destination": "a.png", "width": 9 }), "");
    assert_contains_all(&project.sql.wait_for_failure(id), &["1001 by 1000", "`max_megapixels`"]);
}
