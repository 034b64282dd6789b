import { exportGlobals } from "./shared/globals.ts";

export default exportGlobals({}, [
  ...["ReadableStream", "ReadableStreamDefaultReader", "ReadableStreamDefaultController"],
  ...["ReadableStreamBYOBReader", "ReadableStreamBYOBRequest", "ReadableByteStreamController"],
  ...["WritableStream", "WritableStreamDefaultWriter", "WritableStreamDefaultController"],
  ...["TransformStream", "TransformStreamDefaultController", "ByteLengthQueuingStrategy", "CountQueuingStrategy"],
  ...["TextEncoderStream", "TextDecoderStream", "CompressionStream", "DecompressionStream"],
]);
