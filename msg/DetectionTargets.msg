# The objects that a job requests the scene memory to detect.
string[] target_names   # the names that SceneObject.matches refers to
bool presupposed  # the user's text implies that the targets exist
bool detect       # false for a job that only drives
