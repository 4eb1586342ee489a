# The complete input of task_planner.
string job_id
int64 sequence_number
Utterance[] dialog
ObjectState[] object_states
string[] missing_types
bool is_complete
Attempt[] attempts
