"""A LangChain callback that declares what retrievers return and what reaches a model."""

import threading
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.documents import Document
from langchain_core.messages import BaseMessage

from .binding import Version, metadata_version
from .emitter import Emitter

_REMEMBERED = 1000


class _Retrieved(NamedTuple):
    root: UUID | None
    request_id: str
    version: Version
    text: str


class MemoryFlowCallback(BaseCallbackHandler):
    """Emits MEM_READ for each retrieved document, and MEM_USE when its whole text is in a prompt.

    Documents must carry a version (`bind_metadata`); `unbound` counts those that did not. A document
    retrieved inside a chain is looked for in that run's prompts, one retrieved on its own in any later
    prompt. The last 1,000 are remembered.
    """

    run_inline = True

    def __init__(self, emitter: Emitter) -> None:
        self.unbound = 0
        self._emitter = emitter
        self._lock = threading.Lock()
        self._roots: dict[UUID | None, UUID] = {}
        self._retrieved: deque[_Retrieved] = deque(maxlen=_REMEMBERED)

    def _begin(self, *_: Any, run_id: UUID, parent_run_id: UUID | None = None, **__: Any) -> None:
        with self._lock:
            self._roots[run_id] = self._roots.get(parent_run_id, parent_run_id or run_id)

    def _finish(self, *_: Any, run_id: UUID, **__: Any) -> None:
        with self._lock:
            if self._roots.pop(run_id, None) == run_id:
                others = [one for one in self._retrieved if one.root != run_id]
                self._retrieved = deque(others, maxlen=_REMEMBERED)

    on_chain_start = on_tool_start = on_retriever_start = _begin
    on_chain_end = on_chain_error = on_tool_end = on_tool_error = on_retriever_error = _finish

    def on_retriever_end(
        self, documents: Sequence[Document], *, run_id: UUID, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        bound = [(v, one.page_content) for one in documents if (v := metadata_version(one.metadata))]
        self._finish(run_id=run_id)
        with self._lock:
            self.unbound += len(documents) - len(bound)
            root = self._roots.get(parent_run_id)
            self._retrieved.extend(_Retrieved(root, str(run_id), *one) for one in bound)
        self._emitter.read((version for version, _ in bound), request_id=str(run_id))

    def on_llm_start(
        self, serialized: dict[str, Any], prompts: list[str], *, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        with self._lock:
            candidates = [
                one for one in self._retrieved if one.root in (None, self._roots.get(parent_run_id))
            ]
        for prompt in prompts:
            # Of an entry's versions that fit the prompt, the one retrieved last is the one that was used.
            used = {
                one.version.entry_id: one for one in candidates if one.text.strip() and one.text in prompt
            }
            for one in used.values():
                self._emitter.use([one.version], request_id=one.request_id)

    def on_chat_model_start(
        self,
        serialized: dict[str, Any],
        messages: list[list[BaseMessage]],
        *,
        parent_run_id: UUID | None = None,
        **_: Any,
    ) -> None:
        prompts = ["\n".join(message.text for message in conversation) for conversation in messages]
        self.on_llm_start(serialized, prompts, parent_run_id=parent_run_id)
