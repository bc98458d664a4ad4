"""Where a secret can stand in a text. `redaction` decides whether what stands there is one.

Every pattern runs on users' text, so each repetition that could be retried from many starts has a bound.
A group named `secret` is certain; `quoted` and `bare` must look like a secret; `name` is the word that announced it.
Compiling them all takes longer than the rest of a hook, so a rule is compiled only for a text that has its clue.
"""

import re
import sys
from functools import cache
from typing import NamedTuple

_ALONE = r"(?<![A-Za-z0-9])"  # not \b, which never matches beside Japanese text
_TAIL = r"[A-Za-z0-9_-]"
_PREFIXED = {
    "aws_access_key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])",
    "github_token": rf"gh[pousr]_[A-Za-z0-9]{{30,}}|github_pat_{_TAIL}{{30,}}",
    "gitlab_token": rf"gl(?:pat|dt|rt|ptt|cbt)-{_TAIL}{{20,}}(?:\.[a-z0-9]+)*",
    "slack_token": r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,}",
    "webhook_url": r"https://(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks)/[\w/-]{20,}",
    "stripe_key": r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    "model_api_key": rf"sk-(?:ant|proj|svcacct|admin|or)-{_TAIL}{{20,}}|sk-[A-Za-z0-9]{{32,}}|hf_[A-Za-z0-9]{{30,}}",
    "google_key": rf"AIza{_TAIL}{{35}}|GOCSPX-{_TAIL}{{20,}}|ya29\.{_TAIL}{{30,}}",
    "registry_token": rf"npm_[A-Za-z0-9]{{36}}|pypi-Ag{_TAIL}{{40,}}|dckr_pat_{_TAIL}{{20,}}",
    "service_token": rf"SG\.{_TAIL}{{20,}}\.{_TAIL}{{30,}}"
    rf"|(?:shp(?:at|ca|ss)|dop_v1)_[a-f0-9]{{32,}}|hvs\.{_TAIL}{{24,}}",
    "jwt": rf"(?<![_-])eyJ{_TAIL}{{8,}}\.eyJ{_TAIL}{{4,}}\.{_TAIL}*",
    "teamrecall_token": r"trc_[A-Za-z0-9]{32,}",
}
_PREFIX = (  # the clue of them all
    "A[KSBC][IC]A|gh[pousr]_|_pat_|gl[pdrc]a?[tb]|xox|xapp|hooks|k_live|k_test|whsec|sk-|hf_|AIza|GOCSPX|ya29|npm_|pypi-"
    r"|SG\.|shp|dop_v1|hvs\.|eyJ|trc_"
)

SECRET_WORD = (
    r"(?:passw(?:or)?d|passphrase|pwd|(?<=[_.-])(?:pass|pw)(?![a-z])|secret|token"
    r"|(?:api|access|secret|private|account|signing|encryption|master|license)(?:\\?_|[ -])?key"
    r"|パスワード|パスフレーズ|暗証番号|トークン|シークレット|(?:API|アクセス|シークレット) ?キー)"
)
_ANNOUNCED = f"(?i){SECRET_WORD}"
_SPACE = r"[ \t\u3000\xa0]{0,40}+"
_MARKS = r"""(?:\\?["']|[`*_」】\]]){0,4}+"""  # Markdown and quotes that close a name
_QUALIFIER = r"(?: ?[(（][^()（）\n]{1,30}[)）])?"  # as in パスワード（検証環境）
_NAME = rf"(?P<name>{SECRET_WORD}(?:\\?[_-]?[a-z0-9]){{0,24}}+)"
_OPENING = r"(?:\*\*|__|「|<code>)?"
_QUOTED = r"""(?P<quote>\\?["']|`)(?P<quoted>[\w+/=.~-]{500}|[ -~]{4,500}?(?=(?P=quote)))"""
# It ends at a space, a quote, a table's bar, or a separator that is followed by a space or another `name=`.
_BARE = r"""(?P<bare>(?:(?![,;&](?:\s|\Z|[\w.-]{1,40}=)|\*\*|</)[!#-&(-_a-{}~]){4,500}+)"""
_VALUE = rf"{_OPENING}(?:{_QUOTED}|{_BARE})"


class Rule(NamedTuple):
    kind: str
    clue: str  # a simple pattern, found in every text that `pattern` is found in
    pattern: str
    is_prose: bool = False  # "the token is …" is followed by an ordinary word more often than `token=` is


@cache
def compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Before Python 3.11 a repetition cannot be possessive. Only the client runs there, and on short texts."""
    if sys.version_info < (3, 11):
        escape_or_class = r"\\.|\[(?:\\.|[^\]\\])*\]"
        pattern = re.sub(rf"({escape_or_class})|([*+?}}])\+", lambda found: found[1] or found[2], pattern)
    return re.compile(pattern, flags)


# Where two rules match at the same place, the first wins.
RULES = [
    Rule(
        "private_key",
        "PRIVATE KEY",
        r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----BEGIN)[\s\S]){0,20000}?-----END [A-Z0-9 ]{0,40}-----"
        r"|(?:(?:\s|\\n)++[A-Za-z0-9+/=]{16,}+)++))",
    ),
    Rule(
        "aws_secret_key",
        _ANNOUNCED,
        rf"""(?i)secret_?access_?key["']?{_SPACE}[=:]?{_SPACE}["']?(?P<secret>[A-Za-z0-9/+]{{40}})(?![\w/+])""",
    ),
    # In an environment variable of this name, whatever is literal is the password.
    Rule(
        "password",
        "PASS|PWD|SECRET",
        r"(?P<name>(?:PASSW(?:OR)?D|_PASS|_PWD|SECRET)(?:_[A-Z0-9]{1,16}){0,2})="
        r"""(?!["'`]|[a-z_][\w.]{0,80}[(\[]|[/~.])(?P<secret>[!#-&(-_a-~]{6,500})""",
    ),
    *(Rule(kind, _PREFIX, f"{_ALONE}(?P<secret>{pattern})") for kind, pattern in _PREFIXED.items()),
    Rule(
        "url_password",
        "://",
        r"://[^\s/:@]{0,100}:(?![\d${}<>A-Z_]{1,40}/|port/)(?P<secret>(?:[^\s/@]{1,100}+/){0,3}[^\s/]{1,300})@(?=[\w\[])",
    ),
    Rule(
        "authorization_header",
        "(?i)bearer|authorization",
        rf"""(?i)(?:bearer|authorization["']?:{_SPACE}["']?(?:basic|token)) {_SPACE}(?P<bare>[\w.~+/=-]{{12,}}+)""",
    ),
    # Command lines.
    Rule("password", _ANNOUNCED, rf"""(?i)(?<![\w-])--[a-z-]{{0,24}}?{_NAME}[= ](?!-){_VALUE}"""),
    Rule("password", "curl ", r"""curl [^\n]{0,200}?(?P<name>-u|--user) ['"]?[^\s:]{1,60}:(?P<bare>[^\s'"`]{4,500})"""),
    Rule(
        "password",
        "mysql|mariadb",
        r"""\b(?:mysql|mariadb)[a-z-]{0,8} (?:[^\n|;&]{0,200}? )?-p(?!\d{1,5}:)['"]?(?P<bare>[^\s'"`]{6,500})""",
    ),
    Rule(
        "password",
        " -[pa] |requirepass|masterauth",
        rf"\b(?:(?:sshpass|(?:docker|podman|az|oc) login|mongo(?:sh|dump|restore)?) (?:[^\n|;&]{{0,200}}? )?-p"
        rf"|redis-cli (?:[^\n|;&]{{0,200}}? )?-a|requirepass|masterauth) {_VALUE}",
    ),
    Rule(
        "password", _ANNOUNCED, rf"(?i)\b(?:ENV|ARG|login \S{{1,60}}) \w{{0,30}}?{_NAME} {_VALUE}"
    ),  # Dockerfile and .netrc
    # SQL.
    Rule(
        "password",
        "(?i)password|identified",
        r"(?i)(?:\b(?:USER|ROLE|LOGIN)\b[^;]{1,160}?\bPASSWORD|\bIDENTIFIED(?:\s{1,40}WITH \w{1,40})?\s{1,40}BY"
        r"|\bSET PASSWORD\b[^;=\n]{0,100}=(?: ?PASSWORD\()?)"
        r"""\s{0,40}+(?:= ?)?N?(?P<quote>['"])(?P<secret>[!-~]{1,200}?)(?P=quote)(?![\w'])""",
    ),
    # A name and its value on two lines of YAML, or as two fields of JSON or XML.
    Rule(
        "password",
        _ANNOUNCED,
        rf"""(?i)\b(?:name|key)["']?[:=] ?["']?[\w.-]{{0,40}}?{_NAME}["']?,?\s{{0,80}}+["']?value["']?[:=] ?{_VALUE}""",
    ),
    Rule(
        "password",
        _ANNOUNCED,
        rf"(?i){_NAME}(?:>(?=[^<\n]{{1,500}}</)|: [|>]-?\n{_SPACE}|[:：]\*{{0,2}}\n{{1,2}}```\w{{0,10}}\n){_VALUE}",
    ),
    # An assignment, a label, or two cells of a table.
    Rule(
        "password",
        _ANNOUNCED,
        rf"(?i){_NAME}{_MARKS}{_QUALIFIER}{_MARKS}{_SPACE}(?:=>|:=|[=:：＝]|\|(?=[^|\n]{{1,500}}\|))(?:\*\*|__)?{_SPACE}{_VALUE}",
    ),
    Rule("password", _ANNOUNCED, rf"(?i){_NAME}{_MARKS}{_QUALIFIER}(?: ?は、?| is:? ){_SPACE}{_VALUE}", is_prose=True),
]
