# The outcome of a step. Only done changes the world state; unknown may have changed it.
string status  # one of the STATUS_ constants
string message
string object_id  # ID of the object acted on, if the server knows it
float64[] position  # of that object, or of the placed one, in the base frame; may be empty
string in_the_way  # for status full, the type of an object that occupies the receptacle

string STATUS_DONE="done"
string STATUS_ALREADY="already"
string STATUS_NOT_FOUND="not_found"
string STATUS_OUT_OF_REACH="out_of_reach"
string STATUS_FULL="full"
string STATUS_FAILED="failed"
string STATUS_UNKNOWN="unknown"
