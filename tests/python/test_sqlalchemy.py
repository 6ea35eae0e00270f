"""The `limno://` dialect, as pandas and other programs use it."""

import datetime as dt
from decimal import Decimal

import pandas as pd
import pytest
import sqlalchemy as sa
from sqlalchemy import orm

import limno

HOSTILE = "it's \\ 100% ? :a ${x} `\n"
NOON = dt.datetime(2024, 6, 1, 12)


@pytest.fixture
def engine(db, tmp_path):
    return sa.create_engine(f"limno:///{tmp_path}/warehouse")


def test_to_sql_stores_each_type_in_one_commit(engine, db):
    frame = pd.DataFrame(
        {
            "id": [1, 2**60],
            "unit price": [0.1, None],
            "order": [None, HOSTILE],
            "on": [True, False],
            "day": [NOON.date(), None],
            "local": [NOON, None],
            "instant": pd.to_datetime([NOON, NOON]).tz_localize("Asia/Tokyo"),
        }
    )
    assert frame.to_sql("sales", engine) == 2
    result = db.sql("SELECT * FROM sales ORDER BY id")
    assert result.types == "bigint bigint double string boolean date timestamp_ntz timestamp".split()
    instant = dt.datetime(2024, 6, 1, 3, tzinfo=dt.timezone.utc)
    assert result.fetchall() == [
        (0, 1, 0.1, None, True, NOON.date(), NOON, instant),
        (1, 2**60, None, HOSTILE, False, None, None, instant),
    ]
    assert db.sql("SELECT count(*) FROM history(sales)").fetchall() == [(2,)]
    assert sorted(pd.read_sql_table("sales", engine)["id"]) == [1, 2**60]


def test_to_sql_fails_appends_or_replaces(engine, db):
    db.sql("CREATE DATABASE shop")
    frame, place = pd.DataFrame({"n": [1, 2]}), {"name": "t", "con": engine, "schema": "shop", "index": False}
    frame.to_sql(**place)
    with pytest.raises(ValueError, match="already exists"):
        frame.to_sql(**place)
    frame.to_sql(**place, if_exists="append", method="multi")
    assert pd.read_sql("SELECT sum(n) AS n FROM shop.t", engine)["n"].tolist() == [6]
    pd.DataFrame({"s": ["a"]}).to_sql(**place, if_exists="replace")
    assert db.sql("TABLE shop.t").fetchall() == [("a",)]


def test_the_catalog_is_reflected(engine, db):
    db.sql("""
        CREATE DATABASE shop;
        CREATE TABLE shop.t (a DECIMAL(5, 2) COMMENT 'price', b ARRAY<INT>, c VARCHAR(3), day DATE)
        PARTITIONED BY (day) COMMENT 'sales';
        CREATE VIEW shop.v AS SELECT a FROM shop.t
    """)
    found = sa.inspect(engine)
    assert (found.default_schema_name, found.get_schema_names()) == ("default", ["default", "shop"])
    assert (found.get_table_names("shop"), found.get_view_names("shop")) == (["t"], ["v"])
    assert [found.has_table("v", schema) for schema in ("shop", None, "none")] == [True, False, False]
    assert "SELECT a FROM shop.t" in found.get_view_definition("v", "shop")
    table = sa.Table("t", sa.MetaData(), schema="shop", autoload_with=engine)
    types = [column.type.compile(engine.dialect) for column in table.columns]
    assert types == ["DECIMAL(5, 2)", "array<int>", "VARCHAR(3)", "DATE"]
    assert (table.comment, table.c.a.comment) == ("sales", "price")
    assert sa.Table("v", sa.MetaData(), schema="shop", autoload_with=engine).columns.keys() == ["a"]
    with pytest.raises(sa.exc.NoSuchTableError):
        sa.Table("missing", sa.MetaData(), autoload_with=engine)


def test_expressions_mean_what_they_say(engine, db):
    db.sql("CREATE TABLE t AS SELECT id, concat('a_', id) AS s FROM range(5)")
    t = sa.Table("t", sa.MetaData(), autoload_with=engine)
    ids = sa.select(t.c.id).order_by(t.c.id)
    values = [HOSTILE, b"\0'", NOON, NOON.date(), Decimal("1.50"), True]
    with engine.connect() as connection:
        for query, rows in [
            (ids.limit(2).offset(1), [(1,), (2,)]),
            (ids.offset(4), [(4,)]),
            (ids.where(t.c.id.in_([])), []),
            (ids.where(t.c.id.in_([1, 9]), t.c.s.contains("_", autoescape=True)), [(1,)]),
            (ids.where(t.c.s.regexp_match(r"_[3]"), t.c.s.ilike("A%")), [(3,)]),
            (sa.select(t.c.s + "!", sa.cast(t.c.id, sa.String)).where(t.c.id == 3), [("a_3!", "3")]),
            (sa.select(*map(sa.literal, values)), [tuple(values)]),
        ]:
            assert connection.execute(query).fetchall() == rows
            written = query.compile(engine, compile_kwargs={"literal_binds": True})
            assert db.sql(str(written)).fetchall() == rows


def test_the_orm_writes_and_reads(engine):
    class City(orm.declarative_base()):
        __tablename__ = "cities"
        id = sa.Column(sa.Integer, primary_key=True)
        name = sa.Column(sa.String(20), nullable=False, index=True)
        rank = sa.Column(sa.Numeric, server_default="1.5")

    City.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add_all([City(id=1, name="Oslo"), City(id=2, name="Rome")])
        session.commit()
        session.get(City, 1).name = "Bergen"
        session.delete(session.get(City, 2))
        session.commit()
        assert [(city.name, city.rank) for city in session.query(City)] == [("Bergen", Decimal("1.5"))]
    City.metadata.drop_all(engine)
    with pytest.raises(sa.exc.CompileError, match="unique"):
        sa.Table("u", sa.MetaData(), sa.Column("n", sa.Integer, unique=True)).create(engine)


@pytest.mark.filterwarnings("error")
def test_a_rollback_says_that_it_undid_nothing(engine, db):
    with pytest.warns(limno.Warning, match="nothing was rolled back"), pytest.raises(KeyError):
        with engine.begin() as connection:
            connection.exec_driver_sql("CREATE TABLE t (n INT)")
            raise KeyError
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("INSERT INTO t VALUES (1)")
    assert db.sql("TABLE t").fetchall() == [(1,)]


def test_a_schema_may_name_its_catalog(engine, db):
    db.sql("CREATE CATALOG `my-dev`; CREATE SCHEMA `my-dev`.bronze")
    pd.DataFrame({"n": [1]}).to_sql("t", engine, schema="my-dev.bronze", index=False)
    assert sa.inspect(engine).get_table_names("my-dev.bronze") == ["t"]
    assert pd.read_sql_table("t", engine, schema="my-dev.bronze")["n"].tolist() == [1]


def test_the_url_takes_what_connect_does(engine, db):
    db.sql("CREATE DATABASE shop")
    url = f"{engine.url}?database=shop&memory_limit=1GB&spark.sql.session.timeZone=Asia/Tokyo"
    with sa.create_engine(url).connect() as connection:
        row = connection.exec_driver_sql("SELECT current_database(), current_timezone()").one()
        assert row == ("shop", "Asia/Tokyo")
    for wrong in ("limno://folder", "limno://?databse=shop"):
        with pytest.raises(sa.exc.ArgumentError):
            sa.create_engine(wrong)


def test_a_name_is_never_read_as_a_variable(engine):
    table = sa.Table("uploaded", sa.MetaData(), sa.Column("${env:HOME}", sa.Integer))
    with pytest.raises(sa.exc.CompileError, match="as a variable"):
        table.create(engine)
