"""We read sqlite-vec's private tables, because its public way is far too slow for a start."""

import numpy as np

from teamrecall.index.sqlite import schema, vectors
from teamrecall.runtime.database import SqliteFile, execute, fetch

CHANGED = "sqlite-vec keeps its vectors differently now; mend `vectors.everything` before widening its range"


def test_the_private_tables_have_the_shape_that_we_read(tmp_path):
    written = dict(enumerate(np.random.default_rng(0).integers(-127, 128, (300, 8), np.int8).tolist(), 1))
    with SqliteFile(tmp_path / "index.db", durable=False, prepare=vectors.load_extension).write() as connection:
        schema.create(connection)
        vectors.adopt(connection, "sample", 8)
        for table, columns in [("vectors_chunks", "chunk_id validity rowids"), ("vectors_vector_chunks00", "vectors")]:
            assert {row[1] for row in fetch(connection, f"PRAGMA table_info({table})")} >= set(columns.split()), CHANGED
        for chunk, vector in written.items():
            row = chunk, np.array(vector, np.int8).tobytes()
            execute(connection, "INSERT INTO vectors (rowid, embedding) VALUES (?, vec_int8(?))", *row)
        for chunk in (1, 129, 300):
            vectors.remove(connection, chunk)
            del written[chunk]
        blocks = [zip(ids.tolist(), rows.tolist(), strict=True) for ids, rows in vectors.everything(connection)]
    assert {chunk: vector for block in blocks for chunk, vector in block} == written, CHANGED
