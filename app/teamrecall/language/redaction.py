"""Replaces credentials in text, by their published prefixes and by the places where secrets stand.

Nothing is judged by randomness alone, so commit hashes, UUIDs and ordinary code stay as they are.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ALONE = r"(?<![A-Za-z0-9])"  # not \b, which never matches beside Japanese text
_TAIL = r"[A-Za-z0-9_-]"
_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|pwd|secret|token|(?:api|access|secret|private|account|signing)[_ -]?key(?:_base)?)"
)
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
_RULES = [
    (kind, re.compile(pattern, re.ASCII))
    for kind, pattern in [
        (
            "private_key",
            r"(?P<secret>-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
            r"(?:(?:(?!-----BEGIN)[\s\S]){0,20000}?-----END [A-Z0-9 ]*-----|(?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})+))",
        ),
        (
            "aws_secret_key",
            r"(?i)secret_?access_?key[\"']?[ \t]*[=:][ \t]*[\"']?(?P<secret>[A-Za-z0-9/+]{40})(?![\w/+])",
        ),
        # In an environment variable of this name, whatever is literal is the password.
        (
            "password",
            r"(?:PASSW(?:OR)?D|_PASS|_PWD|SECRET)=(?![\"'`]|[a-z_][\w.]*[(\[]|[/~.])(?P<secret>[!#-&(-_a-~]{6,500})",
        ),
        *((kind, f"{_ALONE}(?P<secret>{pattern})") for kind, pattern in _PREFIXED.items()),
        (
            "url_password",
            r"://[^\s/:@]{0,100}:(?![\d${}<>A-Z_]+/|port/)(?P<secret>(?:[^\s/@]{1,100}/){0,3}[^\s/]{1,300})@(?=[\w\[])",
        ),
        (
            "authorization_header",
            r"(?i)(?:bearer|authorization[\"']?: *[\"']?(?:basic|token)) +(?P<guess>[\w.~+/=-]{12,})",
        ),
        ("password", r"(?:--password[= ]|curl [^\n]{0,200}?(?:-u|--user) ['\"]?[^\s:]{1,60}:)(?P<guess>[^\s'\"`]{4,})"),
        ("password", r"\b(?:mysql|mariadb)[a-z-]{0,8} (?:[^\n|;&]{0,200}? )?-p(?!\d+:)['\"]?(?P<guess>[^\s'\"`]{6,})"),
        (
            "password",
            rf"(?i)(?:{_SECRET_NAME}|_pass|パスワード|トークン|シークレット|APIキー)"
            rf"[\"'`*]{{0,2}}(?:[ \t]*(?:=>|:=|[=:：＝])|は| is )[ \t]*"
            r"(?:(?P<quote>[\"'`])(?P<quoted>[!-~]{4,500}?)(?P=quote)|「?(?P<guess>[^\s\"'`,;&\x80-\U0010ffff]{6,500}))",
        ),
    ]
]
_PLACEHOLDER = re.compile(r"(?i)^[$<{%\[(]|^(?:x+|\*+|\.+|pass(?:word)?|secret|token|none|null)$|redacted|your[_-]")
_CODE = re.compile(r"^[A-Za-z_][\w.]*[(\[<]|^[A-Za-z_]\w*(?:\.[A-Za-z_]+)+\W*$|^[A-Z]+(?:_[A-Z0-9]+)+\W*$|^[/~.]|://")
_METHOD = (
    r"(?:(?:[hre]s|sha-?|aes-?|base|utf-?|argon|oauth|pbkdf)\d{1,5}(?:url|[a-z]{0,2})"
    r"|ps(?:256|384|512)|md5|rsa-?(?:2048|3072|4096)|ed25519|chacha20|poly1305)"
)
_MEASURE = re.compile(  # or the name of a method, such as HMAC-SHA256
    rf"(?i)(?:[\d.,_-]+[a-z]{{0,7}}|(?:(?:hmac|scram|ecdsa|hkdf|{_METHOD})[-/+]){{0,3}}{_METHOD}"
    r"(?:[-/+](?:gcm|cbc|ctr|siv|oaep|pss|encoded|signed|hashed|encrypted)){0,2})\W*"
)
_NAME_OF_ONE = re.compile(r"(?i)^1password|^\w+[_-](?:token|secrets?|key|password)\W*$")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\W*")


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def _is_plausible(match: re.Match[str], value: str, quoted: bool) -> bool:
    """Whether what follows a word such as `password` is one, rather than prose or code."""
    name = match.string[max(0, match.start() - 12) : match.end() - len(value)].lower()
    is_password = re.search("pass|pwd|パスワード", name) and len(value) >= 8 and value[0].isdigit()
    if _CODE.search(value) or (_MEASURE.fullmatch(value) and not is_password):
        return False
    if not quoted and _NAME_OF_ONE.search(value):
        return False
    if _UUID.fullmatch(value) and not re.search("api|access|auth|secret|pass|bearer", name):
        return False
    if re.search(r"\d|[!@#$%^*+]\w", value) or len(re.findall("[a-z][A-Z]", value)) > 3:
        return True
    return quoted and len(value) >= 8 and not re.search(rf"(?i){_SECRET_NAME}|^[a-z]+(?:[_-][a-z]+)$", value)


def find_secrets(text: str) -> Iterator[Secret]:
    """In order, and without overlaps."""
    found = []
    for rank, (kind, rule) in enumerate(_RULES):
        for match in rule.finditer(text):
            group = next(name for name in ("secret", "quoted", "guess") if match.groupdict().get(name))
            value = match[group]
            if not _PLACEHOLDER.search(value) and (group == "secret" or _is_plausible(match, value, group == "quoted")):
                found.append((match.start(group), rank, match.end(group), kind))
    reached = 0
    for start, _, end, kind in sorted(found):
        if start >= reached:
            yield Secret(start, end, kind)
            reached = end


def redact(text: str) -> tuple[str, list[str]]:
    """The text without its credentials, and their kinds."""
    parts, kinds, reached = [], [], 0
    for secret in find_secrets(text):
        parts += [text[reached : secret.start], f"[REDACTED {secret.kind}]"]
        kinds.append(secret.kind)
        reached = secret.end
    return "".join(parts) + text[reached:], list(dict.fromkeys(kinds))
