"""The JSON Lines reader."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eqa_nav.errors import InputFileError, ParameterError
from eqa_nav.storage.jsonl import read_jsonl

MAX_BYTES = 2**20


def parse_row(entry, source_location):
    if "invalid" in entry:
        raise ParameterError("invalid row")
    return entry, source_location


@given(
    texts=st.lists(st.text() | st.just("a\u2028b\x85c")),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    compress=st.sampled_from([bytes, gzip.compress]),
)
def test_read_jsonl_is_independent_of_bom_newline_and_compression(
    tmp_path_factory, texts, newline, encoding, compress
):
    path = tmp_path_factory.getbasetemp() / "rows.jsonl"
    lines = [json.dumps({"text": text}, ensure_ascii=False) for text in texts]
    path.write_bytes(compress(f"{newline} \t{newline}".join(lines).encode(encoding)))
    assert read_jsonl(path, parse_row, MAX_BYTES) == [
        ({"text": text}, f"{path}, line {2 * index + 1}: ") for index, text in enumerate(texts)
    ]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b'{}\r\n\r\n{"a": ', "line 3: invalid JSON"),
        (b"{}\nnull", "line 2: this is not a JSON object"),
        (b'{}\r{"a": "\xe9"}', "line 2: this is not UTF-8"),
        (b'{}\n{"invalid": 1}', "line 2: invalid row"),
        (gzip.compress(b"{}\n")[:-4], "Cannot read"),
        (gzip.compress(b"\n" * (MAX_BYTES + 1)), "more than 1 MiB"),
    ],
    ids=["syntax", "null", "encoding", "row", "truncated_gzip", "size"],
)
def test_read_jsonl_names_file_and_cause(tmp_path, content, expected_message):
    (path := tmp_path / "rows.jsonl").write_bytes(content)
    with pytest.raises(InputFileError, match=expected_message) as exception_info:
        read_jsonl(path, parse_row, MAX_BYTES)
    assert str(path) in str(exception_info.value)


def test_read_jsonl_drops_only_unterminated_incomplete_line(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('{}\n{"a": ')
    assert len(read_jsonl(path, parse_row, MAX_BYTES, allow_truncated_end=True)) == 1
    path.write_text("{}\n{} ")
    assert len(read_jsonl(path, parse_row, MAX_BYTES, allow_truncated_end=True)) == 2
    path.write_text('{}\n{"a": \n')
    with pytest.raises(InputFileError, match="line 2"):
        read_jsonl(path, parse_row, MAX_BYTES, allow_truncated_end=True)
