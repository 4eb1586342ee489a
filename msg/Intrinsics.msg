# An undistorted pinhole camera.
int32 width
int32 height
float64 fx
float64 fy
float64 cx
float64 cy
