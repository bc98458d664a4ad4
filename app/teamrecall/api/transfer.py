"""Bringing notes in, and taking memories out."""

from typing import Annotated

from fastapi import APIRouter, Query

from teamrecall.api.context import Using, Who, example
from teamrecall.reading.export import Export, ExportRequest
from teamrecall.sources.shapes import ImportReply, ImportRequest

router = APIRouter(tags=["import and export"])


@router.post("/import")
def take_in(
    request: Annotated[
        ImportRequest, example(files=[{"source": "notes/hello.md", "content": "SGVsbG8u"}], dry_run=True)
    ],
    services: Using,
    caller: Who,
) -> ImportReply:
    """Creates or updates one memory for each raw file. A file that cannot be taken fails alone."""
    return services.importer.take_in(request, caller.named(request.claimed_name))


@router.get("/export")
def hand_out(request: Annotated[ExportRequest, Query()], services: Using, caller: Who) -> Export:
    """Whole memories, the most reused first."""
    return services.exporter.export(request, caller.named(request.caller))
