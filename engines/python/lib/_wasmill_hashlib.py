"""The functions that `hashlib` otherwise takes from OpenSSL."""

from __future__ import annotations

from _wasmill import derive_pbkdf2, derive_scrypt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_DEFAULT_MAX_MEMORY_BYTES = 32 << 20


def _convert_buffer(buffer: ReadableBuffer) -> bytes:
    # `bytes` alone would accept an integer.
    return memoryview(buffer).tobytes()


def pbkdf2_hmac(
    hash_name: str, password: ReadableBuffer, salt: ReadableBuffer, iterations: int, dklen: int | None = None
) -> bytes:
    """Derives a key of `dklen` bytes with PBKDF2. The default length is the hash's digest size."""
    import hashlib

    name = hash_name.lower().replace("sha3-", "sha3_").replace("sha2-", "sha").replace("-", "")
    key_length = hashlib.new(name).digest_size if dklen is None else dklen
    if iterations < 1 or key_length < 1:
        raise ValueError(f"iterations ({iterations}) and dklen ({key_length}) must be positive")
    key: bytes = derive_pbkdf2(_convert_buffer(password), _convert_buffer(salt), key_length, name, iterations)
    return key


def scrypt(
    password: ReadableBuffer, *, salt: ReadableBuffer, n: int, r: int, p: int, maxmem: int = 0, dklen: int = 64
) -> bytes:
    """Derives a key of `dklen` bytes with scrypt. A `maxmem` of 0 means 32 MiB."""
    if n < 2 or n & (n - 1):
        raise ValueError(f"n ({n}) must be a power of 2")
    if min(r, p, dklen) < 1:
        raise ValueError(f"r ({r}), p ({p}) and dklen ({dklen}) must be positive")
    memory_bytes = 128 * r * (n + p + 2)
    if memory_bytes > (maxmem or _DEFAULT_MAX_MEMORY_BYTES):
        raise ValueError(f"memory limit exceeded: n, r and p need a maxmem of {memory_bytes} bytes")
    key: bytes = derive_scrypt(_convert_buffer(password), _convert_buffer(salt), dklen, n.bit_length() - 1, r, p)
    return key
