//! Applies one scan of a progressive JPEG to a block (ITU-T T.81, G.1.2).

use super::entropy::{BitReader, CORRUPT, HuffmanTable, Result};

/// The zigzag index of the coefficient in each of the first four rows and columns.
pub const ZIGZAG_INDEXES: [[usize; 4]; 4] = [[0, 1, 5, 6], [2, 4, 7, 13], [3, 8, 12, 17], [9, 11, 18, 24]];

pub struct Scan {
    /// The first and the last zigzag index.
    start: usize,
    end: usize,
    is_refinement: bool,
    /// The value of the lowest bit that this scan supplies.
    unit: i16,
    /// For each zigzag index, the index in a reduced block. It is out of bounds for a coefficient that is not kept.
    block_indexes: [usize; 64],
    /// The number of blocks left that have no new nonzero coefficient.
    pub end_of_band_run: u16,
}

impl Scan {
    pub fn new(start: u8, end: u8, approximation: u8, block_size: usize) -> Self {
        let mut block_indexes = [usize::MAX; 64];
        for index in 0..block_size * block_size {
            block_indexes[ZIGZAG_INDEXES[index / block_size][index % block_size]] = index;
        }
        let (is_refinement, unit) = (approximation >> 4 != 0, 1 << (approximation & 15));
        Self { start: start.into(), end: end.into(), is_refinement, unit, block_indexes, end_of_band_run: 0 }
    }

    pub fn decode_dc(
        &self,
        reader: &mut BitReader,
        table: &HuffmanTable,
        coefficient: &mut i16,
        predictor: &mut i16,
    ) -> Result<()> {
        if self.is_refinement {
            *coefficient |= self.unit * reader.read_bits(1) as i16;
        } else {
            let bit_count = reader.read_symbol(table)? & 15;
            *predictor = predictor.wrapping_add(reader.read_signed(bit_count));
            *coefficient = predictor.wrapping_mul(self.unit);
        }
        Ok(())
    }

    pub fn decode_ac(
        &mut self,
        reader: &mut BitReader,
        table: &HuffmanTable,
        block: &mut [i16],
        nonzero_mask: &mut u64,
    ) -> Result<()> {
        let mut index = self.start;
        while self.end_of_band_run == 0 && index <= self.end {
            let symbol = reader.read_symbol(table)?;
            let (zero_count, bit_count) = (symbol >> 4, symbol & 15);
            if bit_count == 0 && zero_count < 15 {
                self.end_of_band_run = (1 << zero_count) + reader.read_bits(zero_count);
                break;
            }
            let value = reader.read_signed(bit_count);
            index = self.skip_zeros(reader, block, *nonzero_mask, index, zero_count.into());
            if value != 0 {
                if let Some(coefficient) = block.get_mut(*self.block_indexes.get(index).ok_or(CORRUPT)?) {
                    *coefficient = value.wrapping_mul(self.unit);
                }
                *nonzero_mask |= 1 << index;
            }
            index += 1;
        }
        if self.end_of_band_run > 0 {
            self.end_of_band_run -= 1;
            if nonzero_mask.unbounded_shr(index as u32) != 0 {
                self.skip_zeros(reader, block, *nonzero_mask, index, 64);
            }
        }
        Ok(())
    }

    /// Returns the index of the zero that follows `zero_count` others. A refinement scan has a correction bit for each
    /// nonzero coefficient on the way.
    fn skip_zeros(
        &self,
        reader: &mut BitReader,
        block: &mut [i16],
        nonzero_mask: u64,
        start: usize,
        mut zero_count: usize,
    ) -> usize {
        if !self.is_refinement {
            return start + zero_count;
        }
        for index in start..=self.end {
            if nonzero_mask >> index & 1 == 0 {
                let Some(remaining_count) = zero_count.checked_sub(1) else { return index };
                zero_count = remaining_count;
            } else if reader.read_bits(1) == 1
                && let Some(coefficient) = block.get_mut(self.block_indexes[index])
            {
                *coefficient = coefficient.wrapping_add(coefficient.signum().wrapping_mul(self.unit));
            }
        }
        self.end + 1
    }
}
