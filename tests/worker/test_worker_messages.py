import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bad_core import BadMotionError, KeyPose, Motion, Pin
from bad_core.worker import messages
from bad_core.worker.messages import Decoder, Kind, Message, encode

plain_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def sent(value):
    return next(Decoder().feed(b"".join(encode(Kind.RESULT, 1, value)))).value()


@given(st.lists(plain_values, max_size=3), st.integers(1, 50))
def test_messages_survive_any_split_of_the_stream(values, size):
    stream = b"Blender 4.5\n" * len(values) + b"".join(
        b"".join(encode(Kind.RESULT, 1, value)) for value in values
    )
    decoder = Decoder()
    got = [m for at in range(0, len(stream), size) for m in decoder.feed(stream[at : at + size])]
    assert [message.value() for message in got] == values
    assert not decoder.unread


def test_motions_and_constraints_arrive_exactly():
    rng = np.random.default_rng(0)
    motion = Motion(rng.random((3, 5)).T, rng.random((5, 22, 3, 3)), 29.97, rng.random((22, 3)))
    key, empty, pin = sent(
        [KeyPose(np.int64(4), motion), np.empty((0, 2)), Pin("left_wrist", 0, 2, (0, 1, 2))]
    )
    assert (key.frame, key.motion.fps, empty.shape, pin.position) == (4, 29.97, (0, 2), (0, 1, 2))
    for name in ("root", "rotations", "offsets"):
        np.testing.assert_array_equal(getattr(key.motion, name), getattr(motion, name))


@pytest.mark.parametrize("value", [print, np.array([None]), Decoder()])
def test_only_plain_data_is_sent(value):
    with pytest.raises(BadMotionError, match="can't be sent"):
        sent(value)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[1,\n",
        pickle.dumps(print),
        pickle.dumps(encode),
        pickle.dumps(np.zeros(3)),
        encode(Kind.RESULT, 1, np.zeros(3))[1][:-9],
    ],
)
def test_damaged_values_are_refused(body):
    with pytest.raises(BadMotionError, match="damaged"):
        Message(Kind.RESULT, 1, bytearray(body)).value()


def test_the_size_limit_holds_on_both_sides(monkeypatch):
    header = encode(Kind.RESULT, 1, np.zeros(100))[0]
    monkeypatch.setattr(messages, "MAX_BYTES", 100)
    with pytest.raises(BadMotionError, match="fewer or shorter"):
        encode(Kind.RESULT, 1, np.zeros(100))
    with pytest.raises(BadMotionError, match="Expected a message"):
        list(Decoder().feed(header))
