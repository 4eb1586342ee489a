builtin_interfaces/Time stamp  # stamp of the validated command
bool sending                   # false when idle
geometry_msgs/Twist velocity
string reason                  # why the base is stopped, or empty
string terminated_job_id               # ID of a job that may never move the base again
