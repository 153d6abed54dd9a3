"""Reads base64 Arrow messages or Parquet files from standard input, and prints their rows as JSON that loses nothing."""
import base64
import datetime
import json
import math
import sys

import pyarrow as pa
from pyarrow import parquet


def instant(ticks, decimals):
    seconds, fraction = divmod(ticks, 10**decimals)
    whole = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)
    return f"{whole.isoformat()}.{fraction:0{decimals}}"


def show(scalar):
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_struct(kind):
        return {field.name: show(scalar[position]) for position, field in enumerate(kind)}
    if pa.types.is_list(kind):
        return [show(element) for element in scalar.values]
    if pa.types.is_timestamp(kind):
        return instant(scalar.value, {"us": 6, "ns": 9}[kind.unit]) + {None: "", "UTC": "Z"}[kind.tz]
    value = scalar.as_py()
    if pa.types.is_time(kind):
        return value.isoformat("microseconds")
    if pa.types.is_date(kind):
        return value.isoformat()
    if pa.types.is_decimal(kind):
        return format(value, "f").rstrip("0").rstrip(".") if kind.scale else format(value, "f")
    if pa.types.is_integer(kind):
        return str(value)
    if pa.types.is_binary(kind):
        return base64.b64encode(value).decode()
    if pa.types.is_floating(kind) and not math.isfinite(value):
        return json.dumps(value)
    return value


def read(schema, record_batch):
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(schema)))
    batch = pa.ipc.read_record_batch(pa.py_buffer(base64.b64decode(record_batch)), schema)
    batch.validate(full=True)
    return [show(row) for row in batch.to_struct_array()]


def leaves(array):
    if pa.types.is_struct(array.type):
        return [leaf for member in array.flatten() for leaf in leaves(member)]
    return leaves(array.flatten()) if pa.types.is_list(array.type) else [array]


def check_statistics(group, rows):
    """Holds a row group's statistics against each column's values, or against those that pyarrow writes for them."""
    for position, leaf in enumerate(leaves(rows)):
        found, values = group.column(position).statistics, leaf.drop_null()
        assert found.null_count == group.column(position).num_values - len(values), found
        if len(values) == 0 or pa.types.is_floating(leaf.type) and any(map(math.isnan, values.to_pylist())):
            assert not found.has_min_max, found
            continue
        if found.physical_type == "BYTE_ARRAY":
            texts = values.cast(pa.binary()).to_pylist()
            bounds, exact = (found.min_raw, found.max_raw), (min(texts), max(texts))
            assert exact[0].startswith(bounds[0]) and exact[1] <= bounds[1], (bounds, exact)
            assert all(bound == value or len(value) > 64 for bound, value in zip(bounds, exact)), (bounds, exact)
            continue
        copy = pa.BufferOutputStream()
        parquet.write_table(pa.table({"v": values}), copy)
        wanted = parquet.read_metadata(pa.BufferReader(copy.getvalue())).row_group(0).column(0).statistics
        bounds = ("min", "max") if pa.types.is_decimal(leaf.type) else ("min_raw", "max_raw")
        assert all(repr(getattr(found, bound)) == repr(getattr(wanted, bound)) for bound in bounds), (found, wanted)


def read_parquet(content):
    file = parquet.ParquetFile(pa.BufferReader(base64.b64decode(content)))
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group, use_threads=False).to_struct_array().combine_chunks()
        rows.validate(full=True)
        check_statistics(file.metadata.row_group(group), rows)
        yield from map(show, rows)


files = json.load(sys.stdin)
json.dump([row for file in files for row in (read if len(file) == 2 else read_parquet)(*file)], sys.stdout)
