//! Reads the Huffman-coded data of a JPEG scan (ITU-T T.81, annexes C and F.2.2).

pub const CORRUPT: &str = "its JPEG data is corrupt";
pub const TRUNCATED: &str = "the file is truncated";

pub type Result<T> = std::result::Result<T, &'static str>;

/// The code length and the symbol for each value of the next 16 bits.
#[derive(Clone, Default)]
pub struct HuffmanTable(Vec<(u8, u8)>);

impl HuffmanTable {
    /// Returns the table at the start of `bytes`, and the bytes after it.
    pub fn parse_definition(bytes: &[u8]) -> Result<(Self, &[u8])> {
        let (counts, mut rest) = bytes.split_first_chunk::<16>().ok_or(CORRUPT)?;
        let mut entries = Vec::with_capacity(1 << 16);
        for (length, count) in (1..=16).zip(counts) {
            for symbol in rest.split_off(..usize::from(*count)).ok_or(CORRUPT)? {
                let end = Some(entries.len() + (1 << (16 - length))).filter(|end| *end <= 1 << 16);
                entries.resize(end.ok_or(CORRUPT)?, (length, *symbol));
            }
        }
        Ok((Self(entries), rest))
    }
}

pub struct BitReader<'a> {
    pub remaining: &'a [u8],
    /// The next bit is the most significant one.
    buffer: u64,
    bit_count: u8,
}

impl<'a> BitReader<'a> {
    pub fn new(remaining: &'a [u8]) -> Self {
        Self { remaining, buffer: 0, bit_count: 0 }
    }

    /// Supplies zeros at a marker, which it does not consume.
    fn peek_16_bits(&mut self) -> usize {
        while self.bit_count < 16 {
            let (byte, length) = match self.remaining {
                [0xFF, 0, ..] => (0xFF, 2),
                [0xFF, ..] | [] => (0, 0),
                [byte, ..] => (*byte, 1),
            };
            self.remaining = &self.remaining[length..];
            self.buffer |= u64::from(byte) << (56 - self.bit_count);
            self.bit_count += 8;
        }
        (self.buffer >> 48) as usize
    }

    fn consume_bits(&mut self, count: u8) {
        self.buffer <<= count;
        self.bit_count -= count;
    }

    /// `count` is at most 15.
    pub fn read_bits(&mut self, count: u8) -> u16 {
        let bits = self.peek_16_bits() >> (16 - count);
        self.consume_bits(count);
        bits as u16
    }

    /// The lower half of the values of `count` bits is negative.
    pub fn read_signed(&mut self, count: u8) -> i16 {
        let bits = i32::from(self.read_bits(count));
        (if 2 * bits < 1 << count { bits + 1 - (1 << count) } else { bits }) as i16
    }

    pub fn read_symbol(&mut self, table: &HuffmanTable) -> Result<u8> {
        let (length, symbol) = *table.0.get(self.peek_16_bits()).ok_or(CORRUPT)?;
        self.consume_bits(length);
        Ok(symbol)
    }

    /// Discards everything up to the next marker, and returns its code.
    pub fn read_marker(&mut self) -> Result<u8> {
        let index =
            self.remaining.array_windows().position(|pair| matches!(pair, [0xFF, 0x01..=0xFE])).ok_or(TRUNCATED)?;
        let code = self.remaining[index + 1];
        *self = Self::new(&self.remaining[index + 2..]);
        Ok(code)
    }
}
