// Moves the interpreter's data out of its module, which would otherwise overwrite each snapshot when it is instantiated.

const HEADER_BYTES = 8;
/** The start function, which clears the zero-initialized data, and the data and data count sections. */
const DATA_SECTION_IDS = [8, 11, 12];

/**
 * Returns the module without its data sections, and the memory that they initialize.
 * @param {Uint8Array<ArrayBuffer>} wasm
 * @param {number} pageCount Must equal `--initial-memory` in the engine's `build`.
 */
export function extractMemoryImage(wasm, pageCount = 48) {
  const memory = new WebAssembly.Memory({ initial: pageCount });
  const unused = () => 0n;
  const wasmill = { call: unused, read_message: unused, get_time_us: unused };
  const imports = { env: { memory, __rquickjs_host_now_us: unused }, wasmill };
  new WebAssembly.Instance(new WebAssembly.Module(wasm), imports);

  const sections = [wasm.subarray(0, HEADER_BYTES)];
  for (let start = HEADER_BYTES, end; start < wasm.length; start = end) {
    // A section is its id, its size in LEB128, and its contents.
    let size = 0;
    end = start + 1;
    do size |= (wasm[end] & 0x7f) << (7 * (end - start - 1));
    while (wasm[end++] & 0x80);
    end += size;
    if (!DATA_SECTION_IDS.includes(wasm[start])) sections.push(wasm.subarray(start, end));
  }
  return { module: Buffer.concat(sections), memory: new Uint8Array(memory.buffer) };
}
