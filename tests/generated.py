"""The files that are written from the code. `make generated` rewrites them, and a test holds them current."""

import argparse
import asyncio
import inspect
import re
import typing

import graphql
import msgspec
from mcp import Client

import kgraph
import kgraph.memoryflow
from kgraph import config
from kgraph.adapters.langgraph import GraphStore
from kgraph.api.schema import schema
from kgraph.cli.main import load, parser_for
from kgraph.mcp.server import Server
from kgraph.model import Record
from tests.support import ROOT, WordEmbedder

SURFACE = ROOT / "tests" / "promises" / "surface.txt"
NOTE = "<!-- Written by `make generated`. -->"


def cell(text):
    return " ".join(str(text).split()).replace("|", "\\|").replace("%%", "%")


def options_of(command):
    return [action for action in parser_for(command)._actions if not isinstance(action, argparse._HelpAction)]


def commands_page():
    lines = [
        f"{NOTE}\n# Commands\n",
        "    kgraph [--store DIR | --global] COMMAND ...\n",
        "With `--format json` a command prints the objects of the Python API, with the same field names, and nothing",
        "else on standard output; notices and errors go to standard error. The exit code is 0 for success, 1 for a",
        "refusal or something not found, and 2 for wrong usage; `flow` keeps [its format's codes](memoryflow.md).",
        "Where an argument names a memory, other than by `--key`, it may be a file's path from the working directory.",
        "No command asks a question unless it is run at a terminal.\n",
    ]
    for name, command in load().items():
        lines += [
            f"## {name}\n",
            inspect.cleandoc(command.run.__doc__) + "\n",
            f"```console\n{command.example}\n```\n",
        ]
        rows = []
        for action in options_of(command):
            if action.dest == "format":
                rows += [f"| `--format` | {', '.join(action.choices)} |"] * (len(action.choices) > 2)
            else:
                flags = (
                    ", ".join(f"`{flag}`" for flag in action.option_strings)
                    or f"*{action.metavar or action.dest}*"
                )
                required = " (required)" * bool(action.required and action.option_strings)
                rows.append(f"| {flags} | {cell(action.help)}{required} |")
        lines += ["| Argument | Meaning |\n|---|---|", *rows, ""] if rows else []
    return "\n".join(lines)


def settings_page():
    def meaning(name):
        section = config.Settings
        *path, leaf = name.split(".")
        for step in path:
            section = typing.get_type_hints(section)[step]
        return re.search(rf"^\s*{leaf}: (.*)", section.__doc__, re.MULTILINE)[1]

    def default(value):
        return "" if value is None else f"`{str(value).lower()}`"

    rows = [
        f"| `{name}` | `{config.variable(name)}` | {default(field.default)} | {cell(meaning(name))} |"
        for name, field in config.leaves()
    ]
    return "\n".join([
        f"{NOTE}\n# Settings\n",
        "Settings are in `config.yaml` inside [the store](memories.md#where-the-store-is), where a dot in a name is",
        "one level of nesting. A variable overrides the file. An unknown or ill-typed setting is an error.\n",
        "| Setting | Variable | Default | Meaning |\n|---|---|---|---|",
        *rows,
        "\nTwo more variables are no settings: `KGRAPH_STORE` chooses the store, and `KGRAPH_SESSION` names the",
        "[session](routing.md#sessions).\n",
    ])  # fmt: skip


def signature_lines(name, function):
    yield name
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(parameters):
        where = "*" if each.kind is each.KEYWORD_ONLY else place
        yield f"{name}({where}: {each.name}{'' if each.default is each.empty else f'={each.default!r}'})"


def records_in(hint, seen):
    if isinstance(hint, type) and issubclass(hint, msgspec.Struct) and hint not in seen:
        seen.add(hint)
        for field in msgspec.structs.fields(hint):
            records_in(field.type, seen)
    for inner in typing.get_args(hint):
        records_in(inner, seen)


def python_lines():
    records = {kgraph.Notice}
    for module in (kgraph, kgraph.memoryflow):
        for name in module.__all__:
            member, full = getattr(module, name), f"{module.__name__}.{name}"
            yield from signature_lines(full, member) if inspect.isfunction(member) else [full]
    for name, method in inspect.getmembers(kgraph.memoryflow.Emitter, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            yield from signature_lines(f"kgraph.memoryflow.Emitter.{name}", method)
    for kind in (kgraph.memoryflow.Config, kgraph.memoryflow.Report, kgraph.memoryflow.Version):
        members = (name for name in dir(kind) if not name.startswith("_") and not hasattr(tuple, name))
        yield from (f"kgraph.memoryflow.{kind.__name__}.{name}" for name in members)
    yield from signature_lines("kgraph.adapters.langgraph.GraphStore", GraphStore.__init__)
    for name, member in inspect.getmembers(kgraph.Graph):
        if not name.startswith("_"):
            yield from signature_lines(f"Graph.{name}", member) if callable(member) else [f"Graph.{name}"]
            if inspect.isfunction(member):
                operation = getattr(member, "operation", None)
                records_in(
                    operation.returns if operation else inspect.signature(member).return_annotation, records
                )
    for record in records:
        methods = [name for name in dir(record) if not name.startswith("_") and not hasattr(Record, name)]
        yield from (f"{record.__name__}.{name}" for name in methods)


def command_lines():
    for name, command in load().items():
        yield f"kgraph {name}"
        for action in options_of(command):
            required = " (required)" * action.required
            yield from (
                f"kgraph {name} {flag}{required}" for flag in action.option_strings or [f"<{action.dest}>"]
            )


def graphql_lines():
    for name, kind in graphql.build_schema(str(schema())).type_map.items():
        for field, described in getattr(kind, "fields", {}).items() if not name.startswith("__") else ():
            yield f"{name}.{field}: {described.type}"
            yield from (
                f"{name}.{field}({each}: {arg.type})" for each, arg in getattr(described, "args", {}).items()
            )


def mcp_lines():
    async def listed(graph):
        async with Client(Server(graph)) as client:
            return (await client.list_tools()).tools

    with kgraph.open(":memory:", embedder=WordEmbedder()) as graph:
        for tool in asyncio.run(listed(graph)):
            yield tool.name
            required = tool.input_schema.get("required", ())
            yield from (
                f"{tool.name}({name}{' (required)' * (name in required)})"
                for name in tool.input_schema["properties"]
            )


def surface():
    doors = {"python": python_lines, "command": command_lines, "graphql": graphql_lines, "mcp": mcp_lines}
    return {f"{door} {line}" for door, lines in doors.items() for line in lines()}


PAGES = {ROOT / "docs" / "commands.md": commands_page, ROOT / "docs" / "settings.md": settings_page}

if __name__ == "__main__":
    for path, page in PAGES.items():
        path.write_text(page())
    promised = set(SURFACE.read_text().splitlines()) if SURFACE.exists() else set()
    SURFACE.write_text("".join(f"{line}\n" for line in sorted(promised | surface())))
