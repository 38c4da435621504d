"""Adding clips to a glb of a character at rest. Blender's exporter takes many times as long."""

import json
import struct
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..motion import rotations as rot
from ..motion.rotations import Array
from ..motion.skeleton import to_world
from ..retarget import transforms
from .baked_clips import BakedClip, split_poses

_HEADER = struct.Struct("<4sII")
_CHUNK = struct.Struct("<I4s")
_FLOAT = 5126
_TYPES = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}
_STILL = 2e-6


def add_clips(
    character: bytes, bones: Sequence[str], parents: Sequence[int], clips: Sequence[BakedClip]
) -> bytes:
    """`character` has one skin, of these bones, whose parent node is at the origin."""
    file = _Glb(character)
    nodes = file.json["nodes"]
    by_name = {nodes[joint]["name"]: joint for joint in file.json["skins"][0]["joints"]}
    joints = [by_name[name] for name in bones]
    meshes = {node["name"]: index for index, node in enumerate(nodes) if "mesh" in node}
    rest = to_world(np.array([_read_transform(nodes[joint]) for joint in joints]), parents)
    parts = [split_poses(clip.moves @ rest, parents) for clip in clips]
    scaled = np.any([(scales != 1).any(axis=0) for _, _, scales in parts], axis=0)
    for clip, (translations, turns, scales) in zip(clips, parts, strict=True):
        quaternions = np.roll(rot.continuous(rot.to_quaternion(turns)), -1, axis=-1)
        tracks = []
        for bone, joint in enumerate(joints):
            tracks.append((joint, "translation", translations[:, bone]))
            tracks.append((joint, "rotation", quaternions[:, bone]))
            if scaled[bone]:
                tracks.append((joint, "scale", scales[:, [bone] * 3]))
        tracks += [(meshes[name], "weights", values) for name, values in clip.shapes.items()]
        file.add_animation(clip, tracks)
    # Importers keep a node's extras more often than an animation's.
    top = next(node for node in nodes if joints[0] in node.get("children", ()))
    top["extras"] = {"clips": {clip.name: asdict(clip.facts) for clip in clips}}
    return file.pack()


def _read_transform(node: dict[str, Any]) -> Array:
    turn = rot.from_quaternion(np.roll(node.get("rotation", [0.0, 0, 0, 1]), 1))
    return transforms.compose(turn, node.get("translation", 0.0))


class _Glb:
    def __init__(self, data: bytes) -> None:
        start = _HEADER.size + _CHUNK.size
        end = start + _CHUNK.unpack_from(data, _HEADER.size)[0]
        self.json, self._buffer = json.loads(data[start:end]), bytearray(data[end + _CHUNK.size :])

    def add_animation(self, clip: BakedClip, tracks: list[tuple[int, str, Array]]) -> None:
        times = np.arange(len(clip.moves))[:, None] / clip.fps
        ends = sorted({0, len(times) - 1})
        limits = {"min": [0], "max": [float(np.float32(times[-1, 0]))]}
        inputs = {len(each): self._add(each, **limits) for each in (times, times[ends])}
        channels, samplers = [], list[dict[str, int]]()
        for node, path, values in tracks:
            kept = values if np.abs(values - values[0]).max() > _STILL else values[ends]
            output = self._add(kept.reshape(-1, 1) if path == "weights" else kept)
            channels.append({"sampler": len(samplers), "target": {"node": node, "path": path}})
            samplers.append({"input": inputs[len(kept)], "output": output})
        animation = {"name": clip.name, "channels": channels, "samplers": samplers}
        self.json.setdefault("animations", []).append(animation | {"extras": asdict(clip.facts)})

    def pack(self) -> bytes:
        self.json["buffers"][0]["byteLength"] = len(self._buffer)
        text = json.dumps(self.json, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        parts = _CHUNK.pack(len(text), b"JSON"), text, _CHUNK.pack(len(self._buffer), b"BIN\0")
        body = b"".join([*parts, self._buffer])
        return _HEADER.pack(b"glTF", 2, _HEADER.size + len(body)) + body

    def _add(self, values: Array, **limits: object) -> int:
        """The index of a new accessor for (count, size) values."""
        data, views = values.astype("<f4").tobytes(), self.json["bufferViews"]
        kind = {"componentType": _FLOAT, "count": len(values), "type": _TYPES[values.shape[1]]}
        self.json["accessors"].append({"bufferView": len(views), **kind, **limits})
        views.append({"buffer": 0, "byteOffset": len(self._buffer), "byteLength": len(data)})
        self._buffer += data
        return len(self.json["accessors"]) - 1
