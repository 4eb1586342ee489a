int32 region  # its value in Scene.regions
string kind
float64 confidence
float64[] position  # x and y in map
float64 area
