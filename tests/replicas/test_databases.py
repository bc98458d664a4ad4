"""PostgreSQL as companies run it: several hosts, idle time-outs, other defaults and limited rights."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import update

from teamrecall.errors import Unavailable
from teamrecall.replicas.opening import open_database
from teamrecall.runtime import postgres
from teamrecall.state import meta, tables
from teamrecall.transfer import to_database
from tests.postgres import Cluster
from tests.support import Team, eventually


def name_of(url):
    return url.rpartition("/")[2]


def test_a_standby_is_promoted_and_the_replica_follows(replica):
    with Cluster() as primary:
        name = name_of(primary.new_database(with_tables=True))
        with primary.standby() as standby:
            url = f"postgresql://sample@127.0.0.1:{standby.port},127.0.0.1:{primary.port}/{name}"
            one = replica("one", database_url=url).start()
            before = one.save("Badgers dig.")["id"]
            eventually(lambda: standby.sql(name, "SELECT 1 FROM documents"))
            primary.stop()
            one.save("Moles dig.", status=503)
            standby.promote()
            eventually(lambda: one.http.post("/save", json={"body": "Voles dig.", "mode": "create"}).is_success)
            assert (one.ids("badgers"), len(one.get("/memories")["items"])) == ([before], 2)
            one.stop()
        primary.start()


def test_the_url_may_name_a_socket(cluster, database):
    with closing(open_database(cluster.socket_url(name_of(database)))) as opened, opened.read() as connection:
        assert connection.exec_driver_sql("SELECT inet_client_addr()").scalar() is None


def test_a_connection_that_the_server_closed_is_replaced(cluster, database):
    open_database(database).close()
    cluster.sql("postgres", f"ALTER DATABASE {name_of(database)} SET idle_session_timeout = '300ms'")
    with closing(postgres.Postgres(database)) as opened:
        for _ in range(2):
            with opened.write() as connection:
                meta.put(connection, "a", "b")
            is_open = f"SELECT 1 FROM pg_stat_activity WHERE datname = '{name_of(database)}'"
            eventually(lambda is_open=is_open: not cluster.sql("postgres", is_open))


@pytest.mark.parametrize("default", ["default_transaction_isolation = 'serializable'", "statement_timeout = 100"])
def test_writers_take_turns_whatever_the_defaults(cluster, database, default):
    cluster.sql("postgres", f"ALTER DATABASE {name_of(database)} SET {default}")

    def count(_):
        with closing(open_database(database)) as opened:
            for _ in range(10):
                with opened.write() as connection:
                    number = int(meta.get(connection, "count") or 0)
                    connection.exec_driver_sql(f"SELECT pg_sleep({0.01 if number else 0.2})")
                    meta.put(connection, "count", str(number + 1))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(count, range(3)))
    assert cluster.sql(database, "SELECT value FROM meta WHERE name = 'count'") == [("30",)]


def test_a_healthy_statement_may_take_longer_than_a_silence(database, monkeypatch):
    monkeypatch.setattr(postgres, "_SILENCE_SECONDS", postgres._CONNECT_SECONDS + 1)
    with closing(postgres.Postgres(database)) as opened, opened.read() as connection:
        assert connection.exec_driver_sql("SELECT 1 FROM pg_sleep(3.5)").scalar() == 1


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_another_encoding_is_refused_with_the_cure(cluster, encoding):
    cluster.sql("postgres", f"CREATE DATABASE in_{encoding} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    with pytest.raises(Unavailable, match=f"{encoding}.*CREATE DATABASE"):
        open_database(cluster.url(f"in_{encoding.lower()}"))


def test_missing_rights_are_named_and_a_schema_of_its_own_is_enough(cluster, database, tmp_path):
    cluster.sql(database, "CREATE ROLE limited LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    url = database.replace("sample@", "limited@")
    with pytest.raises(Unavailable, match="GRANT USAGE, CREATE ON SCHEMA public TO limited"):
        open_database(url)
    open_database(database).close()
    with pytest.raises(Unavailable, match="GRANT SELECT, INSERT"):
        open_database(url)
    cluster.sql(database, "DROP SCHEMA public CASCADE; CREATE SCHEMA AUTHORIZATION limited")
    with Team(tmp_path, database_url=url) as team:
        assert team.save("Badgers dig.")["action"] == "created"


def test_a_running_replica_waits_for_an_interrupted_transfer(tmp_path, database, monkeypatch):
    with Team(tmp_path / "first") as first, Team(tmp_path / "replica", database_url=database) as running:
        saved = first.save("Badgers dig.")["id"]
        first.recall("badgers")
        first.get("/stats")
        with first.services.state.write() as connection:  # as the first release allowed
            for table in (tables.recalls, tables.ledger, tables.days):
                connection.execute(update(table).values(project="".join(map(chr, range(0x4E00, 0x4E00 + 6000)))))
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(to_database, "copy_state", lambda *_: 1 / 0)
            to_database.to_database(first.settings, database, "first")
        running.save("Moles dig.", status=503)
        running.get("/memories", status=503)
        to_database.to_database(first.settings, database, "first")
        assert running.ids("badgers") == [saved]


def test_a_file_that_is_deleted_from_the_cache_is_fetched_again(tmp_path, database):
    with Team(tmp_path, database_url=database) as team:
        saved = team.save("Badgers dig.")
        (team.store / saved["path"]).unlink()
        assert team.get(f"/memories/{saved['id']}")["body"] == "Badgers dig."
        (team.store / saved["path"]).unlink()
        eventually((team.store / saved["path"]).exists)
        assert team.ids("badgers") == [saved["id"]]
        team.store.rename(tmp_path / "away")
        team.settle()  # which publishes the copy, as git sync does
        assert team.get(f"/memories/{saved['id']}")["body"] == "Badgers dig."
        eventually(lambda: team.ids("badgers") == [saved["id"]])
