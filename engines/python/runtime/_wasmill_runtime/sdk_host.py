"""Implements the SDK's `host` with requests to the host."""

from types import SimpleNamespace
from typing import Any

from wasmill._host import host

from .host import require_job, send_request
from .tracebacks import escape_surrogates


def _send_in_job(action: str, request: object) -> Any:
    require_job(action)
    return send_request(request)


def read_secret(name: str) -> str:
    return str(_send_in_job(f"reads the secret {name}", {"secret": name}))


def _get_context() -> Any:
    return _send_in_job("reads the job's properties", "context")


def _list_parents(after_id: int) -> list[SimpleNamespace]:
    rows = send_request({"parents": str(after_id)})
    return [SimpleNamespace(id=int(id), state=state, output=output) for id, state, output in rows]


def _send_sql_request(request: object) -> Any:
    result = _send_in_job("runs SQL", request)
    if "Err" in result:
        from wasmill.sql import Error

        raise Error(result["Err"]["code"], result["Err"]["message"])
    return result["Ok"]


def _send_http_request(*arguments: Any) -> Any:
    from .network.sdk_http import send_with_redirects

    return send_with_redirects(*arguments)


def install_sdk_host() -> None:
    vars(host).update(
        context=SimpleNamespace(
            id=lambda: int(_get_context()["id"]),
            attempt=lambda: _get_context()["attempt"],
            tenant=lambda: _get_context()["tenant"],
            deadline=lambda: _get_context()["deadline"],
            idempotency_key=lambda: _get_context()["idempotency_key"],
            meta=lambda: _get_context()["meta"],
        ),
        steps=SimpleNamespace(
            begin=lambda name: send_request({"begin_step": name}),
            finish=lambda value: send_request({"finish_step": value and escape_surrogates(value)}),
            sleep=lambda name, duration_ms: send_request({"sleep": {"name": name, "duration_ms": duration_ms}}),
            progress=lambda done, total: send_request({"progress": {"done": done, "total": total}}),
        ),
        parents=SimpleNamespace(page=_list_parents),
        children=SimpleNamespace(
            spawn=lambda kind, args, options: send_request({"spawn": {"kind": kind, "args": args, "options": options}})
        ),
        config=SimpleNamespace(get=lambda: _send_in_job("calls config()", "config")),
        secrets=SimpleNamespace(get=read_secret),
        files=SimpleNamespace(folder=lambda name: _send_in_job(f"uses the directory {name}", {"folder": name})),
        http=SimpleNamespace(send=_send_http_request),
        sql=SimpleNamespace(
            execute=lambda name, items: _send_sql_request({"sql_execute": {"statement": name, "parameters": items}}),
            query=lambda name, item: _send_sql_request({"sql_query": {"statement": name, "parameters": item}}),
            fetch=lambda cursor: _send_sql_request({"sql_fetch": cursor}),
            close=lambda cursor: send_request({"sql_close": cursor}),
        ),
    )
