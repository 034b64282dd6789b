import { TextDecoder, TextEncoder } from "./encoding.ts";
import { TransformStream } from "./streams.ts";
import { defineInterface } from "./web/webidl.ts";

function enqueueUnlessEmpty<Chunk extends { length: number }>(controller: { enqueue(chunk: Chunk): void }, chunk: Chunk): void {
  if (chunk.length) controller.enqueue(chunk);
}

export class TextEncoderStream {
  readonly #stream: TransformStream<unknown, Uint8Array>;

  constructor() {
    const encoder = new TextEncoder();
    let highSurrogate = "";
    this.#stream = new TransformStream<unknown, Uint8Array>({
      transform(chunk, controller) {
        const text = `${highSurrogate}${chunk}`;
        highSurrogate = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
        enqueueUnlessEmpty(controller, encoder.encode(highSurrogate ? text.slice(0, -1) : text));
      },
      flush: (controller) => enqueueUnlessEmpty(controller, encoder.encode(highSurrogate)),
    });
  }

  get encoding() {
    return "utf-8";
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

export class TextDecoderStream {
  readonly #decoder: TextDecoder;
  readonly #stream: TransformStream<BufferSource, string>;

  constructor(label?: string, options?: TextDecoderOptions) {
    const decoder = (this.#decoder = new TextDecoder(label, options));
    this.#stream = new TransformStream<BufferSource, string>({
      transform: (chunk, controller) => enqueueUnlessEmpty(controller, decoder.decode(chunk ?? null, { stream: true })),
      flush: (controller) => enqueueUnlessEmpty(controller, decoder.decode()),
    });
  }

  get encoding() {
    return this.#decoder.encoding;
  }

  get fatal() {
    return this.#decoder.fatal;
  }

  get ignoreBOM() {
    return this.#decoder.ignoreBOM;
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

defineInterface(TextEncoderStream, "TextEncoderStream");
defineInterface(TextDecoderStream, "TextDecoderStream");
