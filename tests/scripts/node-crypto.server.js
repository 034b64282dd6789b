import { sign, verify } from "node:crypto";
import { json } from "node:stream/consumers";

/** Verifies the request's signature, and replies with a new one for the same key and message. */
export default async (request, response) => {
  const { hash, options, message, signature } = await json(request);
  const data = Buffer.from(message);
  const isValid = verify(hash, data, options, Buffer.from(signature, "hex"));
  response.end(JSON.stringify({ isValid, signature: sign(hash, data, options).toString("hex") }));
};
