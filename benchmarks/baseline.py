"""The plain way, to compare with: sentence-transformers in torch, an exact sqlite-vec scan, and FTS5 over all terms.

It reads the same index.db, and does no more than rank. Its int8 scan is quicker than the usual float32 one.
"""

from typing import Any

import uvicorn
from fastapi import FastAPI

from teamrecall.config import Settings
from teamrecall.index.sqlite.vectors import load_extension, quantised
from teamrecall.language.models.torch_models import TorchEmbedder
from teamrecall.language.terms import terms
from teamrecall.runtime.database import driver

settings, app = Settings(), FastAPI()
embedder = TorchEmbedder(settings.embedder, "cpu")
index = driver().connect(str(settings.data_dir / "index.db"), check_same_thread=False)
load_extension(index)


@app.get("/healthz")
def health() -> str:
    return "ready"


@app.post("/recall")
def recall(request: dict[str, Any]) -> dict[str, Any]:
    nearest = "SELECT rowid, 1 - distance FROM vectors WHERE embedding MATCH vec_int8(?) AND k = 50"
    scores = dict(index.execute(nearest, (quantised(embedder.query(request["query"])),)))
    if wanted := " OR ".join(f'"{term}"' for term in terms(request["query"])):
        matches = index.execute(
            "SELECT rowid, rank FROM words WHERE words MATCH ? ORDER BY rank LIMIT 50", (wanted,)
        ).fetchall()
        floor = min(scores.values())
        scores |= {chunk: scores.get(chunk, floor) + 0.2 * rank / matches[0][1] for chunk, rank in matches}
    owner = "SELECT memories.id FROM chunks JOIN memories ON key = memory WHERE chunks.id = ?"
    best = sorted(scores, key=lambda chunk: -scores[chunk])[:3]
    return {"hits": [{"id": index.execute(owner, (chunk,)).fetchone()[0]} for chunk in best]}


uvicorn.run(app, port=settings.port, log_level="warning")
