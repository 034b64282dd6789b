//! Streams a CSV file into a table. All of its rows commit with the job's success, or none do.

mod database;
mod header;
mod notation;
mod records;
mod settings;
mod structure;
#[cfg(test)]
mod tests;
mod values;

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};

use database::{Rows, insert_rows};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use records::{Record, RecordReader};
use settings::{Args, Config};
use structure::{StructureValidator, TRAILING_ROW_COUNT};
use values::Converter;
use wasmill_sdk::{Error, Job, Result, Value, config, files, handler, http, json};

const BATCH_BYTES: usize = 512 << 10;
/// This line surrounds a table that was copied from Markdown.
const CODE_FENCE: &str = "```";

#[handler]
fn csv_import(job: Job<Args>) -> Result<Value> {
    let config: Config = config::get()?;
    let format = job.args.format.apply_defaults(config.format);
    let Source { reader, size, charset } = open_source(&job.args)?;
    let create_encoding_error =
        |label| Error::fail(format!("{label:?} is not an encoding. Set `encoding` to a label such as windows-1252"));
    let encoding = job
        .args
        .encoding
        .as_ref()
        .map(|label| Encoding::for_label(label.as_bytes()).ok_or_else(|| create_encoding_error(label)));
    // Decoding UTF-8 would replace invalid bytes, whereas passing it through reports their line number.
    let encoding = encoding.transpose()?.or(charset).filter(|encoding| *encoding != UTF_8);
    let bytes_read = Cell::new(0);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
    let mut records = RecordReader::new(decoder.build(CountingReader(reader, &bytes_read)));
    let header = header::read_header(&mut records, &config)?;
    let validator = StructureValidator { header: &header, format };
    let mut converter = Converter::new(&header, format);

    // The last rows of a batch move to the next one, so that the last batch has any footer or total.
    let footer_count = usize::from(format.footer_rows.unwrap_or(0));
    let deferred_count = footer_count + TRAILING_ROW_COUNT + 1;
    let (mut batch, mut buffered_count, mut row_count) = (Vec::new(), 0, 0);
    loop {
        let (mut batch_bytes, mut is_last_batch) = (0, false);
        while !is_last_batch && (batch_bytes < BATCH_BYTES || buffered_count <= deferred_count) {
            batch.resize_with(batch.len().max(buffered_count + 1), Record::default);
            let record = &mut batch[buffered_count];
            is_last_batch = !records.read_record(record)?;
            if !is_last_batch && !header.is_repeated_by(record) && record.get_text() != CODE_FENCE {
                batch_bytes += record.get_byte_count() + 16 * header.columns.len();
                buffered_count += 1;
            }
        }
        let ready_count = buffered_count.saturating_sub(if is_last_batch { footer_count } else { deferred_count });
        if ready_count > 0 {
            validator.check_rows(&batch[..ready_count], is_last_batch)?;
            converter.convert_rows(&mut batch[..ready_count])?;
            insert_rows(Rows(&batch[..ready_count], &header))?;
            row_count += ready_count;
            job.progress(bytes_read.get(), size);
        }
        if is_last_batch {
            return Ok(json!({ "rows": row_count }));
        }
        batch[..buffered_count].rotate_left(ready_count);
        buffered_count -= ready_count;
    }
}

struct Source {
    reader: Box<dyn Read>,
    size: Option<u64>,
    /// From the response's `content-type`.
    charset: Option<&'static Encoding>,
}

fn open_source(args: &Args) -> Result<Source> {
    match (&args.file, &args.url) {
        (Some(name), None) => {
            let file =
                File::open(files::path("uploads", name)?).map_err(|error| format!("cannot open {name}: {error}"))?;
            let size = file.metadata()?.len();
            Ok(Source { reader: Box::new(file), size: Some(size), charset: None })
        }
        (None, Some(url)) => {
            let response = http::get(url).send()?.success()?;
            let size = response.header("content-length").and_then(|length| length.parse().ok());
            let charset = response.get_charset();
            Ok(Source { reader: Box::new(response), size, charset })
        }
        _ => Err(Error::fail("the args must have either `file` or `url`")),
    }
}

struct CountingReader<'a>(Box<dyn Read>, &'a Cell<u64>);

impl Read for CountingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|byte_count| self.1.set(self.1.get() + *byte_count as u64))
    }
}
