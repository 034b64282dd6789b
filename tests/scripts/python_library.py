"""The standard library. Each case returns a value that is equal on CPython 3.11 and later."""

import base64
import bz2
import csv
import decimal
import email
import email.message
import email.policy
import gzip
import hashlib
import hmac
import importlib.resources
import io
import ipaddress
import lzma
import mimetypes
import os
import pickle
import random
import re
import secrets
import shutil
import sqlite3
import statistics
import tarfile
import tempfile
import time
import tomllib
import unicodedata
import uuid
import zipfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from xml.dom import minidom
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

from wasmill import Job, handler

DATA = "Grüße, 世界! ".encode() * 500
SEEDED_GENERATOR = random.Random(42)
FIRST_DRAW = SEEDED_GENERATOR.random()


def get_error_type(function: Callable[[], object]) -> str | None:
    try:
        function()
    except Exception as error:
        return type(error).__name__
    return None


def compute_hashes() -> object:
    names = ["md5", "sha1", "sha256", "sha512", "sha3_256", "blake2b", "blake2s"]
    return {
        **{name: hashlib.new(name, DATA).hexdigest() for name in names},
        "hmac": [hmac.new(b"key", DATA, "sha256").hexdigest(), hmac.digest(b"key", DATA, "sha1").hex()],
        "pbkdf2": [hashlib.pbkdf2_hmac(name, b"password", b"salt", 1000, 40).hex() for name in names[1:4]],
        "scrypt": hashlib.scrypt(b"password", salt=b"salt", n=1024, r=8, p=1).hex(),
        "crc32": zlib.crc32(DATA),
    }


def use_compression() -> object:
    archive, tar = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for method in (zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
            writer.writestr(f"file-{method}", DATA, method)
    with tarfile.open(fileobj=tar, mode="w:xz") as tar_writer:
        member = tarfile.TarInfo("é.txt")
        member.size = len(DATA)
        tar_writer.addfile(member, io.BytesIO(DATA))
    with zipfile.ZipFile(archive) as reader, tarfile.open(fileobj=io.BytesIO(tar.getvalue())) as tar_reader:
        return {
            "round_trips": [module.decompress(module.compress(DATA)) == DATA for module in (zlib, gzip, bz2, lzma)],
            "corrupt": [get_error_type(lambda m=m: m.decompress(b"not compressed")) for m in (zlib, gzip, bz2, lzma)],
            "zip": {name: reader.read(name) == DATA for name in reader.namelist()},
            "tar": [[member.name, member.size] for member in tar_reader],
        }


def use_temporary_files() -> object:
    with (
        tempfile.TemporaryFile() as anonymous,
        tempfile.NamedTemporaryFile("w+") as named,
        tempfile.SpooledTemporaryFile(10) as spooled,
        tempfile.TemporaryDirectory() as directory,
    ):
        for file in (anonymous, spooled):
            file.write(DATA)
            file.seek(-8, os.SEEK_END)
        print("text", file=named, flush=True)
        Path(directory, "a/b").mkdir(parents=True)
        shutil.copy(named.name, Path(directory, "a/b/c"))
        contents = [anonymous.read().decode(), spooled.read().decode(), Path(directory, "a/b/c").read_text()]
    return [contents, os.path.exists(named.name), os.path.exists(directory)]


def use_files(root: Path) -> object:
    (root / "a/b").mkdir(parents=True)
    path = root / "a/b/é.txt"
    path.write_text("first\n", "utf-8")
    with path.open("a") as file:
        file.write("second\n")
    with path.open("r+b") as binary_file:
        binary_file.write(b"F")
        binary_file.truncate(9)
    shutil.copyfile(path, root / "copy.txt")
    (root / "copy.txt").rename(root / "a/moved.txt")
    (root / "large").write_bytes(DATA * 40)
    result = {
        "text": [path.read_text(), path.stat().st_size, (root / "large").read_bytes() == DATA * 40],
        "tree": sorted(str(entry.relative_to(root)) for entry in root.rglob("*")),
        "errors": [get_error_type(call) for call in ((root / "absent").read_text, root.mkdir, (root / "a").rmdir)],
    }
    shutil.rmtree(root / "a")
    return {**result, "remaining": os.listdir(root)}


def use_sqlite(path: str) -> object:
    with closing(sqlite3.connect(path)) as database:
        database.create_function("double", 1, lambda value: value * 2)
        with database:
            database.execute("create table items (id integer primary key, name text unique, price real)")
            database.executemany("insert into items values (?, ?, ?)", [(2**40, "é", 1.5), (2, "b", None)])
        return [
            database.execute("select id, name, double(id), sum(price) over (order by id) from items").fetchall(),
            database.execute("select json_extract('{\"a\": [1, 2]}', '$.a[1]')").fetchone(),
            get_error_type(lambda: database.execute("insert into items (name) values ('b')")),
        ]


def use_dates() -> object:
    instant = datetime(2030, 3, 31, 0, 30, tzinfo=UTC)
    zones = map(ZoneInfo, ["Europe/Berlin", "America/New_York", "Asia/Kolkata"])
    return {
        "zones": [(instant + timedelta(hours=1)).astimezone(zone).strftime("%F %R %Z %z") for zone in zones],
        "strptime": datetime.strptime("7 Feb 2040 +0100", "%d %b %Y %z").timestamp(),
        "gmtime": list(time.gmtime(2**33)),
        "unknown_zone": get_error_type(lambda: ZoneInfo("Europe/Absent")),
    }


def use_email() -> object:
    message = email.message.EmailMessage()
    message["Subject"], message["To"] = "Grüße", "Zoë <zoe@example.test>"
    message.set_content("é\n")
    message.add_attachment(DATA, "application", "pdf", filename="a.pdf")
    parsed: Any = email.message_from_bytes(message.as_bytes(), policy=email.policy.default)
    attachments = [[part.get_filename(), part.get_content() == DATA] for part in parsed.iter_attachments()]
    return [str(parsed["Subject"]), str(parsed["To"]), parsed.get_body().get_content(), attachments]


def use_formats() -> object:
    document = '<a xmlns:n="urn:n"><n:b id="1">é &amp; e</n:b></a>'
    return {
        "etree": [ElementTree.fromstring(document).findtext("{urn:n}b"), ElementTree.canonicalize(document)],
        "minidom": minidom.parseString(document).toxml(),
        "csv": list(csv.DictReader(io.StringIO('a,b\n"1,2",é\n'))),
        "toml": tomllib.loads("[a]\nb = [1, 'c']"),
        "pickle": pickle.loads(pickle.dumps({"a": [2**70, None]})),
        "codecs": ["日本".encode(name).hex() for name in ("shift_jis", "gb18030", "euc_kr", "utf-16-le", "idna")],
        "unicode": [unicodedata.normalize("NFKD", "ﬁé"), unicodedata.name("€"), re.findall(r"\w+", "añb 世界")],
        "base64": base64.b85encode(DATA[:9]).decode(),
        "mime_type": mimetypes.guess_type("a.pdf")[0],
        "address": ipaddress.ip_address("192.0.2.1") in ipaddress.ip_network("192.0.2.0/24"),
        "resources": importlib.resources.files("email").joinpath("mime").is_dir(),
    }


def use_numbers() -> object:
    return {
        "decimal": [str(decimal.Decimal(1) / 7), str(decimal.Decimal("2.665").quantize(decimal.Decimal("0.01")))],
        "statistics": [statistics.median([1, 5, 2, 8]), round(statistics.stdev([1, 5, 2, 8]), 9)],
        "seeded": [FIRST_DRAW, SEEDED_GENERATOR.getrandbits(64), random.Random("text").sample(range(99), 3)],
        "unseeded": len({random.random(), random.random(), secrets.token_hex(), uuid.uuid4(), os.urandom(9)}),
        "uuid5": str(uuid.uuid5(uuid.NAMESPACE_DNS, "example.test")),
    }


def recurse_forever() -> None:
    recurse_forever()


@handler
def run_cases(job: Job[Any]) -> dict[str, object]:
    with ThreadPoolExecutor(2) as executor:
        lengths = list(executor.map(len, ["a", "bc"]))
    return {
        "hashes": compute_hashes(),
        "compression": use_compression(),
        "temporary_files": use_temporary_files(),
        "files": use_files(Path(job.args["directory"])),
        "sqlite": [use_sqlite(":memory:"), use_sqlite(f"{job.args['directory']}/items.db")],
        "dates": use_dates(),
        "email": use_email(),
        "formats": use_formats(),
        "numbers": use_numbers(),
        "thread_pool": lengths,
        "recursion": get_error_type(recurse_forever),
    }
