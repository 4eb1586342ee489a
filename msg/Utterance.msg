# One turn of a conversation.
string speaker  # Commander for the person, Driver for the robot
string text
