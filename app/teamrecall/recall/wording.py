"""The few words that a recall adds of its own, in the query's language."""

from collections.abc import Iterable
from typing import NamedTuple

from teamrecall.language.scripts import is_japanese
from teamrecall.memory.model import Metadata


class Words(NamedTuple):
    project: str
    other_project: str
    work_unit: str
    other_work_unit: str
    rejected: str
    considered: str
    corrected: str
    corrected_by: str
    correction: str
    correction_above: str
    correction_hidden: str
    in_place_of: str
    it_corrects: str
    spent: str
    weak_reply: str
    stale: str
    stale_once: str
    weak: str
    replaces: str
    superseded: str
    superseded_by: str
    superseded_by_unknown: str
    out_of_force: str
    archive: str
    draft: str
    unchecked: str
    finished: str
    other_version: str
    respelled: str
    nothing_then: str
    nothing_on_this_then: str
    more_then: str
    amended: str
    expired: str
    flagged: str
    reason: str
    see_instead: str
    later: str
    later_is_a_hit: str
    newer: str
    omitted: str
    disagrees: str
    rules: str
    rules_left_out: str
    over_budget: str
    read_the_rest: str
    decisions: str
    catching_up: str
    unavailable: str


ENGLISH = Words(
    project="project {name}",
    other_project="another project: {name}",
    work_unit="ticket {name}",
    other_work_unit="another ticket: {name}",
    rejected="(rejected)",
    considered="(an option)",
    corrected="(replaced by the later entry)",
    corrected_by="[corrected by {id}]",
    correction="Correction (id: {id}, {owner}, {day}): {text}",
    correction_above="Corrected by id: {id}, above.",
    correction_hidden="A note that you may not see corrects this.",
    in_place_of="This replaces: “{statement}”",
    it_corrects="That corrects:",
    spent="The statement that {id} corrected has changed, so that correction is spent.",
    weak_reply="Weak match: these notes may not answer this.",
    stale="An observation from {day}, {days} days old; check it against the current code.",
    stale_once="Check notes over {days} days old against the current code.",
    weak="Weak match; it may not answer this.",
    replaces="Replaces {id}, which is superseded.",
    superseded="Superseded.",
    superseded_by="Superseded by {id}.",
    superseded_by_unknown="Superseded by a note that is not in the store ({name}).",
    out_of_force="No longer in force, or never was: its status is {status}.",
    draft="A private draft from one of this person's conversations; nobody has checked it.",
    unchecked="Shared automatically from a conversation; nobody has checked it.",
    archive="Archived; it may no longer hold.",
    finished="A finished plan or task list; it may not say how things are now.",
    other_version="It is about {name}, not the version asked for.",
    respelled="No note has “{typed}”; these are for “{meant}”.",
    nothing_then="Nothing is dated {period}.",
    nothing_on_this_then="Nothing on this is dated {period}; these notes are of other times.",
    more_then="{count} notes are dated {period}; these are the latest.",
    amended="Partly superseded by {name}.",
    expired="Expired on {day}.",
    flagged="Reported as outdated.",
    reason="Reason: “{reason}”",
    see_instead="See id: {id} instead.",
    later="> Later, and may change {number}: ",
    newer="Newer, if it is on this too: ",
    later_is_a_hit="A later note may change this: id: {id}",
    omitted="Left out: {count} more; find them with recall.",
    rules="Team rules:",
    rules_left_out="Rules left out for lack of room; read those that bear on the work:",
    over_budget="This project's pinned rules take {size:,} characters, and agents are given {budget:,}."
    " The latest {count} are cut down or only named; shorten or unpin some, or use `applies_to`.",
    read_the_rest="… (read it for the rest)",
    disagrees="Disagrees with id: {id}, of {day}.",
    decisions="Latest decisions:",
    catching_up="Search by meaning is still catching up, so some memories are found by their words only.",
    unavailable="Searched by words only: the embedding model is unavailable.",
)
JAPANESE = Words(
    project="プロジェクト {name}",
    other_project="別プロジェクト: {name}",
    work_unit="チケット {name}",
    other_work_unit="別チケット: {name}",
    rejected="（却下）",
    considered="（検討案）",
    corrected="（後の記録で置き換え済み）",
    corrected_by="[{id} で訂正済み]",
    correction="訂正 (id: {id}, {owner}, {day}): {text}",
    correction_above="上の id: {id} で訂正されています。",
    correction_hidden="閲覧できない記憶で訂正されています。",
    in_place_of="訂正前:「{statement}」",
    it_corrects="訂正された記憶:",
    spent="{id} が訂正した記述は書き換えられたため、その訂正は役目を終えました。",
    weak_reply="弱い一致です。以下は答えではないかもしれません。",
    stale="{day}（{days}日前）時点の記録です。現在のコードと照合してください。",
    stale_once="{days}日より古い記憶は現在のコードと照合してください。",
    weak="弱い一致です。答えではないかもしれません。",
    replaces="{id} を置き換えた記憶です。",
    superseded="置き換え済みです。",
    superseded_by="{id} に置き換えられました。",
    superseded_by_unknown="置き換え済みです。後継（{name}）はストアにありません。",
    out_of_force="有効ではありません（ステータス: {status}）。",
    draft="本人の会話から作られた非公開の下書きです。まだ誰も確認していません。",
    unchecked="会話から自動で共有されました。まだ誰も確認していません。",
    archive="アーカイブ済みです。今は当てはまらないかもしれません。",
    finished="完了した計画またはタスク一覧です。現状とは違うかもしれません。",
    other_version="質問とは別のバージョン（{name}）についての記憶です。",
    respelled="「{typed}」を含む記憶がないため、「{meant}」で検索しました。",
    nothing_then="{period} の記憶はありません。",
    nothing_on_this_then="これについて {period} の記憶はありません。以下は別の時期のものです。",
    more_then="{period} の記憶は {count} 件あります。以下は新しいものです。",
    amended="一部は {name} に置き換えられました。",
    expired="{day} に期限切れになりました。",
    flagged="内容が古いと報告されています。",
    reason="理由:「{reason}」",
    see_instead="代わりに id: {id} を参照してください。",
    later="> {number} を変えるかもしれない後の記憶: ",
    newer="同じ話題なら、より新しい記憶: ",
    later_is_a_hit="後の記憶で変わったかもしれません: id: {id}",
    omitted="ほかに {count} 件を省きました。recall で探せます。",
    rules="チームのルール:",
    rules_left_out="収まらなかったルールです。作業に関係するものは read で読んでください:",
    over_budget="このプロジェクトの固定ルールは {size:,} 文字で、エージェントに渡せるのは {budget:,} 文字です。"
    "新しい {count} 件は要点か題名だけ伝えます。短くするか、固定を外すか、`applies_to` を使ってください。",
    read_the_rest="…（続きは read で）",
    disagrees="id: {id}（{day}）と食い違っています。",
    decisions="最近の決定:",
    catching_up="意味検索は準備中です。一部の記憶は単語だけで検索しました。",
    unavailable="埋め込みモデルが使えないため、単語だけで検索しました。",
)


def words_in(japanese: bool) -> Words:
    return JAPANESE if japanese else ENGLISH


def words_for(memories: Iterable[Metadata]) -> Words:
    return words_in(is_japanese(" ".join(memory.title + memory.summary for memory in memories)))
