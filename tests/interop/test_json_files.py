import pytest
from engines import ask_limno, ask_spark, assert_same

FILES = [
    ['{"b": 1, "a": "x"}\n{"a": null, "c": {"z": [1, 2], "y": {}}}', '{"b": 2.5, "c": {"x": true}}'],
    ['{"a": 1}\n\n{"a": "two"}\n{"a": [3]}\n{"a": {"k":4}}'],
    ['{"big": 123456789012345678901234567890}\n{"big": 1, "none": null, "empty": []}'],
    ['[{"a": 1}, {"a": 2}]\n{"a": 3, "l": [{"p": 1}, null, {"q": "r"}]}'],
    ["{'a': 'it\\'s \"so\"', 'x': NaN}\r\n{\"a\": \"\\u00e9\", \"x\": 1e3}\r\n"],
]


@pytest.mark.parametrize("texts", FILES)
def test_files_have_the_schema_and_rows_that_spark_infers(spark, tmp_path, texts):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.json").write_text(text)
    query = f"SELECT * FROM json.`{tmp_path}/*.json` ORDER BY 1, 2" if len(texts) > 1 else None
    query = query or f"SELECT * FROM json.`{tmp_path}`"
    ours, theirs = ask_limno(query), ask_spark(spark, query)
    assert ours.names == theirs.names
    assert_same(ours, theirs)
