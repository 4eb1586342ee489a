# A consistent snapshot of the scene memory.
std_msgs/Header header  # its frame, map, is that of the poses
string job_id    # the job whose detection targets were applied
string[] things  # the names that SceneObject.matches refers to
geometry_msgs/Pose map_from_odom
nav_msgs/OccupancyGrid costmap
sensor_msgs/Image opaque   # on the costmap's grid: 1 where the line of sight is blocked at camera height
sensor_msgs/Image regions  # on the costmap's grid: the room of each cell, 0 for none
SceneObject[] objects
Room[] rooms
geometry_msgs/Pose[] viewpoints  # of the stored views, by id
Mount mount
int32 fresh_from          # ID of the first view captured for this job
sensor_msgs/Image looked  # on the costmap's grid: each cell's observation distance in those views, dm
int32 epoch               # changes when the map frame does
string note               # a message for the user about the memory, or empty
