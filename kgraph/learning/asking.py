"""Asking the configured model for JSON. No error raised here quotes a prompt, a reply or a key."""

import json
import os
import shlex
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from kgraph import config
from kgraph.errors import Unavailable

T = TypeVar("T")
MAX_REPLY_BYTES = 1 << 20
#: Set for a reflection command, so that the hooks of an agent that it starts do not reflect in turn.
REFLECTING = "KGRAPH_REFLECTING"
_POLL_SECONDS = 0.05
_STARTS_TRIED = 20


class Cancelled(Exception):
    """The store is closing."""


def configured(settings: config.Reflection) -> bool:
    return bool(settings.url or settings.command)


class Model:
    def __init__(self, settings: config.Reflection, stopping: Callable[[], bool]) -> None:
        self._settings, self._stopping = settings, stopping

    def ask(self, step: str, prompt: str, shape: type[T]) -> T:
        schema = msgspec.json.schema(shape)
        reply = self._run(prompt) if self._settings.command else self._post(prompt, step, schema)
        if (parsed := parse(reply, shape)) is None:
            raise Unavailable(f"The model's reply to the step `{step}` is not the JSON that was asked for.")
        return parsed

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._settings.timeout
        while not done():
            if self._stopping():
                raise Cancelled
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"The model did not reply within reflection.timeout, {self._settings.timeout:g} s."
                )
            time.sleep(_POLL_SECONDS)

    def _in_time(self, work: Callable[[], T]) -> T:
        """Neither a socket's time-out nor a pipe bounds the whole of a reply that trickles in."""
        from concurrent.futures import Future

        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:  # noqa: BLE001 (raised again by `result`)
                future.set_exception(error)

        thread = threading.Thread(target=run, name="kgraph-model", daemon=True)
        thread.start()
        self._wait(lambda: thread.join(_POLL_SECONDS) or future.done())  # type: ignore[func-returns-value]
        return future.result()

    def _run(self, prompt: str) -> str:
        import subprocess
        import tempfile

        environment = {name: value for name, value in os.environ.items() if not name.startswith("KGRAPH_")}
        # In an empty folder, an agent that is started as the model finds no project to act on.
        with tempfile.TemporaryDirectory(prefix="kgraph-") as folder:
            try:
                child = subprocess.Popen(
                    [os.path.expanduser(word) for word in shlex.split(self._settings.command or "")],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    cwd=folder,
                    env=environment | {REFLECTING: "1"},
                    start_new_session=True,
                )
            except (OSError, ValueError, IndexError) as error:
                cause = error.strerror if isinstance(error, OSError) else "check its quotes"
                raise Unavailable(f"Cannot run reflection.command: {cause}.") from None

            def exchange() -> bytes:
                assert child.stdin
                assert child.stdout
                with child.stdout:
                    with suppress(BrokenPipeError), child.stdin:  # Its exit code says whether that matters.
                        child.stdin.write(prompt.encode())
                    reply = _bounded(child.stdout)
                if child.wait():
                    raise Unavailable(f"reflection.command exited with code {child.returncode}.")
                return reply

            try:
                return self._in_time(exchange).decode(errors="replace")
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
                child.wait()

    def _post(self, prompt: str, step: str, schema: dict[str, Any]) -> str:
        request: dict[str, Any] = {"messages": [{"role": "user", "content": prompt}]}
        if self._settings.model:
            request["model"] = self._settings.model
        name = schema.pop("$ref").rpartition("/")[2]
        shape = {
            "type": "json_schema",
            "json_schema": {"name": step, "schema": {**schema["$defs"][name], **schema}},
        }
        status, body = self._in_time(
            lambda: self._send(request | {"temperature": 0, "response_format": shape})
        )
        if status in (400, 422):  # Not every endpoint takes a schema, and not every model a temperature.
            status, body = self._in_time(lambda: self._send(request))
        if status != 200:
            hint = {401: "api_key", 403: "api_key", 400: "model"}.get(status, "url and reflection.model")
            raise Unavailable(f"The model's endpoint answered with status {status}. Check reflection.{hint}.")
        try:
            return str(json.loads(body)["choices"][0]["message"]["content"])
        except (ValueError, LookupError, TypeError, RecursionError):
            raise Unavailable("The model's endpoint did not answer with a chat completion.") from None

    def _send(self, body: dict[str, Any]) -> tuple[int, bytes]:
        import http.client
        import urllib.request as web
        from urllib.parse import urlsplit

        base = (self._settings.url or "").rstrip("/").removesuffix("/chat/completions")
        if not base.lower().startswith(("http://", "https://")):
            raise Unavailable("reflection.url must start with http:// or https://.")
        key = self._settings.api_key
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {})
        try:
            # Only these handlers: a redirect would take the key and the events to another host.
            opener, local = web.OpenerDirector(), urlsplit(base).hostname in ("localhost", "127.0.0.1", "::1")
            for handler in (web.ProxyHandler({} if local else None), web.HTTPHandler(), web.HTTPSHandler()):
                opener.add_handler(handler)
            request = web.Request(f"{base}/chat/completions", json.dumps(body).encode(), headers)
            with opener.open(request, timeout=self._settings.timeout + 1) as response:
                return response.status, _bounded(response)
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise Unavailable(f"Cannot reach reflection.url ({type(cause).__name__}).") from None


def _bounded(stream: Any) -> bytes:
    data: bytes = stream.read(MAX_REPLY_BYTES + 1)
    if len(data) > MAX_REPLY_BYTES:
        raise Unavailable("The model's reply is longer than 1 MiB.")
    return data


def parse(reply: str, shape: type[T]) -> T | None:
    """The first JSON object of that shape in a reply, which may come with thoughts, prose or a code fence."""
    reply, start = reply.rpartition("</think>")[2], -1
    for _ in range(_STARTS_TRIED):
        if (start := reply.find("{", start + 1)) < 0:
            break
        with suppress(ValueError, RecursionError, msgspec.ValidationError):
            found = json.JSONDecoder(strict=False).raw_decode(reply, start)[0]
            return msgspec.convert(
                json.loads(json.dumps(found, ensure_ascii=False).encode(errors="replace")),
                shape,
                strict=False,
            )
    return None
