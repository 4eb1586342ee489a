# One registered, upright RGB-D view.
builtin_interfaces/Time stamp
sensor_msgs/Image color  # rgb8
sensor_msgs/Image depth  # 32FC1, NaN where missing
Intrinsics intrinsics
geometry_msgs/Transform odom_from_camera  # the floor is z = 0
