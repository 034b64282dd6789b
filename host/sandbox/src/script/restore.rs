//! Returns an instance's memory to its snapshot, which costs less than a new instance.
//!
//! An engine keeps all of its state in its memory: its code never changes its table, and its only mutable global is the
//! stack pointer, which has its initial value after a call returns. A restored instance therefore equals a new one.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{LazyLock, OnceLock};

use wasmtime::{Instance, Module, Store};

/// The flags of a page's entry in `/proc/self/pagemap`, from the kernel's `admin-guide/mm/pagemap`.
const PRESENT_BIT: u32 = 63;
const SWAPPED_BIT: u32 = 62;
const FILE_BIT: u32 = 61;
const CHUNK_LENGTH: usize = 16;
/// Bounds the memory of idle instances, which the memory budget does not count.
const MAX_PRIVATE_BYTES: usize = 4 << 20;
/// A page stays private once it is written, so one large job would otherwise slow down all later ones.
const MAX_UNCHANGED_BYTES: usize = 1 << 20;

static PAGEMAP: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/self/pagemap").ok());

/// The snapshot's version of each page that a job has written.
pub(crate) struct OriginalPages {
    snapshot: Module,
    page_bytes: usize,
    pages: Box<[OnceLock<Box<[u8]>>]>,
}

impl OriginalPages {
    pub fn new(snapshot: Module) -> Self {
        let memory_bytes = snapshot.resources_required().max_initial_memory_size.unwrap_or(0) as usize * (64 << 10);
        let page_bytes = rustix::param::page_size();
        Self { snapshot, page_bytes, pages: vec![OnceLock::new(); memory_bytes / page_bytes].into() }
    }

    /// Returns `None` if the instance must be dropped instead, as when `memory` has grown.
    pub fn restore_memory(&self, memory: &mut [u8]) -> Option<()> {
        if memory.len() != self.pages.len() * self.page_bytes {
            return None;
        }
        let page_indexes = list_private_pages(memory, self.page_bytes)?;
        // Every call writes to the stack, so an empty list means that the kernel does not report pages.
        if page_indexes.is_empty() || page_indexes.len() * self.page_bytes > MAX_PRIVATE_BYTES {
            return None;
        }
        if page_indexes.iter().any(|index| self.pages[*index].get().is_none()) {
            self.copy_original_pages(&page_indexes)?;
        }
        // Comparing a page costs as much as copying it.
        let (mut unchanged_bytes, counts_unchanged) = (0, page_indexes.len() * self.page_bytes > MAX_UNCHANGED_BYTES);
        for index in page_indexes {
            let (page, original) =
                (&mut memory[index * self.page_bytes..][..self.page_bytes], self.pages[index].get()?);
            if counts_unchanged && *page == **original {
                unchanged_bytes += self.page_bytes;
            } else {
                page.copy_from_slice(original);
            }
        }
        (unchanged_bytes <= MAX_UNCHANGED_BYTES).then_some(())
    }

    fn copy_original_pages(&self, page_indexes: &[usize]) -> Option<()> {
        let mut store = Store::new(self.snapshot.engine(), ());
        let memory = Instance::new(&mut store, &self.snapshot, &[]).ok()?.get_memory(&mut store, "memory")?;
        for &index in page_indexes {
            self.pages[index].get_or_init(|| memory.data(&store)[index * self.page_bytes..][..self.page_bytes].into());
        }
        Some(())
    }
}

/// Returns the indexes of the pages that may have been written. Any other page is untouched, or shared with the file.
fn list_private_pages(memory: &[u8], page_bytes: usize) -> Option<Vec<usize>> {
    let mut entries = vec![[0; size_of::<u64>()]; memory.len() / page_bytes];
    let offset = memory.as_ptr().addr() / page_bytes * size_of::<u64>();
    PAGEMAP.as_ref()?.read_exact_at(entries.as_flattened_mut(), offset as u64).ok()?;
    // The sign bit of the result tells whether the page is present or swapped, and not a file's.
    let test_entry = |entry: &[u8; 8]| {
        let flags = u64::from_ne_bytes(*entry);
        ((flags << (63 - PRESENT_BIT) | flags << (63 - SWAPPED_BIT)) & !(flags << (63 - FILE_BIT))).cast_signed()
    };
    let mut page_indexes = Vec::with_capacity(128);
    // Few pages are private, and testing a whole chunk has no branch.
    for (chunk_index, chunk) in entries.chunks(CHUNK_LENGTH).enumerate() {
        if chunk.iter().fold(0, |flags, entry| flags | test_entry(entry)) < 0 {
            let offsets = (0..chunk.len()).filter(|offset| test_entry(&chunk[*offset]) < 0);
            page_indexes.extend(offsets.map(|offset| chunk_index * CHUNK_LENGTH + offset));
        }
    }
    Some(page_indexes)
}

#[cfg(test)]
mod tests {
    use wasmtime::Engine;

    use super::*;

    #[test]
    fn restored_memory_equals_a_new_instance_after_any_writes() {
        let data = "snapshot".repeat(20_000);
        let wasm =
            wat::parse_str(format!(r#"(module (memory (export "memory") 8) (data (i32.const 70000) "{data}"))"#));
        let snapshot = Module::new(&Engine::default(), wasm.unwrap()).unwrap();
        let mut store = Store::new(snapshot.engine(), ());
        let memory = Instance::new(&mut store, &snapshot, &[]).unwrap().get_memory(&mut store, "memory").unwrap();
        let (expected, pages) = (memory.data(&store).to_vec(), OriginalPages::new(snapshot));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let bytes = memory.data_mut(&mut store);
            (0..random.usize(1..4)).for_each(|_| bytes[random.usize(..expected.len())] ^= 0xff);
            assert_eq!(pages.restore_memory(bytes), Some(()));
            assert!(*bytes == expected);
        }
        memory.grow(&mut store, 1).unwrap();
        assert_eq!(pages.restore_memory(memory.data_mut(&mut store)), None);
    }
}
