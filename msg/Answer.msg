string job_id
string question
string answer  # a short phrase in lower case; empty when unknown
float64 confidence
string explanation
string status  # one of the STATUS_ constants

string STATUS_ANSWERED="answered"
string STATUS_LOWER_BOUND="lower_bound"
string STATUS_TARGET_NOT_FOUND="target_not_found"
string STATUS_UNKNOWN="unknown"
string STATUS_SUCCEEDED="succeeded"
string STATUS_UNSUCCESSFUL="unsuccessful"
string STATUS_REJECTED="rejected"
string STATUS_ABORTED="aborted"
