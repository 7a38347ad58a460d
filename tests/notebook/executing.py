"""Runs the notebooks. `python -m tests.notebook.executing` also saves them with their new outputs."""

import nbformat
from nbclient import NotebookClient

from tests.support import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def execute(path):
    notebook = nbformat.read(path, 4)
    options = {"record_timing": False, "store_widget_state": False, "timeout": 300}
    NotebookClient(notebook, resources={"metadata": {"path": path.parent}}, **options).execute()
    return notebook


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def save(notebook, path):
    """Only what needs no kernel, and says nothing of the machine."""
    notebook.metadata.language_info = {"name": "python"}
    for output in outputs(notebook):
        if "text/html" in output.get("data", ()):
            output.data = {"text/html": output.data["text/html"]}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for each in NOTEBOOKS:
        save(execute(each), each)
