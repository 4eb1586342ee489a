# Stretch, with the arm stowed and the head facing forwards, tilted 0.45 rad down.
robot_name: stretch
radius: 0.28
height: 1.45
color_topic: camera/color/image_raw
depth_topic: camera/aligned_depth_to_color/image_raw
cmd_vel_topic: stretch/cmd_vel

# For the simulator. The image is described upright, and published a quarter turn round.
camera_height: 1.3
camera_forward: 0.04
camera_tilt: 0.45
camera_fov: 0.74
image_width: 360
image_height: 640
camera_quarter_turns: 1
depth_encoding: 16UC1
command_timeout: 0.5
