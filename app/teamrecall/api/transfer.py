"""Bringing notes in, and taking memories out."""

from typing import Annotated

from fastapi import APIRouter, Query

from teamrecall.api.context import Using, Who, example
from teamrecall.saving.exporting import Export, ExportRequest, export
from teamrecall.saving.importing import ImportReply, ImportRequest, import_files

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
    return import_files(services.files, services.recaller.aliases(), request, caller)


@router.get("/export")
def hand_out(request: Annotated[ExportRequest, Query()], services: Using, caller: Who) -> Export:
    """Whole memories, the most reused first."""
    return export(services.reader, services.metrics, request, caller)
