import os
import struct

import pytest

from tb_ensemble_plugin.logs.checksum import frame, masked_crc
from tb_ensemble_plugin.logs.reader import Reader
from tests.events import records, scalar_event
from tests.logs.contents import messages, points_in, read, steps_in

COUNT = 12
RECORDS = [records(scalar_event("loss", step / 4, step)) for step in range(1, COUNT + 1)]
SIZE, WHOLE = len(RECORDS[0]), b"".join(RECORDS)
NAME = "events.out.tfevents.1"


def read_bytes(folder, data):
    (folder / NAME).write_bytes(data)
    return read(folder)


def test_a_file_cut_at_any_byte_gives_its_whole_records_and_awaits_the_rest(tmp_path, any_buffer_size):
    for cut in range(len(WHOLE)):
        (tmp_path / NAME).write_bytes(WHOLE[:cut])
        reader = Reader(tmp_path)
        before = reader.refresh()
        with (tmp_path / NAME).open("ab") as file:
            file.write(WHOLE[cut:])
        after = reader.refresh()
        assert (steps_in(before), steps_in(after)) == (list(range(1, cut // SIZE + 1)), list(range(1, COUNT + 1)))
        assert not before.problems and not after.problems


def test_a_cut_is_reported_once_no_writer_can_be_expected(tmp_path):
    (tmp_path / NAME).write_bytes(WHOLE[:-5])
    os.utime(tmp_path / NAME, (1e9, 1e9))
    assert messages(read(tmp_path)) == [
        f"{NAME}: ends in the middle of a record; its last {SIZE - 5} bytes are left out"
    ]


def test_a_flipped_bit_anywhere_costs_only_its_own_record(tmp_path, any_buffer_size):
    for position in range(len(WHOLE)):
        for bit in (position % 8, 7 - position % 8):
            data = bytearray(WHOLE)
            data[position] ^= 1 << bit
            snapshot, lost = read_bytes(tmp_path, data), position // SIZE
            assert points_in(snapshot)[NAME, "loss"] == [(s, s / 4) for s in range(1, COUNT + 1) if s != lost + 1]
            assert messages(snapshot) == [
                f"{NAME}: {SIZE} damaged bytes at offset {lost * SIZE} were skipped; the other 11 points are shown"
            ]


@pytest.mark.parametrize(
    "inserted",
    [
        bytes(5000),
        b"\xff" * 5000,
        struct.pack("<QI", 2**60, 0),
        struct.pack("<QI", 2**60, masked_crc(struct.pack("<Q", 2**60))),
        frame(b"\xff a sound record that is no event"),
        RECORDS[0][:20],
    ],
    ids=["zeros", "ones", "huge length", "huge length with its checksum", "no event", "half a record"],
)
def test_reading_carries_on_after_a_damaged_stretch(tmp_path, inserted, any_buffer_size):
    snapshot = read_bytes(tmp_path, WHOLE[: 5 * SIZE] + inserted + WHOLE[5 * SIZE :])
    assert steps_in(snapshot) == list(range(1, COUNT + 1))
    assert f"{len(inserted):,} damaged bytes at offset {5 * SIZE} were skipped" in messages(snapshot)[0]


def test_a_damaged_file_does_not_touch_its_neighbour(tmp_path):
    (tmp_path / "events.out.tfevents.0").write_bytes(WHOLE[:-7] + bytes(40))
    snapshot = read_bytes(tmp_path, WHOLE)
    assert len(points_in(snapshot)[NAME, "loss"]) == COUNT
    assert [problem.path for problem in snapshot.problems] == ["events.out.tfevents.0"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        (b"\x1f\x8b" + bytes(range(200)), "gzip"),
        (b"step,loss\n" * 50, "not an event file"),
    ],
)
def test_a_file_of_another_kind_is_named_with_what_it_is(tmp_path, data, cause):
    assert cause in messages(read_bytes(tmp_path, data))[0]
