//! Decodes a progressive JPEG (ITU-T T.81, annex G) at 1/8, 1/4 or 1/2 of its size.
//!
//! Libraries keep all 64 coefficients of every block until the last scan, which is 270 MB for 45 megapixels. This
//! keeps the 1, 4 or 16 that the reduced size uses, and one bit for each of the others, which later scans depend on.

use std::f32::consts::{FRAC_1_SQRT_2, PI};

use super::entropy::{BitReader, CORRUPT, HuffmanTable, Result, TRUNCATED};
use super::scan::{Scan, ZIGZAG_INDEXES};

struct Component {
    id: u8,
    /// Blocks per MCU, horizontally and vertically.
    sampling: [usize; 2],
    quantization_index: usize,
    blocks_per_row: usize,
    /// The square of `block_size` for each block, row by row.
    coefficients: Vec<i16>,
    /// For each block, a bit at the zigzag index of each nonzero AC coefficient. Empty if `block_size` is 1.
    nonzero_masks: Vec<u64>,
}

#[derive(Default)]
struct Decoder {
    block_size: usize,
    size: [usize; 2],
    max_sampling: [usize; 2],
    components: Vec<Component>,
    quantization_tables: [Vec<u16>; 4],
    /// Four for DC, then four for AC.
    huffman_tables: [HuffmanTable; 8],
    restart_interval: usize,
    adobe_transform: Option<u8>,
}

/// Returns interleaved gray, RGB or CMYK samples, with `block_size` by `block_size` pixels for each block.
pub fn decode_samples(file: &[u8], block_size: usize) -> Result<Vec<u8>> {
    let (mut decoder, mut reader) = (Decoder { block_size, ..Decoder::default() }, BitReader::new(file));
    loop {
        let marker = match reader.read_marker()? {
            // Restart markers and the start of the image have no segment.
            0xD0..=0xD8 => continue,
            0xD9 => return decoder.render_samples(),
            marker => marker,
        };
        let length = u16::from_be_bytes(*reader.remaining.first_chunk().ok_or(TRUNCATED)?);
        let segment = reader.remaining.split_off(..usize::from(length)).ok_or(TRUNCATED)?;
        match (marker, segment.get(2..).ok_or(CORRUPT)?) {
            (0xC2, segment) => decoder.parse_frame(segment)?,
            (0xC4, segment) => decoder.parse_huffman_tables(segment)?,
            (0xDA, segment) => decoder.decode_scan(segment, &mut reader)?,
            (0xDB, segment) => decoder.parse_quantization_tables(segment)?,
            (0xDD, &[high, low]) => decoder.restart_interval = u16::from_be_bytes([high, low]).into(),
            (0xEE, segment) if segment.starts_with(b"Adobe") => decoder.adobe_transform = segment.get(11).copied(),
            _ => {}
        }
    }
}

fn split_nibbles(byte: u8) -> [usize; 2] {
    [byte >> 4, byte & 15].map(usize::from)
}

impl Decoder {
    /// `jpeg_decoder` has validated the first frame header.
    fn parse_frame(&mut self, segment: &[u8]) -> Result<()> {
        let (header, rest) = segment.split_first_chunk::<6>().filter(|_| self.components.is_empty()).ok_or(CORRUPT)?;
        self.size = [3, 1].map(|index| u16::from_be_bytes([header[index], header[index + 1]]).into());
        let definitions = rest.as_chunks::<3>().0;
        self.max_sampling = [0, 1]
            .map(|axis| definitions.iter().map(|[_, sampling, _]| split_nibbles(*sampling)[axis]).max().unwrap_or(1));
        for &[id, sampling, quantization_index] in definitions {
            let sampling = split_nibbles(sampling);
            let [blocks_per_row, row_count] =
                [0, 1].map(|axis| self.size[axis].div_ceil(8 * self.max_sampling[axis]) * sampling[axis]);
            let block_count = blocks_per_row * row_count;
            self.components.push(Component {
                id,
                sampling,
                quantization_index: usize::from(quantization_index & 3),
                blocks_per_row,
                coefficients: vec![0; block_count * self.block_size.pow(2)],
                nonzero_masks: vec![0; if self.block_size > 1 { block_count } else { 0 }],
            });
        }
        Ok(())
    }

    fn parse_huffman_tables(&mut self, mut segment: &[u8]) -> Result<()> {
        while let Some((selector, rest)) = segment.split_first() {
            let [class @ 0..2, index @ 0..4] = split_nibbles(*selector) else { return Err(CORRUPT) };
            (self.huffman_tables[4 * class + index], segment) = HuffmanTable::parse_definition(rest)?;
        }
        Ok(())
    }

    fn parse_quantization_tables(&mut self, mut segment: &[u8]) -> Result<()> {
        while let Some(selector) = segment.split_off_first() {
            let [precision @ 0..2, index @ 0..4] = split_nibbles(*selector) else { return Err(CORRUPT) };
            let values = segment.split_off(..64 << precision).ok_or(CORRUPT)?.chunks(1 << precision);
            self.quantization_tables[index] =
                values.map(|bytes| bytes.iter().fold(0, |value, byte| value << 8 | u16::from(*byte))).collect();
        }
        Ok(())
    }

    fn decode_scan(&mut self, segment: &[u8], reader: &mut BitReader) -> Result<()> {
        let &[_, ref selectors @ .., start, end @ 0..64, approximation] = segment else { return Err(CORRUPT) };
        if start > 0 && self.block_size == 1 {
            return Ok(());
        }
        let mut scan_components = Vec::new();
        for &[id, tables] in selectors.as_chunks().0 {
            let index = self.components.iter().position(|component| component.id == id).ok_or(CORRUPT)?;
            let table_index = if start == 0 { tables >> 4 & 3 } else { 4 + (tables & 3) };
            scan_components.push((index, &self.huffman_tables[usize::from(table_index)]));
        }
        // In a scan of one component, an MCU is one block, and no blocks pad the edges.
        let single_component_sampling =
            if let [(index, _)] = scan_components[..] { Some(self.components[index].sampling) } else { None };
        let [mcus_per_row, row_count] = [0, 1].map(|axis| {
            (self.size[axis] * single_component_sampling.map_or(1, |sampling| sampling[axis]))
                .div_ceil(8 * self.max_sampling[axis].max(1))
        });
        let mut scan = Scan::new(start, end, approximation, self.block_size);
        let (mut predictors, coefficient_count) = (vec![0; scan_components.len()], self.block_size.pow(2));
        for mcu_index in 0..mcus_per_row * row_count {
            if mcu_index > 0 && mcu_index.is_multiple_of(self.restart_interval) {
                let 0xD0..=0xD7 = reader.read_marker()? else { return Err(CORRUPT) };
                predictors.fill(0);
                scan.end_of_band_run = 0;
            }
            for (&(index, table), predictor) in scan_components.iter().zip(&mut predictors) {
                let component = &mut self.components[index];
                let [width, height] = if single_component_sampling.is_some() { [1, 1] } else { component.sampling };
                for offset in 0..width * height {
                    let (x, y) = (
                        mcu_index % mcus_per_row * width + offset % width,
                        mcu_index / mcus_per_row * height + offset / width,
                    );
                    let block_index = y * component.blocks_per_row + x;
                    let block = &mut component.coefficients[block_index * coefficient_count..][..coefficient_count];
                    match start {
                        0 => scan.decode_dc(reader, table, &mut block[0], predictor)?,
                        _ => scan.decode_ac(reader, table, block, &mut component.nonzero_masks[block_index])?,
                    }
                }
            }
        }
        Ok(())
    }

    /// Applies an inverse DCT of `block_size` points to each block.
    fn render_plane(&self, component: Component) -> Result<Vec<u8>> {
        let size = self.block_size;
        let steps = Some(&self.quantization_tables[component.quantization_index])
            .filter(|steps| !steps.is_empty())
            .ok_or(CORRUPT)?;
        let compute_basis = |position: usize, frequency: usize| match frequency {
            0 => FRAC_1_SQRT_2 / 2.0,
            _ => (((2 * position + 1) * frequency) as f32 * PI / (2 * size) as f32).cos() / 2.0,
        };
        let positions = || (0..size * size).map(|index| (index % size, index / size));
        let compute_weight = |(x, y), (u, v): (usize, usize)| {
            compute_basis(x, u) * compute_basis(y, v) * f32::from(steps[ZIGZAG_INDEXES[v][u]])
        };
        let weights: Vec<Vec<f32>> =
            positions().map(|pixel| positions().map(|frequency| compute_weight(pixel, frequency)).collect()).collect();

        let (mut plane, stride) = (vec![0; component.coefficients.len()], component.blocks_per_row * size);
        for (index, block) in component.coefficients.chunks(size * size).enumerate() {
            let origin = index / component.blocks_per_row * size * stride + index % component.blocks_per_row * size;
            for ((x, y), weights) in positions().zip(&weights) {
                let sum: f32 =
                    block.iter().zip(weights).map(|(coefficient, weight)| f32::from(*coefficient) * weight).sum();
                plane[origin + y * stride + x] = (sum + 128.5) as u8;
            }
        }
        Ok(plane)
    }

    fn render_samples(mut self) -> Result<Vec<u8>> {
        let ids: Vec<u8> = self.components.iter().map(|component| component.id).collect();
        let is_ycbcr = match ids[..] {
            [1, 2, 3] => true,
            [_, _, _] => ids != b"RGB" && self.adobe_transform != Some(0),
            [_, _, _, _] => self.adobe_transform.is_some_and(|transform| transform != 0),
            [_] => false,
            _ => return Err(CORRUPT),
        };
        let mut planes = Vec::new();
        for component in std::mem::take(&mut self.components) {
            planes.push((
                component.sampling,
                component.blocks_per_row * self.block_size,
                self.render_plane(component)?,
            ));
        }
        let [width, height] = self.size.map(|side| (side * self.block_size).div_ceil(8));
        let mut samples = vec![0; width * height * planes.len()];
        for (index, pixel) in samples.chunks_mut(planes.len()).enumerate() {
            for (sample, (sampling, stride, plane)) in pixel.iter_mut().zip(&planes) {
                let (x, y) = (
                    index % width * sampling[0] / self.max_sampling[0],
                    index / width * sampling[1] / self.max_sampling[1],
                );
                *sample = plane[y * stride + x];
            }
            if is_ycbcr {
                let (luma, blue, red) =
                    (f32::from(pixel[0]) + 0.5, f32::from(pixel[1]) - 128.0, f32::from(pixel[2]) - 128.0);
                let rgb = [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue];
                pixel[..3].copy_from_slice(&rgb.map(|channel| channel as u8));
            }
            // CMYK is stored inverted. The conversion from YCbCr undoes that for the first three channels.
            if pixel.len() == 4 {
                pixel[if is_ycbcr { 3 } else { 0 }..].iter_mut().for_each(|sample| *sample = !*sample);
            }
        }
        Ok(samples)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One 75 by 53 image, encoded by libjpeg-turbo with its default successive approximation.
    const FIXTURES: [(&str, &[u8]); 4] = [
        ("4:4:4", include_bytes!("../../fixtures/progressive-444.jpg")),
        ("4:2:0 with restart markers", include_bytes!("../../fixtures/progressive-420-restart.jpg")),
        ("gray", include_bytes!("../../fixtures/progressive-gray.jpg")),
        ("CMYK", include_bytes!("../../fixtures/progressive-cmyk.jpg")),
    ];

    #[test]
    fn samples_match_those_of_jpeg_decoder() {
        for ((name, file), block_size) in FIXTURES.into_iter().flat_map(|fixture| [1, 2, 4].map(|size| (fixture, size)))
        {
            let mut reference = jpeg_decoder::Decoder::new(file);
            reference.scale((75 * block_size as u16).div_ceil(8), u16::MAX).unwrap();
            let (expected, actual) = (reference.decode().unwrap(), decode_samples(file, block_size).unwrap());
            assert_eq!(actual.len(), expected.len());
            let max_difference =
                actual.iter().zip(&expected).map(|(actual, expected)| actual.abs_diff(*expected)).max().unwrap();
            // `jpeg_decoder` interpolates subsampled chroma.
            let tolerance = if name.starts_with("4:2:0") { 16 } else { 3 };
            assert!(max_difference <= tolerance, "{name}, block size {block_size}: {max_difference}");
        }
    }

    #[test]
    fn a_corrupt_file_never_panics_and_a_truncated_one_is_rejected() {
        let file = FIXTURES[1].1;
        let first_scan = file.array_windows().position(|pair| pair == b"\xFF\xDA").unwrap();
        for index in (first_scan..file.len()).step_by(3) {
            assert!(decode_samples(&file[..index], 2).is_err());
            let mut corrupted = file.to_vec();
            corrupted[index] ^= 1 << (index % 8);
            assert!(decode_samples(&corrupted, 2).ok().is_none_or(|samples| samples.len() == 19 * 14 * 3));
        }
    }
}
