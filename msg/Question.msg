string text
string kind  # one of the KIND_ constants
string target     # the object to search for
string room       # the room type that the question states, or empty
string color      # the target color that the question states, or empty
string relation   # such as "on" or "taller"
string[] others   # other objects that the question names
string claim      # for a yes/no question, the answer that means yes
string[] options  # the answers to choose from

string KIND_COLOR="color"
string KIND_LOCATION="location"
string KIND_SUPPORT="support"
string KIND_NEIGHBOR="neighbor"
string KIND_EXISTS="exists"
string KIND_COUNT="count"
string KIND_COMPARE="compare"
string KIND_STATE="state"
string KIND_ATTRIBUTE="attribute"
string KIND_ROOM="room"
string KIND_OPEN="open"
