# The job that owns the base. Each message with `leased` set renews the lease to move it.
std_msgs/Header header  # its frame, map, is that of the poses
string job_id  # empty when idle
string phase  # one of the PHASE_ constants
string text
bool leased
string note    # why the search ended, or why the lease is withheld
string job_type  # one of the JOB_TYPE_ constants
string argument  # the route directory, for a route job
geometry_msgs/Pose goal_pose  # for a go-to-pose job
bool graph_started  # every node that a job needs has sent a heartbeat

string PHASE_IDLE="idle"
string PHASE_READING="reading"
string PHASE_SEARCHING="searching"
string PHASE_ANSWERING="answering"

string JOB_TYPE_ASK="ask"
string JOB_TYPE_ROUTE="route"
string JOB_TYPE_TASK="task"
string JOB_TYPE_GO="go"
