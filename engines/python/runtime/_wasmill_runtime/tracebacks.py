"""Formats errors and call stacks with relative paths, and without the frames of the runtime."""

from types import FrameType

APP_DIRECTORY = "/.wasmill/app"
_ROOTS = (f"{APP_DIRECTORY}/", "/.wasmill/packages/", "/.wasmill/lib/")
_HIDDEN_PREFIXES = ("_wasmill_runtime/", "wasmill/", "<frozen importlib", "importlib/_", "asyncio/runners.py")


def _shorten_path(path: str) -> str:
    return next((path.removeprefix(root) for root in _ROOTS if path.startswith(root)), path)


def _is_visible(path: str) -> bool:
    return path.startswith(APP_DIRECTORY) or not _shorten_path(path).startswith(_HIDDEN_PREFIXES)


def escape_surrogates(message: object) -> str:
    """Escapes lone surrogates, which UTF-8 cannot encode."""
    return str(message).encode(errors="backslashreplace").decode()


def format_call_stack(frame: FrameType | None) -> str:
    """Lists the innermost frames after a heading. The host shows four, so the app's frame is one of those."""
    lines = ["Innermost call first:"]
    while frame:
        code = frame.f_code
        if code.co_filename.startswith(APP_DIRECTORY) or (len(lines) < 4 and _is_visible(code.co_filename)):
            lines.append(f'  File "{_shorten_path(code.co_filename)}", line {frame.f_lineno}, in {code.co_name}')
        frame = frame.f_back
    return "\n".join(lines)


def format_exception(error: BaseException) -> str:
    """The first line has the type and the message, because lists of jobs show only that line."""
    import traceback

    report = traceback.TracebackException.from_exception(error)
    if len(report.stack) > 1 and report.stack[0].filename.endswith("/entry.py"):
        app_indexes = (index for index, frame in enumerate(report.stack) if frame.filename.startswith(APP_DIRECTORY))
        del report.stack[: next(app_indexes, 0)]
    unfiltered = [report]
    while unfiltered:
        current = unfiltered.pop()
        current.stack[:] = [frame for frame in current.stack if _is_visible(frame.filename)]
        unfiltered += filter(None, [current.__cause__, current.__context__, *(current.exceptions or ())])
    text = "".join(report.format())
    for root in _ROOTS:
        text = text.replace(f'File "{root}', 'File "')
    return escape_surrogates(f"{type(error).__name__}: {report}\n{text}".rstrip())
