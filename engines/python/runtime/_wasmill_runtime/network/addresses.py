"""The constants and address functions of `_socket`. The constants have the values of Linux."""

import sys as _sys
from typing import Any as _Any
from typing import NoReturn as _NoReturn

AF_UNSPEC, AF_UNIX, AF_INET, AF_INET6 = 0, 1, 2, 10
SOCK_STREAM, SOCK_DGRAM, SOCK_RAW = 1, 2, 3
IPPROTO_IP, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_IPV6 = 0, 6, 17, 41
SOL_SOCKET, SOL_TCP, SOMAXCONN = 1, 6, 4096
SO_REUSEADDR, SO_TYPE, SO_ERROR, SO_SNDBUF, SO_RCVBUF, SO_KEEPALIVE, SO_LINGER = 2, 3, 4, 7, 8, 9, 13
TCP_NODELAY, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT = 1, 4, 5, 6
SHUT_RD, SHUT_WR, SHUT_RDWR = 0, 1, 2
MSG_PEEK, MSG_DONTWAIT = 2, 64
AI_PASSIVE, AI_CANONNAME, AI_NUMERICHOST, AI_V4MAPPED, AI_ALL, AI_ADDRCONFIG, AI_NUMERICSERV = 1, 2, 4, 8, 16, 32, 1024
NI_NUMERICHOST, NI_NUMERICSERV = 1, 2
EAI_NONAME, EAI_AGAIN, EAI_FAIL = -2, -3, -4
has_ipv6 = True


class gaierror(OSError):
    pass


class herror(OSError):
    pass


def gethostname() -> str:
    return "localhost"


def gethostbyname(name: object, *_flags: int) -> _NoReturn:
    raise gaierror(EAI_FAIL, f"cannot resolve {name!r}: a job has no DNS access")


gethostbyname_ex = gethostbyaddr = getnameinfo = gethostbyname


def getaddrinfo(host: _Any, port: _Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> list[_Any]:
    """Returns the name in place of an address, for `connect`."""
    name = host.decode() if isinstance(host, bytes) else host
    if not name or port is None or not type:
        gethostbyname(name)
    port_number = {"http": 80, "https": 443}.get(port) or int(port)
    return [(AF_INET6 if ":" in name else AF_INET, type, proto, "", (name, port_number))]


def inet_pton(family: int, text: str) -> bytes:
    import ipaddress

    try:
        return (ipaddress.IPv6Address if family == AF_INET6 else ipaddress.IPv4Address)(text).packed
    except ValueError:
        raise OSError("illegal IP address string passed to inet_pton") from None


def inet_ntop(family: int, packed: bytes) -> str:
    import ipaddress

    return str((ipaddress.IPv6Address if family == AF_INET6 else ipaddress.IPv4Address)(bytes(packed)))


def inet_aton(text: str) -> bytes:
    return inet_pton(AF_INET, text)


def inet_ntoa(packed: bytes) -> str:
    return inet_ntop(AF_INET, packed)


def htons(value: int) -> int:
    return int.from_bytes(value.to_bytes(2), _sys.byteorder)


def htonl(value: int) -> int:
    return int.from_bytes(value.to_bytes(4), _sys.byteorder)


ntohs, ntohl = htons, htonl
