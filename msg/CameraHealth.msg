# The validation result of one frame.
builtin_interfaces/Time stamp
string fault                            # why the frame is unusable, or empty
bool slipping                           # odometry reports motion, but the image does not change
builtin_interfaces/Time keyframe_stamp  # stamp of the latest keyframe
