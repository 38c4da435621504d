# Plays set.glb as a game would, and writes what it saw to seen.json.
extends SceneTree

const STEPS = 120

var character: Node3D
var skeleton: Skeleton3D
var player: AnimationPlayer


func _initialize():
	character = load("res://set.glb").instantiate()
	root.add_child(character)
	await process_frame
	var skeletons = character.find_children("*", "Skeleton3D")
	skeleton = skeletons[0]
	player = character.find_children("*", "AnimationPlayer")[0]
	player.callback_mode_process = AnimationMixer.ANIMATION_CALLBACK_MODE_PROCESS_MANUAL
	var asked = JSON.parse_string(FileAccess.get_file_as_string("res://asked.json"))
	var seen = {"skeletons": skeletons.size(), "clips": {}, "bones": [], "tops": []}
	for bone in skeleton.get_bone_count():
		seen.bones.append(skeleton.get_bone_name(bone))
	for bone in skeleton.get_parentless_bones():
		seen.tops.append(skeleton.get_bone_name(bone))
	seen.extras = skeleton.get_parent().get_meta("extras", {})
	for clip in player.get_animation_list():
		seen.clips[clip] = play(clip, asked.fps)
	player.stop()
	for clip in player.get_animation_list():
		seen.clips[clip].steps = blend(clip, clip)
	seen.blend = blend("walk", "run")
	FileAccess.open("res://seen.json", FileAccess.WRITE).store_string(JSON.stringify(seen))
	quit()


func play(clip, fps):
	var animation = player.get_animation(clip)
	var frames = []
	player.play(clip)
	for frame in roundi(animation.length * fps):
		player.seek(frame / fps, true)
		frames.append(joints())
	return {"loops": animation.loop_mode != 0, "length": animation.length, "joints": frames}


# One cycle of both clips, half and half, with the character moved by their root motion.
func blend(first, second):
	var seconds = (player.get_animation(first).length + player.get_animation(second).length) / 2
	var nodes = AnimationNodeBlendTree.new()
	nodes.add_node("mix", AnimationNodeBlend2.new())
	nodes.connect_node("output", 0, "mix")
	for side in 2:
		var node = AnimationNodeAnimation.new()
		node.animation = [first, second][side]
		nodes.add_node("clip%d" % side, node)
		nodes.add_node("pace%d" % side, AnimationNodeTimeScale.new())
		nodes.connect_node("pace%d" % side, 0, "clip%d" % side)
		nodes.connect_node("mix", side, "pace%d" % side)
	var tree = AnimationTree.new()
	tree.callback_mode_process = AnimationMixer.ANIMATION_CALLBACK_MODE_PROCESS_MANUAL
	tree.tree_root = nodes
	character.add_child(tree)
	tree.anim_player = tree.get_path_to(player)
	tree.root_motion_track = "%s:root" % character.get_path_to(skeleton)
	tree["parameters/mix/blend_amount"] = 0.5
	for side in 2:
		var length = player.get_animation([first, second][side]).length
		tree["parameters/pace%d/scale" % side] = length / seconds
	skeleton.reset_bone_poses()
	tree.advance(0)
	var steps = []
	for step in STEPS + 1:
		var place = character.position
		steps.append({"time": seconds * step / STEPS, "place": [place.x, place.y, place.z], "joints": joints()})
		tree.advance(seconds / STEPS)
		character.position += tree.get_root_motion_position()
	character.position = Vector3.ZERO
	tree.free()
	return steps


func joints():
	var found = []
	for bone in skeleton.get_bone_count():
		var at = skeleton.global_transform * skeleton.get_bone_global_pose(bone).origin
		found.append([at.x, at.y, at.z])
	return found
