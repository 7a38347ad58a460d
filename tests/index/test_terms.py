import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgraph.index.pieces import PIECE_CHARACTERS, pieces
from kgraph.index.terms import Analyzer


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("call parse_config() first", "parse_config"),
        ("call parse_config() first", "parseConfig"),
        ("call parse_config() first", "parsing the config"),
        ("got a ConnectionResetError: 104", "connectionreseterror"),
        ("got a ConnectionResetError: 104", "connection reset"),
        ("the HTTPServer class", "server"),
        ("see src/db/pool.py:40", "pool.py"),
        ("see src/db/pool.py:40", "src\\db\\pool.py"),
        ("数据库连接池耗尽了", "连接池"),
        ("数据库连接池耗尽了", "池"),
        ("本番のデータベースが停止した", "データベース"),
        ("Redisのキャッシュ", "redis"),
        ("데이터베이스가 멈췄다", "데이터베이스"),
        ("ฐานข้อมูลล่ม", "ข้อมูล"),
        ("Café Zürich", "cafe zurich"),
        ("ＡＰＩ", "api"),
        ("shipped 🚀", "🚀"),
        ("written in C++", "c++"),
        ("to be or not to be", "not to be"),
        ("Ana's branch", "ana"),
    ],
)
def test_the_text_has_the_querys_terms(text, query):
    analyzer = Analyzer()
    asked, held = analyzer.query(query), analyzer.terms(text)
    assert asked
    assert set(asked) <= set(held)


def test_stop_words_count_only_when_they_are_all_there_is():
    assert list(Analyzer().query("What is the pool?")) == ["pool"]


@given(st.text() | st.text("aeSsd1_.('\" "))
def test_any_text_finds_itself(text):
    analyzer = Analyzer()
    assert set(analyzer.query(text)) <= set(analyzer.terms(text))
    assert not any(" " in term for term in analyzer.terms(text))


@given(
    st.lists(st.sampled_from(["word ", "End. ", "\n\n", "語" * 700, "x" * 1_400]), min_size=1, max_size=30)
)
def test_pieces_are_short_and_lose_nothing(parts):
    class Long:
        key, tags, value = "42", (), "start" + "".join(parts)

    found = pieces(Long)
    assert max(map(len, found)) <= PIECE_CHARACTERS * 1.25
    assert "".join("".join(found).split()) == "".join(Long.value.split())


def test_the_model_sees_the_words_of_key_and_tags_but_no_digests(graph):
    assert pieces(graph.store("auth-jwt/9f86d081", "Rotate", tags=["apiKeys"])) == [
        "auth jwt api Keys: Rotate"
    ]
