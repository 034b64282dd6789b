//! The first-party plugins, configured from their example files.

use std::fs;
use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{ImageEncoder, Rgb, RgbImage};

use super::{ExpectExit, Process, Project, build_guest, get_repository_root, read_source, spawn_ready_host};

pub const SIGNING_KEY: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

impl Project<'_> {
    /// `replacements` are applied to the text of the plugin's example settings.
    pub fn start_example_host(&self, kind: &str, replacements: &[(&str, &str)], flags: &str) -> Process {
        // Roles belong to the whole server.
        let role = format!("{kind}_{}", self.database);
        let replace_role = |text: String| text.replace("importer", &role).replace("reporter", &role);
        if let Ok(setup) = fs::read_to_string(get_repository_root().join(format!("examples/{kind}/setup.sql"))) {
            self.sql.fetch_rows(&replace_role(setup));
            self.build_command(&format!("grant {role} sql")).expect_success();
        }
        ["uploads", "originals", "thumbnails"].iter().for_each(|name| fs::create_dir_all(self.get_path(name)).unwrap());
        let settings = replace_role(read_source(&format!("plugins/{kind}/example.toml")));
        let settings = replacements.iter().fold(settings, |settings, (old, new)| settings.replace(old, new));
        self.deploy(&format!("{kind}.toml"), settings);
        self.deploy(&format!("{kind}.wasm"), build_guest(kind));
        let passwords = ["IMPORTER_PASSWORD", "REPORTER_PASSWORD"].map(|name| (name, "change me"));
        let keys = [("WEBHOOK_SIGNING_KEY", SIGNING_KEY), ("REPORT_TOKEN", "report-token")];
        spawn_ready_host(self.build_command(&format!("run {flags}")).envs(passwords).envs(keys))
    }
}

/// A noisy JPEG whose stored top left quarter is red, with this EXIF orientation.
pub fn generate_photo(width: u32, height: u32, orientation: u8) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let tile = RgbImage::from_fn(64, 64, |_, _| Rgb([0; 3].map(|_: u8| random.u8(..60))));
    let mut image = RgbImage::new(width, height);
    image::imageops::tile(&mut image, &tile);
    (0..height / 2).for_each(|y| (0..width / 2).for_each(|x| image[(x, y)][0] = 250));
    let mut jpeg = Cursor::new(Vec::new());
    let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, 90);
    let exif = [b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0".as_slice(), &[orientation], &[0; 6]].concat();
    encoder.set_exif_metadata(exif).unwrap();
    encoder.write_image(&image, width, height, image::ExtendedColorType::Rgb8).unwrap();
    jpeg.into_inner()
}
