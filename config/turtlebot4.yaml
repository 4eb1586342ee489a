# TurtleBot 4, with its camera set up by cameras/turtlebot4_oakd.yaml.
robot_name: turtlebot4
radius: 0.17
height: 0.36
color_topic: oakd/rgb/preview/image_raw
depth_topic: oakd/stereo/image_raw
stamped_cmd_vel: true
create3: true
max_pause: 60.0  # Undocking, and then the camera's waking, take a while.

# For the simulator:
camera_height: 0.24
camera_forward: -0.06
camera_tilt: 0.0
camera_fov: 1.2
image_width: 640
image_height: 360
depth_encoding: 16UC1
color_encoding: bgr8
command_timeout: 0.5
