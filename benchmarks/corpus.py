"""Generated stores of any size: sample data, with planted memories whose questions are known.

Filler is drawn word by word from the real frequencies of Japanese and English, around a few software terms for each
memory. It has a natural vocabulary, and no natural grammar.
"""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from itertools import accumulate
from pathlib import Path
from typing import Any

from wordfreq import get_frequency_dict

from teamrecall.memory import header
from teamrecall.memory.place import Place, folder_name

Row = dict[str, Any]
PROJECTS = [f"project-{number}" for number in range(12)]
SAMPLE_SET = Path(__file__).parent.parent / "app" / "teamrecall" / "sample_set"
_PHASES = ("requirements", "investigation", "design", "implementation", "review", "test")
_PLANTED_SERVICES = 20
# A fact in English and Japanese, and a question about it in other words in each.
_FACTS = [
    ("The {} service retries failed calls {} times.", "{} サービスは失敗した呼び出しを{}回リトライする。",
     "how often does {} try again after an error?", "{} の再試行は何回まで？"),
    ("Logs of {} are deleted after {} days.", "{} のログは{}日後に削除される。",
     "how long can I look back in the logs of {}?", "{} のログの保存期間は？"),
    ("{} was down for {} minutes when its disk filled up.", "{} はディスクが満杯になり{}分間ダウンした。",
     "what caused the {} outage?", "{} の障害の原因は？"),
    ("A release of {} needs {} approvals.", "{} のリリースには{}人の承認が要る。",
     "who has to sign off before {} ships?", "{} を本番に出す前に何人がOKする？"),
    ("{} keeps query results in its cache for {} seconds.", "{} はクエリの結果を{}秒キャッシュする。",
     "how stale can cached answers from {} be?", "{} のキャッシュはいつ切れる？"),
]  # fmt: skip


def rows(file: Path) -> list[Row]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8-sig").split("\n") if line.strip()]


@cache
def _vocabulary(japanese: bool) -> tuple[list[str], list[float], list[str]]:
    frequencies = get_frequency_dict("ja" if japanese else "en")
    words = [word for word in list(frequencies)[:60_000] if word.isalpha() and word.isascii() != japanese]
    groups = (files("teamrecall.language") / "glossary.txt").read_text(encoding="utf-8").splitlines()
    terms = [
        term
        for group in groups
        if group[:1] != "#"
        for term in group.split(", ")
        if term and term.isascii() != japanese
    ]
    return words, list(accumulate(frequencies[word] for word in words)), terms


def filler(number: int) -> Row:
    """The same for the same number, so a larger store contains every smaller one."""
    chance = random.Random(number)
    japanese = chance.random() < 0.5
    words, weights, terms = _vocabulary(japanese)
    topic = [
        *chance.sample(terms, 4),
        f"{chance.choice(_vocabulary(False)[2]).replace(' ', '_')}_{chance.randrange(300)}",
    ]
    glue, stop = ("", "。") if japanese else (" ", ". ")

    def sentence() -> str:
        drawn = chance.choices(words, cum_weights=weights, k=chance.randint(8, 16)) + chance.sample(topic, 2)
        chance.shuffle(drawn)
        return glue.join(drawn).capitalize() + stop

    def section() -> str:
        text = ""
        while len(text) < (70 if japanese else 200):
            text += sentence()
        return f"## {chance.choice(topic)}\n\n{text.strip()}"

    return {
        "id": f"filler-{number}",
        "title": glue.join(topic[:3]),
        "project": PROJECTS[min(int(chance.expovariate(0.3)), len(PROJECTS) - 1)],
        "owner": f"member-{chance.randrange(12)}",
        "work_unit": f"TASK-{number // 40}",
        "phase": chance.choice(_PHASES),
        "created": (datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=chance.randrange(24_000))).isoformat(),
        "body": "\n\n".join(section() for _ in range(chance.randint(1, 5))),
    }


def planted() -> tuple[list[Row], list[Row]]:
    """Memories and their queries: the sample set, and five facts each about services with like names."""
    memories = [row | {"project": PROJECTS[0]} for row in rows(SAMPLE_SET / "corpus.jsonl")]
    queries = [row | {"home": PROJECTS[0]} for row in rows(SAMPLE_SET / "queries.jsonl")]
    chance = random.Random(0)
    names = chance.sample([word for word in _vocabulary(False)[0][8000:12_000] if len(word) > 4], _PLANTED_SERVICES)
    for service, name in enumerate(names):
        for number, fact in enumerate(_FACTS):
            memory_id, project = f"planted-{service}-{number}", PROJECTS[service % len(PROJECTS)]
            body = chance.choice(fact[:2]).format(name, chance.randint(2, 60))
            memories.append({"id": memory_id, "project": project, "body": body})
            queries.append({"query": chance.choice(fact[2:]).format(name), "wanted": [memory_id], "home": project})
    return memories, queries


def store_of(size: int) -> Iterator[Row]:
    memories, _ = planted()
    yield from memories
    yield from map(filler, range(size - len(memories)))


def write_imported(store: Path, row: Row) -> None:
    """As an import would leave a repository's file, which may have frontmatter of its own."""
    document = header.split(row["body"])
    ours = {"id": row["id"], "imported_from": row["source"], "import_state": "unknown"}
    head = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in ours.items())
    folder = store.joinpath(*Place.of({"project": row["project"]}).folders())
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{row['id']}.md").write_bytes(f"---\n{head}{document.header}\n---\n{document.body}\n".encode())


def write_memory(store: Path, row: Row) -> None:
    fields = {"created": "2026-01-01T00:00:00Z"} | {key: value for key, value in row.items() if key != "body" and value}
    folder = store.joinpath(*Place.of({axis: row.get(axis) for axis in ("project", "owner")}).folders())
    folder.mkdir(parents=True, exist_ok=True)
    head = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    (folder / f"{folder_name(str(row['id']))}.md").write_bytes(f"---\n{head}---\n{row['body']}\n".encode())
