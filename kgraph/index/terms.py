"""From text to the terms of the keyword index. No character is an operator."""

import re
import unicodedata
from collections.abc import Callable
from itertools import chain

from py_rust_stemmers import SnowballStemmer

#: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which a space does not end each word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
)
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_TOKEN = re.compile(
    rf"(?P<unspaced>[{_UNSPACED}]+)"
    rf"|(?P<name>{_LETTER}+(?:(?:[-./\\]|::){_LETTER}+)*(?:(?:\+\+|#)(?!\w))?)"
    r"|[\u2600-\u27bf\U0001f000-\U0001faff]"
)
#: Most runs are one ordinary word or number, and need none of the splitting.
_PLAIN = re.compile(r"[(\"]?([A-Za-z0-9][a-z0-9]*)[.,:;!?)\"]*")
_JOINT = re.compile(r"[-./\\:]+")
_PART = re.compile(r"_+|(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
#: The breve of Cyrillic short i is no accent: it makes another letter.
_ACCENT = re.compile("(?<![иИ])[\u0300-\u036f]|[\u0300-\u0305]")
_CLITIC = re.compile(r"(?<=\w)['’](?:s|t|d|m|ll|re|ve)\b", re.I)
_LONGEST_TERM = 120
_REMEMBERED = 200_000
_STOP_WORDS = """
a about above after again all also am an and any are as at be because been before being below between both but by
can could did didn do does doesn doing don during each few for from further had has have having he her here hers
herself him himself his how i if in into is isn it its itself just me might more most must my myself no nor not of on
once only or other our ours out own please same shall she should so some such than that the their theirs them
themselves then there these they this those through to too until us very was wasn we were what when where which while
who whom whose why will with would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
#: The function words of German, Dutch, French, Spanish, Portuguese, Italian, Russian and Hindi, and the "know" of
#: "what do we know about". Those that are common in English or in code (die, war, man, hat, pour, os) are left out.
_FOREIGN_STOP_WORDS = """
aber alle als auch auf aus bei beim bitte das dass dem den denn der des diese diesem diesen dieser dieses doch du durch
ein eine einem einen einer eines es für gibt habe haben hatte ich ihr im ist jetzt kann kannst kein keine können mal
mehr mein meine meinem meinen meiner mich mir mit muss müssen nach nicht noch nur oder schon sehr sein sich sie sind
soll sollen über um und uns unser unsere unter vom von vor wann warum weil welche welcher welches wenn wer werden wie
wieder wir wird wissen wo wurde wurden zu zum zur
aan bij dat deze dit een het hoe ik je maar mijn naar niet ook te uit voor waar waarom wat wij wordt zijn
au aux avec ce ces cette dans de elle en est et il ils la le les mais ne nous ou où pas peux pourquoi quand que quel
quelle qui quoi sont sur tu un une vous
al como cómo con cuál cuando cuándo del dónde el esta está este las lo los muy para pero por porque puedes qué se su una
ao com da dos em foi meu na não onde qual quando são um uma você
che della di dove gli nel perché questo sono
а без бы был была были было быть в вам вас во вот все всё вы где да для до его ее её если есть еще ещё же за зачем
знаем и из известно или их к как какая какие какой когда кто ли мне меня мой моя мы на нам нас наш наша наши не нет
но нужно о об он она они от по под пожалуйста после почему при про с сколько со так также то только у уже чем что
чтобы эта эти это этот я
अब आप इस इसे उस एक और कब कर करना करने करें करो कहाँ का कि किया किस की कुछ के कैसा कैसे को कोई कौन क्या क्यों गई गए गया जब
जाता जाती जाते जानते जो तक तो था थी थे दिया दो नहीं ने पर बहुत बाद बारे भी मुझे में मेरा मेरी मेरे मैं यह या ये रहा रही रहे लिए वह से हम हमें
हर ही हुआ हुई हूँ है हैं हो होता होती
"""
FOREIGN_STOP_WORDS = frozenset(_FOREIGN_STOP_WORDS.split())
#: Chinese function words, and the kana in which Japanese writes its own.
_FUNCTION_CHARACTER = re.compile(
    "[的了是在我你他她它们这那哪吗呢吧啊把被和与或也都就很么什请个于\u3040-\u309f]|知道"
)
_UNSPACED_TERM = re.compile(f"[{_UNSPACED}]")
_GERMAN_PLURAL = re.compile("(ung|ion|heit|keit|schaft)en$")
_CYRILLIC = re.compile("[\u0400-\u04ff]")


class Analyzer(dict[str, tuple[str, ...]]):
    """Maps a run of text without spaces to its terms, and remembers the answer.

    `src/net/parse_config.py` gives itself, `parse_config.py`, `parse_config` and the stems of its words, so a
    query for any of them finds it, and the most exact one scores highest.
    """

    def __init__(self) -> None:
        self._stem = SnowballStemmer("english").stem_word
        self._stem_russian = SnowballStemmer("russian").stem_word
        self._foreign = frozenset(self.terms(_FOREIGN_STOP_WORDS))

    def __missing__(self, run: str) -> tuple[str, ...]:
        if plain := _PLAIN.fullmatch(run):
            terms: tuple[str, ...] = (self._word(plain[1].lower()),)
        else:
            terms = tuple(term for token in self._tokens(run) for term in token)
        if len(self) > _REMEMBERED:
            self.clear()
        if len(run) <= _LONGEST_TERM:
            self[run] = terms
        return terms

    def terms(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self.__getitem__, text.split())))

    def query(self, text: str) -> dict[str, float]:
        """Each term with its weight. The many terms of one name together count for little more than a word."""
        tokens = []
        for run in dict.fromkeys(text.split()):
            terms = self[run]
            tokens += [list(terms)] if len(terms) == 1 else self._tokens(run)
        telling = [[term for term in token if term not in STOP_WORDS] for token in tokens]
        weights: dict[str, float] = {}
        for token in telling if any(telling) else tokens:
            for term in token:
                weights[term] = max(weights.get(term, 0), len(token) ** -0.5)
        return weights

    def is_telling(self, term: str) -> bool:
        """Whether a term says something of the subject, in any language. A single ideograph says too little."""
        if _UNSPACED_TERM.match(term):
            return len(term) > 1 and not _FUNCTION_CHARACTER.search(term)
        return term not in STOP_WORDS and term not in self._foreign

    def exact(self, name: str) -> str | None:
        """The term that stands for a whole identifier, or for a path's last part; None for a plain word or several."""
        tokens = self._tokens(name)
        return tokens[0][-1] if len(tokens) == 1 and len(tokens[0]) > 1 else None

    def _tokens(self, run: str) -> list[list[str]]:
        if not run.isascii():
            run = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", run)))
        tokens = []
        for match in _TOKEN.finditer(_CLITIC.sub("", run)):
            text = match[0]
            if match["unspaced"]:
                tokens += [[text[i], text[i : i + 2]][: len(text) - i] for i in range(len(text))]
            else:
                tokens.append(self._name(text) if match["name"] else [text])
        return tokens

    def _word(self, word: str) -> str:
        if word in STOP_WORDS:
            return word
        stem: Callable[[str], str] = self._stem_russian if _CYRILLIC.match(word) else self._stem
        word = word[:_LONGEST_TERM]
        return stem(word[:-2] if _GERMAN_PLURAL.search(word) else word)

    def _name(self, name: str) -> list[str]:
        path = name.replace("\\", "/")
        words = _JOINT.split(path)
        parts = [part.casefold() for word in words for part in _PART.split(word) if part]
        terms = [self._word(part) for part in parts]
        if len(parts) > 1:
            # Without its underscores, `parse_config` also meets `parseConfig`.
            joined = [self._stem(word[:_LONGEST_TERM].replace("_", "").casefold()) for word in words]
            whole = [path, path.rpartition("/")[2]] if len(words) > 1 else []
            terms += joined + [each[-_LONGEST_TERM:].casefold() for each in whole if _JOINT.search(each)]
        return [term for term in dict.fromkeys(terms) if term]
