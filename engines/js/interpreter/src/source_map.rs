//! Maps positions in the script to its source files. The map is decoded before the snapshot, so jobs only search it.

use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use oxc_sourcemap::SourceMap;

const COMMENT_PREFIX: &str = "\n//# sourceMappingURL=data:application/json;";

/// Lines and columns start at 0.
type Position = (u32, u32);

struct Mapping {
    generated: Position,
    source_index: u32,
    original: Position,
}

struct MappingTable {
    sources: Vec<String>,
    /// Sorted by `generated`.
    mappings: Vec<Mapping>,
}

static TABLE: OnceLock<MappingTable> = OnceLock::new();

/// Saves the inline source map at the end of `source`, if it has a valid one, and returns the code before it.
pub fn extract_source_map(source: &str) -> &str {
    let Some((code, comment)) = source.rsplit_once(COMMENT_PREFIX) else { return source };
    let Some(table) = decode_table(comment) else { return source };
    TABLE.get_or_init(|| table);
    code
}

fn decode_table(comment: &str) -> Option<MappingTable> {
    let json = BASE64_STANDARD.decode(comment.split_once("base64,")?.1.trim_end()).ok()?;
    let map = SourceMap::from_json_string(str::from_utf8(&json).ok()?).ok()?;
    let sources: Vec<String> = map.get_sources().map(|source| source.unwrap_or_default().into()).collect();
    let mappings = map.get_tokens().filter_map(|token| {
        Some(Mapping {
            generated: (token.get_dst_line(), token.get_dst_col()),
            source_index: token.get_source_id().filter(|index| (*index as usize) < sources.len())?,
            original: (token.get_src_line(), token.get_src_col()),
        })
    });
    let mut mappings: Vec<Mapping> = mappings.collect();
    mappings.sort_by_key(|mapping| mapping.generated);
    // Packages have most of the mappings, so they keep only one for each pair of lines.
    let is_package: Vec<bool> = sources.iter().map(|source| source.contains("node_modules/")).collect();
    let get_lines = |mapping: &Mapping| (mapping.generated.0, mapping.source_index, mapping.original.0);
    mappings.dedup_by(|next, first| is_package[first.source_index as usize] && get_lines(next) == get_lines(first));
    mappings.shrink_to_fit();
    Some(MappingTable { sources, mappings })
}

/// Returns `file:line:column`, or `None` if the map has nothing for `line`. Lines and columns start at 1.
pub fn format_original_position(line: u32, column: u32) -> Option<String> {
    let MappingTable { sources, mappings } = TABLE.get()?;
    let position = (line.checked_sub(1)?, column.saturating_sub(1));
    let next_index = mappings.partition_point(|mapping| mapping.generated <= position);
    let mut neighbors = mappings.iter().skip(next_index.saturating_sub(1)).take(2);
    let Mapping { source_index, original, .. } = neighbors.find(|mapping| mapping.generated.0 == position.0)?;
    Some(format!("{}:{}:{}", sources[*source_index as usize], original.0 + 1, original.1 + 1))
}
