Frame frame
geometry_msgs/Pose odom_from_base
bool at_rest  # the robot was stationary
