"""Writes facts with pyarrow, and checks what dimjoin made of them. PyArrowIT runs this.

    facts.py write SOURCE SEED
    facts.py check SOURCE OUTPUT_DIRECTORY STEP    where every STEP-th row was kept
"""
import datetime
import decimal
import glob
import random
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 400


def write(path, seed):
    rng = random.Random(seed)

    def column(kind, value):
        return pa.array([None if rng.random() < 0.2 else value(i) for i in range(ROWS)], kind)

    frame = pd.DataFrame({
        "id": range(ROWS),
        "k": ["u%d" % (i % 3) for i in range(ROWS)],
        "category": pd.Categorical([rng.choice("abc") for _ in range(ROWS)]),
        "nullable": pd.array([None if i % 5 == 0 else i for i in range(ROWS)], dtype="Int64"),
        "secret": "dropped by the job",
    }, index=pd.Index([i * i for i in range(ROWS)], name="serial"))
    table = pa.Table.from_pandas(frame)
    columns = {
        "last_day": column(pa.timestamp("us", "UTC"), lambda i: datetime.datetime(9999, 12, 31)),
        "zoned": column(pa.timestamp("ns", "Asia/Shanghai"), lambda i: rng.getrandbits(60)),
        "local": column(pa.timestamp("ns"), lambda i: -rng.getrandbits(60)),
        "duration": column(pa.duration("ms"), lambda i: i),
        "clock": column(pa.time64("ns"), lambda i: i * 1000003),
        "large": column(pa.large_string(), lambda i: "text %d" % i),
        "view": column(pa.string_view(), lambda i: "view %d" % i),
        "unsigned": column(pa.uint64(), lambda i: rng.getrandbits(64)),
        "split": column(pa.int32(), lambda i: rng.getrandbits(31)),
        "half": pa.array(np.array([rng.uniform(-9, 9) for _ in range(ROWS)], np.float16)),
        "uuid": column(pa.uuid(), lambda i: rng.randbytes(16)),
        "huge": column(pa.decimal256(50, 2), lambda i: decimal.Decimal(i)),
        "pair": pa.array([[i, -i] for i in range(ROWS)], pa.list_(pa.int16(), 2)),
        "stamps": column(pa.large_list(pa.timestamp("ns", "UTC")), lambda i: [i] * (i % 4)),
        "nested": column(
            pa.struct([("at", pa.time32("ms")), ("tags", pa.map_(pa.string(), pa.uint8()))]),
            lambda i: {"at": i, "tags": [("a", i % 256)]}),
    }
    for name in rng.sample(sorted(columns), len(columns)):
        table = table.append_column(name, columns[name])
    pq.write_table(
        table, path, row_group_size=rng.randint(90, 300), data_page_size=1,
        write_batch_size=rng.randint(1, 60), data_page_version=["1.0", "2.0"][seed % 2],
        compression=["snappy", "zstd", "lz4", "none"][seed % 4],
        use_dictionary=["category", "large"],
        column_encoding={"split": "BYTE_STREAM_SPLIT", "id": "DELTA_BINARY_PACKED"},
        write_page_checksum=True, write_page_index=seed > 1)


def check(source, directory, step):
    [path] = glob.glob(directory + "/*.parquet")
    before, after = pq.ParquetFile(source), pq.ParquetFile(path, page_checksum_verification=True)
    expected = before.read().drop_columns(["secret"])
    written = after.read()
    added = ["city", "since", "seen", "tags"]
    assert written.column_names == expected.column_names + added, written.column_names
    for field in expected.schema:
        own = written.schema.field(field.name)
        assert own.equals(field), (own, field)
        plain = [table[field.name].cast(pa.int64()) if field.name == "clock" else table[field.name]
                 for table in (written, expected)]
        assert plain[0].to_pylist() == plain[1].to_pylist()[::step], field.name
    leaves = {leaf.path: leaf for leaf in after.schema}
    for leaf in before.schema:
        assert leaf.path == "secret" or leaves[leaf.path].equals(leaf), leaf
    cities = [["Xian", "Harbin", None][i % 3] for i in range(0, ROWS, step)]
    assert written["city"].to_pylist() == cities
    assert written.schema.field("seen").type == pa.timestamp("us", "UTC")
    assert written["since"][0].as_py() == datetime.date(1500, 1, 1)

    names = ["nullable", "zoned", "category"]
    frames = [file.read(names, use_pandas_metadata=True).to_pandas() for file in (after, before)]
    pd.testing.assert_frame_equal(frames[0], frames[1].iloc[::step], check_categorical=False)
    assert b"secret" not in written.schema.metadata[b"pandas"]


if sys.argv[1] == "write":
    write(sys.argv[2], int(sys.argv[3]))
else:
    check(sys.argv[2], sys.argv[3], int(sys.argv[4]))
