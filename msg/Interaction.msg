# One step of a task. An empty object_id selects the object_type instance nearest to position.
string action  # one of the ACTION_ constants
string object_type  # an AI2-THOR type name, such as CoffeeMachine
string object_id
float64[] position  # x, y and z in the base frame, m; may be empty

string ACTION_PICKUP="Pickup"
string ACTION_PLACE="Place"
string ACTION_OPEN="Open"
string ACTION_CLOSE="Close"
string ACTION_TOGGLE_ON="ToggleOn"
string ACTION_TOGGLE_OFF="ToggleOff"
string ACTION_SLICE="Slice"
string ACTION_POUR="Pour"
