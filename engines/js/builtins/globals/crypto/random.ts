import { getRandomBytes } from "../../../kernel/api.ts";

/** The limit of `getRandomValues`, and the size of the largest request to the host. */
export const MAX_RANDOM_LENGTH = 65536;

export function fillRandom<Target extends Uint8Array>(target: Target): Target {
  for (let offset = 0; offset < target.length; offset += MAX_RANDOM_LENGTH) {
    target.set(getRandomBytes(Math.min(MAX_RANDOM_LENGTH, target.length - offset)), offset);
  }
  return target;
}

/** Returns a version 4 UUID. */
export function generateUuid(): string {
  const bytes = getRandomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  const hex = bytes.toHex();
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}
