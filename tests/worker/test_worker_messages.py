import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bad_core import BadMotionError, KeyPose, Motion, Pin
from bad_core.worker import messages
from bad_core.worker.messages import Decoder, Kind, encode
from bad_core.worker.values import pack, unpack

plain_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def sent(value):
    return unpack(bytearray().join(pack(value)))


@given(st.lists(plain_values, max_size=3), st.integers(1, 50))
def test_messages_survive_any_split_of_the_stream(values, size):
    stream = b"".join(b"".join(encode(Kind.RESULT, 1, value)) for value in values)
    decoder = Decoder()
    got = [m for at in range(0, len(stream), size) for m in decoder.feed(stream[at : at + size])]
    assert [message.value() for message in got] == values
    assert not decoder.mid_message


def test_motions_and_constraints_arrive_exactly():
    rng = np.random.default_rng(0)
    motion = Motion(rng.random((3, 5)).T, rng.random((5, 22, 3, 3)), 29.97, rng.random((22, 3)))
    key, empty, pin = sent(
        [KeyPose(np.int64(4), motion), np.empty((0, 2)), Pin("left_wrist", 0, 2, (0, 1, 2))]
    )
    assert (key.frame, key.motion.fps, empty.shape, pin.position) == (4, 29.97, (0, 2), (0, 1, 2))
    for name in ("root", "rotations", "offsets"):
        np.testing.assert_array_equal(getattr(key.motion, name), getattr(motion, name))


@pytest.mark.parametrize("value", [print, {1: 2}, np.array([None]), b"bytes"])
def test_only_plain_data_is_sent(value):
    with pytest.raises(BadMotionError, match="can't be sent"):
        pack(value)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[1,\n",
        b'{"record": "Popen", "fields": {}}\n',
        b'{"record": "Motion", "fields": {}}\n',
        b'{"array": "O", "shape": [1]}\n12345678',
        b'{"array": "<f8", "shape": [1000000000000]}\n12345678',
        pytest.param(b"[" * 100_000 + b"\n", id="deep"),
    ],
)
def test_damaged_values_are_refused(body):
    with pytest.raises(BadMotionError, match="damaged"):
        unpack(bytearray(body))


def test_the_size_limit_holds_on_both_sides(monkeypatch):
    header = encode(Kind.RESULT, 1, np.zeros(100))[0]
    monkeypatch.setattr(messages, "MAX_BYTES", 100)
    with pytest.raises(BadMotionError, match="fewer or shorter"):
        encode(Kind.RESULT, 1, np.zeros(100))
    with pytest.raises(BadMotionError, match="Expected a message"):
        list(Decoder().feed(header))
