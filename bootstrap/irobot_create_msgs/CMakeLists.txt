cmake_minimum_required(VERSION 3.20)
project(irobot_create_msgs)
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
include(../python_only.cmake)
rosidl_generate_interfaces(${PROJECT_NAME}
  msg/DockStatus.msg msg/HazardDetection.msg msg/HazardDetectionVector.msg action/Undock.action
  DEPENDENCIES std_msgs)
ament_package()
