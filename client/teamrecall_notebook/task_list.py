"""Reads tasks.csv: `id,title` rows or a bare list of titles, however Excel or a person saved it."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from typing import NamedTuple

from teamrecall_notebook.notebook import NotebookError, fold, short_id

_OF_A_TASK = r"(?:(?:task|issue|ticket)[ _-]?|タスク|課題|チケット)?"
_ID_HEAD = re.compile(_OF_A_TASK + r"(?:id|key|no\.?|number|#|番号|キー)")
_TITLE_HEADS = [  # the surest first
    re.compile(_OF_A_TASK + r"(?:title|name|summary|subject|タイトル|件名|名|要約|題名)|task|タスク"),
    re.compile(_OF_A_TASK + r"(?:description|text|what|todo|内容|概要|説明|作業(?:内容)?)"),
]
Row = tuple[int, list[str]]  # with its line


class Task(NamedTuple):
    id: str
    title: str


def id_key(task_id: str) -> str:
    """Excel turns 007 into 7, and that must lose no progress."""
    return re.sub(r"^0+(?=\d+$)", "", fold(task_id))


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, row) for row in reader if row]
    except csv.Error as error:
        raise NotebookError(f"tasks.csv, line {reader.line_num}: {error}; check its quotes") from None
    return [(line, row) for line, row in rows if "".join(row).strip() and not re.match(r"sep=|# ", row[0])]


def _with_header(rows: list[Row], delimiter: str) -> list[tuple[int, str, str]] | None:
    for position, (header_line, row) in enumerate(rows[:10]):  # a caption may stand above the header
        heads = [fold(cell) for cell in row]
        id_at = next((at for at, head in enumerate(heads) if _ID_HEAD.fullmatch(head)), None)
        title_at = next((at for known in _TITLE_HEADS for at, head in enumerate(heads) if known.fullmatch(head)), None)
        if title_at is None and id_at is not None:
            others = [at for at, head in enumerate(heads) if head and at != id_at]
            if len(others) > 1:
                raise NotebookError(f"tasks.csv, line {header_line}: which column holds the tasks? Name it `title`")
            title_at = others[0] if others else None
        if title_at is None or (id_at is None and (position or re.search(r"[;\t]", "".join(row)))):
            continue
        is_last = title_at == len(heads) - 1  # then a comma that was typed without quotes is part of the title
        glue = ", " if delimiter == "," else delimiter
        return [
            (
                line,
                "" if id_at is None else "".join(cells[id_at : id_at + 1]),
                glue.join(filter(str.strip, cells[title_at : None if is_last else title_at + 1])),
            )
            for line, cells in rows[position + 1 :]
            if [fold(cell) for cell in cells] != heads
        ]
    return None


def _entries(text: str) -> list[tuple[int, str, str]]:
    tables = {delimiter: _rows(text, delimiter) for delimiter in ",;\t，"}
    for delimiter, rows in tables.items():
        if (entries := _with_header(rows, delimiter)) is not None:
            return entries
    for rows in tables.values():
        if rows and all(
            len(row) > 1 and row[1].strip() and re.fullmatch(r"[\w.-]*\d[\w.-]*", row[0].strip(), re.ASCII)
            for _, row in rows
        ):
            return [(line, row[0], ", ".join(filter(str.strip, row[1:]))) for line, row in rows]
    lines = text.split("\n")
    return [(line, "", _bare_title(lines[line - 1], row)) for line, row in tables[","]]


def _bare_title(line: str, cells: list[str]) -> str:
    """The line as it was typed, unless Excel put it in quotes."""
    line = line.strip().rstrip(",")
    return re.sub(r"^[-*・] +", "", cells[0] if line.endswith('"') and not "".join(cells[1:]) else line)


def read_tasks(text: str) -> list[Task]:
    """A task without an id gets one from its title, so that rows can be added and reordered."""
    if text.count('"') % 2 and (opened := re.search(r'(?m)(?:^|[,;\t] *)"(?:[^"]|"")*\Z', text)):
        line = text.count("\n", 0, opened.start()) + 1
        raise NotebookError(f"tasks.csv, line {line}: a quote is never closed; close it")
    tasks, lines, repeats = [], dict[str, int](), Counter[str]()
    for line, task_id, title in _entries(text):
        task_id, title = " ".join(task_id.split()), " ".join(title.split())
        if not title:
            if task_id:
                raise NotebookError(f"tasks.csv, line {line}: {task_id!r} has no title; write the row as `id,title`")
            continue
        if not task_id:
            repeats[fold(title)] += 1
            task_id = short_id(f"{fold(title)} {repeats[fold(title)]}")
        if lines.setdefault(id_key(task_id), line) != line:
            raise NotebookError(
                f"tasks.csv, line {line}: the id {task_id} is on line {lines[id_key(task_id)]} too; change one"
            )
        tasks.append(Task(task_id, title))
    return tasks
