# The requested velocity, and the status of the goal that it serves.
std_msgs/Header header  # its frame, odom, is that of the poses
string job_id
int64 serial
string outcome  # one of the OUTCOME_ constants
geometry_msgs/Twist velocity
geometry_msgs/Pose pose  # base pose in odom

string OUTCOME_IDLE="idle"
string OUTCOME_MOVING="moving"
string OUTCOME_ARRIVED="arrived"
string OUTCOME_BLOCKED="blocked"
