# The camera's geometry relative to the floor, in meters and radians.
float64 height
float64 tilt  # pitch below horizontal
float64 horizontal_fov
float64 vertical_fov
float64 blind_radius
