# The paper's frozen encoders' features of one view, taken at rest.
builtin_interfaces/Time stamp
geometry_msgs/Pose odom_from_base
sensor_msgs/Image color   # rgb8, the encoded image
sensor_msgs/Image points  # 32FC1, one row from PointNet++; no rows unless a model needs it
sensor_msgs/Image grid    # 32FC1, one row per cell of ResNet's last feature map; likewise
