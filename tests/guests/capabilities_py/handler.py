"""Accepts the actions of the Rust guest `capabilities`, and some that are specific to Python."""

import io
import itertools
import logging
import random
import time
import uuid
from datetime import datetime
from random import random as captured_random
from typing import Any

import jinja2

from wasmill import Child, Fail, Job, Retry, Snooze, config, folder, handler, http, secret, sql

call_counter = itertools.count(1)
top_level_generator = random.Random()


@handler
def capabilities(job: Job[Any]) -> Any:
    return run_actions(job, job.args, [])


def run_actions(job: Job[Any], actions: Any, children: list[Child]) -> Any:
    return [None, *(run_action(job, action, children) for action in actions)][-1]


def raise_value_error(message: str) -> None:
    raise ValueError(message)


def use_standard_library() -> list[object]:
    import fractions
    import zoneinfo

    timestamp = datetime.strptime("2030-07-01 12:00", "%Y-%m-%d %H:%M")
    return [
        timestamp.replace(tzinfo=zoneinfo.ZoneInfo("Europe/Berlin")).isoformat(),
        ["é€".encode(codec).hex() for codec in ["cp1252", "iso8859-15", "utf-16-be", "mac-roman"]],
        str(fractions.Fraction(2, 6)),
        __import__("html").escape("<"),
    ]


def use_python_types(url: str) -> list[object]:
    from nested.test import greeting

    try:  # noqa: SIM105
        import absent  # noqa: F401
    except ModuleNotFoundError:
        pass
    sql.execute("add", id=9, body=b"\x00a")
    try:
        sql.execute("add", id=10, body={1})
    except TypeError as error:
        error_message = str(error)
    response_text = http.request("POST", url, body=io.BytesIO(b"line\n" * 20_000)).text()
    return [greeting.TEXT, list(sql.query("read", **{"from": 9})), error_message.split(".")[0], response_text]


def run_action(job: Job[Any], action: Any, children: list[Child]) -> Any:
    match next(iter(action.items())):
        case "echo", value:
            return value
        case "context", _:
            key = job.idempotency_key
            return {"id": job.id, "attempt": job.attempt, "tenant": job.tenant, "key": key, "meta": job.meta}
        case "count", _:
            return next(call_counter)
        case "random", _:
            from job_token import TOKEN

            numbers = [random.random(), captured_random(), top_level_generator.random(), uuid.uuid4(), TOKEN]
            return {"numbers": [str(number) for number in numbers], "now": time.time()}
        case "log", message:
            logging.info(message)
        case "crash", message:
            raise_value_error(message)
        case "fail", message:
            raise Fail(message)
        case "fail_attempts", count if job.attempt <= count:
            raise Retry("not yet", after=0)
        case "snooze_once_ms", ms if job.attempt == 1:
            raise Snooze(ms / 1000)
        case "wait_ms", ms:
            time.sleep(ms / 1000)
        case "allocate_mib", mib:
            return len(bytearray(mib << 20))
        case "step", [name, actions]:
            return job.step(name, lambda: run_actions(job, actions, children))
        case "sleep", [name, ms]:
            job.sleep(name, ms / 1000)
        case "progress", [done, total]:
            job.progress(done, total)
        case "parents", _:
            return [[parent.state, parent.result] for parent in job.parents()]
        case "spawn", child:
            after = [children[index] for index in child.get("after", [])]
            children.append(job.spawn(child["kind"], child["args"], priority=child.get("priority"), after=after))
        case "config", _:
            return config()
        case "secret", name:
            print("the secret is", secret(name))
            return [len(secret(name)), secret(name)]
        case "http", request:
            response = http.request(**request)
            return [response.status, response.text()]
        case "execute", [name, items]:
            return sql.execute_many(name, items)
        case "query", [name, parameters]:
            return list(sql.query(name, **parameters))
        case "catch", inner:
            try:
                return run_action(job, inner, children)
            except sql.Error as error:
                return error.code
        case "guard", actions:
            try:
                run_actions(job, actions, children)
            except BaseException:
                print("caught")
            finally:
                print("finalized")
        case "keep", actions:
            return [run_action(job, inner, children) for inner in actions][0]
        case "get_json", url:
            return http.get(url).json()
        case "double", value:
            return value * 2.0
        case "write", [name, file, text]:
            (folder(name) / file).write_text(text)
        case "read", [name, file]:
            return (folder(name) / file).read_text()
        case "package", name:
            return jinja2.Environment(autoescape=True).from_string("Hi {{ name | upper }}").render(name=name)
        case "library", _:
            return use_standard_library()
        case "python_types", url:
            return use_python_types(url)
    return None
