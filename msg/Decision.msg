# The next action that task_planner requests.
string decision_type  # one of the DECISION_TYPE_ constants
string message
Interaction step
string[] object_types
string[] receptacle_types
string job_id
int64 sequence_number
string refusal_reason  # one of the REFUSAL_REASON_ constants

string DECISION_TYPE_ACT="act"
string DECISION_TYPE_FIND="find"
string DECISION_TYPE_ASK="ask"
string DECISION_TYPE_DONE="done"
string DECISION_TYPE_REFUSE="refuse"

string REFUSAL_REASON_UNSPECIFIED="unspecified"
string REFUSAL_REASON_OBJECT_NOT_FOUND="object_not_found"
string REFUSAL_REASON_INFEASIBLE="infeasible"
