"""Replaces `ssl`. The host implements TLS, so a setting that it would not apply raises `SSLError`."""

import os
from typing import Any, NoReturn

from .tls_streams import MemoryBIO, SSLObject, SSLSocket
from .tls_types import *  # noqa: F403
from .tls_types import (
    DefaultVerifyPaths,
    Options,
    Purpose,
    SSLError,
    TLSVersion,
    VerifyFlags,
    VerifyMode,
    _SSLMethod,
)

# certifi, botocore and stripe load their copies of the public roots by default.
_PUBLIC_BUNDLE_NAMES = ("cacert.pem", "ca-certificates.crt")


def _reject_setting(setting: str) -> NoReturn:
    raise SSLError(f"{setting} is not supported, because the host implements TLS and always verifies the server")


def _decode_hostname(hostname: str | bytes | None) -> str | None:
    return hostname.decode() if isinstance(hostname, bytes) else hostname


def _define_setting(name: str) -> property:
    """Subclasses, such as that of truststore, call the descriptors of the base class."""
    return property(lambda self: self._settings[name], lambda self, value: self._settings.__setitem__(name, value))


class SSLContext:
    check_hostname = _define_setting("check_hostname")
    maximum_version = _define_setting("maximum_version")
    minimum_version = _define_setting("minimum_version")
    options = _define_setting("options")
    verify_flags = _define_setting("verify_flags")
    verify_mode = _define_setting("verify_mode")
    hostname_checks_common_name = post_handshake_auth = False
    keylog_filename = None
    sslobject_class, sslsocket_class = SSLObject, SSLSocket

    def __new__(cls, protocol: int | None = None, *_arguments: object, **_options: object) -> "SSLContext":
        context = super().__new__(cls)
        is_client = protocol == _SSLMethod.PROTOCOL_TLS_CLIENT
        vars(context)["protocol"] = protocol or _SSLMethod.PROTOCOL_TLS
        vars(context)["_settings"] = {
            "check_hostname": is_client,
            "maximum_version": TLSVersion.MAXIMUM_SUPPORTED,
            "minimum_version": TLSVersion.TLSv1_2,
            "options": Options.OP_ALL,
            "verify_flags": VerifyFlags.VERIFY_DEFAULT,
            "verify_mode": VerifyMode.CERT_REQUIRED if is_client else VerifyMode.CERT_NONE,
        }
        return context

    def load_cert_chain(self, *_arguments: object, **_options: object) -> NoReturn:
        _reject_setting("a client certificate")

    def load_verify_locations(self, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
        path = os.fsdecode(cafile or "")
        is_public_bundle = path.startswith("/.wasmill/packages/") and os.path.basename(path) in _PUBLIC_BUNDLE_NAMES
        if capath or cadata or not is_public_bundle:
            _reject_setting("a custom certificate authority")

    def load_default_certs(self, *_arguments: object, **_options: object) -> None:
        """The host chooses the trusted roots, the ciphers and the protocol."""

    set_alpn_protocols = set_ciphers = set_default_verify_paths = load_default_certs

    def _check_settings(self, server_side: bool) -> None:
        if server_side:
            _reject_setting("a TLS server")
        if self.verify_mode == VerifyMode.CERT_NONE:
            _reject_setting("disabling certificate verification")
        if self.minimum_version in (TLSVersion.TLSv1_3, TLSVersion.MAXIMUM_SUPPORTED):
            _reject_setting("a minimum_version above TLS 1.2")

    def wrap_socket(
        self,
        sock: Any,
        server_side: bool = False,
        do_handshake_on_connect: bool = True,
        suppress_ragged_eofs: bool = True,
        server_hostname: str | bytes | None = None,
        session: object = None,
    ) -> SSLSocket:
        self._check_settings(server_side)
        return SSLSocket(self, _decode_hostname(server_hostname), sock)

    def wrap_bio(
        self,
        incoming: MemoryBIO,
        outgoing: MemoryBIO,
        server_side: bool = False,
        server_hostname: str | bytes | None = None,
        session: object = None,
    ) -> SSLObject:
        self._check_settings(server_side)
        return SSLObject(self, _decode_hostname(server_hostname), incoming, outgoing)


def create_default_context(
    purpose: Purpose = Purpose.SERVER_AUTH, *, cafile: Any = None, capath: Any = None, cadata: Any = None
) -> SSLContext:
    context = SSLContext(_SSLMethod.PROTOCOL_TLS_CLIENT)
    if cafile or capath or cadata:
        context.load_verify_locations(cafile, capath, cadata)
    return context


def _create_unverified_context(*_arguments: object, **_options: object) -> SSLContext:
    return SSLContext(_SSLMethod.PROTOCOL_TLS)


def get_default_verify_paths() -> DefaultVerifyPaths:
    return DefaultVerifyPaths()


_create_default_https_context = create_default_context
_create_stdlib_context = _create_unverified_context
