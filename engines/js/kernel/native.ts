/** The native modules of `interpreter/src/native`. */

/** The interpreter passes it to the kernel's bundle. */
declare const loadNativeModule: (name: string) => unknown;

export function loadNative<Functions>(name: string): Functions {
  return loadNativeModule(name) as Functions;
}

export const native = loadNative<{
  callHost(request: string, payload: Uint8Array | string | undefined): [unknown, Uint8Array<ArrayBuffer> | undefined];
  readResource(name: string): string | undefined;
  compileBuiltin(name: string): (module: { exports: unknown }, require: (name: string) => unknown) => void;
  compileModule(name: string, code: string): () => [Promise<void>, { default?: unknown }];
  addStackReserve<Callback>(callback: Callback): Callback;
  runMicrotasks(): void;
  formatOriginalPosition(line: number, column: number): string | undefined;
  seedRandom(seed: Uint8Array): void;
  generateRandom(): number;
}>("kernel");
