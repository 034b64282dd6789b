//! Streaming deflate and Brotli codecs. `builtins/node/zlib/codec.ts` declares these functions.

use std::cell::RefCell;

use brotli_decompressor::reader::StandardAlloc;
use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState};
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Ctx, Exception, Function, Object, Result};

use crate::convert::Bytes;

pub fn add_functions(module: &Object<'_>) -> Result<()> {
    module.set("createCodec", Func::from(create_codec))?;
    module.set("updateCrc32", Func::from(update_crc32))
}

fn update_crc32(bytes: Bytes, checksum: f64) -> f64 {
    let mut hasher = crc32fast::Hasher::new_with_initial(checksum as u32);
    hasher.update(&bytes.0);
    hasher.finalize().into()
}

enum Codec {
    Deflate(Compress),
    Inflate { stream: Decompress, dictionary: Option<Vec<u8>> },
    Brotli(Box<BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>>),
}

struct Progress {
    input_length: usize,
    output_length: usize,
    is_finished: bool,
}

impl Codec {
    fn new(
        format: &str,
        level: u32,
        window_bits: u8,
        dictionary: Option<Vec<u8>>,
    ) -> std::result::Result<Self, String> {
        if level > 9 || !(9..=15).contains(&window_bits) {
            return Err(format!("level {level} or windowBits {window_bits} is out of range"));
        }
        let level = Compression::new(level);
        Ok(match format {
            "gzip" => Self::Deflate(Compress::new_gzip(level, window_bits)),
            "gunzip" => Self::Inflate { stream: Decompress::new_gzip(window_bits), dictionary: None },
            "deflate" | "deflateRaw" => {
                let mut stream = Compress::new_with_window_bits(level, format == "deflate", window_bits);
                if let Some(dictionary) = dictionary {
                    stream.set_dictionary(&dictionary).map_err(|error| error.to_string())?;
                }
                Self::Deflate(stream)
            }
            "inflate" => Self::Inflate { stream: Decompress::new_with_window_bits(true, window_bits), dictionary },
            "inflateRaw" => {
                let mut stream = Decompress::new_with_window_bits(false, window_bits);
                if let Some(dictionary) = dictionary {
                    stream.set_dictionary(&dictionary).map_err(|error| error.to_string())?;
                }
                Self::Inflate { stream, dictionary: None }
            }
            "brotliDecompress" => {
                let allocator = StandardAlloc::default;
                Self::Brotli(Box::new(BrotliState::new_strict(allocator(), allocator(), allocator())))
            }
            _ => return Err(format!("there is no compression format {format}")),
        })
    }

    /// `flush` is one of zlib's constants, from `Z_NO_FLUSH` to `Z_FINISH`.
    fn process(&mut self, input: &[u8], output: &mut [u8], flush: u8) -> std::result::Result<Progress, String> {
        match self {
            Self::Deflate(stream) => {
                let flush = match flush {
                    0 => FlushCompress::None,
                    1 => FlushCompress::Partial,
                    3 => FlushCompress::Full,
                    4 => FlushCompress::Finish,
                    _ => FlushCompress::Sync,
                };
                let (input_start, output_start) = (stream.total_in(), stream.total_out());
                let status = stream.compress(input, output, flush).map_err(|error| error.to_string())?;
                Ok(Progress {
                    input_length: (stream.total_in() - input_start) as usize,
                    output_length: (stream.total_out() - output_start) as usize,
                    is_finished: status == Status::StreamEnd,
                })
            }
            Self::Inflate { stream, dictionary } => {
                let (input_start, output_start) = (stream.total_in(), stream.total_out());
                let is_finished = match stream.decompress(input, output, FlushDecompress::None) {
                    Ok(status) => status == Status::StreamEnd,
                    Err(error) if error.needs_dictionary().is_some() => {
                        let dictionary = dictionary.as_ref().ok_or("Missing dictionary")?;
                        stream.set_dictionary(dictionary).map_err(|_| "Bad dictionary")?;
                        false
                    }
                    Err(error) => return Err(error.message().unwrap_or("invalid compressed data").to_owned()),
                };
                Ok(Progress {
                    input_length: (stream.total_in() - input_start) as usize,
                    output_length: (stream.total_out() - output_start) as usize,
                    is_finished,
                })
            }
            Self::Brotli(state) => {
                let (mut input_length, mut output_length) = (0, 0);
                let (mut available_input, mut available_output) = (input.len(), output.len());
                let result = BrotliDecompressStream(
                    &mut available_input,
                    &mut input_length,
                    input,
                    &mut available_output,
                    &mut output_length,
                    output,
                    &mut 0,
                    state,
                );
                match result {
                    BrotliResult::ResultFailure => Err("Decompression failed".to_owned()),
                    _ => Ok(Progress {
                        input_length,
                        output_length,
                        is_finished: matches!(result, BrotliResult::ResultSuccess),
                    }),
                }
            }
        }
    }
}

/// Returns a function that owns the codec's state. Each call returns the number of input bytes that it consumed, at most
/// `max_output_length` bytes of output, and whether the stream has ended.
fn create_codec<'js>(
    ctx: Ctx<'js>,
    format: String,
    level: u32,
    window_bits: u8,
    dictionary: Option<Bytes>,
) -> Result<Function<'js>> {
    let codec = Codec::new(&format, level, window_bits, dictionary.map(|dictionary| dictionary.0));
    let codec = RefCell::new(codec.map_err(|message| Exception::throw_message(&ctx, &message))?);
    Function::new(ctx, move |ctx: Ctx<'js>, input: Bytes, flush: u8, max_output_length: usize| -> Result<_> {
        let mut output = vec![0; max_output_length];
        let progress = codec.borrow_mut().process(&input.0, &mut output, flush);
        let progress = progress.map_err(|message| Exception::throw_message(&ctx, &message))?;
        output.truncate(progress.output_length);
        Ok(List((progress.input_length, Bytes(output), progress.is_finished)))
    })
}
