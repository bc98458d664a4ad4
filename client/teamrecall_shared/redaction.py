"""Replaces credentials in text, by their published prefixes and by the places where secrets stand.

Nothing is judged by randomness alone, so commit hashes, UUIDs and ordinary code stay as they are.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from teamrecall_shared.secret_rules import RULES, SECRET_WORD, Rule, compiled

_JUDGED = 80  # characters of a value; its start says enough
_BEFORE_A_NAME = 16  # characters that may change what the name means, as in `existingSecret`

_PLACEHOLDER = (
    r"(?i)^(?:[<{\[(]|\$[{(]|%[({a-z_]{1,40}[%)}]|%s$)|(?-i:^\$+[A-Z_][A-Z0-9_]*\W*$|^\$[a-z][a-z_A-Z]*\d?\W*$)"
    r"|redacted|your[_ -]|xxxx|\.\.\.|\*\*\*"
    r"|^(?:x+|\?|pass(?:word)?|secret|token|none|null|true|false|undefined|required|optional)\W*$"
)
# Names that say something about a secret, or that only sound like one.
_NOT_ITS_VALUE = (
    r"(?i)(?:existing|page|next|continuation|pagination|cursor|sync|max|min|design|cancellation|input|output|total"
    r"|ページ|デザイン|入力|出力)\\?[_ -]?(?:token|secret|トークン)"
    r"|(?:passw(?:or)?d|pwd|secret|token|key|_pass)(?:s(?![a-z])|iz|ar[yi]|less|\\?[_-]?(?:file|path|dir|name|ids?|ur[il]|endpoint|env"
    r"|ttl|len|length|type|header|ref|arn|expir|hash|policy|count|limit|budget|field|min|max|timeout|age|version"
    r"|prefix|stdin|store|manager|provider|algorithm|reset|rotation|usage|size|format|mode|lifetime|address|rate))"
    r"|passwordkey\Z"
)
_PASSWORD = r"(?i)pass|pw|パス|暗証"
_CODE = (
    r"^[A-Za-z_][\w.:]*[(\[<]|^[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_][A-Za-z_-]*\d?)+\W*$|^[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\W*$"
    r"|^[/~.\\]|://|^arn:|^(?:&?u?int|[uif]|float|bytes|varchar|char)\d{1,3}\W*$"
)
_METHOD = (
    r"(?:(?:[hre]s|sha-?|aes-?|base|utf-?|argon|oauth|pbkdf|uuid-?v?)\d{1,5}(?:url|[a-z]{0,2})"
    r"|ps(?:256|384|512)|md5|rsa-?(?:2048|3072|4096)|ed25519|chacha20|poly1305)"
)
_MEASURE = (  # or the name of a method, such as HMAC-SHA256
    rf"(?i)(?:[\d.,:/_%~+-]++[a-z]{{0,7}}|(?:(?:hmac|scram|ecdsa|hkdf|{_METHOD})[-/+]){{0,3}}{_METHOD}"
    r"(?:[-/+](?:gcm|cbc|ctr|siv|oaep|pss|encoded|signed|hashed|encrypted)){0,2})\W*"
)
_NAME_OF_ONE = r"(?i)^1password|^[\w-]+[_-](?:token|secrets?|key|password|credentials)\W*$"
_JOINED_WORDS = r"(?:[a-z]{2,}|k8s|s3|v\d)(?:[_/-](?:[a-z]{2,}|k8s|s3|v?\d))+|(?:[A-Z]?[a-z]{2,}){2,}|X-[\w-]+"
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\W*"
_SECRET_WORD = f"(?i){SECRET_WORD}"
_LONGEST_MATCHED, _REST = 490, r"[0-9A-Za-z_+/=.~-]+"  # rules match about 500 characters of a longer token
_TABLE_RULE = r"\|?[ :]*+-[ :|-]*+"
_CELL = r"[ `*]*+([!-~]{4,}?)[`*]{0,3} *+"


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def _looks_secret(name: str, value: str, *, quoted: bool, is_prose: bool) -> bool:
    """Whether what follows a word such as `password` is one, rather than prose or code."""
    is_password = bool(compiled(_PASSWORD).search(name))
    is_pin = is_password and len(value) >= 8 and value[0].isdigit()
    if compiled(_CODE).search(value) or (compiled(_MEASURE).fullmatch(value) and not is_pin):
        return False
    if " " in value:
        return is_password and not is_prose and "phrase" in name.lower()
    if (is_prose or not quoted) and (len(value) < 6 or compiled(_NAME_OF_ONE).search(value)):
        return False
    if compiled(_UUID).fullmatch(value) and not re.search("(?i)api|access|auth|secret|pass|bearer", name):
        return False
    words = value if is_password else re.sub(r"[_-]\d{1,4}$", "", value)
    if compiled(_JOINED_WORDS).fullmatch(words) and (is_prose or not (quoted and is_password)):
        return False
    if re.search(r"\d|[!@#$%^*+]\w", value) or len(re.findall("[a-z][A-Z]", value)) > 3:
        return True
    # Letters alone count only as a quoted value that is assigned. A token of letters is a lexer's more often than not.
    shortest = 20 if "token" in name.lower() else 8
    return quoted and not is_prose and len(value) >= shortest and not compiled(_SECRET_WORD).search(value)


def _by_rule(rule: Rule, text: str) -> Iterator[Secret]:
    for match in compiled(rule.pattern, re.ASCII).finditer(text):
        groups = match.groupdict()
        group = next(name for name in ("secret", "quoted", "bare") if groups.get(name))
        value = match[group].rstrip(".:)") if group == "bare" else match[group]
        name = text[max(0, match.start() - _BEFORE_A_NAME) : match.start(group)]
        if groups.get("name"):
            name = text[max(0, match.start("name") - _BEFORE_A_NAME) : match.end("name")].rpartition("\n")[2]
            name = re.split(r"[^\w\\ -]", name)[-1]
            if compiled(_NOT_ITS_VALUE).search(name):
                continue
        is_random = group == "secret" and rule.kind not in ("password", "url_password")
        if not is_random and compiled(_PLACEHOLDER).search(value[:_JUDGED]):
            continue
        if group == "secret" or _looks_secret(name, value[:_JUDGED], quoted=group == "quoted", is_prose=rule.is_prose):
            yield Secret(match.start(group), match.start(group) + len(value), rule.kind)


def _in_table_columns(text: str) -> Iterator[Secret]:
    """The cells below a header such as `Password`."""
    if "|" not in text:
        return
    columns: dict[int, str] = {}
    previous = ""
    start = 0
    for line in text.split("\n"):
        if "|" not in line:
            columns = {}
        elif compiled(_TABLE_RULE).fullmatch(line.strip()):
            headers = enumerate(cell.strip(" *`") for cell in previous.split("|"))
            columns = {number: name for number, name in headers if _is_secret_header(name)}
        elif columns:
            at = start
            for number, cell in enumerate(line.split("|")):
                if number in columns and len(cell) < 500 and (found := compiled(_CELL).fullmatch(cell)):
                    value = found[1][:_JUDGED]
                    if not compiled(_PLACEHOLDER).search(value) and _looks_secret(
                        columns[number], value, quoted=False, is_prose=True
                    ):
                        yield Secret(at + found.start(1), at + found.end(1), "password")
                at += len(cell) + 1
        previous = line
        start += len(line) + 1


def _is_secret_header(name: str) -> bool:
    return (
        len(name) < 40
        and bool(compiled(_SECRET_WORD).search(name))
        and not compiled(_NOT_ITS_VALUE).search(name.replace(" ", "_"))
    )


def find_secrets(text: str) -> Iterator[Secret]:
    """In order, and without overlaps."""
    clues = {clue for clue in {rule.clue for rule in RULES} if compiled(clue).search(text)}
    found = [secret for rule in RULES if rule.clue in clues for secret in _by_rule(rule, text)] + list(
        _in_table_columns(text)
    )
    reached = 0
    for secret in sorted(found, key=lambda secret: secret.start):
        if secret.start >= reached:
            if secret.end - secret.start >= _LONGEST_MATCHED and (rest := compiled(_REST).match(text, secret.end)):
                secret = secret._replace(end=rest.end())
            yield secret
            reached = secret.end


def redact(text: str) -> tuple[str, list[str]]:
    """The text without its credentials, and their kinds."""
    parts, kinds, reached = [], [], 0
    for secret in find_secrets(text):
        parts += [text[reached : secret.start], f"[REDACTED {secret.kind}]"]
        kinds.append(secret.kind)
        reached = secret.end
    return "".join(parts) + text[reached:], list(dict.fromkeys(kinds))
