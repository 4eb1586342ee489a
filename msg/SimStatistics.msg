# The simulator's ground truth about a run, for reports. No node of the robot reads it.
float64 path_m
int32 collisions
