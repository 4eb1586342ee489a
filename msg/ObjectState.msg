# An object and its state.
string id
string object_type
float64[] position
float64 radius_m
string parent
bool held
bool open
bool on
bool dirty
bool cooked
bool boiled
string liquid
string controls
