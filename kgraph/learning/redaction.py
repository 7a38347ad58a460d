"""Taking secrets out of captured text, before it is stored or sent to a model."""

import re

MARK = "[redacted]"

_NAME = r"""(?:pass(?:word|wd|phrase)|(?<![a-z])pass|[_-]pwd|secret|token|credentials?|(?<![a-z])auth|cookie
    |(?:api|access|secret|private|signing|encryption|account|license|master|auth|app|client)[_-]?key(?:[_-]?base)?
    |(?-i:[A-Z]_KEY))"""
_QUOTED = r"""\\"[^"\n]{0,500}?\\" | "[^"\n]{0,500}" | '[^'\n]{0,500}'"""
#: In each, the group `secret` is what goes.
_PLACES = [
    r"""(?P<secret>-----BEGIN[A-Z ]{0,30}PRIVATE\ KEY[A-Z ]{0,10}----- (?s:.*?) (?:-----END[A-Z ]{0,60}-----|\Z))""",
    r"""://[^\s/:@]{0,100}: (?!\d{1,5}/) (?P<secret>[^\s]{1,200}) @(?=[\w\[$])""",
    r"""(?i:authorization|cookie) \\?["']? [ ]?[:=][ ]{0,4} \\?["']? (?P<secret>[^\s"'][^\n"']*)""",
    r"""\b(?i:bearer)[ ]{1,4} (?P<secret>(?=[\w.~+/=-]{0,80}\d)[\w.~+/=-]{8,}|[\w.~+/=-]{20,})""",
    r"""hooks\.slack\.com/services/(?P<secret>[\w/]+)""",
    r"""[?&](?i:sig|signature|key|x-amz-signature)=(?P<secret>[^\s&"']+)""",
    rf"""(?<!\S)--[\w-]{{0,30}}?(?i:{_NAME})[ ]{{1,4}} (?P<secret>{_QUOTED}|[^\s-]\S*)""",
    rf"""(?<!\S)(?:-u|--user)[ =]?["']?[^\s:]{{1,100}}: (?!\d+\s)(?P<secret>{_QUOTED}|[^\s"']+)""",
    rf"""\b(?:mysql\w*|mariadb)\b[^\n|;&]{{0,200}}?[ ]-p (?P<secret>{_QUOTED}|\S+)""",
    rf"""\b(?:(?:sshpass|login|mongosh|mongo)\b[^\n|;&]{{0,200}}?[ ]-p|redis-cli\b[^\n|;&]{{0,200}}?[ ]-a)[ ]?
        (?P<secret>{_QUOTED}|\S+)""",
    r"""\b(?i:password|identified[ ]by)[ ]{1,4} (?P<secret>'[^'\n]{1,200}')""",
    rf"""\b(?:configure|config)[ ]set[ ]\S{{0,80}}?(?i:{_NAME})[ ]{{1,4}} (?P<secret>{_QUOTED}|\S+)""",
    rf"""(?i:{_NAME})> (?P<secret>[^<\s][^<\n]{{0,500}}) </""",
    r"""(?<![\w-])(?P<secret>
          (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*
        | (?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|whsec_|sk-|pypi-|dop_v1_)[\w-]{16,}
        | (?:hf|npm)_[A-Za-z0-9]{30,} | SG\.[\w-]{16,200}\.[\w-]{16,}
    )""",
]
_SECRETS = [re.compile(place, re.VERBOSE) for place in _PLACES]
_ASSIGNED = re.compile(
    rf"""(?i:{_NAME}) \\?["']?\]? (?:[ ]?:[ ]?str)? [ \t]{{0,20}} (?:=>|:=|[:=](?![:=])) [ \t]{{0,20}}
        (?P<secret>{_QUOTED}|\S+)""",
    re.VERBOSE,
)
#: A value that only says where the secret comes from, or that there is none.
_REFERENCE = re.compile(
    r"""["']?(?:\$\{\{?[\w. ]*\}?\}?|\$[A-Z_]+|\[redacted\])?["']?[,;)}`]*|(?i:none|null|true|false|str|string)[,;)]*
      | (?:[a-z_]+\.){0,4}[a-z_]+[(\[](?:["'][A-Z_]+["'].*|\)[,;)]*)
      | (?:process\.env|settings|config|self)\.\w+[,;)]*""",
    re.VERBOSE,
)
_LONG_RUN = re.compile(r"[A-Za-z0-9+/_-]{32,}={0,2}")
_SWITCH = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")


def redact(text: str) -> str:
    for pattern in _SECRETS:
        text = pattern.sub(_hide, text)
    text = _ASSIGNED.sub(
        lambda match: match[0] if _REFERENCE.fullmatch(match["secret"]) else _hide(match), text
    )
    return _LONG_RUN.sub(lambda match: MARK if _looks_random(match[0]) else match[0], text)


def _hide(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + MARK + match.string[end : match.end()]


def _looks_random(run: str) -> bool:
    """Keys jump between cases and digits far more often than names and paths do. Hashes have one case only."""
    mixed = all(re.search(kind, run) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    return mixed and len(_SWITCH.findall(run)) > len(run) / 4
