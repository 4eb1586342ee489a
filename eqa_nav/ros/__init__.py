"""The ROS 2 layer: message conversions, transforms, clients and the graph description."""
