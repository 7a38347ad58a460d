import os

from hypothesis import given
from hypothesis import strategies as st

from kgraph import location

POINTERS = st.lists(
    st.sampled_from([b"gitdir:", b" ", b"\r\n", b"real", b"..", b"/", b"\0", b"\xff"]) | st.binary(max_size=3)
).map(b"".join)


def test_worktrees_share_a_store(tmp_path):
    (own := tmp_path / "main/.git/worktrees/side").mkdir(parents=True)
    (tmp_path / "side/app").mkdir(parents=True)
    (own / "HEAD").touch()
    (own / "commondir").write_text("../..\n")
    (tmp_path / "side/.git").write_text(f"gitdir: {own}\n")
    assert location.locate(start=str(tmp_path / "side/app")) == str(tmp_path / "main/.git/kgraph")
    assert location.in_repository(str(tmp_path / "side/app/gone.py")) == "app/gone.py"


@given(st.just(b"gitdir: real") | POINTERS, POINTERS)
def test_whatever_gits_files_hold_there_is_a_place_for_the_store(tmp_path_factory, git, common):
    tree = tmp_path_factory.mktemp("tree")
    (tree / "real").mkdir()
    (tree / "real/HEAD").touch()
    (tree / "real/commondir").write_bytes(common)
    (tree / ".git").write_bytes(git)
    assert os.path.isdir(os.path.dirname(location.locate(start=str(tree))))
