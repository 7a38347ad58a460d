import asyncio

import pytest
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel, FakeListLLM
from langchain_core.retrievers import BaseRetriever

from kgraph.memoryflow import Config, Emitter, audit, bind_metadata
from kgraph.memoryflow.langchain import MemoryFlowCallback
from tests.memoryflow.streams import lines


class Shelf(BaseRetriever):
    documents: list[Document]

    def _get_relevant_documents(self, query, *, run_manager):
        return self.documents


@pytest.fixture
def app():
    events = []
    flow = Emitter(events.append)
    texts = {"pool": "The pool holds 20", "rota": "Platform is on call"}
    documents = [Document(text, metadata=bind_metadata(flow.write(key, text))) for key, text in texts.items()]
    return events, Shelf(documents=[*documents, Document("unbound")]), MemoryFlowCallback(flow)


def references(events):
    return [(event["event_type"], event["entry_id"]) for event in events if "request_id" in event]


@pytest.mark.parametrize(
    "run", [lambda chain, *args: chain.invoke(*args), lambda c, *a: asyncio.run(c.ainvoke(*a))]
)
def test_only_what_reaches_the_prompt_of_the_same_run_is_used(app, run):
    events, shelf, callback = app
    model, config = FakeListChatModel(responses=["ok"]), {"callbacks": [callback]}
    run(shelf | (lambda found: f"Context: {found[0].page_content}") | model, "pool?", config)
    model.invoke("Platform is on call", config)
    assert references(events) == [("MEM_READ", "pool"), ("MEM_READ", "rota"), ("MEM_USE", "pool")]
    assert events[-1]["request_id"] == events[-2]["request_id"]
    assert (callback.unbound, audit(lines(events), Config("P0")).status) == (1, "VALID")


def test_a_retrieval_outside_a_chain_is_followed_into_a_later_prompt(app):
    events, shelf, callback = app
    found = shelf.invoke("who?", {"callbacks": [callback]})
    FakeListLLM(responses=["ok"]).invoke(found[1].page_content, {"callbacks": [callback]})
    assert references(events)[2:] == [("MEM_USE", "rota")]
