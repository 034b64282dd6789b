import { ReadableStream, TransformStream, WritableStream } from "web-streams-polyfill";
import { defineInterface } from "./web/webidl.ts";

export {
  ByteLengthQueuingStrategy,
  CountQueuingStrategy,
  ReadableByteStreamController,
  ReadableStream,
  ReadableStreamBYOBReader,
  ReadableStreamBYOBRequest,
  ReadableStreamDefaultController,
  ReadableStreamDefaultReader,
  TransformStream,
  TransformStreamDefaultController,
  WritableStream,
  WritableStreamDefaultController,
  WritableStreamDefaultWriter,
} from "web-streams-polyfill";

for (const [name, constructor] of Object.entries({ ReadableStream, TransformStream, WritableStream })) defineInterface(constructor, name);
