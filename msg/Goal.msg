# The target pose. It is republished at every step; serial changes when the goal does.
std_msgs/Header header  # its frame, map, is that of the poses
string job_id
int64 serial
string intent  # one of the INTENT_ constants
geometry_msgs/Pose pose  # in map
string reason
string warning  # shown to the user if the job is aborted now

string INTENT_WAIT="wait"
string INTENT_TURN="turn"
string INTENT_GO="go"
string INTENT_ANSWER="answer"
